//! What people, and models, may do to a memory.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;

use super::knowledge::{self, Shelf};
use super::lessons::{self, Family, Stamp};
use super::search::{canonical_game, meant};
use super::{mirror, queue, tokens, wording};
use crate::config::Config;
use crate::domain::{AuthorKind, EvidenceLevel, GameId, Layer, MemoryId, MemoryStatus, Move};
use crate::error::{Error, Result};
use crate::intake::read::metric_name;
use crate::ledger::memories::{ArchiveKind, Direction, Memory, PORTFOLIO, Question, Ruling, Suggested};
use crate::ledger::{Effects, State};
use crate::workspace::Workspace;

/// A lesson to consider. With a lever, move, metric and direction, experiments confirm or retire it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Suggestion {
    /// The conclusion, in one sentence, with no dates or figures.
    pub claim: String,
    /// What it rests on, with no dates or figures.
    pub basis: String,
    /// The game it is about; none for the whole portfolio.
    pub game: Option<GameId>,
    pub lever: Option<String>,
    pub r#move: Option<Move>,
    pub metric: Option<String>,
    /// Whether the move helps the metric or harms it.
    pub direction: Option<Direction>,
    /// `inference` unless given. Only a person may claim `mechanism`.
    pub evidence: Option<EvidenceLevel>,
}

#[derive(Clone, Debug)]
pub struct Author {
    pub name: String,
    pub kind: AuthorKind,
    /// The conversation in which a model made the suggestion.
    pub conversation: Option<String>,
}

/// Puts a suggestion through the write gate. One that is known already makes no second lesson:
/// a person's words replace the old ones, and a model's change nothing.
pub async fn suggest(workspace: &Workspace, suggestion: &Suggestion, author: &Author) -> Result<Memory> {
    let one_line = |text: &str| {
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()).join(" ")
    };
    let words = &Suggested {
        by: author.name.clone(),
        kind: author.kind,
        date: workspace.today(),
        claim: one_line(&suggestion.claim),
        basis: one_line(&suggestion.basis),
        evidence: suggestion.evidence.unwrap_or(EvidenceLevel::Inference),
        conversation: author.conversation.clone(),
    };
    let write = |state: State| async move {
        let games = state.memories_in(Layer::Playbook).await?.into_iter().filter_map(|page| page.scope).collect_vec();
        let blank = admit(&workspace.config, &games, suggestion, words)?;
        let lesson = match state.get::<Memory>(&blank.id).await? {
            Some(known) if author.kind != AuthorKind::Person => return Ok((state.effects(), known)),
            Some(known) => {
                Memory { lever: blank.lever.or(known.lever), metric: blank.metric.or(known.metric), ..known }
            }
            None => {
                require_testable(&workspace.config, &state, &blank).await?;
                blank
            }
        };
        let lesson = Memory { suggested: Some(words.clone()), ..lesson };
        amend(workspace, &state, lesson, &format!("suggested by {}", author.name)).await
    };
    workspace.ledger.update("suggest a lesson", write).await
}

/// A mistyped lever would make a lesson that looks governed, and that no experiment ever reaches.
async fn require_testable(config: &Config, state: &State, lesson: &Memory) -> Result<()> {
    let Some(family) = Family::of(lesson) else { return Ok(()) };
    let levers = &config.boundaries.levers;
    if levers.iter().any(|lever| lever.to_lowercase() == family.lever) || !family.trials(state).await?.is_empty() {
        return Ok(());
    }
    Err(Error::refused(format!("{:?} is not an allowed lever, and no experiment has tested this move", family.lever))
        .hint(format!("use one of {}, or add it to `boundaries.levers`", levers.join(", "))))
}

