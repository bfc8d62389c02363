//! When jobs are due, and the loop that starts them under `reckon serve`.
//!
//! The schedule only says when to look. What is owed comes from the ledger, so a job that is
//! started twice, by this loop and by system cron, does its work once.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::crontab::Crontab;
use super::runner::Runner;
use super::{nightly, patrol, pitch};
use crate::domain::{Date, Time, add_days, words};
use crate::error::{Kind, Result};
use crate::workspace::Workspace;

const LOOK_EVERY: Duration = Duration::from_secs(15);
/// How long a running job may go on after a signal. It is safe to cut, and resumes at the next start.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);

words! {
    pub enum Job { Nightly, Patrol, Pitch }
}

/// `jobs/schedule.toml`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    pub nightly: Crontab,
    pub patrol: Crontab,
    pub pitch: Crontab,
    pub late_after_hours: u16,
}

impl Schedule {
    /// A workspace's file may give only the lines that it changes.
    pub fn load(workspace: &Workspace) -> Result<Self> {
        const FILE: &str = "jobs/schedule.toml";
        let mut table: toml::Table = crate::config::Defaults::compiled(FILE).unwrap_or_default().parse()?;
        table.extend(workspace.defaults.toml::<toml::Table>(FILE)?);
        crate::error::Context::context(table.try_into(), || FILE)
    }

    /// The latest night that was due at `time`: the day before the last nightly run.
    pub fn night_due(&self, workspace: &Workspace, time: Time) -> Option<Date> {
        let config = &workspace.config;
        self.nightly.latest(time, config.time_zone).map(|run| add_days(config.date_at(run), -1))
    }

    /// The jobs that fire after `since`, up to `now`; each once, however many times it was missed.
    pub fn fired(&self, workspace: &Workspace, since: Time, now: Time) -> Vec<Job> {
        let lines = [(Job::Nightly, &self.nightly), (Job::Patrol, &self.patrol), (Job::Pitch, &self.pitch)];
        let fired = |line: &Crontab| line.next(since, workspace.config.time_zone).is_some_and(|next| next <= now);
        lines.into_iter().filter(|(_, line)| fired(line)).map(|(job, _)| job).collect()
    }
}

impl Job {
    /// Runs the job as the scheduler does: honouring backoffs, and with refusals left to the report.
    pub async fn run(self, workspace: &Workspace) -> Result<()> {
        let runner = Runner::unattended(workspace);
        let result = match self {
            Self::Nightly => Box::pin(run_night_due(&runner)).await,
            Self::Patrol => patrol::run(workspace).await.and_then(patrol::Patrol::into_result),
            Self::Pitch => pitch::run(&runner).await.map(drop),
        };
        match result {
            Err(error) if error.kind != Kind::Failed => {
                tracing::warn!(job = %self, "{}", error.message);
                Ok(())
            }
            other => other,
        }
    }
}

/// Any missed nights go first, so that the one that is due concludes from all the data, once.
async fn run_night_due(runner: &Runner) -> Result<()> {
    let (workspace, mut missed) = (&runner.workspace, patrol::Patrol::default());
    let schedule = Schedule::load(workspace)?;
    let Some(date) = schedule.night_due(workspace, workspace.clock.now()) else { return Ok(()) };
    patrol::run_nights(runner, &schedule, &mut missed).await?;
    let night = nightly::run(runner, date).await;
    missed.into_result().and(night.map(drop))
}

/// Runs the schedule until `shutdown`. It begins with a patrol, which catches up on any downtime.
pub async fn run(mut workspace: Workspace, shutdown: CancellationToken) -> Result<()> {
    let mut schedule = Schedule::load(&workspace)?;
    let mut running: BTreeMap<Job, JoinHandle<()>> = BTreeMap::new();
    let (mut due, mut looked) = (vec![Job::Patrol], workspace.clock.now());
    loop {
        for job in due {
            if running.get(&job).is_none_or(JoinHandle::is_finished) {
                running.insert(job, tokio::spawn(run_logged(job, workspace.clone())));
            }
        }
        if shutdown.run_until_cancelled(tokio::time::sleep(LOOK_EVERY)).await.is_none() {
            break;
        }
        match workspace.reload().and_then(|fresh| Ok((Schedule::load(&fresh)?, fresh))) {
            Ok(fresh) => (schedule, workspace) = fresh,
            Err(error) => tracing::warn!("keeping the settings as they were: {error}"),
        }
        let now = workspace.clock.now();
        due = schedule.fired(&workspace, looked, now);
        looked = looked.max(now);
    }
    let _ = tokio::time::timeout(
        SHUTDOWN_GRACE,
        futures::future::join_all(running.values_mut().filter(|job| !job.is_finished())),
    )
    .await;
    running.values().for_each(JoinHandle::abort);
    Ok(())
}

async fn run_logged(job: Job, workspace: Workspace) {
    match job.run(&workspace).await {
        Ok(()) => tracing::info!(%job, "finished"),
        Err(error) => tracing::error!(%job, "{error}"),
    }
}
