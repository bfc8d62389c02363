use serde_json::json;

use super::{DAY, assert_same, full_site, views, write_small_batch};
use crate::support::{Site, date};

#[tokio::test]
async fn a_first_night_settles_learns_proposes_and_reports_and_a_second_run_changes_nothing() {
    let site = full_site();
    std::fs::remove_file(site.path("reckon.toml")).unwrap();
    site.run(&["init"]).ok();
    let first = site.run(&["nightly"]).ok().says("2026-03-01.html");

    assert_eq!(site.sql("select result from settlements"), [json!({ "result": "win" })]);
    assert_eq!(site.sql("select status from memories where layer = 'lesson'"), [json!({ "status": "candidate" })]);
    let broken = "select count(*) as n from proposals join findings using (game) where state = 'pending' and findings.rank = 1 and subject = '3'";
    assert_eq!(site.sql(broken), [json!({ "n": 1 })]);
    assert_eq!(site.sql("select distinct state from tasks"), [json!({ "state": "done" })]);

    let head = || async { site.open().await.ledger.state().await.unwrap().seq() };
    let (before, commit, report) = (views(&site).await, head().await, site.read("reports/2026-03-01.md"));
    assert_eq!(site.run(&["nightly"]).ok().stdout, first.stdout);
    assert_same(&views(&site).await, &before, "a second run");
    assert_eq!((head().await, site.read("reports/2026-03-01.md")), (commit, report));
}

#[test]
fn a_night_without_files_waits_reports_and_runs_when_they_come() {
    let site = Site::new();
    site.run(&["nightly"]).exits(4).says("no files for 2026-03-01");
    assert!(site.path("reports/2026-03-01.html").exists());
    assert!(site.sql("select * from batches").is_empty());

    write_small_batch(&site, date(DAY));
    site.run(&["patrol"]).ok().says("Ran 2026-03-01");
    assert_eq!(site.sql("select state from batches"), [json!({ "state": "published" })]);
}

#[test]
fn yesterday_is_in_the_workspaces_time_zone() {
    let mut site = Site::with_config("time_zone = 'Asia/Shanghai'");
    site.now = "2026-12-31T16:30:00Z".into();
    site.run(&["nightly"]).exits(4).says("no files for 2026-12-31");
}

#[test]
fn a_retraction_withdraws_the_settlement_and_is_not_undone_by_the_patrol() {
    let site = full_site();
    site.run(&["nightly"]).ok();
    site.run(&["batch", "retract", DAY, "--reason", "wrong export"]).ok();
    site.run(&["patrol"]).ok();
    site.run(&["backfill", "--from", DAY, "--to", DAY]).ok();
    site.run(&["nightly"]).exits(4).says("retracted");
    for view in
        ["games", "settlements where result <> 'void'", "memories where layer = 'lesson' and status <> 'retired'"]
    {
        assert_eq!(site.sql(&format!("select count(*) as n from {view}")), [json!({ "n": 0 })], "{view}");
    }
}

#[test]
fn retrying_a_task_repeats_no_effect() {
    let site = full_site();
    site.run(&["nightly"]).ok();
    let proposals = site.sql("select id from proposals order by id");
    site.run(&["runs", "retry", DAY, "council"]).ok().says("council");
    site.run(&["runs", "retry", DAY, "no-such-task"]).exits(3);
    assert_eq!(site.sql("select id from proposals order by id"), proposals);
}