/// The lesson that a sound suggestion is about, with its key spelled as settlements spell it.
fn admit(config: &Config, games: &[String], suggestion: &Suggestion, words: &Suggested) -> Result<Memory> {
    let mut problems = wording::problems(&words.claim, &words.basis, words.evidence);
    if words.evidence == EvidenceLevel::Mechanism && words.kind != AuthorKind::Person {
        problems.push("only an experiment or a person can establish a mechanism".into());
    }
    let given = |text: Option<&str>| text.map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
    let lever = given(suggestion.lever.as_deref()).map(|lever| lever.to_lowercase());
    let metric = given(suggestion.metric.as_deref()).map(|metric| metric_name(config, &metric));
    let game = given(suggestion.game.as_deref()).unwrap_or_else(|| PORTFOLIO.into());
    let scopes = games.iter().map(String::as_str).chain([PORTFOLIO]).map(|scope| (scope, scope));
    let scope = meant(canonical_game(config, &game), scopes).to_owned();
    if [lever.as_ref(), metric.as_ref(), Some(&scope)].iter().flatten().any(|name| name.len() > 200) {
        problems.push("the name of a game, lever or metric is over 200 bytes".into());
    }
    let lesson = match (lever, suggestion.r#move, metric, suggestion.direction) {
        (Some(lever), Some(r#move), Some(metric), Some(direction)) => {
            Some(Family { lever, r#move, metric }.lesson(&scope, direction))
        }
        (lever, None, metric, None) => {
            let id = lessons::lesson_id(&[&scope, words.claim.to_lowercase().trim_end_matches(['.', '。'])]);
            Some(Memory { scope: Some(scope), lever, metric, ..Memory::new(id, Layer::Lesson, "", "") })
        }
        _ => {
            problems
                .push("a lesson about a move needs all of lever, move, metric and direction (helps or harms)".into());
            None
        }
    };
    lesson.filter(|_| problems.is_empty()).ok_or_else(|| Error::refused("the lesson was refused").details(problems))
}

/// Makes a candidate active, keeps a lesson that was questioned or stale, or undoes a person's retirement.
pub async fn approve(workspace: &Workspace, id: &MemoryId, by: &str, note: Option<&str>) -> Result<Memory> {
    rule(workspace, id, true, by, note).await
}

/// Takes a lesson or an imported document out of use, whatever later experiments say.
pub async fn retire(workspace: &Workspace, id: &MemoryId, by: &str, note: Option<&str>) -> Result<Memory> {
    rule(workspace, id, false, by, note).await
}

async fn rule(workspace: &Workspace, id: &MemoryId, approved: bool, by: &str, note: Option<&str>) -> Result<Memory> {
    let note = note.map(str::trim).filter(|note| !note.is_empty()).map(Into::into);
    let ruling = &Ruling { approved, by: by.into(), date: workspace.today(), note };
    let write = |state: State| async move {
        let old = mirror::Unrecorded::find(workspace, &state).await?.get(&state, id).await?;
        let ruled = Memory { ruling: Some(ruling.clone()), ..old.clone() };
        let (mut effects, memory) = match (old.layer, old.kind) {
            (Layer::Lesson, _) => amend(workspace, &state, ruled, &ruling.to_string()).await?,
            (_, Some(ArchiveKind::Document)) => rule_on_document(&state, ruled, old, ruling),
            _ => return Err(not_governed(&old)),
        };
        if approved && memory.is_retired() {
            return Err(Error::refused(format!("{id} cannot be approved: the experiments on its key are against it"))
                .hint(format!("see them with `reckon kb show {id}`; only a new experiment can bring it back")));
        }
        for question in state.questions_about(id).await?.into_iter().filter(|question| question.answered_by.is_none()) {
            effects.put(&Question { answered_by: Some(by.into()), ..question });
        }
        Ok((effects, memory))
    };
    workspace.ledger.update(&format!("{} {id}", if approved { "approve" } else { "retire" }), write).await
}

fn rule_on_document(state: &State, ruled: Memory, old: Memory, ruling: &Ruling) -> (Effects, Memory) {
    let status = if ruling.approved { MemoryStatus::Active } else { MemoryStatus::Retired };
    let mut effects = state.effects();
    let document = Memory { status, cause: ruling.to_string(), ..ruled }.after(Some(&old));
    let document = document.inspect(|document| effects.put(document)).unwrap_or(old);
    (effects, document)
}

fn not_governed(memory: &Memory) -> Error {
    let error = Error::refused(format!("{} is neither a lesson nor an imported document", memory.id));
    match memory.layer {
        Layer::Archive => error.hint("the archive follows the ledger, and cannot be edited"),
        _ => error.hint("edit its file under knowledge/ instead"),
    }
}

/// Answers an offer of promotion. A declined one is made again after further support.
pub async fn promote(workspace: &Workspace, id: &MemoryId, by: &str, accept: bool) -> Result<Memory> {
    let write = |state: State| async move {
        let lesson = state.get::<Memory>(id).await?.filter(|memory| memory.layer == Layer::Lesson);
        let lesson = lesson.ok_or_else(|| mirror::unknown(id))?;
        if !accept {
            let declined = Memory { promoted_to: None, declined_at: lesson.supporting, ..lesson };
            return amend(workspace, &state, declined, &format!("kept out of the playbooks by {by}")).await;
        }
        if lesson.status != MemoryStatus::Active {
            return Err(Error::refused(format!(
                "only an active lesson can be promoted, and {id} is {}",
                lesson.status
            )));
        }
        let home = queue::home(&lesson);
        let is_new = lesson.promoted_to.is_none();
        let promoted = Memory { promoted_to: Some(home.clone()), declined_at: None, ..lesson };
        if is_new {
            require_room(workspace, &state, &promoted).await?;
        }
        amend(workspace, &state, promoted, &format!("promoted to {home} by {by}")).await
    };
    workspace.ledger.update(&format!("promote {id}"), write).await
}

async fn require_room(workspace: &Workspace, state: &State, lesson: &Memory) -> Result<()> {
    let shelf = Shelf::open(workspace, state).await?.with(lesson.clone());
    let page = match queue::game(lesson) {
        Some(game) => Some(shelf.dossier(game)?),
        None => shelf.playbook(queue::task(lesson))?,
    };
    match page.filter(|page| tokens(&knowledge::text(page)) > knowledge::budget(&workspace.config, page)) {
        Some(page) => Err(Error::refused(format!("{} has no room for another lesson", page.id))
            .hint("shorten its file, or raise `memory.playbook_tokens`")),
        None => Ok(()),
    }
}

/// Writes what follows from a change to what people have said of one lesson.
async fn amend(workspace: &Workspace, state: &State, lesson: Memory, event: &str) -> Result<(Effects, Memory)> {
    let id = lesson.id.clone();
    let (stored, lessons) = match Family::of(&lesson) {
        Some(family) => {
            let stored = family.stored(state).await?;
            let mut known = stored.clone();
            known.insert(id.clone(), lesson);
            (stored, family.reconsider(&workspace.config, &family.trials(state).await?, &known))
        }
        None => {
            let stored = state.get::<Memory>(&id).await?.map(|old| (id.clone(), old));
            (stored.into_iter().collect(), vec![lessons::settle_unkeyed(&workspace.config, lesson)])
        }
    };
    let stamp = Stamp::new(workspace, state, workspace.today()).await?;
    let (mut effects, mut amended) = (state.effects(), None);
    for lesson in lessons {
        let old = stored.get(&lesson.id);
        if lesson.id == id {
            amended = stamp.write(&mut effects, lesson, old, event);
        } else {
            stamp.write(&mut effects, lesson, old, &format!("reconsidered with {id}"));
        }
    }
    Ok((effects, amended.ok_or_else(|| mirror::unknown(&id))?))
}
