//! One night: publish, settle, learn, find, convene, deliver, report.
//!
//! Each step is a task that finds its outstanding work in the ledger, so a night that was killed
//! is resumed by running it again, and a night that is finished changes nothing.

use serde::Serialize;

use super::runner::{Attempt, Finish, Runner};
use super::steps::{PUBLISH, Steps};
use super::{delivery, outbox};
use crate::domain::{BatchState, Date, TaskState, add_days, digest};
use crate::error::{Error, Result};
use crate::ledger::State;
use crate::ledger::batches::Batch;
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::tasks::Task;
use crate::report::{self, Summary};
use crate::workspace::Workspace;
use crate::{analysis, council, intake, memory, settle};

pub const JOB: &str = "nightly";
pub(super) const REPORT: &str = "report";
const FINDINGS: &str = "findings";
const COUNCIL: &str = "council";
/// More days than any stage looks back.
const WINDOW_DAYS: i64 = 240;

#[derive(Debug, Serialize)]
pub struct Night {
    pub date: Date,
    pub summary: Summary,
}

/// Runs the night for `date`. The report is written whatever happens, and an error comes after it.
pub async fn run(runner: &Runner, date: Date) -> Result<Night> {
    let night = run_steps(runner, date, true).await;
    let workspace = &runner.workspace;
    if night.is_ok()
        && let Err(error) = Box::pin(delivery::advance(runner)).await
    {
        tracing::warn!("a delivery could not go on: {error}");
    }
    if let Err(error) = outbox::send(workspace).await {
        tracing::warn!("the outbox was left for the patrol: {error}");
    }
    night
}

/// `is_latest` is false for a missed night with later ones to follow: it holds no council and
/// sends no summary.
pub(super) async fn run_steps(runner: &Runner, date: Date, is_latest: bool) -> Result<Night> {
    let workspace = &runner.workspace;
    let later =
        workspace.ledger.state().await?.published_by(workspace.today()).await?.filter(|batch| batch.date > date);
    let night = Steps { runner, job: JOB, date, notify: true };
    let is_latest = is_latest && later.is_none();
    let outcome = async {
        let batch = publish(night).await?;
        let input = input(workspace, &workspace.ledger.state().await?, date).await?;
        night.settle(&input, Date::MIN..=later.map_or(date, |batch| batch.date)).await?;
        night.stage("watch", &input, |catalog| async move { settle::watch(&catalog, date).await }).await?;
        night.learn(&input).await?;
        night.stage(FINDINGS, &input, |catalog| async move { analysis::find(&catalog, date).await }).await?;
        let council = convene(night, &batch, is_latest).await;
        council.and(memory::refresh(workspace).await)
    };
    let outcome = Box::pin(outcome).await;
    match (write_report(night, is_latest && outcome.is_ok()).await, outcome) {
        (Ok(summary), Ok(())) => Ok(Night { date, summary }),
        (Ok(summary), Err(error)) => Err(error.hint(format!("the report is {}", summary.path.display()))),
        (Err(error), Ok(())) | (Err(_), Err(error)) => Err(error),
    }
}

/// What a night's conclusions rest on: the settings, and the batches of its window. So a missed
/// day that is published afterwards makes them owed again.
async fn input(workspace: &Workspace, state: &State, date: Date) -> Result<String> {
    let batches = state.batches_between(add_days(date, -WINDOW_DAYS), date).await?;
    let published = batches.iter().filter(|batch| batch.state == BatchState::Published);
    let versions = itertools::join(published.map(|batch| format!("{} {}", batch.date, batch.version)), " ");
    Ok(digest(format!("{} {versions}", workspace.config.version)))
}

/// Whether a night that has run would now conclude from other data, or was denied its council.
pub(super) async fn is_stale(workspace: &Workspace, state: &State, date: Date) -> Result<bool> {
    let Some(findings) = state.task(JOB, date, FINDINGS).await? else { return Ok(false) };
    let council = state.task(JOB, date, COUNCIL).await?;
    Ok(findings.input != input(workspace, state, date).await?
        || council.is_some_and(|task| task.state == TaskState::Skipped))
}

