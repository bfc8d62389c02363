//! The charter, playbooks and dossiers: people's Markdown, with what the settings and review add.

use std::collections::{BTreeMap, BTreeSet};

use arrow::array::AsArray;
use itertools::Itertools;

use crate::catalog::Catalog;
use crate::config::Config;
use crate::domain::{Date, GameId, Layer, MemoryId, Source, format};
use crate::error::Result;
use crate::ledger::State;
use crate::ledger::memories::{Memory, PORTFOLIO};
use crate::workspace::Workspace;

pub(super) const CHARTER: &str = "charter:portfolio";
const CHARTER_FILE: &str = "knowledge/charter.md";
const PLAYBOOKS: &str = "knowledge/playbooks";
const DOSSIERS: &str = "knowledge/games";

/// Makes pages from the files as they are now.
pub(super) struct Shelf<'a> {
    workspace: &'a Workspace,
    promoted: Vec<Memory>,
    dossier_files: BTreeSet<String>,
}

impl<'a> Shelf<'a> {
    pub async fn open(workspace: &'a Workspace, state: &State) -> Result<Self> {
        Ok(Self { workspace, promoted: state.promoted_lessons().await?, dossier_files: stems(workspace, DOSSIERS)? })
    }

    /// The shelf as it would be with one more promoted lesson.
    pub fn with(mut self, lesson: Memory) -> Self {
        self.promoted.push(lesson);
        self
    }

    pub fn charter(&self) -> Result<Memory> {
        let text = self.workspace.defaults.read(CHARTER_FILE)?;
        let page = self.page(CHARTER.into(), "Charter", &settings(&self.workspace.config), &text);
        Ok(Memory { layer: Layer::Charter, sources: vec![CHARTER_FILE.into()], ..page })
    }

    pub fn playbook(&self, task: &str) -> Result<Option<Memory>> {
        let file = format!("{PLAYBOOKS}/{task}.md");
        Ok(self.workspace.defaults.find(&file)?.map(|text| Memory {
            sources: vec![file],
            ..self.page(playbook_id(task), &format!("Playbook: {task}"), "", &text)
        }))
    }

    pub fn dossier(&self, game: &str) -> Result<Memory> {
        let file = self.dossier_files.contains(game).then(|| format!("{DOSSIERS}/{game}.md"));
        let text = match &file {
            Some(file) => self.workspace.defaults.read(file)?,
            None => "Nobody has described this game yet, so assume nothing about its genre or audience.".into(),
        };
        let page =
            self.page(dossier_id(game), &format!("Dossier: {game}"), &facts(&self.workspace.config, game), &text);
        Ok(Memory { scope: Some(game.into()), sources: file.into_iter().collect(), ..page })
    }

    /// `preface` and the promoted lessons come before the file's text, where a budget cuts them last.
    fn page(&self, id: MemoryId, untitled: &str, preface: &str, text: &str) -> Memory {
        let text = text.replace("\r\n", "\n").replace('\0', "");
        let (first, rest) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
        let (title, body) = first.strip_prefix("# ").map_or((untitled, text.trim()), |title| (title, rest));
        let promoted = self.promoted.iter().filter(|lesson| lesson.promoted_to.as_ref() == Some(&id));
        let promoted = promoted.map(|lesson| format!("- {} [{}]", lesson.claim, lesson.id)).join("\n");
        let promoted = if promoted.is_empty() { promoted } else { format!("Lessons that keep holding:\n\n{promoted}") };
        let text = [preface, &promoted, body.trim()].into_iter().filter(|part| !part.is_empty()).join("\n\n");
        Memory::new(id, Layer::Playbook, title.trim(), text)
    }
}

pub(super) fn playbook_id(task: &str) -> MemoryId {
    format!("playbook:{task}").into()
}

pub(super) fn dossier_id(game: &str) -> MemoryId {
    format!("dossier:{game}").into()
}

/// The tokens that a page may take.
pub(super) fn budget(config: &Config, page: &Memory) -> usize {
    if page.layer == Layer::Charter { config.memory.charter_tokens } else { config.memory.playbook_tokens }
}

/// A page as an agent reads it.
pub(super) fn text(page: &Memory) -> String {
    format!("# {}\n\n{}\n\n", page.claim, page.basis)
}

