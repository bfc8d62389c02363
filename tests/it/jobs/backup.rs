use super::{DAY, assert_same, full_site, views};
use crate::support::Site;

#[tokio::test]
async fn a_backup_restores_whole_and_the_work_goes_on() {
    let site = full_site();
    site.write("knowledge/games/zuma.md", "# Zuma\n\nA marble shooter.\n");
    site.run(&["nightly"]).ok();
    let id = site.sql("select id from proposals")[0]["id"].as_str().unwrap().to_owned();
    site.run(&["review", "approve", &id]).ok();
    site.run(&["backup", "copy"]).ok();
    site.run(&["backup", "copy"]).exits(1).says("not empty");
    let backup = site.path("copy");

    let restored = Site::new();
    restored.run(&["restore", backup.to_str().unwrap()]).ok();
    restored.run(&["verify"]).ok();
    assert_same(&views(&restored).await, &views(&site).await, "restored");
    assert_eq!(restored.sql("select * from proposals_history"), site.sql("select * from proposals_history"));
    assert_eq!(restored.read("knowledge/games/zuma.md"), site.read("knowledge/games/zuma.md"));
    restored.run(&["kb", "search", "marble"]).ok().says("Zuma");
    restored.run(&["nightly", "--date", DAY]).ok();
    restored.run(&["restore", backup.to_str().unwrap()]).exits(1).says("already has a ledger");
}

#[tokio::test]
async fn a_copy_holds_one_commit_whatever_is_written_meanwhile() {
    let site = full_site();
    site.run(&["nightly"]).ok();
    let pinned = site.open().await.ledger.state().await.unwrap();
    let id = site.sql("select id from proposals")[0]["id"].as_str().unwrap().to_owned();
    site.run(&["review", "approve", &id]).ok();

    let copy = Site { postgres: None, ..Site::new() };
    pinned.copy_to(&copy.open().await.ledger).await.unwrap();
    assert_eq!(
        copy.sql("select state, superseded from proposals_history"),
        [serde_json::json!({ "state": "pending", "superseded": null })]
    );
}
