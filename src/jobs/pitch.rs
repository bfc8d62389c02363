//! The weekly pitch for a new game.

use super::nightly::council_finish;
use super::runner::{Attempt, Finish, Runner, Work};
use super::schedule::Schedule;
use crate::council;
use crate::domain::Date;
use crate::error::Result;
use crate::ledger::tasks::Task;

pub const JOB: &str = "pitch";

/// Runs the pitch that was last due, unless it has been run.
pub async fn run(runner: &Runner) -> Result<Task> {
    let workspace = &runner.workspace;
    let due = Schedule::load(workspace)?.pitch.latest(workspace.clock.now(), workspace.config.time_zone);
    run_on(runner, due.map_or(workspace.today(), |time| workspace.config.date_at(time))).await
}

pub(super) async fn run_on(runner: &Runner, date: Date) -> Result<Task> {
    let pitch = |Attempt { workspace, state, lease }| async move {
        Ok(match council::pitch(&workspace, &state, &lease, date).await? {
            Some(convened) => council_finish(convened),
            None => Finish::skipped(state.effects(), "a pitch needs a model, and none is set"),
        })
    };
    Ok(runner.once(Work { job: JOB, date, task: JOB.into(), input: String::new() }, pitch).await?.task)
}
