//! A person's request to do one task again.

use super::runner::Runner;
use super::steps::{RETRACT, follow_retraction};
use super::{delivery, nightly, pitch};
use crate::domain::{Date, TaskState};
use crate::error::{Error, Result};
use crate::workspace::Workspace;

/// Reopens the task, whatever its attempts, and runs its job. Effects that already stand are not repeated.
pub async fn retry(workspace: &Workspace, job: &str, date: Date, task: &str) -> Result<()> {
    let found = workspace.ledger.state().await?.task(job, date, task).await?;
    let found = found.ok_or_else(|| {
        Error::refused(format!("there is no {job} task {task:?} for {date}")).hint("`reckon runs` lists them")
    })?;
    if job == super::backfill::JOB {
        return Err(Error::usage("a backfill is retried as a whole")
            .hint("run `reckon backfill` again; it does only what is left"));
    }
    let runner = Runner::new(workspace);
    if found.state != TaskState::Running {
        runner.reopen(&found, "a person asked for it again").await?;
    }
    match job {
        nightly::JOB => nightly::run(&runner, date).await.map(drop),
        pitch::JOB => pitch::run_on(&runner, date).await.map(drop),
        RETRACT => follow_retraction(&runner, date).await,
        _ => delivery::advance(&runner).await,
    }
}
