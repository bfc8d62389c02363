//! The coder: a model that reads the worktree and edits its changeable files. It runs nothing, and
//! nothing that it says is taken as a result.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use glob::{MatchOptions, Pattern};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bench, JOB, task_name};
use crate::agent::{Assignment, Budget, Fence, Log, Runtime, Tool};
use crate::config::delivery::GameDelivery;
use crate::error::{Context, Error, Result};
use crate::ledger::leases::Lease;
use crate::ledger::proposals::Proposal;
use crate::workspace::Workspace;

pub(super) const ROLE: &str = "coder";
const EDIT: &str = "edit_file";
const TURNS_PER_ATTEMPT: u32 = 30;
const LARGEST_FILE: usize = 2 << 20;
/// Files that decide what a build runs, wherever they lie.
const BUILD_FILES: [&str; 9] = [
    "package.json",
    "package-lock.json",
    "Makefile",
    "Cargo.toml",
    "build.*",
    "*.config.*",
    "*.sh",
    "*.mk",
    "*.gradle",
];

/// The files that a change may touch: those that the game declares, less its schema and its build.
#[derive(Clone)]
pub struct Changeable {
    patterns: Vec<Pattern>,
    parameters: PathBuf,
    reserved: Vec<PathBuf>,
}

impl Changeable {
    pub fn new(settings: &GameDelivery) -> Self {
        let plain = |path: &str| PathBuf::from(path.trim_start_matches("./"));
        let words = settings.build.iter().flat_map(|argument| argument.split_whitespace());
        Self {
            patterns: settings.changeable.iter().filter_map(|pattern| Pattern::new(pattern).ok()).collect(),
            parameters: plain(&settings.parameters),
            reserved: words.chain([&*settings.schema]).map(plain).collect(),
        }
    }

    pub(super) fn allows(&self, path: &str) -> bool {
        let (path, options) = (
            Path::new(path),
            MatchOptions { require_literal_separator: true, require_literal_leading_dot: true, case_sensitive: true },
        );
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let builds =
            BUILD_FILES.iter().filter_map(|pattern| Pattern::new(pattern).ok()).any(|pattern| pattern.matches(&name));
        let declared = self.patterns.iter().any(|pattern| pattern.matches_path_with(path, options));
        path == self.parameters || (declared && !builds && !self.reserved.iter().any(|reserved| reserved == path))
    }

    /// Where `path` really is, if that is a changeable file of the worktree. Links are followed before judging.
    pub fn resolve(&self, worktree: &Path, path: &str) -> Result<PathBuf> {
        let fence = Fence::new(worktree)?;
        let real = fence.resolve(path)?;
        if !self.allows(&real.strip_prefix(fence.resolve(".")?)?.to_string_lossy()) {
            return Err(Error::refused(format!("{path} is not among the changeable files")));
        }
        Ok(real)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    /// A file, or a folder to list; "." is the top.
    path: String,
    /// The line to start from, counted from 1.
    first_line: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// A regular expression.
    pattern: String,
}

#[derive(Deserialize, JsonSchema)]
struct Edit {
    path: String,
    /// Text that occurs exactly once in the file. Leave it out to write the whole file.
    old: Option<String>,
    new: String,
}

/// The worktree, kept in step with the transcript: after a kill it is checked out afresh, and the
/// edits that the transcript holds are made again before anything else happens.
struct Desk {
    worktree: PathBuf,
    changeable: Changeable,
    edits_made: Mutex<usize>,
}

impl Desk {
    async fn with<T: Send + 'static>(
        self: Arc<Self>,
        log: Log,
        work: impl FnOnce(&Self, &mut usize) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        tokio::task::spawn_blocking(move || {
            let mut made = self.edits_made.lock().unwrap_or_else(PoisonError::into_inner);
            for edit in log.accepted::<Edit>(EDIT).iter().skip(*made) {
                self.edit(edit, &mut made)?;
            }
            work(&self, &mut made)
        })
        .await?
    }

