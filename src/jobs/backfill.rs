//! Publishes past batches in order, and settles and learns from them, telling nobody.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use serde::Serialize;

use super::runner::{Attempt, Finish, Runner, Work};
use super::steps::Steps;
use crate::domain::{BatchState, Date, Layer, Outcome, TaskState};
use crate::error::{Error, Kind, Result};
use crate::intake::{self, Judgement};
use crate::ledger::batches::Batch;
use crate::ledger::manifest::BatchFile;
use crate::memory;
use crate::workspace::Workspace;

pub const JOB: &str = "backfill";
/// With its first date, the name of a whole backfill's task.
const RANGE: &str = "from ";

#[derive(Debug, Default, Serialize)]
pub struct Backfill {
    pub dry_run: bool,
    /// In a dry run, the batches that would be.
    pub published: Vec<Date>,
    pub already_published: usize,
    pub refused: Vec<Refused>,
    /// These count all that is now settled in the range, by this run or an earlier one.
    pub experiments: usize,
    pub settlements: usize,
    pub wins: usize,
    pub losses: usize,
    pub inconclusive: usize,
    pub void: usize,
    /// All the workspace's lessons.
    pub lessons: usize,
}

#[derive(Debug, Serialize)]
pub struct Refused {
    pub date: Date,
    pub error: Error,
}

/// Is told each batch's date, how many came before it, and how many there are.
pub type Progress<'a> = &'a (dyn Fn(Date, usize, usize) + Sync);

/// A refused batch is listed and passed over; it never blocks the later ones.
pub async fn run(
    workspace: &Workspace,
    from: Date,
    to: Date,
    dry_run: bool,
    progress: Progress<'_>,
) -> Result<Backfill> {
    if from > to {
        return Err(Error::usage(format!("--from ({from}) is after --to ({to})")));
    }
    let runner = Runner::new(workspace);
    if dry_run {
        return fill(&runner, from, to, true, progress).await;
    }
    let range = range_work(from, to);
    let known = workspace.ledger.state().await?.task(JOB, to, &range.task).await?;
    if let Some(task) = known.filter(|task| task.state == TaskState::Done) {
        runner.reopen(&task, "a person asked for it again").await?;
    }
    let summary = fill_once(&runner, from, to, progress).await?;
    summary.ok_or_else(|| Error::waiting("another run has just done the same backfill"))
}

/// Finishes the backfills that were cut short, and gives the ranges that are still being filled.
pub(super) async fn resume(runner: &Runner) -> Result<Vec<RangeInclusive<Date>>> {
    let (state, mut busy) = (runner.workspace.ledger.state().await?, Vec::new());
    for task_state in [TaskState::Pending, TaskState::Running, TaskState::Failed] {
        for task in state.tasks_in_state(task_state).await?.into_iter().filter(|task| task.job == JOB) {
            let Some(Ok(from)) = task.task.strip_prefix(RANGE).map(str::parse) else { continue };
            match fill_once(runner, from, task.date, &|_, _, _| ()).await {
                Err(error) if error.kind == Kind::Waiting => busy.push(from..=task.date),
                result => drop(result?),
            }
        }
    }
    Ok(busy)
}

/// The whole range is a task too, so that the patrol knows what a killed backfill still owes.
fn range_work(from: Date, to: Date) -> Work {
    Work { job: JOB, date: to, task: format!("{RANGE}{from}"), input: String::new() }
}

/// The summary, if this call did the work.
async fn fill_once(runner: &Runner, from: Date, to: Date, progress: Progress<'_>) -> Result<Option<Backfill>> {
    let summary = OnceLock::new();
    let stage = |Attempt { state, lease, .. }| {
        let summary = &summary;
        async move {
            let moved = |date, done, all| {
                lease.progress();
                progress(date, done, all);
            };
            let _ = summary.set(fill(runner, from, to, false, &moved).await?);
            Ok(Finish::done(state.effects()))
        }
    };
    runner.once(range_work(from, to), stage).await?;
    Ok(summary.into_inner())
}

async fn fill(runner: &Runner, from: Date, to: Date, dry_run: bool, progress: Progress<'_>) -> Result<Backfill> {
    let workspace = &runner.workspace;
    let standing = workspace.ledger.state().await?.batches_between(from, to).await?;
    let published: BTreeSet<Date> =
        standing.iter().filter(|batch| is_published(batch)).map(|batch| batch.date).collect();
    let mut dates = intake::read::dates(workspace, from, to).await?;
    dates.retain(|date| !published.contains(date));

    let steps = |date| Steps { runner, job: JOB, date, notify: false };
    let mut backfill = Backfill { dry_run, already_published: published.len(), ..Backfill::default() };
    for (index, &date) in dates.iter().enumerate() {
        progress(date, index, dates.len());
        // Each batch is settled before the next arrives, so that terms freeze as they would have by night.
        if !dry_run && let Some(previous) = published.range(..date).next_back().max(backfill.published.last()) {
            steps(*previous).settle(&input(workspace, from, *previous).await?, from..=*previous).await?;
        }
        match publish(steps(date), dry_run).await {
            Ok(true) => backfill.published.push(date),
            Ok(false) => {}
            Err(error) if error.kind == Kind::Refused => backfill.refused.push(Refused { date, error }),
            Err(error) => return Err(error),
        }
    }
    if !dry_run {
        let input = input(workspace, from, to).await?;
        steps(to).settle(&input, from..=to).await?;
        steps(to).learn(&input).await?;
        memory::refresh(workspace).await?;
    }
    count(workspace, from, to, backfill).await
}

/// Whether the date has a batch that is, or would be, published.
async fn publish(steps: Steps<'_>, dry_run: bool) -> Result<bool> {
    let workspace = &steps.runner.workspace;
    let state = workspace.ledger.state().await?;
    let Some(offer) = intake::offer(workspace, &state, steps.date).await? else { return Ok(false) };
    if !dry_run {
        steps.publish(&offer).await?;
        return Ok(workspace.ledger.state().await?.batch(steps.date).await?.is_some_and(|batch| is_published(&batch)));
    }
    match intake::judge(workspace, &state, &offer).await? {
        Judgement::Refused(refusal) => Err(intake::refusal_error(&refusal.version)),
        Judgement::Sound(_) => Ok(true),
        Judgement::Unchanged => Ok(false),
    }
}

fn is_published(batch: &Batch) -> bool {
    batch.state == BatchState::Published
}

async fn input(workspace: &Workspace, from: Date, to: Date) -> Result<String> {
    let lake = workspace.ledger.state().await?.last_change::<BatchFile>().await?;
    Ok(format!("{from}:{to}:{lake}:{}", workspace.config.version))
}

async fn count(workspace: &Workspace, from: Date, to: Date, backfill: Backfill) -> Result<Backfill> {
    let state = workspace.ledger.state().await?;
    let ended = |result| state.count_results(from, to, result);
    let (wins, losses) = (ended(Outcome::Win).await?, ended(Outcome::Loss).await?);
    let (inconclusive, void) = (ended(Outcome::Inconclusive).await?, ended(Outcome::Void).await?);
    let (experiments, lessons) =
        (state.count_experiments_ended(from, to).await?, state.count_memories(Layer::Lesson).await?);
    Ok(Backfill {
        experiments,
        settlements: wins + losses + inconclusive + void,
        wins,
        losses,
        inconclusive,
        void,
        lessons,
        ..backfill
    })
}
