//! Which nights the patrol owes, from the ledger and the inbox.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::nightly::{JOB, REPORT, has_report, report_input};
use super::steps::PUBLISH;
use crate::domain::{BatchState, Date, TaskState, Time, add_days};
use crate::error::Result;
use crate::intake;
use crate::ledger::State;
use crate::ledger::tasks::Task;
use crate::workspace::Workspace;

/// How far back a batch that was never run is looked for.
const LOOK_BACK_DAYS: i64 = 366;
/// The same where each day costs a download.
const LOOK_BACK_DAYS_BY_HTTP: i64 = 14;
/// Of this many latest nights, a lost report is written again and corrected files are noticed.
const RECENT_NIGHTS: usize = 7;

/// The nights that are missed, unfinished or have new files, oldest first. `due` is the latest
/// that should have run; a later one that a person began is finished too.
pub(super) async fn nights(workspace: &Workspace, state: &State, due: Date) -> Result<BTreeSet<Date>> {
    let by_http = workspace.config.sources.values().any(|source| source.url.is_some());
    let is_local = !by_http && workspace.config.storage.inbox.is_none();
    let from = add_days(due, -if by_http { LOOK_BACK_DAYS_BY_HTTP } else { LOOK_BACK_DAYS });
    let tasks = state.tasks_between(JOB, Date::MIN, Date::MAX).await?;
    let begun: BTreeMap<Date, Vec<Task>> = tasks.into_iter().into_group_map_by(|task| task.date).into_iter().collect();
    let batches = state.batches_between(Date::MIN, due).await?;
    let standing: BTreeMap<Date, BatchState> = batches.into_iter().map(|batch| (batch.date, batch.state)).collect();
    let known: BTreeSet<Date> = begun.keys().chain(standing.keys()).copied().collect();
    let recent: BTreeSet<Date> = known.into_iter().rev().take(RECENT_NIGHTS).collect();
    let now = workspace.clock.now();

    let mut owed = BTreeSet::new();
    for (&date, tasks) in &begun {
        let lost_report = recent.contains(&date) && is_done(tasks, REPORT) && !has_report(workspace, date);
        if lost_report || is_unfinished(tasks, now) {
            owed.insert(date);
        }
    }
    // A batch that a backfill published is no missed night, unless it is last night's.
    if standing.get(&due) == Some(&BatchState::Published) && !begun.contains_key(&due) {
        owed.insert(due);
    }
    for date in intake::read::dates(workspace, from, due).await? {
        let is_open = standing.get(&date) != Some(&BatchState::Published) || (recent.contains(&date) && is_local);
        if is_open && !owed.contains(&date) && has_new_files(workspace, state, date).await? {
            owed.insert(date);
        }
    }
    Ok(owed)
}

fn is_done(tasks: &[Task], name: &str) -> bool {
    tasks.iter().any(|task| task.task == name && task.state == TaskState::Done)
}

fn is_unfinished(tasks: &[Task], now: Time) -> bool {
    let is_owed = |task: &Task| match task.state {
        // Until the files come, the inbox says when this one is owed.
        TaskState::Pending => !(task.task == PUBLISH && task.input.is_empty()),
        TaskState::Failed => task.retry_at.is_some_and(|time| time <= now),
        TaskState::Running | TaskState::Done | TaskState::Skipped => false,
    };
    let reported = tasks.iter().any(|task| task.task == REPORT && task.input == report_input(tasks));
    !reported || tasks.iter().any(is_owed)
}

/// Whether the date has files that no job has judged. A source that cannot be reached counts once,
/// and from then on its task's backoff decides.
async fn has_new_files(workspace: &Workspace, state: &State, date: Date) -> Result<bool> {
    let tasks = state.tasks_on(date).await?;
    let judged = tasks.iter().filter(|task| task.task == PUBLISH).collect_vec();
    Ok(match intake::offer(workspace, state, date).await {
        Ok(Some(offer)) => {
            judged.iter().all(|task| task.input != offer.fingerprint || task.state == TaskState::Pending)
        }
        Ok(None) => false,
        Err(_) => judged.iter().all(|task| task.state != TaskState::Failed),
    })
}
