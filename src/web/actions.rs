//! What a reviewer can do. The forms and the API both come here.

use std::time::Duration;

use serde::Deserialize;

use super::{Failure, Visit};
use crate::bets::{self, Origin};
use crate::domain::{AuthorKind, Bet, Date, MemoryId, ProposalId, add_days};
use crate::error::{Error, Result};
use crate::ledger::memories::Memory;
use crate::ledger::proposals::Proposal;
use crate::{jobs, memory};

pub(super) const SNOOZE_DAYS: i64 = 7;
/// A retry that takes longer goes on in the background.
const RETRY_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Choice {
    Approve,
    Reject,
    Snooze,
    Cancel,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Ruling {
    Approve,
    Retire,
    Promote,
    Decline,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Remarks {
    #[serde(alias = "reason")]
    pub note: Option<String>,
    /// The day that a snooze ends.
    until: Option<Date>,
    /// How many reviews the proposal had when the reviewer read it. If it has more, they read something else.
    seen: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Retry {
    job: String,
    task: String,
}

impl Visit {
    pub(super) async fn place(&self, bet: Bet) -> Result<Proposal> {
        let origin = Origin {
            author: self.reviewer.clone(),
            kind: AuthorKind::Person,
            date: self.workspace.today(),
            finding: None,
        };
        Box::pin(bets::place(&self.workspace, bet, origin)).await
    }

    pub(super) async fn decide(&self, id: &ProposalId, choice: Choice, remarks: &Remarks) -> Result<Proposal, Failure> {
        self.find::<Proposal>("proposal", id).await?;
        let (workspace, by, note) = (&self.workspace, &self.reviewer, remarks.note.as_deref());
        let decided = match choice {
            Choice::Approve => bets::approve_seen(workspace, id, by, note, remarks.seen).await,
            Choice::Reject => bets::reject(workspace, id, by, note).await,
            Choice::Cancel => Box::pin(bets::cancel(workspace, id, by, note)).await,
            Choice::Snooze => {
                bets::snooze(workspace, id, by, remarks.until.unwrap_or(add_days(workspace.today(), SNOOZE_DAYS))).await
            }
        };
        Ok(decided?)
    }

    pub(super) async fn rule(&self, id: &MemoryId, ruling: Ruling, remarks: &Remarks) -> Result<Memory> {
        let (workspace, by) = (&self.workspace, &self.reviewer);
        let note = remarks.note.as_deref().map(str::trim).filter(|note| !note.is_empty());
        match ruling {
            Ruling::Approve => Box::pin(memory::approve(workspace, id, by, note)).await,
            Ruling::Promote => Box::pin(memory::promote(workspace, id, by, true)).await,
            Ruling::Decline => Box::pin(memory::promote(workspace, id, by, false)).await,
            Ruling::Retire => {
                let retired = Box::pin(memory::retire(workspace, id, by, note)).await?;
                Box::pin(jobs::react(workspace)).await?;
                Ok(retired)
            }
        }
    }

    /// Whether the task finished while the request waited. It runs apart, so a closed tab doesn't cut it short.
    pub(super) async fn retry(&self, date: Date, Retry { job, task }: Retry) -> Result<bool> {
        tracing::info!(by = self.reviewer, %date, job, task, "retrying");
        let workspace = self.workspace.clone();
        let retry = tokio::spawn(async move { Box::pin(jobs::retry(&workspace, &job, date, &task)).await });
        match tokio::time::timeout(RETRY_WAIT, retry).await {
            Ok(finished) => finished.map_err(Error::from)?.map(|()| true),
            Err(_) => Ok(false),
        }
    }
}