    fn edit(&self, Edit { path, old, new }: &Edit, made: &mut usize) -> Result<String> {
        let real = self.changeable.resolve(&self.worktree, path)?;
        let text = match old.as_ref().filter(|old| !old.is_empty()) {
            None => new.clone(),
            Some(old) => {
                let text = Fence::new(&self.worktree)?.text(path)?;
                match text.matches(old).count() {
                    1 => text.replacen(old, new, 1),
                    count => {
                        return Err(Error::refused(format!(
                            "`old` occurs {count} times in {path}, and must occur once"
                        )));
                    }
                }
            }
        };
        if text.len() > LARGEST_FILE {
            return Err(Error::refused(format!("{path} would be larger than 2 MiB")));
        }
        real.parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&real, text))
            .context(|| path)?;
        *made += 1;
        Ok(format!("edited {path}"))
    }

    fn tools(self: &Arc<Self>) -> Vec<Tool> {
        let (reader, searcher, editor) = (self.clone(), self.clone(), self.clone());
        let read = move |Read { path, first_line }, log| {
            reader.clone().with(log, move |desk, _| Fence::new(&desk.worktree)?.read(&path, first_line.unwrap_or(1)))
        };
        let search = move |Search { pattern }, log| {
            searcher.clone().with(log, move |desk, _| Fence::new(&desk.worktree)?.search(&pattern, "."))
        };
        let edit = move |edit: Edit, log| editor.clone().with(log, move |desk, made| desk.edit(&edit, made));
        vec![
            Tool::with_log("read_file", "Read a file of the game, or list a folder.", read).read_only(),
            Tool::with_log("search_files", "Find the lines of the game that match a pattern.", search).read_only(),
            Tool::with_log(EDIT, "Replace some text in a changeable file, or write a whole one.", edit),
        ]
    }
}

/// Has the model make, or repair, the change in `worktree`. `Refused` if it gives up or its budget is spent.
pub(super) async fn edit(
    workspace: &Workspace,
    lease: &Lease,
    bench: &Bench<'_>,
    bet: &Proposal,
    worktree: &Path,
) -> Result<()> {
    let delivery = bench.delivery;
    let run = format!("{}-{}-", delivery.id, delivery.run);
    let id = format!("{run}{}", delivery.attempt);
    let calls = workspace.ledger.state().await?.model_calls(delivery.date, delivery.date).await?;
    let spent: f64 = calls
        .iter()
        .filter(|call| call.transcript.starts_with(&run) && call.transcript != id)
        .map(|call| call.charged_cost)
        .sum();

    let desk = Arc::new(Desk {
        worktree: worktree.into(),
        changeable: Changeable::new(bench.settings),
        edits_made: Mutex::default(),
    });
    let assignment = Assignment {
        id,
        title: format!("Deliver {}, attempt {}", delivery.id, delivery.attempt),
        role: ROLE.into(),
        instructions: workspace.defaults.read("knowledge/prompts/coder.md")?.into(),
        brief: brief(workspace, bench, bet),
        tools: desk.tools(),
        budget: Budget { turns: TURNS_PER_ATTEMPT, cost: Some((workspace.config.delivery.max_cost - spent).max(0.0)) },
    };
    let missing = |log: Log| async move {
        Ok(log.accepted::<Edit>(EDIT).is_empty().then(|| format!("No file has changed. Make the change with {EDIT}.")))
    };
    let runtime = Runtime::new(workspace, lease, JOB, delivery.date, &task_name(delivery)).await?;
    let ending = runtime.converse(assignment, missing).await?;
    match ending.failure {
        Some(failure) => Err(Error::refused(format!("the coder made no change: {failure}"))),
        None => desk.with(ending.log, |_, _| Ok(())).await,
    }
}

fn brief(workspace: &Workspace, bench: &Bench<'_>, bet: &Proposal) -> String {
    let (Bench { delivery, settings, .. }, largest) = (bench, workspace.config.boundaries.largest_move * 100.0);
    let mut brief = format!(
        "Deliver {} in {}, attempt {}\n\nTarget: {}\nChange: {}\nLever: {} {}\nReason: {}\n\n\
         Changeable files: {}\nParameters: {}, which must fit {}. None may move by more than {largest}%.\n",
        bet.id,
        bet.game,
        delivery.attempt,
        bet.target,
        bet.change,
        bet.lever,
        bet.r#move,
        bet.reason,
        settings.changeable.join(", "),
        settings.parameters,
        settings.schema,
    );
    if !delivery.problems.is_empty() {
        brief += &format!("\nThe last attempt failed:\n- {}\n", delivery.problems.join("\n- "));
    }
    if let Some(diff) = &delivery.diff {
        brief += &format!("\nIts edits are still in the files:\n{}\n", crate::domain::format::clip(diff, 20_000));
    }
    brief
}
