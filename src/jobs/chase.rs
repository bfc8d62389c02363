//! What the patrol tells people about: things that should have happened by now and have not.

use chrono::TimeDelta;

use super::schedule::Schedule;
use super::steps::{PUBLISH, react, score_and_learn};
use crate::catalog::Catalog;
use crate::domain::{Date, add_days};
use crate::error::Result;
use crate::ledger::manifest::BatchFile;
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::{Effects, State};
use crate::settle;
use crate::workspace::Workspace;

/// With nothing published for this long, the nights are no longer keeping the calendar.
const QUIET: TimeDelta = TimeDelta::hours(36);
/// Of the days without a batch, only this many of the latest are reported as late.
const LATE_DAYS: i64 = 7;

/// Bets and experiments move with the calendar too: they expire, wake, or turn out never to have
/// started or ended. A night sees to that, so this is for when no nights come.
pub(super) async fn bets_and_experiments(workspace: &Workspace) -> Result<()> {
    let (ledger, night) = (&workspace.ledger, workspace.yesterday());
    let state = ledger.state().await?;
    let is_quiet =
        state.last_change::<BatchFile>().await? <= state.last_commit_before(workspace.clock.now() - QUIET).await?;
    if !is_quiet || !ledger.claims().await?.is_empty() {
        return react(workspace).await;
    }
    ledger
        .update("chase experiments", |state| async move { Ok((overdue(workspace, &state, night).await?, ())) })
        .await?;
    score_and_learn(workspace, night).await
}

/// Of all that settling would do, only what it would hand to a person.
async fn overdue(workspace: &Workspace, state: &State, night: Date) -> Result<Effects> {
    let settled = settle::run(&Catalog::open(workspace, state).await?, night, Date::MIN..=night).await?;
    let mut effects = state.effects();
    for notice in settled.written::<Notice>()?.iter().filter(|notice| notice.kind == NoticeKind::NeedsPerson) {
        effects.put_once(notice);
    }
    Ok(effects)
}

/// Tells people, once, of each recent day that is overdue and has no files, since the first that had any.
pub(super) async fn late_batches(workspace: &Workspace, schedule: &Schedule) -> Result<Vec<Date>> {
    let patience = TimeDelta::hours(schedule.late_after_hours.into());
    let Some(overdue) = schedule.night_due(workspace, workspace.clock.now() - patience) else { return Ok(Vec::new()) };
    workspace.ledger.update("report late batches", |state| async move { late(&state, overdue).await }).await
}

async fn late(state: &State, overdue: Date) -> Result<(Effects, Vec<Date>)> {
    let first = state.batches_between(Date::MIN, overdue).await?.first().map_or(Date::MAX, |batch| batch.date);
    let (mut effects, mut late) = (state.effects(), Vec::new());
    for date in (1 - LATE_DAYS..=0).map(|days| add_days(overdue, days)).filter(|date| first < *date) {
        let event = format!("late:{date}");
        let has_files = state.tasks_on(date).await?.iter().any(|task| task.task == PUBLISH && !task.input.is_empty());
        if !has_files && state.get::<Notice>(&event).await?.is_none() {
            let title = format!("The batch for {date} is late");
            let text = "Nothing is concluded for that day until its files arrive; the patrol will then run it.".into();
            effects.put_once(&Notice { event, kind: NoticeKind::BatchLate, date, title, text });
            late.push(date);
        }
    }
    Ok((effects, late))
}
