//! The patrol: finds what should have happened and has not, and does it or tells a person.

use chrono::TimeDelta;
use serde::Serialize;

use super::runner::Runner;
use super::schedule::Schedule;
use super::steps::{RETRACT, follow_retraction};
use super::{backfill, chase, delivery, nightly, outbox, owed, pitch};
use crate::domain::{Date, TaskState};
use crate::error::{Error, Kind, Result};
use crate::lake;
use crate::ledger::outbox::SendState;
use crate::ledger::tasks::{LastRun, Task};
use crate::workspace::Workspace;

pub const JOB: &str = "patrol";

/// A task that renews its lease this long without moving forward is stuck.
pub const STALL_LIMIT: TimeDelta = TimeDelta::hours(1);

#[derive(Debug, Default, Serialize)]
pub struct Patrol {
    /// The leases that were taken back.
    pub reclaimed: Vec<String>,
    pub nights: Vec<NightRun>,
    pub late: Vec<Date>,
    pub files_removed: usize,
    pub sent: usize,
    /// Tasks that met an error, and are waiting out their backoff or for a person.
    pub failed: Vec<Task>,
    /// Messages that a target has not taken, and that will be tried again.
    pub unsent: usize,
    /// What could not be done. One duty's failure never stops the others.
    pub errors: Vec<Error>,
}

#[derive(Debug, Serialize)]
pub struct NightRun {
    pub date: Date,
    /// The report's title, or why the night stopped.
    pub outcome: String,
}

pub async fn run(workspace: &Workspace) -> Result<Patrol> {
    let (runner, schedule) = (Runner::unattended(workspace), Schedule::load(workspace)?);
    let mut patrol = Patrol { reclaimed: reclaim(&runner).await?, ..Patrol::default() };

    let nights = Box::pin(run_nights(&runner, &schedule, &mut patrol)).await;
    patrol.note(nights);
    patrol.note(Box::pin(finish_retractions(&runner)).await);
    patrol.note(Box::pin(catch_up_on_pitch(&runner, &schedule)).await);
    patrol.note(Box::pin(chase::bets_and_experiments(workspace)).await);
    patrol.note(Box::pin(delivery::advance(&runner)).await);
    patrol.late = patrol.note(chase::late_batches(workspace, &schedule).await);
    patrol.files_removed =
        patrol.note(lake::tidy(&workspace.lake, &workspace.ledger, workspace.config.storage.keep_interim_days).await);
    patrol.sent = patrol.note(outbox::send(workspace).await);

    let last = LastRun { job: JOB.into(), finished_at: workspace.clock.now() };
    workspace
        .ledger
        .update(JOB, |state| {
            let mut effects = state.effects();
            effects.put(&last);
            std::future::ready(Ok((effects, ())))
        })
        .await?;
    let state = workspace.ledger.state().await?;
    patrol.failed =
        state.tasks_in_state(TaskState::Failed).await?.into_iter().filter(|task| !task.is_refused()).collect();
    patrol.unsent = state.outgoing(SendState::Pending).await?.iter().filter(|message| message.error.is_some()).count();
    // While a target takes no messages, the heartbeat's silence is the only way left to tell anyone.
    if patrol.errors.is_empty() && patrol.unsent == 0 {
        patrol.note(outbox::heartbeat(workspace).await);
    }
    Ok(patrol)
}

impl Patrol {
    async fn run_night(&mut self, runner: &Runner, date: Date, is_latest: bool) {
        let night = nightly::run_steps(runner, date, is_latest).await;
        let outcome = night.as_ref().map_or_else(|error| error.message.clone(), |night| night.summary.title.clone());
        self.nights.push(NightRun { date, outcome });
        self.note(night.map(drop));
    }

    /// Work that another run holds, or that is with a person, is no error of the patrol's.
    fn note<T: Default>(&mut self, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            if error.kind == Kind::Failed {
                self.errors.push(error);
            }
            T::default()
        })
    }

    pub fn into_result(self) -> Result<()> {
        if self.errors.is_empty() {
            Ok(())
        } else {
            Err(Error::failed("the patrol could not do all its work").details(self.errors))
        }
    }
}

async fn reclaim(runner: &Runner) -> Result<Vec<String>> {
    let workspace = &runner.workspace;
    let (locks, now) = (workspace.scratch("locks"), workspace.clock.now());
    let mut reclaimed = Vec::new();
    for claim in workspace.ledger.claims().await? {
        let why = if claim.is_abandoned(&locks, now) {
            "its run died, or its lease ran out"
        } else if now - claim.progress_at > STALL_LIMIT {
            "it made no progress for an hour"
        } else {
            continue;
        };
        match runner.reclaim(&claim, why).await {
            Ok(()) => reclaimed.push(claim.name),
            Err(error) if error.kind == Kind::Conflict => {}
            Err(error) => return Err(error),
        }
    }
    // A task that was running when a backup was taken comes back without its lease.
    for task in workspace.ledger.state().await?.tasks_in_state(TaskState::Running).await? {
        runner.take_back(&task).await.or_else(|error| if error.kind == Kind::Failed { Err(error) } else { Ok(()) })?;
    }
    Ok(reclaimed)
}

pub(super) async fn run_nights(runner: &Runner, schedule: &Schedule, patrol: &mut Patrol) -> Result<()> {
    let workspace = &runner.workspace;
    let Some(due) = schedule.night_due(workspace, workspace.clock.now()) else { return Ok(()) };
    let being_filled = patrol.note(backfill::resume(runner).await);
    let mut owed = owed::nights(workspace, &workspace.ledger.state().await?, due).await?;
    owed.retain(|date| !being_filled.iter().any(|range| range.contains(date)));
    for &date in &owed {
        patrol.run_night(runner, date, Some(&date) == owed.last()).await;
        // Nights go in order, so the ones after wait for a run that holds this one.
        let tasks = workspace.ledger.state().await?.tasks_on(date).await?;
        if tasks.iter().any(|task| task.job == nightly::JOB && task.state == TaskState::Running) {
            return Ok(());
        }
    }
    let state = workspace.ledger.state().await?;
    if being_filled.is_empty()
        && let Some(latest) = state.published_by(workspace.today()).await?
        && nightly::is_stale(workspace, &state, latest.date).await?
    {
        patrol.run_night(runner, latest.date, true).await;
    }
    Ok(())
}

async fn finish_retractions(runner: &Runner) -> Result<()> {
    let state = runner.workspace.ledger.state().await?;
    let tasks = state.tasks_between(RETRACT, Date::MIN, Date::MAX).await?;
    for date in itertools::Itertools::dedup(tasks.into_iter().map(|task| task.date)).collect::<Vec<_>>() {
        follow_retraction(runner, date).await?;
    }
    Ok(())
}

/// Runs the last pitch if the workspace had been running for a day when it fell due.
async fn catch_up_on_pitch(runner: &Runner, schedule: &Schedule) -> Result<()> {
    let workspace = &runner.workspace;
    let due = schedule.pitch.latest(workspace.clock.now(), workspace.config.time_zone);
    let began = workspace.ledger.state().await?.first_task_time(nightly::JOB).await?;
    if due.zip(began).is_some_and(|(due, began)| began + TimeDelta::days(1) < due) {
        pitch::run(runner).await?;
    }
    Ok(())
}