/// The date's published batch, after judging any files that are new.
async fn publish(night: Steps<'_>) -> Result<Batch> {
    let (workspace, date) = (&night.runner.workspace, night.date);
    match intake::offer(workspace, &workspace.ledger.state().await?, date).await {
        Ok(Some(offer)) if night.runner.is_unattended() => night.publish(&offer).await?,
        Ok(Some(offer)) => night.publish(&offer.reread_if_remapped(&workspace.ledger.state().await?).await?).await?,
        Ok(None) => {}
        Err(error) => {
            // As a task's failure, so that the report shows it and the patrol backs off.
            let fail = |_| std::future::ready(Err(error.clone()));
            night.runner.once(night.work(PUBLISH, "unreachable"), fail).await?;
            return Err(error);
        }
    }
    match workspace.ledger.state().await?.batch(date).await? {
        Some(batch) if batch.state == BatchState::Published => Ok(batch),
        Some(batch) if batch.state == BatchState::Retracted => {
            Err(Error::waiting(format!("the batch for {date} was retracted"))
                .hint(format!("put corrected files in its place and run `reckon nightly --date {date}`")))
        }
        _ => {
            night.runner.owe(&night.work(PUBLISH, ""), "waiting for the files").await?;
            Err(Error::waiting(format!("there are no files for {date} yet"))
                .hint(format!("by default they go in {}", workspace.root.join(format!("inbox/{date}")).display())))
        }
    }
}

async fn convene(night: Steps<'_>, batch: &Batch, is_latest: bool) -> Result<()> {
    let date = night.date;
    let convene = |Attempt { workspace, state, lease }| async move {
        if !is_latest {
            return Ok(Finish::skipped(state.effects(), "only the latest night holds a council"));
        }
        Ok(council_finish(council::convene(&workspace, &state, &lease, date).await?))
    };
    let state = night.runner.workspace.ledger.state().await?;
    if !is_latest && state.task(JOB, date, COUNCIL).await?.is_some_and(|task| task.state == TaskState::Done) {
        return Ok(());
    }
    // A council may cost money, so only other findings, or a corrected batch, call for another.
    let findings = itertools::join(state.findings_on(date).await?.iter().map(|finding| &finding.id), " ");
    let input = digest(format!("{is_latest} {} {findings}", batch.version));
    let task = night.runner.once(night.work(COUNCIL, &input), convene).await?.task;
    if task.state != TaskState::Failed {
        return Ok(());
    }
    Err(Error::waiting(format!("the council for {date} needs a person: {}", task.note.unwrap_or_default()))
        .hint("`reckon review list` shows the proposals that stand"))
}

pub(super) fn council_finish(convened: council::Convened) -> Finish {
    match convened.failure {
        Some(failure) => Finish::failed(convened.effects, failure),
        None => Finish::done(convened.effects).noting(convened.note),
    }
}

async fn write_report(night: Steps<'_>, announce: bool) -> Result<Summary> {
    let (runner, date) = (night.runner, night.date);
    let tasks = runner.workspace.ledger.state().await?.tasks_between(JOB, date, date).await?;
    if let Some(task) = tasks.iter().find(|task| task.state == TaskState::Running && task.task != REPORT) {
        return Err(Error::waiting(format!(
            "another run is doing {} for {date}, and will write the report",
            task.task
        )));
    }
    if let Some(task) = tasks.iter().find(|task| task.task == REPORT && task.state == TaskState::Done)
        && !has_report(&runner.workspace, date)
    {
        runner.reopen(task, "the report's file is gone").await?;
    }
    let write = |Attempt { workspace, state, .. }| async move {
        let Summary { title, text, .. } = report::write(&workspace, &state, date).await?;
        let (mut effects, note) = (state.effects(), format!("{title}\n{text}"));
        if announce && let Some(batch) = state.batch(date).await? {
            effects.put_once(&Notice {
                event: format!("report:{date}:{}", batch.version),
                kind: NoticeKind::Report,
                date,
                title,
                text,
            });
        }
        Ok(Finish::done(effects).noting(note))
    };
    let task = runner.once(night.work(REPORT, &report_input(&tasks)), write).await?.task;
    let note = task.note.unwrap_or_default();
    if task.state != TaskState::Done {
        return Err(Error::waiting(format!("the report for {date} could not be written: {note}")));
    }
    let (title, text) = note.split_once('\n').unwrap_or((&note, ""));
    Ok(Summary { path: report_path(&runner.workspace, date, "html"), title: title.into(), text: text.into() })
}

/// The report is owed again whenever another of the night's tasks has a new outcome.
pub(super) fn report_input(tasks: &[Task]) -> String {
    let others = tasks.iter().filter(|task| task.task != REPORT);
    let mut outcomes: Vec<_> =
        others.map(|task| format!("{} {} {} {:?}", task.task, task.state, task.input, task.finished_at)).collect();
    outcomes.sort();
    digest(outcomes.join("\n"))
}

pub(super) fn has_report(workspace: &Workspace, date: Date) -> bool {
    ["html", "md"].iter().all(|kind| report_path(workspace, date, kind).metadata().is_ok_and(|file| file.len() > 0))
}

fn report_path(workspace: &Workspace, date: Date, extension: &str) -> std::path::PathBuf {
    workspace.root.join(format!("reports/{date}.{extension}"))
}
