//! The task runner: does each piece of work once, whatever else is running or was killed.
//!
//! A task is claimed together with a lease, computes outside any transaction, and its effects commit
//! with its final state, only while the lease is still its own. So a kill leaves either everything
//! or nothing but a lease, which the next run or the patrol takes back.

use std::time::Duration;

use chrono::TimeDelta;
use futures::FutureExt;
use futures::future::BoxFuture;

use crate::domain::{Date, TaskState};
use crate::error::{Error, Kind, Result};
use crate::ledger::leases::{Claim, Lease};
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::tasks::Task;
use crate::ledger::{Effects, Record, State};
use crate::workspace::Workspace;

pub const LEASE_TERM: TimeDelta = TimeDelta::minutes(5);
const RENEW_EVERY: Duration = Duration::from_secs(30);
const MAX_ATTEMPTS: u32 = Task::MAX_ATTEMPTS;
/// A kill is seldom the task's own doing, so it takes many more to give up.
const MAX_DEATHS: u32 = 20;
const FIRST_BACKOFF: TimeDelta = TimeDelta::minutes(10);
const CONFLICT_RETRIES: u32 = 20;

/// A piece of work. It is done once for each `input`.
#[derive(Clone, Debug)]
pub struct Work {
    pub job: &'static str,
    pub date: Date,
    pub task: String,
    /// A fingerprint of what it works on.
    pub input: String,
}

/// What a stage gets: the state to compute from, and the lease to stage files or checkpoint under.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub workspace: Workspace,
    pub state: State,
    pub lease: Lease,
}

/// How an attempt ended, short of an error. The effects commit with it.
#[derive(Debug)]
pub struct Finish {
    effects: Effects,
    state: TaskState,
    note: Option<String>,
}

impl Finish {
    pub fn done(effects: Effects) -> Self {
        Self { effects, state: TaskState::Done, note: None }
    }

    pub fn skipped(effects: Effects, why: impl Into<String>) -> Self {
        Self { effects, state: TaskState::Skipped, note: Some(why.into()) }
    }

    /// Failed for a reason that trying the same input again will not mend, such as a refused batch.
    pub fn failed(effects: Effects, why: impl Into<String>) -> Self {
        Self { effects, state: TaskState::Failed, note: Some(why.into()) }
    }

    pub fn noting(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }
}

/// The task as it now stands, and whether this call did the work.
#[derive(Clone, Debug)]
pub struct Ran {
    pub task: Task,
    pub fresh: bool,
}

#[derive(Clone, Debug)]
pub struct Runner {
    pub workspace: Workspace,
    /// Whether a task that met an error waits out its backoff and stays failed at the cap.
    /// A person's own command tries it again at once.
    patient: bool,
}

type Stage<'a, 'b> = &'a (dyn Fn(Attempt) -> BoxFuture<'b, Result<Finish>> + Sync + 'a);

impl Runner {
    pub fn new(workspace: &Workspace) -> Self {
        Self { workspace: workspace.clone(), patient: false }
    }

    pub fn unattended(workspace: &Workspace) -> Self {
        Self { workspace: workspace.clone(), patient: true }
    }

    pub fn is_unattended(&self) -> bool {
        self.patient
    }

    /// Shows work as owed, if it has no task yet.
    pub async fn owe(&self, work: &Work, why: &str) -> Result<()> {
        let (state, task) = (self.workspace.ledger.state().await?, Task { note: Some(why.into()), ..work.task() });
        let mut effects = state.effects();
        if state.get::<Task>(&task.key()).await?.is_none() {
            effects.put_once(&task);
        }
        self.workspace.ledger.commit(&format!("owe {}", task.key()), effects).await.map(drop)
    }

    /// Makes a finished task owed again, with all its attempts before it, unless it has moved on.
    pub async fn reopen(&self, task: &Task, why: &str) -> Result<()> {
        let reopen = |state: State| async move {
            let mut effects = state.effects();
            if state.get::<Task>(&task.key()).await?.as_ref() == Some(task) {
                effects.put(&Task {
                    state: TaskState::Pending,
                    attempts: 0,
                    retry_at: None,
                    note: Some(why.into()),
                    ..task.clone()
                });
            }
            Ok((effects, ()))
        };
        self.workspace.ledger.update(&format!("reopen {}", task.key()), reopen).await
    }

