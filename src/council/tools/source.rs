//! A game's source, inside its own folder.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Desk;
use crate::agent::{Fence, Tool};
use crate::domain::GameId;
use crate::error::{Error, Result};

/// None unless some game names its repository.
pub(super) fn tools(desk: &Desk) -> Vec<Tool> {
    if desk.catalog.workspace().config.games.values().all(|game| game.repo.is_none()) {
        return Vec::new();
    }
    let read =
        |desk, ReadSource { game, path, first_line }| within(desk, game, move |fence| fence.read(&path, first_line));
    let search =
        |desk, SearchSource { game, pattern, path }| within(desk, game, move |fence| fence.search(&pattern, &path));
    vec![
        desk.tool("read_source", "Read a file of a game's source, or list the files in one of its folders.", read)
            .read_only(),
        desk.tool("search_source", "Find the lines of a game's source that match a pattern.", search).read_only(),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadSource {
    game: GameId,
    /// Relative to the repository. Default: its top.
    #[serde(default)]
    path: String,
    #[serde(default)]
    first_line: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SearchSource {
    game: GameId,
    /// A regular expression; letter case is ignored.
    pattern: String,
    /// A file or folder to search. Default: all.
    #[serde(default)]
    path: String,
}

async fn within(
    desk: Desk,
    game: GameId,
    look: impl FnOnce(Fence) -> Result<String> + Send + 'static,
) -> Result<String> {
    let workspace = desk.catalog.workspace();
    let repo = workspace.config.games.get(&game).and_then(|game| game.repo.as_ref());
    let root = workspace.root.join(repo.ok_or_else(|| Error::refused(format!("no repository is set for {game}")))?);
    tokio::task::spawn_blocking(move || look(Fence::new(&root)?)).await?
}
