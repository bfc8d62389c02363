//! What a monitor asks: can it run, and has it?

use std::fmt::Write;

use serde::Serialize;
use strum::VariantArray;

use super::patrol;
use super::schedule::Schedule;
use crate::domain::{BetState, Date, TaskState, Time};
use crate::error::Result;
use crate::ledger::outbox::SendState;
use crate::ledger::tasks::LastRun;
use crate::workspace::Workspace;

#[derive(Debug, Default, Serialize)]
pub struct Health {
    /// Whether the ledger and the schedule can be read. Late data is not ill health: a restart would not mend it.
    pub ok: bool,
    pub latest_batch: Option<Date>,
    /// How many nights are due since the latest published batch.
    pub nights_behind: Option<i64>,
    pub failed_tasks: u64,
    pub last_patrol: Option<Time>,
}

/// The cause of ill health goes to the log, since this answer needs no credentials.
pub async fn check(workspace: &Workspace) -> Result<Health> {
    Ok(read(workspace).await.inspect_err(|error| tracing::error!("unhealthy: {error}")).unwrap_or_default())
}

async fn read(workspace: &Workspace) -> Result<Health> {
    let state = workspace.ledger.state().await?;
    let due = Schedule::load(workspace)?.night_due(workspace, workspace.clock.now());
    let latest_batch = state.latest_published().await?.map(|batch| batch.date);
    Ok(Health {
        ok: true,
        latest_batch,
        nights_behind: due.zip(latest_batch).map(|(due, latest)| (due - latest).num_days().max(0)),
        failed_tasks: state.count_tasks_in(TaskState::Failed).await?,
        last_patrol: state.get::<LastRun>(patrol::JOB).await?.map(|run| run.finished_at),
    })
}

/// Gauges in Prometheus's text format. One that is unknown is left out.
pub async fn prometheus(workspace: &Workspace) -> Result<String> {
    let (health, state) = (read(workspace).await?, workspace.ledger.state().await?);
    let mut text = String::new();
    let mut gauge = |name: &str, help: &str, samples: Vec<(String, i64)>| {
        writeln!(text, "# HELP reckon_{name} {help}\n# TYPE reckon_{name} gauge")?;
        samples.iter().try_for_each(|(labels, value)| writeln!(text, "reckon_{name}{labels} {value}"))
    };
    let plain = |value: Option<i64>| value.map(|value| (String::new(), value)).into_iter().collect();
    let labelled = |state: &dyn std::fmt::Display, count: u64| (format!("{{state=\"{state}\"}}"), count as i64);

    let (mut tasks, mut proposals, mut outbox) = (Vec::new(), Vec::new(), Vec::new());
    for &kind in TaskState::VARIANTS {
        let count = state.count_tasks_in(kind).await?;
        tasks.push(labelled(&kind, count));
    }
    for &kind in BetState::VARIANTS {
        let count = state.count_proposals_in(kind).await?;
        proposals.push(labelled(&kind, count));
    }
    for &kind in SendState::VARIANTS {
        let count = state.count_outgoing_in(kind).await?;
        outbox.push(labelled(&kind, count));
    }
    gauge("nights_behind", "Nights due since the latest published batch.", plain(health.nights_behind))?;
    gauge(
        "last_patrol_timestamp_seconds",
        "When a patrol last finished.",
        plain(health.last_patrol.map(|time| time.timestamp())),
    )?;
    gauge("tasks", "Tasks by state.", tasks)?;
    gauge("proposals", "Proposals by state.", proposals)?;
    gauge("outbox_messages", "Outgoing messages by state.", outbox)?;
    Ok(text)
}
