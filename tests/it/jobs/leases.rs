use std::sync::Arc;

use chrono::TimeDelta;
use reckon::domain::TaskState;
use reckon::error::{Error, Kind, Result};
use reckon::jobs::patrol::{self, STALL_LIMIT};
use reckon::jobs::runner::{Attempt, Finish, LEASE_TERM, Ran, Runner, Work};
use reckon::ledger::leases::Lease;
use reckon::ledger::outbox::{Notice, NoticeKind};
use reckon::ledger::tasks::Task;
use reckon::workspace::Workspace;
use serde_json::json;
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinHandle;

use super::{DAY, full_site};
use crate::support::{Site, date};

fn work() -> Work {
    Work { job: "test", date: date(DAY), task: "slow".into(), input: "1".into() }
}

fn effect(attempt: &Attempt, title: &str) -> Finish {
    let mut effects = attempt.state.effects();
    effects.put(&Notice {
        event: title.into(),
        kind: NoticeKind::Report,
        date: date(DAY),
        title: title.into(),
        text: String::new(),
    });
    Finish::done(effects)
}

/// A task that has begun, and finishes when it is told to.
struct Slow {
    lease: Lease,
    go_on: Arc<Notify>,
    run: JoinHandle<Result<Ran>>,
}

impl Slow {
    async fn start(workspace: &Workspace, work: Work) -> Self {
        let (runner, go_on, (began, mut beginning)) =
            (Runner::new(workspace), Arc::new(Notify::new()), mpsc::unbounded_channel());
        let signal = go_on.clone();
        let stage = move |attempt: Attempt| {
            let (began, signal) = (began.clone(), signal.clone());
            async move {
                began.send(attempt.lease.clone()).unwrap();
                signal.notified().await;
                Ok(effect(&attempt, "slow"))
            }
        };
        let run = tokio::spawn(async move { runner.once(work, stage).await });
        Self { lease: beginning.recv().await.unwrap(), go_on, run }
    }

    async fn finish(self) -> Result<Ran> {
        self.go_on.notify_one();
        self.run.await.unwrap()
    }
}

async fn events(workspace: &Workspace) -> Vec<String> {
    workspace
        .ledger
        .state()
        .await
        .unwrap()
        .all::<Notice>()
        .await
        .unwrap()
        .into_iter()
        .map(|notice| notice.event)
        .collect()
}

fn pass(workspace: &Workspace, time: TimeDelta) {
    workspace.clock.set(workspace.clock.now() + time);
}

#[tokio::test]
async fn reclaimed_task_cannot_commit() {
    let site = Site::new();
    let workspace = site.open().await;
    let slow = Slow::start(&workspace, work()).await;
    pass(&workspace, LEASE_TERM * 2);
    let second =
        Runner::new(&workspace).once(work(), |attempt| async move { Ok(effect(&attempt, "second")) }).await.unwrap();

    assert_eq!((second.task.state, second.task.attempts), (TaskState::Done, 2));
    assert_eq!(slow.finish().await.unwrap_err().kind, Kind::Waiting);
    assert_eq!(events(&workspace).await, ["second"]);
}

#[tokio::test]
async fn a_slow_but_healthy_task_keeps_its_lease() {
    let site = Site::new();
    let workspace = site.open().await;
    let slow = Slow::start(&workspace, work()).await;
    for _ in 0..30 {
        pass(&workspace, LEASE_TERM * 4 / 5);
        slow.lease.progress();
        slow.lease.renew().await.unwrap();
    }
    assert!(patrol::run(&workspace).await.unwrap().reclaimed.is_empty());
    let rival = Runner::new(&workspace).once(work(), |attempt| async move { Ok(effect(&attempt, "rival")) }).await;
    assert_eq!(rival.unwrap_err().kind, Kind::Waiting);
    assert_eq!(slow.finish().await.unwrap().task.attempts, 1);
}

#[tokio::test]
async fn a_task_that_renews_without_progress_is_reclaimed() {
    let site = Site::new();
    let workspace = site.open().await;
    let slow = Slow::start(&workspace, work()).await;
    pass(&workspace, STALL_LIMIT + TimeDelta::minutes(1));
    slow.lease.renew().await.unwrap();
    assert_eq!(patrol::run(&workspace).await.unwrap().reclaimed.len(), 1);
    assert!(slow.finish().await.is_err());
    assert!(events(&workspace).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn patrols_racing_a_tasks_completion_leave_one_outcome() {
    let site = Site::new();
    let workspace = site.open().await;
    let runner = Runner::unattended(&workspace);
    for round in 0..10 {
        let slow = Slow::start(&workspace, Work { task: format!("round {round}"), ..work() }).await;
        let claim = workspace.ledger.claims().await.unwrap().remove(0);
        let (first, finished, second) =
            tokio::join!(runner.reclaim(&claim, "late"), slow.finish(), runner.reclaim(&claim, "late"));
        assert_eq!([first.is_ok(), finished.is_ok(), second.is_ok()].iter().filter(|won| **won).count(), 1);
        let task: Task = workspace.ledger.state().await.unwrap().get(&claim.name).await.unwrap().unwrap();
        assert_eq!(task.state, if finished.is_ok() { TaskState::Done } else { TaskState::Pending });
    }
}

#[tokio::test]
async fn attempts_back_off_and_stop_and_a_person_is_told_once() {
    let site = Site::new();
    let workspace = site.open().await;
    let mut attempted_at = Vec::new();
    for half_hour in 0..40 {
        let broken = |_| async { Err(Error::failed("broken")) };
        if Runner::unattended(&workspace).once(work(), broken).await.is_err() {
            attempted_at.push(half_hour);
        }
        pass(&workspace, TimeDelta::minutes(30));
    }
    assert_eq!(attempted_at, [0, 1, 2, 4, 7]);
    assert_eq!(events(&workspace).await.len(), 1);
    let mended = Runner::new(&workspace).once(work(), |attempt| async move { Ok(effect(&attempt, "mended")) }).await;
    assert_eq!(mended.unwrap().task.state, TaskState::Done);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_review_succeeds_in_the_middle_of_a_long_council() {
    let site = full_site();
    site.run(&["nightly"]).ok();
    let council = Slow::start(
        &site.open().await,
        Work { job: "nightly", task: "council".into(), input: "again".into(), ..work() },
    )
    .await;
    let id = site.sql("select id from proposals")[0]["id"].as_str().unwrap().to_owned();
    site.run(&["review", "approve", &id]).ok();
    site.run(&["nightly"]).exits(4).says("another run");
    council.finish().await.unwrap();
    assert_eq!(site.sql("select state from proposals"), [json!({ "state": "approved" })]);
}
