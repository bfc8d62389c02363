//! What an agent reads before it starts a task.

use std::collections::HashMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::budget::{cut, tokens};
use super::confidence_text;
use super::knowledge::{self, Shelf};
use super::search::{Query, search};
use crate::domain::{AuthorKind, GameId, Layer, MemoryId, MemoryStatus, format};
use crate::error::Result;
use crate::ledger::memories::{Memory, PORTFOLIO, Recall};
use crate::ledger::{Effects, State};
use crate::workspace::Workspace;

const LESSONS: &str = "# Lessons\n\nCite one by its id. A candidate has not been repeated or approved.\n\n";
const TRIED: &str = "\n# Latest bets and experiments in this game\n\n";
const MOST_LESSONS: usize = 40;
const MOST_TRIED: u32 = 8;

#[derive(Clone, Debug)]
pub struct ContextRequest {
    /// Names the playbook.
    pub task: String,
    pub game: Option<GameId>,
    /// Lessons that match these words come first.
    pub topic: Option<String>,
    pub tokens: usize,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Context {
    pub task: String,
    pub text: String,
    /// Never more than was asked for.
    pub tokens: usize,
    pub loaded: Vec<Loaded>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loaded {
    pub id: MemoryId,
    pub layer: Layer,
    pub version: u32,
    pub tokens: usize,
    pub clipped: bool,
}

/// The charter, the task's playbook, the game's dossier, its lessons and what it last tried, in that
/// order of claim on the budget. Long pages leave lessons a quarter of what the charter has left.
pub async fn context(workspace: &Workspace, state: &State, request: &ContextRequest) -> Result<Context> {
    let shelf = Shelf::open(workspace, state).await?;
    let lessons = lessons(workspace, state, request).await?;
    let mut context = Context { task: request.task.clone(), ..Context::default() };
    context.add_page(workspace, state, shelf.charter()?, request.tokens).await?;

    let wanted = lessons.iter().map(|lesson| tokens(&lesson_line(lesson))).sum::<usize>() + tokens(LESSONS);
    let reserved = if lessons.is_empty() { 0 } else { wanted.min((request.tokens - context.tokens) / 4) };
    let dossier = request.game.as_ref().map(|game| shelf.dossier(game)).transpose()?;
    let mut room = request.tokens - context.tokens - reserved;
    if let Some(playbook) = shelf.playbook(&request.task)? {
        let for_dossier = dossier.as_ref().map_or(0, |page| tokens(&knowledge::text(page)).min(room / 2));
        room -= context.add_page(workspace, state, playbook, room - for_dossier).await?;
    }
    if let Some(dossier) = dossier {
        context.add_page(workspace, state, dossier, room).await?;
    }
    context.add_list(LESSONS, &lessons, lesson_line, request.tokens);
    if let Some(game) = &request.game {
        let tried = state.latest_tried(game, MOST_TRIED).await?;
        context.add_list(
            TRIED,
            &tried,
            |entry| format!("- [{}] {}\n", entry.id, format::clip(&entry.claim, 200)),
            request.tokens,
        );
    }
    Ok(context)
}

impl Context {
    /// Notes that `conversation` was given this context, for `show` to list.
    pub fn record(&self, conversation: &str, effects: &mut Effects) {
        for Loaded { id, version, .. } in &self.loaded {
            let (conversation, task) = (conversation.to_owned(), self.task.clone());
            effects.put_once(&Recall { memory: id.clone(), conversation, task, version: *version });
        }
    }

    /// Gives the tokens it took.
    async fn add_page(&mut self, workspace: &Workspace, state: &State, page: Memory, room: usize) -> Result<usize> {
        let (text, room) = (knowledge::text(&page), room.min(knowledge::budget(&workspace.config, &page)));
        let clipped = tokens(&text) > room;
        let text = if clipped { cut(&text, room) } else { text };
        let stored = state.get::<Memory>(&page.id).await?;
        if let Some(page) = page.after(stored.as_ref()).or(stored).filter(|_| !text.is_empty()) {
            self.add(&page, &text, clipped);
        }
        Ok(tokens(&text))
    }

    /// Adds whole lines for as long as they fit.
    fn add_list(&mut self, heading: &str, memories: &[Memory], line: impl Fn(&Memory) -> String, budget: usize) {
        for (index, memory) in memories.iter().enumerate() {
            let text = format!("{}{}", if index == 0 { heading } else { "" }, line(memory));
            if self.tokens + tokens(&text) > budget {
                return;
            }
            self.add(memory, &text, false);
        }
    }

    fn add(&mut self, memory: &Memory, text: &str, clipped: bool) {
        let (id, tokens) = (memory.id.clone(), tokens(text));
        self.text.push_str(text);
        self.tokens += tokens;
        self.loaded.push(Loaded { id, layer: memory.layer, version: memory.version, tokens, clipped });
    }
}

/// The lessons in scope and in use: those on the topic first, then active ones, then the surest.
async fn lessons(workspace: &Workspace, state: &State, request: &ContextRequest) -> Result<Vec<Memory>> {
    let mut lessons = match &request.game {
        Some(game) => state.lessons_of(game).await?,
        None => state.memories_in(Layer::Lesson).await?,
    };
    // A model's own untested suggestion must not come back to it as knowledge. A portfolio lesson that
    // enough games have shown is never a candidate.
    let is_hearsay = |lesson: &Memory| {
        lesson.status == MemoryStatus::Candidate
            && (lesson.supporting == Some(0) || lesson.scope.as_deref() == Some(PORTFOLIO))
            && lesson.suggested.as_ref().is_some_and(|words| words.kind != AuthorKind::Person)
    };
    lessons.retain(|lesson| !lesson.is_retired() && !is_hearsay(lesson));
    let mut scores = HashMap::new();
    if let Some(topic) = request.topic.as_ref().filter(|_| lessons.len() > 1) {
        let (text, game) = (format::clip(topic, 2_000), request.game.clone());
        let query = Query { text, game, layer: Some(Layer::Lesson), limit: MOST_LESSONS, ..Query::default() };
        scores.extend(search(workspace, state, &query).await?.into_iter().map(|hit| (hit.id, hit.score)));
    }
    let rank = |lesson: &Memory| (scores.get(&lesson.id), lesson.status == MemoryStatus::Active, lesson.confidence);
    lessons.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).unwrap_or(std::cmp::Ordering::Equal));
    lessons.truncate(MOST_LESSONS);
    Ok(lessons)
}

fn lesson_line(lesson: &Memory) -> String {
    let facts = [
        Some(lesson.status.to_string()),
        lesson.scope.clone(),
        lesson.evidence.map(|evidence| evidence.to_string()),
        lesson.confidence.map(|confidence| format!("confidence {}", confidence_text(confidence))),
        lesson.lift.map(|lift| format!("shrunk lift {}", format::lift(lift))),
    ];
    format!("- [{}] {} {} ({})\n", lesson.id, lesson.claim, lesson.basis, facts.into_iter().flatten().join(", "))
}
