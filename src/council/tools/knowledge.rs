//! The knowledge base.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Desk, lines};
use crate::agent::Tool;
use crate::domain::{AuthorKind, GameId, Layer, MemoryId};
use crate::error::{Error, Result};
use crate::memory::{self, Author, Context, ContextRequest, Query, Suggestion};

const HITS: usize = 8;
const ASSISTANT_TOKENS: usize = 12_000;

pub(super) fn tools(desk: &Desk) -> Vec<Tool> {
    let search_about = "Search lessons, playbooks and the archive of earlier bets, experiments and documents.";
    vec![
        desk.tool("search_knowledge", search_about, search).read_only(),
        desk.tool("read_knowledge", "Read one entry of the knowledge base whole, with what it rests on.", read)
            .read_only(),
    ]
}

/// The council is given its playbook unasked, and its lessons come from measurements alone.
pub(super) fn for_assistant(desk: &Desk, author: &str) -> Vec<Tool> {
    let author = author.to_owned();
    let playbook_about = "The charter, a task's playbook, and a game's dossier and lessons. Read it before any work.";
    let suggest_about = "Suggest a lesson. It stays a candidate until a person or experiments bear it out.";
    vec![
        desk.tool("playbook", playbook_about, playbook).read_only(),
        desk.tool("suggest_lesson", suggest_about, move |desk, suggestion| suggest(desk, suggestion, author.clone())),
    ]
}

impl Desk {
    /// The charter, the playbook for `task`, and the game's dossier and lessons, within `tokens`.
    pub(in crate::council) async fn context(
        &self,
        task: &str,
        game: Option<&GameId>,
        tokens: usize,
    ) -> Result<Context> {
        let request = ContextRequest { task: task.into(), game: game.cloned(), topic: None, tokens };
        memory::context(self.catalog.workspace(), self.catalog.state(), &request).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// Words, in English or Chinese.
    query: String,
    /// Only what applies to this game.
    game: Option<GameId>,
    layer: Option<Layer>,
}

async fn search(desk: Desk, Search { query, game, layer }: Search) -> Result<String> {
    let query = Query { text: query, game, layer, limit: HITS, ..Query::default() };
    lines(memory::search(desk.catalog.workspace(), desk.catalog.state(), &query).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Read {
    id: MemoryId,
}

async fn read(desk: Desk, Read { id }: Read) -> Result<String> {
    Ok(memory::show(desk.catalog.workspace(), desk.catalog.state(), &id).await?.text())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Playbook {
    /// One of: triage, levels, traffic, monetisation, changes, sceptic, host, settlement, pitch.
    task: String,
    game: Option<GameId>,
}

async fn playbook(desk: Desk, Playbook { task, game }: Playbook) -> Result<String> {
    desk.require_game(game.as_ref()).await?;
    let context = desk.context(&task, game.as_ref(), ASSISTANT_TOKENS).await?;
    if context.loaded.iter().all(|page| page.layer != Layer::Playbook) {
        return Err(Error::refused(format!("there is no playbook for {task:?}")).hint("begin with \"triage\""));
    }
    Ok(context.text)
}

async fn suggest(desk: Desk, suggestion: Suggestion, name: String) -> Result<String> {
    let author = Author { name, kind: AuthorKind::Model, conversation: None };
    let lesson = memory::suggest(desk.catalog.workspace(), &suggestion, &author).await?;
    Ok(format!("{} is recorded; its status is {}.", lesson.id, lesson.status))
}
