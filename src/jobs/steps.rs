//! The steps that a night, a backfill and a retraction share.

use std::ops::RangeInclusive;

use super::runner::{Attempt, Finish, Ran, Runner, Work};
use crate::catalog::Catalog;
use crate::domain::format::counted;
use crate::domain::{BatchState, Date, TaskState};
use crate::error::{Error, Result};
use crate::intake::{self, Judgement, Offer};
use crate::ledger::batches::BatchVersion;
use crate::ledger::manifest::BatchFile;
use crate::ledger::outbox::Notice;
use crate::ledger::{Effects, Record};
use crate::workspace::Workspace;
use crate::{bets, memory, settle};

pub(super) const PUBLISH: &str = "publish";

/// One job's steps for one date.
#[derive(Clone, Copy)]
pub(super) struct Steps<'a> {
    pub runner: &'a Runner,
    pub job: &'static str,
    pub date: Date,
    /// Whether people are told what happens. A backfill replays the past, so they are not.
    pub notify: bool,
}

impl Steps<'_> {
    pub fn work(&self, task: &str, input: &str) -> Work {
        Work { job: self.job, date: self.date, task: task.into(), input: input.into() }
    }

    /// Runs a stage that needs only the catalog, once for each `input`.
    pub async fn stage<F>(&self, task: &str, input: &str, stage: impl Fn(Catalog) -> F + Send + Sync) -> Result<()>
    where
        F: Future<Output = Result<Effects>> + Send,
    {
        let attempt = |attempt: Attempt| {
            let stage = &stage;
            async move {
                Ok(Finish::done(self.told(stage(Catalog::open(&attempt.workspace, &attempt.state).await?).await?)))
            }
        };
        finished(self.runner.once(self.work(task, input), attempt).await?)
    }

    fn told(&self, mut effects: Effects) -> Effects {
        if !self.notify {
            effects.discard::<Notice>();
        }
        effects
    }

    /// Judges the date's files and publishes them whole, or gives the refusal.
    pub async fn publish(&self, offer: &Offer) -> Result<()> {
        let work = self.work(PUBLISH, &offer.fingerprint);
        self.reopen_if_history_changed(&work).await?;
        let judge = |Attempt { workspace, state, lease }| async move {
            Ok(match intake::judge(&workspace, &state, offer).await? {
                Judgement::Unchanged => Finish::done(state.effects()).noting("these files have been judged before"),
                Judgement::Refused(refusal) => {
                    Finish::failed(self.told(refusal.effects(&state)), intake::refusal_error(&refusal.version).message)
                }
                Judgement::Sound(sound) => {
                    intake::problem_lines(&sound.version.warnings)
                        .iter()
                        .for_each(|line| tracing::warn!("{}: {line}", self.date));
                    let note = describe(&sound.version);
                    Finish::done(self.told(sound.publish(&workspace, lease.token()).await?)).noting(note)
                }
            })
        };
        let ran = self.runner.once(work, judge).await?;
        if ran.task.is_refused() {
            let versions = self.runner.workspace.ledger.state().await?.batch_versions(self.date).await?;
            if let Some(refused) = versions.iter().rfind(|version| version.state == BatchState::Refused) {
                return Err(intake::refusal_error(refused));
            }
        }
        finished(ran)
    }

    /// A batch is judged against the days before it, so when a person asks again after those have
    /// changed, the same files may pass.
    async fn reopen_if_history_changed(&self, work: &Work) -> Result<()> {
        if self.runner.is_unattended() {
            return Ok(());
        }
        let state = self.runner.workspace.ledger.state().await?;
        let last = state.history::<crate::ledger::tasks::Task>(&work.task().key()).await?.pop();
        match last {
            Some(last) if last.record.is_refused() && last.seq < state.last_change::<BatchFile>().await? => {
                self.runner.reopen(&last.record, "other batches have changed").await
            }
            _ => Ok(()),
        }
    }

    pub async fn settle(&self, input: &str, ended: RangeInclusive<Date>) -> Result<()> {
        let (date, ended) = (self.date, &ended);
        self.stage("settle", input, |catalog| async move { settle::run(&catalog, date, ended.clone()).await }).await
    }

    /// Gives bets their verdicts, draws the lessons, and lets each question the other.
    pub async fn learn(&self, input: &str) -> Result<()> {
        let date = self.date;
        self.stage("score", input, |catalog| async move { bets::track(&catalog, date).await }).await?;
        self.stage(
            "learn",
            input,
            |catalog| async move { memory::learn(catalog.workspace(), catalog.state(), date).await },
        )
        .await?;
        react(&self.runner.workspace).await
    }
}

