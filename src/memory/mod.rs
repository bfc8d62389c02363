//! A memory that experiments govern, in four layers.
//!
//! The charter and playbooks mirror files in `knowledge/`, and the archive mirrors the ledger's
//! settlements, bets and conversations. Lessons are a pure function of the valid settlements on
//! their key and of people's recorded decisions. Every reader here lays what has not been mirrored
//! yet over the ledger's rows, so none can see a stale copy.

mod archive;
mod bookmark;
mod budget;
mod context;
mod export;
mod govern;
mod import;
mod index;
mod knowledge;
mod lessons;
mod mirror;
mod queue;
mod search;
mod show;
mod wording;

pub use self::budget::tokens;
pub use self::context::{Context, ContextRequest, Loaded, context};
pub use self::export::export;
pub use self::govern::{Author, Suggestion, approve, promote, retire, suggest};
pub use self::import::{Imported, import};
pub use self::queue::{Concern, QueueItem, governance_queue, question_cited};
pub use self::search::{Hit, Query, search};
pub use self::show::{Citation, Shown, Step, confidence_text, history, show};
use crate::domain::{Date, GameId};
use crate::error::Result;
pub use crate::ledger::memories::{Direction, Memory, PORTFOLIO};
use crate::ledger::{Effects, State};
use crate::workspace::Workspace;

/// Reconsiders the lessons whose settlements have changed, and keeps the mirrors and the index up.
pub async fn learn(workspace: &Workspace, state: &State, night: Date) -> Result<Effects> {
    let mut effects = lessons::learn(workspace, state, night).await?;
    let games = knowledge::games_reported(workspace, state, night).await?;
    effects.extend(mirror::Unrecorded::with_games(workspace, state, games).await?.effects(state));
    effects.extend(index::fold(state).await?);
    Ok(effects)
}

/// Brings the `memories` view up to date with the files and the ledger. Commits only if it is behind.
pub async fn refresh(workspace: &Workspace) -> Result<()> {
    let mirror = |state| async move { Ok((mirror::Unrecorded::find(workspace, &state).await?.effects(&state), ())) };
    workspace.ledger.update("record knowledge and archive", mirror).await?;
    workspace.ledger.update("index memories", |state| async move { Ok((index::fold(&state).await?, ())) }).await
}

/// A game's lessons and the portfolio's, retired ones too.
pub async fn lessons_for(state: &State, game: &GameId) -> Result<Vec<Memory>> {
    state.lessons_of(game).await
}
