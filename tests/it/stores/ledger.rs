use reckon::error::Kind;
use reckon::ledger::tasks::LastRun;
use reckon::ledger::{Effects, State};

use crate::support::{NOW, Site};

fn run(job: &str, second: i64) -> LastRun {
    LastRun {
        job: job.into(),
        finished_at: NOW.parse::<reckon::domain::Time>().unwrap() + chrono::TimeDelta::seconds(second),
    }
}

fn putting(state: &State, records: &[LastRun]) -> Effects {
    let mut effects = state.effects();
    records.iter().for_each(|record| effects.put(record));
    effects
}

#[tokio::test]
async fn a_state_never_changes_and_history_keeps_every_version() {
    let site = Site::new();
    let ledger = site.open().await.ledger;
    let first = ledger.commit("one", putting(&ledger.state().await.unwrap(), &[run("a", 1)])).await.unwrap();
    let second = ledger.commit("two", putting(&first, &[run("a", 2), run("b", 2)])).await.unwrap();
    let mut removal = second.effects();
    removal.remove(&run("a", 2));
    let third = ledger.commit("three", removal).await.unwrap();

    assert_eq!(first.all::<LastRun>().await.unwrap(), [run("a", 1)]);
    assert_eq!(third.all::<LastRun>().await.unwrap(), [run("b", 2)]);
    let versions = third.history::<LastRun>("a").await.unwrap();
    assert_eq!(
        versions.iter().map(|version| (&*version.commit, version.superseded)).collect::<Vec<_>>(),
        [("one", Some(2)), ("two", Some(3))]
    );
}

#[tokio::test]
async fn effects_from_a_stale_state_commit_nothing() {
    let site = Site::new();
    let ledger = site.open().await.ledger;
    let stale = ledger.state().await.unwrap();
    ledger.commit("first", putting(&stale, &[run("a", 1)])).await.unwrap();

    let clash = ledger.commit("same key", putting(&stale, &[run("a", 2), run("b", 2)])).await;
    assert_eq!(clash.unwrap_err().kind, Kind::Conflict);
    let mut guarded = putting(&stale, &[run("c", 2)]);
    guarded.require_unchanged::<LastRun>();
    assert_eq!(ledger.commit("guarded", guarded).await.unwrap_err().kind, Kind::Conflict);

    let mut once = putting(&stale, &[run("d", 2)]);
    once.put_once(&run("a", 3));
    assert_eq!(
        ledger.commit("other key", once).await.unwrap().all::<LastRun>().await.unwrap(),
        [run("a", 1), run("d", 2)]
    );
}

#[tokio::test]
async fn every_views_columns_are_in_its_table() {
    let site = Site::new();
    let state = site.open().await.ledger.state().await.unwrap();
    for view in reckon::ledger::views() {
        assert!(
            state.view_rows(view, false).await.unwrap().is_empty()
                && state.view_rows(view, true).await.unwrap().is_empty()
        );
    }
}