    /// Does `work` unless it is already finished. Gives `Waiting` if another run holds it, and the
    /// stage's own error, once that is recorded. `stage` runs again if its effects meet a conflict.
    pub async fn once<'a, F>(&self, work: Work, stage: impl Fn(Attempt) -> F + Send + Sync + 'a) -> Result<Ran>
    where
        F: Future<Output = Result<Finish>> + Send + 'a,
    {
        self.run(work, &|attempt| stage(attempt).boxed()).await
    }

    async fn run(&self, work: Work, stage: Stage<'_, '_>) -> Result<Ran> {
        for _ in 0..CONFLICT_RETRIES {
            let state = self.workspace.ledger.state().await?;
            let known = state.task(work.job, work.date, &work.task).await?;
            let outcome = match known {
                Some(task) if task.state == TaskState::Running => self.take_back(&task).await.map(|()| None),
                Some(task) if task.input == work.input && self.is_finished(&task) => {
                    Ok(Some(Ran { task, fresh: false }))
                }
                known => {
                    let attempts = known.filter(|task| task.input == work.input).map_or(0, |task| task.attempts);
                    self.attempt(&work, attempts + 1, &state, stage).await.map(Some)
                }
            };
            match outcome {
                Ok(Some(ran)) => return Ok(ran),
                Err(error) if error.kind != Kind::Conflict => return Err(error),
                _ => {}
            }
        }
        Err(Error::waiting(format!("other runs keep taking {} for {}", work.task, work.date)))
    }

    fn is_finished(&self, task: &Task) -> bool {
        match (task.state, task.retry_at) {
            (TaskState::Done | TaskState::Skipped, _) => true,
            (TaskState::Pending | TaskState::Running, _) => false,
            (TaskState::Failed, Some(retry_at)) => self.patient && self.workspace.clock.now() < retry_at,
            (TaskState::Failed, None) => self.patient || task.is_refused(),
        }
    }

    /// Leaves a running task owed, unless its run is alive.
    pub(super) async fn take_back(&self, task: &Task) -> Result<()> {
        let (locks, now) = (self.workspace.scratch("locks"), self.workspace.clock.now());
        match self.workspace.ledger.claims().await?.into_iter().find(|claim| claim.name == task.key()) {
            Some(claim) if claim.is_abandoned(&locks, now) => {
                self.reclaim(&claim, "its run died, or its lease ran out").await
            }
            Some(_) => Err(Error::waiting(format!("another run is doing {} for {}", task.task, task.date))
                .hint("let it finish; `reckon runs` shows it")),
            // It has just ended, which `reopen` sees, or it was running when a backup was taken.
            None => self.reopen(task, "its run is gone").await,
        }
    }

    /// Takes a lease back and leaves its task owed. A conflict if the holder has moved on.
    pub async fn reclaim(&self, claim: &Claim, why: &str) -> Result<()> {
        let state = self.workspace.ledger.state().await?;
        let mut effects = state.effects();
        if let Some(task) = state.get::<Task>(&claim.name).await? {
            // However often a command was cut short, the patrol still makes an attempt of its own.
            if task.attempts < MAX_DEATHS || !task.unattended {
                effects.put(&Task { state: TaskState::Pending, note: Some(why.into()), ..task });
            } else {
                self.record_error(&mut effects, task, why);
            }
        }
        self.workspace.ledger.revoke(claim, &self.workspace.scratch("locks"), effects).await
    }

    async fn attempt(&self, work: &Work, attempts: u32, state: &State, stage: Stage<'_, '_>) -> Result<Ran> {
        let Workspace { ledger, clock, .. } = &self.workspace;
        let task = Task {
            state: TaskState::Running,
            attempts,
            unattended: self.patient,
            started_at: Some(clock.now()),
            ..work.task()
        };
        let mut claim = state.effects();
        claim.put(&task);
        let (lease, state) = ledger.claim(&task.key(), LEASE_TERM, &self.workspace.scratch("locks"), claim).await?;
        tracing::debug!(job = work.job, date = %work.date, task = work.task, attempts, "started");

        // Its own task, so that a stage that computes for long without yielding is still renewed.
        let mut renewal = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(keep_renewed(lease.clone())));
        let result = tokio::select! {
            result = self.finish(&task, state, &lease, stage) => result,
            lost = &mut renewal => return Err(lost?),
        };
        match result {
            Ok(task) => Ok(Ran { task, fresh: true }),
            Err(error) => {
                // If this fails too, the lease's lock is dropped, and the next run takes the task back.
                if let Ok(state) = ledger.state().await {
                    let mut effects = state.effects();
                    self.record_error(&mut effects, task, &error.to_string());
                    let _ = lease.release(&format!("fail {}", work.task), effects).await;
                }
                Err(if error.kind == Kind::Conflict { error.with_kind(Kind::Waiting) } else { error })
            }
        }
    }

    async fn finish(&self, task: &Task, mut state: State, lease: &Lease, stage: Stage<'_, '_>) -> Result<Task> {
        let mut retries = CONFLICT_RETRIES;
        loop {
            let commit = async {
                let mut finish =
                    stage(Attempt { workspace: self.workspace.clone(), state, lease: lease.clone() }).await?;
                let finished_at = Some(self.workspace.clock.now());
                // A refusal is final, and is told from an error at the cap by having attempts to spare.
                let attempts =
                    if finish.state == TaskState::Failed { task.attempts.min(MAX_ATTEMPTS - 1) } else { task.attempts };
                let task = Task { attempts, state: finish.state, note: finish.note, finished_at, ..task.clone() };
                finish.effects.put(&task);
                lease.release(&format!("{} {} {}", task.job, task.date, task.task), finish.effects).await?;
                Ok::<_, Error>(task)
            };
            match commit.await {
                Err(error) if error.kind == Kind::Conflict && retries > 0 => retries -= 1,
                result => return result,
            }
            state = self.workspace.ledger.state().await?;
        }
    }

    fn record_error(&self, effects: &mut Effects, task: Task, error: &str) {
        let now = self.workspace.clock.now();
        let retry_at =
            (task.attempts < MAX_ATTEMPTS).then(|| now + FIRST_BACKOFF * (1 << task.attempts.saturating_sub(1)));
        if retry_at.is_none() {
            effects.put_once(&Notice {
                event: format!("gave-up:{}:{}", task.key(), task.input),
                kind: NoticeKind::NeedsPerson,
                date: task.date,
                title: format!("{} {} for {} failed {} times", task.job, task.task, task.date, task.attempts),
                text: format!(
                    "{error}\nFix the cause, then run `reckon runs retry {} {} --job {}`.",
                    task.date, task.task, task.job
                ),
            });
        }
        effects.put(&Task {
            state: TaskState::Failed,
            finished_at: Some(now),
            retry_at,
            note: Some(error.into()),
            ..task
        });
    }
}

impl Work {
    /// The task before any attempt.
    pub fn task(&self) -> Task {
        Task {
            job: self.job.into(),
            date: self.date,
            task: self.task.clone(),
            state: TaskState::Pending,
            attempts: 0,
            input: self.input.clone(),
            unattended: false,
            started_at: None,
            finished_at: None,
            retry_at: None,
            note: None,
        }
    }
}

/// Ends only when the lease is lost. A renewal that merely fails is tried again; fencing covers the gap.
async fn keep_renewed(lease: Lease) -> Error {
    loop {
        tokio::time::sleep(RENEW_EVERY).await;
        match lease.renew().await {
            Err(error) if error.kind == Kind::Waiting => return error,
            Err(error) => tracing::warn!("could not renew a lease: {}", error.message),
            Ok(()) => {}
        }
    }
}
