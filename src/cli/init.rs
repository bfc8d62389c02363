//! `reckon init`.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Invocation, output};
use crate::config::FILE_NAME;
use crate::domain::format::count;
use crate::error::{Context, Error, Result};
use crate::intake::read::{self, Draft};
use crate::workspace::Workspace;

const SETTINGS: &str = include_str!("init.toml");
const SOURCE_EXAMPLE: &str = "\
# Files in inbox/<date>/ need no settings. For your own names and places:
# [sources.games]
# path = \"exports/daily_{date}.csv\"
# columns = { date = \"Day\", game = \"App\", players = \"DAU\" }
";

/// Start a workspace
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reckon init studio
  reckon init studio --from ~/exports

An existing reckon.toml is never changed: --from then prints its draft for you to copy.")]
pub struct Args {
    /// The workspace's folder, which need not exist [default: the current one]
    #[arg(id = "folder", value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Draft the sources from the exports in this folder, and preview them
    #[arg(long, value_name = "FOLDER")]
    from: Option<PathBuf>,
}

#[derive(Serialize)]
struct Outcome {
    workspace: PathBuf,
    /// False if there was a `reckon.toml` already.
    created: bool,
    sources: Vec<Draft>,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let root: PathBuf = args.dir.map_or(invocation.dir.clone(), |dir| invocation.dir.join(dir)).components().collect();
    let workspace = root.canonicalize().or_else(|_| std::path::absolute(&root))?;
    let sources = match (args.from, workspace.clone()) {
        (Some(folder), workspace) => tokio::task::spawn_blocking(move || read::draft(&folder, &workspace)).await??,
        (None, _) => Vec::new(),
    };
    for folder in ["inbox", "reports"].map(|name| root.join(name)) {
        std::fs::create_dir_all(&folder).context(|| folder.display())?;
    }
    let drafted = itertools::join(sources.iter().map(Draft::toml), "\n");
    let settings = format!("{SETTINGS}\n{}", if sources.is_empty() { SOURCE_EXAMPLE } else { &drafted });
    let created = create(&root.join(FILE_NAME), &settings)?;
    crate::memory::refresh(&Workspace::open(&root, invocation.clock.clone()).await?).await?;
    let outcome = Outcome { workspace, created, sources };
    invocation.print(&outcome, || describe(&outcome, &root, &drafted))
}

/// Writes the file whole, unless it is there already.
fn create(path: &Path, text: &str) -> Result<bool> {
    match std::fs::File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        file => {
            let written = file
                .and_then(|mut file| file.write_all(text.as_bytes()).inspect_err(|_| _ = std::fs::remove_file(path)));
            written.map(|()| true).map_err(Error::from).context(|| path.display())
        }
    }
}

fn describe(Outcome { workspace, created, sources }: &Outcome, root: &Path, drafted: &str) -> String {
    let mut text = match created {
        true => format!("Started a workspace in {}.\n", workspace.display()),
        false => format!("{} is a workspace already; its {FILE_NAME} is unchanged.\n", workspace.display()),
    };
    let reckon = if root == Path::new(".") {
        "reckon".into()
    } else {
        format!("reckon -C {}", root.strip_prefix(".").unwrap_or(root).display())
    };
    if sources.is_empty() {
        return text
            + &format!(
                "Put a day's files in inbox/YYYY-MM-DD/, such as games.csv, and run `{reckon} nightly --date YYYY-MM-DD`."
            );
    }
    let row = |draft: &Draft| {
        let (rows, last) = (count(draft.rows as i64), output::maybe(draft.last_date, |last| last.to_string()));
        Some(vec![draft.source?.to_string(), draft.path.clone(), rows, last, draft.totals_text()])
    };
    text += &format!(
        "\n{}\n\n",
        output::table(&["source", "path", "rows", "last day", "totals"], sources.iter().filter_map(row))
    );
    for draft in sources {
        let Some(source) = draft.source else {
            text += &format!("{}\n", draft.why_unused());
            continue;
        };
        text.extend(
            draft.columns.iter().map(|(ours, theirs)| format!("Check {source}: {theirs:?} is read as {ours}\n")),
        );
        text.extend(draft.open_questions().iter().map(|question| format!("TODO {source}: {question}\n")));
    }
    if !created {
        text += &format!("\nTo use these files, add this to {FILE_NAME}:\n\n{drafted}");
    }
    let last =
        sources.iter().filter_map(|draft| draft.last_date).max().map_or("YYYY-MM-DD".into(), |last| last.to_string());
    text + &format!(
        "\nCompare the totals with your own, answer any TODO in {FILE_NAME}, then run `{reckon} check --date {last}`."
    )
}
