//! `reckon check` and `reckon batch`.

use super::files::Files;
use crate::support::Site;

#[test]
fn check_waits_in_a_workspace_that_was_never_fed() {
    let site = Site::new();
    site.run(&["check"]).exits(4).says("no files for 2026-03-01");
    std::fs::create_dir_all(site.path("inbox/2026-03-01")).unwrap();
    site.run(&["check"]).exits(4);
}

#[test]
fn check_previews_rows_and_one_days_totals_and_writes_nothing() {
    let site = Site::new();
    let csv = "date,game,players\n2026-02-28,a,700\n2026-03-01,a,1000\n2026-03-01,b,234";
    Files::default().with("games", csv).write(&site, 0);
    site.run(&["check"]).ok().says("3 rows, 2 games, 2026-02-28 to 2026-03-01").says("players 1,234").says("is sound");
    assert_eq!(site.run(&["check", "--json"]).ok().json()["sources"][0]["totals"]["players"], 1234.0);

    Files::default().with("games", csv).set("games", 4, "players", -1).write(&site, 0);
    let refused =
        site.run(&["check", "--json"]).exits(3).says("games.csv:4  players (-1) is negative [impossible_row]");
    assert_eq!(refused.json()["problems"][0]["line"], 4);
    assert!(site.sql("select * from batches").is_empty());
}

#[test]
fn a_batch_is_waived_shown_retracted_and_restored() {
    let site = Site::new();
    Files::sound(0..=0).only("games").set("games", 2, "ad_views", -1).write(&site, 0);
    site.run(&["nightly"]).exits(3);
    site.run(&["batch", "waive", "2026-03-01", "--rule", "typo", "--reason", "x"])
        .exits(3)
        .says("it breaks impossible_row");
    site.run(&["batch", "waive", "2026-03-01", "--rule", "impossible_row", "--reason", "a refund bug"]).ok();
    site.run(&["nightly"]).ok();
    site.run(&["batch", "show", "2026-03-01"]).ok().says("Version 2: published (current)").says("tester waived");
    assert_eq!(site.run(&["batch", "report", "games", "2026-03-01", "--json"]).ok().json()[1]["game"], "tetra");

    site.run(&["batch", "retract", "--date", "2026-03-01", "--reason", "test data"]).ok();
    site.run(&["batch", "list"]).ok().says("retracted");
    site.run(&["patrol"]);
    assert!(site.sql("select * from games").is_empty());

    site.run(&["batch", "waive", "2026-03-01", "--rule", "retracted", "--reason", "it was real"]).ok();
    site.run(&["nightly"]).ok();
    assert_eq!(site.sql("select * from games").len(), 2);
}