/// Every page as it is now, and as it is stored. A game keeps its dossier once it has had one.
pub(super) async fn pages(
    workspace: &Workspace,
    state: &State,
    mut games: BTreeSet<String>,
) -> Result<(Vec<Memory>, BTreeMap<MemoryId, Memory>)> {
    let shelf = Shelf::open(workspace, state).await?;
    let mut stored = state.memories_in(Layer::Playbook).await?;
    stored.extend(state.get::<Memory>(CHARTER).await?);
    games.extend(stored.iter().filter_map(|page| page.scope.clone()).chain(shelf.dossier_files.iter().cloned()));
    games.remove(PORTFOLIO);

    let mut pages = vec![shelf.charter()?];
    for task in stems(workspace, PLAYBOOKS)? {
        pages.extend(shelf.playbook(&task)?);
    }
    for game in games {
        pages.push(shelf.dossier(&game)?);
    }
    Ok((pages, stored.into_iter().map(|page| (page.id.clone(), page)).collect()))
}

/// The pages that differ from the stored ones, and the stored ones that are gone.
pub(super) async fn changes(
    workspace: &Workspace,
    state: &State,
    games: BTreeSet<String>,
) -> Result<(Vec<Memory>, Vec<Memory>)> {
    let (pages, mut stored) = pages(workspace, state, games).await?;
    let changed = pages.into_iter().filter_map(|page| {
        let old = stored.remove(&page.id);
        let cause = if old.is_some() { "its file, settings or promoted lessons changed" } else { "first read" };
        let config_version = Some(workspace.config.version.clone());
        Memory { cause: cause.into(), config_version, ..page }.after(old.as_ref())
    });
    Ok((changed.collect(), stored.into_values().collect()))
}

pub(super) async fn games_reported(workspace: &Workspace, state: &State, date: Date) -> Result<BTreeSet<String>> {
    let catalog = Catalog::open(workspace, state).await?;
    let tier = [Source::Games, Source::Placements, Source::Levels].into_iter().find(|tier| catalog.has_rows(*tier));
    let Some(tier) = tier else { return Ok(BTreeSet::new()) };
    let rows = catalog.read(tier, date..=date).await?;
    let games = rows.batches.iter().filter_map(|batch| batch.column_by_name("game")?.as_string_opt::<i32>());
    Ok(games.flatten().flatten().map(Into::into).collect())
}

fn stems(workspace: &Workspace, folder: &str) -> Result<BTreeSet<String>> {
    let files = workspace.defaults.list(folder, ".md")?;
    Ok(files.iter().filter_map(|file| Some(file.rsplit('/').next()?.strip_suffix(".md")?.to_owned())).collect())
}

fn settings(config: &Config) -> String {
    let (star, bounds) = (&config.north_star, &config.boundaries);
    let losses = config.guardrails.iter().map(|(metric, loss)| format!("{metric} may lose {}", format::percent(*loss)));
    let worth = format::figure(config.min_lift(star) * 100.0, 3);
    bullets([
        (
            "North star",
            format!("{star}; {} is better, and a lift under {worth}% is not worth having", config.better(star)),
        ),
        ("Guardrails", losses.format("; ").to_string()),
        ("Allowed levers", bounds.levers.join(", ")),
        ("Largest move of a parameter", format::percent(bounds.largest_move)),
        ("Experiments at once in one game", bounds.experiments_per_game.to_string()),
        ("Frozen games", bounds.frozen_games.iter().join(", ")),
        ("Frozen dates", bounds.frozen_dates.iter().map(|day| day.0).join(", ")),
    ])
}

fn facts(config: &Config, name: &str) -> String {
    let game = config.games.get(name).cloned().unwrap_or_default();
    let frozen = config.boundaries.frozen_games.contains(&GameId::from(name));
    bullets([
        ("Also called", game.aliases.join(", ")),
        ("Launched", game.launched.iter().map(|day| day.0).join("")),
        ("Closes", game.closed.iter().map(|day| day.0).join("")),
        ("Levels that are hard on purpose", game.hard_levels.join(", ")),
        ("Source repository", game.repo.iter().map(|repo| repo.display()).join("")),
        ("Frozen", if frozen { "no change may be proposed" } else { "" }.into()),
    ])
}

/// A Markdown list of the items that have a value.
pub(super) fn bullets(items: impl IntoIterator<Item = (&'static str, String)>) -> String {
    items
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("- {name}: {value}"))
        .join("\n")
}
