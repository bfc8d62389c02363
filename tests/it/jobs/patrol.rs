use serde_json::json;

use super::{DAY, write_small_batch};
use crate::support::{Site, date};

#[test]
fn missed_nights_run_in_order_with_a_council_only_for_the_latest() {
    let site = Site::new();
    for day in ["2026-02-26", "2026-02-27", DAY, "2026-03-02"] {
        write_small_batch(&site, date(day));
    }
    site.run(&["patrol"]).ok();
    let councils = site.sql("select date, state from tasks where task = 'council' order by date");
    let expected = [("2026-02-26", "skipped"), ("2026-02-27", "skipped"), (DAY, "done")];
    assert_eq!(councils, expected.map(|(date, state)| json!({ "date": date, "state": state })));
    assert_eq!(
        site.sql("select event from notices order by event"),
        ["late:2026-02-28", "report:2026-03-01:1"].map(|event| json!({ "event": event }))
    );
    site.run(&["patrol"]).ok().says("Nothing was owed");
}

#[test]
fn a_refused_batch_is_tried_again_only_when_its_files_change() {
    let site = Site::new();
    site.write("inbox/2026-03-01/games.csv", "date,game,players\n2026-03-01,zuma,-5\n");
    site.run(&["nightly"]).exits(3);
    site.run(&["patrol"]).ok().says("Nothing was owed");
    site.run(&["nightly"]).exits(3).says("games.csv:2");
    assert_eq!(site.sql("select attempts from tasks where task = 'publish'"), [json!({ "attempts": 1 })]);

    write_small_batch(&site, date(DAY));
    site.run(&["patrol"]).ok().says("Ran 2026-03-01");
    assert_eq!(site.sql("select state from batches"), [json!({ "state": "published" })]);
}

#[test]
fn a_done_report_whose_file_is_gone_is_written_again() {
    let site = Site::new();
    write_small_batch(&site, date(DAY));
    site.run(&["nightly"]).ok();
    std::fs::remove_file(site.path("reports/2026-03-01.html")).unwrap();
    site.run(&["patrol"]).ok();
    assert!(site.read("reports/2026-03-01.html").contains("zuma"));
}

#[test]
fn an_experiment_with_no_final_snapshot_goes_to_a_person_even_when_no_batch_comes() {
    let mut site = Site::new();
    write_small_batch(&site, date(DAY));
    site.write(
        "inbox/2026-03-01/experiments.csv",
        format!("{}lost,zuma,2026-02-25,2026-03-03,control,retention,,\n", super::EXPERIMENTS),
    );
    site.run(&["nightly"]).ok();
    site.now = "2026-03-20T12:00:00Z".into();
    site.run(&["patrol"]).ok();
    site.run(&["patrol"]).ok();
    assert_eq!(
        site.sql("select count(*) as n from notices where kind = 'needs_person' and event like '%lost%'"),
        [json!({ "n": 1 })]
    );
    assert_eq!(site.sql("select state from tasks where job = 'pitch'"), [json!({ "state": "skipped" })]);
}

#[test]
fn interim_per_player_files_expire_and_the_latest_stays() {
    let mut site = Site::with_config("[storage]\nkeep_interim_days = 1");
    for day in 1..=4 {
        let rows: String =
            (0..20 * day).map(|unit| format!("e,{},{unit},{}\n", ["control", "b"][unit % 2], unit % 7)).collect();
        site.write(&format!("inbox/2026-03-0{day}/ab_units.csv"), format!("experiment,variant,unit,rounds\n{rows}"));
        site.write(
            &format!("inbox/2026-03-0{day}/experiments.csv"),
            format!("{}e,zuma,2026-03-01,2026-03-09,control,rounds,,\n", super::EXPERIMENTS),
        );
    }
    site.now = "2026-03-05T03:00:00Z".into();
    site.run(&["patrol"]).ok().says("Removed 2");
    assert_eq!(site.sql("select count(*) as n from ab_units"), [json!({ "n": 80 })]);
    site.run(&["sql", "select count(*) from ab_units", "--as-of", DAY]).exits(3).says("summaries");
    site.run(&["verify"]).ok();
}

#[test]
fn the_latest_night_concludes_again_once_the_days_before_it_are_published() {
    let site = super::full_site();
    // The history moves to the day before, which is run second.
    for file in site.path("inbox").join(DAY).read_dir().unwrap().map(|file| file.unwrap().file_name()) {
        let name = file.to_str().unwrap();
        let text = site.read(&format!("inbox/{DAY}/{name}"));
        let (header, rows) = text.split_once('\n').unwrap();
        let (latest, earlier): (Vec<_>, Vec<_>) = rows.lines().partition(|row| row.contains(DAY));
        site.write(&format!("inbox/{DAY}/{name}"), format!("{header}\n{}\n", latest.join("\n")));
        site.write(&format!("inbox/2026-02-28/{name}"), format!("{header}\n{}\n", earlier.join("\n")));
    }
    site.run(&["nightly"]).ok();
    assert!(site.sql("select id from proposals").is_empty());
    site.run(&["patrol"]).ok();
    assert_eq!(site.sql("select date, target from proposals"), [json!({ "date": DAY, "target": "level 3" })]);
    site.run(&["patrol"]).ok().says("Nothing was owed");
}

#[test]
fn the_latest_published_night_holds_the_council_when_the_one_after_is_refused() {
    let site = Site::new();
    write_small_batch(&site, date("2026-02-28"));
    site.write("inbox/2026-03-01/games.csv", "date,game,players\n2026-03-01,zuma,-5\n");
    site.run(&["patrol"]).ok();
    assert_eq!(site.sql("select state from tasks where task = 'council'"), [json!({ "state": "done" })]);
}

#[test]
fn a_patrol_does_not_expire_the_bet_that_an_old_night_has_just_made() {
    let site = Site { now: "2026-09-01T12:00:00Z".into(), ..super::full_site() };
    site.run(&["nightly", "--date", DAY]).ok();
    site.run(&["patrol"]).ok();
    assert_eq!(site.sql("select state from proposals"), [json!({ "state": "pending" })]);
}