/// The reactions that run backwards: a falsified bet questions the lessons it cited, and a retired
/// lesson flags the open bets that cite it. Safe to call at any time.
pub async fn react(workspace: &Workspace) -> Result<()> {
    let ledger = &workspace.ledger;
    ledger
        .update(
            "question cited lessons",
            |state| async move { Ok((memory::question_cited(workspace, &state).await?, ())) },
        )
        .await?;
    ledger
        .update("flag bets on retired lessons", |state| async move { Ok((bets::flag_retired(&state).await?, ())) })
        .await
}

/// Verdicts and lessons at once, after a person has settled or bound something between nights.
pub async fn relearn(workspace: &Workspace) -> Result<()> {
    let latest = workspace.ledger.state().await?.latest_published().await?;
    score_and_learn(workspace, latest.map_or(workspace.yesterday(), |batch| batch.date)).await
}

pub(super) async fn score_and_learn(workspace: &Workspace, night: Date) -> Result<()> {
    let ledger = &workspace.ledger;
    ledger
        .update("score bets", |state| async move {
            Ok((bets::track(&Catalog::open(workspace, &state).await?, night).await?, ()))
        })
        .await?;
    ledger.update("learn", |state| async move { Ok((memory::learn(workspace, &state, night).await?, ())) }).await?;
    react(workspace).await
}

/// Withdraws a published batch, then settles and learns again from what is left.
pub async fn retract(workspace: &Workspace, date: Date, by: &str, reason: &str) -> Result<()> {
    let batch = workspace.ledger.state().await?.batch(date).await?.filter(|batch| batch.state == BatchState::Published);
    let batch = batch.ok_or_else(|| {
        Error::refused(format!("no batch is published for {date}")).hint("`reckon batch list` shows them")
    })?;
    let runner = Runner::new(workspace);
    let withdraw = |Attempt { workspace, state, lease }| async move {
        Ok(Finish::done(intake::retract(&workspace, &state, date, lease.token(), by, reason).await?)
            .noting(format!("{by}: {reason}")))
    };
    let steps = Steps { runner: &runner, job: RETRACT, date, notify: true };
    finished(runner.once(steps.work(WITHDRAW, &batch.version.to_string()), withdraw).await?)?;
    follow_retraction(&runner, date).await
}

pub(super) const RETRACT: &str = "retract";
const WITHDRAW: &str = "withdraw";

/// The steps after a withdrawal, which the patrol finishes if the command was killed.
pub(super) async fn follow_retraction(runner: &Runner, date: Date) -> Result<()> {
    let state = runner.workspace.ledger.state().await?;
    let Some(withdrawal) = state.task(RETRACT, date, WITHDRAW).await?.filter(|task| task.state == TaskState::Done)
    else {
        return Ok(());
    };
    let steps = Steps { runner, job: RETRACT, date, notify: true };
    let latest = state.latest_published().await?.map_or(date, |batch| batch.date.max(date));
    steps.settle(&withdrawal.input, Date::MIN..=latest).await?;
    steps.learn(&withdrawal.input).await
}

/// A task that is waiting out its backoff, or has gone to a person, stops the steps after it.
fn finished(Ran { task, .. }: Ran) -> Result<()> {
    if task.state != TaskState::Failed {
        return Ok(());
    }
    Err(Error::waiting(format!("{} for {} failed: {}", task.task, task.date, task.note.unwrap_or_default()))
        .hint(format!("fix the cause, then run `reckon runs retry {} {} --job {}`", task.date, task.task, task.job)))
}

fn describe(version: &BatchVersion) -> String {
    let rows = version.files.iter().map(|file| file.rows as usize).sum();
    format!("version {}: {}, {}", version.version, counted(rows, "row"), counted(version.warnings.len(), "warning"))
}
