//! Whether the night's data, and the work done on it, can be trusted.

use serde::Serialize;

use crate::domain::{BatchState, Date, TaskState};
use crate::error::{Error, Result};
use crate::ledger::State;
use crate::ledger::batches::{BatchVersion, Waiver};
use crate::ledger::tasks::Task;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Standing {
    Published,
    /// Corrected files were refused, so an earlier version stays current.
    CorrectionRefused,
    Refused,
    Retracted,
    Waiting,
    /// The files could not be judged.
    Unread,
    /// Published rows cannot be read back.
    Damaged,
}

#[derive(Debug, Serialize)]
pub(super) struct Trust {
    standing: Standing,
    /// The date's published version.
    published: Option<BatchVersion>,
    /// The latest version, if it was refused.
    refused: Option<BatchVersion>,
    waivers: Vec<Waiver>,
    failed: Vec<Task>,
    damage: Option<Error>,
}

impl Trust {
    pub(super) async fn gather(state: &State, date: Date, tasks: &[Task]) -> Result<Self> {
        let (batch, versions) = (state.batch(date).await?, state.batch_versions(date).await?);
        let refused = versions.last().filter(|latest| latest.state == BatchState::Refused).cloned();
        let mut failed = tasks.to_vec();
        // A refusal fails the task that met it, and is told in full already.
        failed.retain(|task| task.state == TaskState::Failed && !(refused.is_some() && task.task == "publish"));
        let standing = match (batch.as_ref().map(|batch| batch.state), &refused) {
            (Some(BatchState::Published), Some(_)) => Standing::CorrectionRefused,
            (Some(BatchState::Published), None) => Standing::Published,
            (Some(BatchState::Refused), _) | (_, Some(_)) => Standing::Refused,
            (Some(BatchState::Retracted), _) => Standing::Retracted,
            (None, _) if failed.is_empty() => Standing::Waiting,
            (None, _) => Standing::Unread,
        };
        let current = batch.filter(|batch| batch.state == BatchState::Published).map(|batch| batch.version);
        let published = versions.into_iter().find(|version| Some(version.version) == current);
        let waivers = state.all::<Waiver>().await?.into_iter().filter(|waiver| waiver.date == date).collect();
        Ok(Self { standing, published, refused, waivers, failed, damage: None })
    }

    pub(super) fn distrust(&mut self, damage: Error) {
        self.damage = Some(damage);
        if self.standing == Standing::Published {
            self.standing = Standing::Damaged;
        }
    }
}
