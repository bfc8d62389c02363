//! The model loop. It knows nothing of games.
//!
//! A [`Runtime`] holds one conversation for each [`Assignment`]. Each turn commits under the caller's
//! lease before the next begins, and what to do next is read from the turns alone. So the same
//! assignment, given again after a kill or a conflict, goes on where it stopped, and one that has
//! ended gives its [`Ending`] with no call at all.

mod budget;
mod client;
mod conversation;
mod fence;
mod log;
mod replay;
mod reply;
mod secrets;
pub mod servers;
mod tool;
mod window;

use std::sync::Mutex;

pub use self::budget::Budget;
use self::budget::Purse;
use self::conversation::Conversation;
pub use self::fence::Fence;
pub use self::log::Log;
pub use self::replay::Replayed;
pub use self::secrets::Secrets;
pub use self::tool::Tool;
use crate::domain::Date;
use crate::error::Result;
use crate::ledger::leases::Lease;
use crate::workspace::Workspace;

/// One task for one model.
#[derive(Clone)]
pub struct Assignment {
    /// The transcript's id. Giving it again resumes; a fresh try needs a new one.
    pub id: String,
    pub title: String,
    /// Picks the model, by `[models.roles]`.
    pub role: String,
    pub instructions: String,
    pub brief: String,
    pub tools: Vec<Tool>,
    pub budget: Budget,
}

#[derive(Clone, Debug)]
pub struct Ending {
    pub log: Log,
    /// Why it ended without its deliverable.
    pub failure: Option<String>,
}

/// The conversations of one row of `tasks`. They may run at once, and share the night's ceiling.
pub struct Runtime {
    workspace: Workspace,
    mode: Mode,
}

enum Mode {
    Live(Live),
    Replay(Mutex<Replayed>),
}

struct Live {
    lease: Lease,
    job: String,
    date: Date,
    task: String,
    purse: Purse,
}

impl Runtime {
    /// `job`, `date` and `task` name the task that holds `lease`; its calls are booked to it.
    pub async fn new(workspace: &Workspace, lease: &Lease, job: &str, date: Date, task: &str) -> Result<Self> {
        let calls = workspace.ledger.state().await?.model_calls(date, date).await?;
        let purse = Purse::new(&workspace.config.budgets, &calls);
        let live = Live { lease: lease.clone(), job: job.into(), date, task: task.into(), purse };
        Ok(Self { workspace: workspace.clone(), mode: Mode::Live(live) })
    }

    /// A runtime that takes every reply from the transcripts, calls no model and writes nothing.
    pub fn replaying(workspace: &Workspace) -> Self {
        Self { workspace: workspace.clone(), mode: Mode::Replay(Mutex::default()) }
    }

    /// What replaying has found so far.
    pub fn replayed(&self) -> Replayed {
        match &self.mode {
            Mode::Replay(found) => lock(found).clone(),
            Mode::Live(_) => Replayed::default(),
        }
    }

    /// Talks until the deliverable exists or the budget is spent.
    ///
    /// `missing` is asked whenever the model stops, and says what is still owed; the model is told so
    /// in the same conversation. If it gives a `Refused` error instead, the conversation fails with that.
    /// Whatever the model or its provider does wrong is an [`Ending::failure`]; an `Err` is our own.
    pub async fn converse<F>(&self, assignment: Assignment, missing: impl Fn(Log) -> F + Sync) -> Result<Ending>
    where
        F: Future<Output = Result<Option<String>>> + Send,
    {
        match &self.mode {
            Mode::Live(live) => {
                let conversation = Conversation::open(&self.workspace, live, assignment).await?;
                Box::pin(conversation.run(&|log| Box::pin(missing(log)))).await
            }
            Mode::Replay(found) => Box::pin(replay::run(&self.workspace, &assignment, found)).await,
        }
    }
}

/// Nothing here can panic while it holds a lock, so a poisoned one is still sound.
fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
