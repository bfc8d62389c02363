//! The patrol: finds what should have happened and has not, and does it or tells a person.

use chrono::TimeDelta;
use serde::Serialize;

use super::runner::Runner;
use super::schedule::Schedule;
use super::steps::{RETRACT, follow_retraction, react, relearn};
use super::{delivery, nightly, outbox, owed, pitch};
use crate::catalog::Catalog;
use crate::domain::{Date, add_days};
use crate::error::{Error, Kind, Result};
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::tasks::LastRun;
use crate::workspace::Workspace;
use crate::{lake, settle};

pub const JOB: &str = "patrol";

/// A task that renews its lease this long without moving forward is stuck.
pub const STALL_LIMIT: TimeDelta = TimeDelta::hours(1);
/// Of the days without a batch, only this many of the latest are reported as late.
const LATE_DAYS: i64 = 7;

#[derive(Debug, Default, Serialize)]
pub struct Patrol {
    /// The leases that were taken back.
    pub reclaimed: Vec<String>,
    pub nights: Vec<NightRun>,
    pub late: Vec<Date>,
    pub files_removed: usize,
    pub sent: usize,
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
    patrol.note(Box::pin(chase(workspace)).await);
    patrol.note(Box::pin(delivery::advance(&runner)).await);
    patrol.late = patrol.note(report_late(workspace, &schedule).await);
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
    if patrol.errors.is_empty() {
        patrol.note(outbox::heartbeat(workspace).await);
    }
    Ok(patrol)
}

impl Patrol {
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
    Ok(reclaimed)
}

async fn run_nights(runner: &Runner, schedule: &Schedule, patrol: &mut Patrol) -> Result<()> {
    let workspace = &runner.workspace;
    let Some(due) = schedule.night_due(workspace, workspace.clock.now()) else { return Ok(()) };
    let owed = owed::nights(workspace, &workspace.ledger.state().await?, due).await?;
    for &date in &owed {
        let night = nightly::run_steps(runner, date, Some(&date) == owed.last()).await;
        let outcome = night.as_ref().map_or_else(|error| error.message.clone(), |night| night.summary.title.clone());
        patrol.nights.push(NightRun { date, outcome });
        patrol.note(night.map(drop));
        // Nights go in order, so the ones after wait for a run that holds this one.
        if workspace
            .ledger
            .claims()
            .await?
            .iter()
            .any(|claim| claim.name.starts_with(&format!("{}|{date}|", nightly::JOB)))
        {
            break;
        }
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

/// Runs the last pitch if it fell due after the workspace's first night.
async fn catch_up_on_pitch(runner: &Runner, schedule: &Schedule) -> Result<()> {
    let workspace = &runner.workspace;
    let due = schedule.pitch.latest(workspace.clock.now(), workspace.config.time_zone);
    let began = workspace.ledger.state().await?.first_task_time(nightly::JOB).await?;
    if due.zip(began).is_some_and(|(due, began)| began < due) {
        pitch::run(runner).await?;
    }
    Ok(())
}

/// Bets and experiments move with the calendar too: they expire, wake, or turn out never to have
/// started or ended. A night sees to that, so this is for the days on which none was published.
async fn chase(workspace: &Workspace) -> Result<()> {
    let (ledger, night) = (&workspace.ledger, workspace.yesterday());
    let state = ledger.state().await?;
    let is_quiet = state.latest_published().await?.is_none_or(|batch| batch.date < add_days(night, -1));
    if is_quiet && ledger.claims().await?.is_empty() {
        ledger
            .update("chase experiments", |state| async move {
                let settled = settle::run(&Catalog::open(workspace, &state).await?, night, Date::MIN..=night).await?;
                let mut effects = state.effects();
                settled
                    .written::<Notice>()?
                    .iter()
                    .filter(|notice| notice.kind == NoticeKind::NeedsPerson)
                    .for_each(|notice| effects.put_once(notice));
                Ok((effects, ()))
            })
            .await?;
        return relearn(workspace).await;
    }
    react(workspace).await
}

/// Tells people, once, of each recent day that is overdue and has no batch, since the first that had one.
async fn report_late(workspace: &Workspace, schedule: &Schedule) -> Result<Vec<Date>> {
    let patience = TimeDelta::hours(schedule.late_after_hours.into());
    let Some(overdue) = schedule.night_due(workspace, workspace.clock.now() - patience) else { return Ok(Vec::new()) };
    workspace
        .ledger
        .update("report late batches", |state| async move {
            let arrived: Vec<Date> =
                state.batches_between(Date::MIN, overdue).await?.into_iter().map(|batch| batch.date).collect();
            let (mut effects, mut late) = (state.effects(), Vec::new());
            for date in (1 - LATE_DAYS..=0).map(|days| add_days(overdue, days)) {
                let event = format!("late:{date}");
                if arrived.first().is_some_and(|first| *first < date)
                    && !arrived.contains(&date)
                    && state.get::<Notice>(&event).await?.is_none()
                {
                    let text =
                        "Nothing is concluded for that day until its files arrive; the patrol will then run it.".into();
                    effects.put_once(&Notice {
                        event,
                        kind: NoticeKind::BatchLate,
                        date,
                        title: format!("The batch for {date} is late"),
                        text,
                    });
                    late.push(date);
                }
            }
            Ok((effects, late))
        })
        .await
}
