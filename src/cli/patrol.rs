//! `reckon patrol`.

use super::Invocation;
use crate::domain::format::counted;
use crate::error::Result;
use crate::jobs::patrol::{self, Patrol};

/// Reclaim stale tasks, run missed nights, chase what is stuck, send notifications
#[derive(clap::Args)]
#[command(after_help = "\
Meant to run every half hour, from `reckon serve` or from cron. A refused batch is tried again
only when its files change.

Example:
  reckon -C portfolio patrol")]
pub struct Args {}

pub async fn run(_: Args, invocation: &Invocation) -> Result<()> {
    let patrol = patrol::run(&invocation.workspace().await?).await?;
    invocation.print(&patrol, || describe(&patrol))?;
    patrol.into_result()
}

fn describe(patrol: &Patrol) -> String {
    let mut lines: Vec<String> =
        patrol.reclaimed.iter().map(|name| format!("Reclaimed {}.", name.replace('|', " "))).collect();
    lines.extend(patrol.nights.iter().map(|night| format!("Ran {}: {}", night.date, night.outcome)));
    lines.extend(patrol.late.iter().map(|date| format!("The batch for {date} is late.")));
    lines.extend(
        (patrol.files_removed > 0).then(|| format!("Removed {}.", counted(patrol.files_removed, "unneeded file"))),
    );
    lines.extend((patrol.sent > 0).then(|| format!("Sent {}.", counted(patrol.sent, "message"))));
    lines.extend((patrol.unsent > 0).then(|| format!("Still to send: {}.", counted(patrol.unsent, "message"))));
    lines.extend(patrol.failed.iter().map(|task| {
        let next = task.retry_at.map_or("it needs `reckon runs retry`".into(), |time| format!("next try after {time}"));
        format!("{} {} for {} has failed; {next}.", task.job, task.task, task.date)
    }));
    if lines.is_empty() && patrol.errors.is_empty() { "Nothing was owed.".into() } else { lines.join("\n") }
}
