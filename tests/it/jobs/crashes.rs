use std::process::Stdio;
use std::time::Instant;

use rand::{RngExt, SeedableRng};
use reckon::jobs::runner::Runner;
use reckon::jobs::{nightly, patrol};
use serde_json::json;

use super::{DAY, assert_same, full_site, rows, undisturbed_views, views};
use crate::support::{Site, date};

/// Makes the database refuse commit `seq` and all after it, or accept them again.
fn stop_at(site: &Site, seq: Option<i64>) {
    site.tamper(&match (seq, site.postgres.is_some()) {
        (Some(seq), true) => format!("alter table commits add constraint stop check (seq < {seq})"),
        (None, true) => "alter table commits drop constraint stop".into(),
        (Some(seq), false) => format!(
            "create trigger stop before insert on commits when new.seq >= {seq} begin select raise(abort, 'stop'); end"
        ),
        (None, false) => "drop trigger stop".into(),
    });
}

#[tokio::test(flavor = "multi_thread")]
async fn a_night_stopped_at_any_commit_ends_the_same_after_a_patrol() {
    let expected = undisturbed_views().await;
    for seq in 1.. {
        let site = full_site();
        let workspace = site.open().await;
        stop_at(&site, Some(seq));
        if nightly::run(&Runner::new(&workspace), date(DAY)).await.is_ok() {
            assert!(seq > 16, "a night has two commits for each of its tasks, but this one had {}", seq - 1);
            break;
        }
        stop_at(&site, None);
        patrol::run(&workspace).await.unwrap().into_result().unwrap();
        assert_same(&views(&site).await, &expected, format!("stopped at commit {seq}"));
        assert!(site.path("reports/2026-03-01.html").exists());
        let files = workspace.ledger.state().await.unwrap().stored_files().await.unwrap();
        assert_eq!(
            reckon::lake::unnamed(&workspace.lake, &files).await.unwrap(),
            [""; 0],
            "orphans after commit {seq}"
        );
        workspace.ledger.close().await;
    }
}

/// Each workspace's night is killed up to twice, the second time while it resumes.
async fn kill_nights(kills: u32) {
    let (expected, site, started) = (undisturbed_views().await, full_site(), Instant::now());
    site.run(&["nightly"]).ok();
    let (night, mut chance, mut killed) = (started.elapsed(), rand::rngs::StdRng::seed_from_u64(1), 0);
    while killed < kills {
        let site = full_site();
        for share in [1.0, 0.5] {
            let mut child = site.command(&["nightly"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            tokio::time::sleep(night.mul_f64(chance.random_range(0.0..share))).await;
            child.kill().unwrap();
            killed += u32::from(child.wait().unwrap().code().is_none());
        }
        site.run(&["patrol"]).ok();
        assert_same(&views(&site).await, &expected, format!("after {killed} kills"));
    }
}

#[tokio::test]
async fn a_few_kills_at_random_moments_change_nothing() {
    kill_nights(6).await;
}

#[tokio::test]
#[ignore = "slow"]
async fn two_hundred_kills_at_random_moments_change_nothing() {
    kill_nights(200).await;
}

#[tokio::test]
async fn eight_racing_processes_produce_each_effect_once() {
    let (expected, site) = (undisturbed_views().await, full_site());
    let commands: [&[&str]; 3] = [&["nightly"], &["patrol"], &["backfill", "--from", "2026-02-01", "--to", DAY]];
    let spawn = |args: &&[&str]| site.command(args).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    for child in commands.iter().cycle().take(8).map(spawn).collect::<Vec<_>>() {
        let output = child.wait_with_output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 4)), "{}", String::from_utf8_lossy(&output.stderr));
    }
    site.run(&["patrol"]).ok();
    assert_same(&views(&site).await, &expected, "after the race");
    let workspace = site.open().await;
    for history in
        ["batches_history", "settlements_history", "proposals_history", "memories_history where layer = 'lesson'"]
    {
        assert_eq!(
            rows(&workspace, &format!("select count(*) as n from {history}")).await,
            [json!({ "n": 1 })],
            "{history}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backfill_stopped_after_publishing_is_finished_by_the_patrol() {
    let site = Site { now: "2026-04-01T12:00:00Z".into(), ..full_site() };
    let workspace = site.open().await;
    stop_at(&site, Some(5));
    site.run(&["backfill", "--from", "2026-02-01", "--to", DAY]).exits(1);
    stop_at(&site, None);
    assert_eq!(rows(&workspace, "select experiment from settlements").await.len(), 0);
    assert_eq!(rows(&workspace, "select date from batches").await.len(), 1);

    site.run(&["patrol"]).ok();
    assert_eq!(rows(&workspace, "select experiment from settlements").await.len(), 1);
    assert_eq!(
        rows(&workspace, "select distinct job, state from tasks").await,
        [json!({ "job": "backfill", "state": "done" })]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_taken_in_the_middle_of_a_task_restores_to_a_night_that_goes_on() {
    let (site, restored) = (full_site(), full_site());
    site.sql("select 1");
    stop_at(&site, Some(4));
    site.run(&["nightly"]).exits(1);
    site.run(&["backup", "copy"]).ok();

    restored.run(&["restore", site.path("copy").to_str().unwrap()]).ok();
    assert_eq!(restored.sql("select task from tasks where state = 'running'"), [json!({ "task": "settle" })]);
    restored.run(&["patrol"]).ok();
    assert_same(&views(&restored).await, &undisturbed_views().await, "restored in mid-task");
}
