//! An experiment settles once, on terms that froze with its first snapshot, and changes only in the open.

use reckon::domain::{Date, Outcome};
use reckon::ledger::outbox::NoticeKind::{NeedsPerson, ResultChanged};
use reckon::ledger::settlements::{Horizon, Settlement, Standing, Terms};
use reckon::settle;

use super::{EXPERIMENTS, Nights, SNAPSHOTS, assert_near, snapshot};
use crate::support::{Site, date};

fn ending(day: &str) -> String {
    format!("e,zuma,2026-02-01,{day},control,m,,reward,up\n")
}

/// Planned for ten days, with 500 players an arm on the first.
async fn started(config: &str) -> Nights {
    let nights = Nights::new(config).await;
    nights.night("2026-02-01", &ending("2026-02-10"), &snapshot("2026-02-01", "e", 500, 0.0)).await;
    nights
}

/// Settled as a win, at 2.5 standard errors.
async fn settled() -> Nights {
    let nights = started("").await;
    nights.night("2026-02-10", "", &snapshot("2026-02-10", "e", 5000, 0.25)).await;
    nights
}

#[tokio::test]
async fn it_settles_on_the_snapshot_for_its_end_date_and_later_ones_do_not_move_it() {
    let nights = started("").await;
    nights.night("2026-02-09", "", &snapshot("2026-02-09", "e", 4500, 2.0)).await;
    assert!(nights.rows().await.is_empty());
    nights
        .night("2026-02-11", "", &(snapshot("2026-02-10", "e", 5000, 0.25) + &snapshot("2026-02-11", "e", 5500, 0.0)))
        .await;
    let row = nights.only_row().await;
    assert_eq!((row.result, row.horizon, row.control_n, row.version), (Outcome::Win, Horizon::Planned, Some(5000), 1));

    nights.night("2026-02-12", &ending("2026-02-12"), &snapshot("2026-02-12", "e", 6000, -1.0)).await;
    assert_eq!(nights.only_row().await, row);
    assert!(nights.notices(NeedsPerson).await[0].contains("the end date stays 2026-02-10"));
}

#[tokio::test]
async fn seven_cumulative_snapshots_that_arrive_together_are_one_fixed_test() {
    let nights = Nights::new("").await;
    let week: String = (1..=7).map(|day| snapshot(&format!("2026-02-0{day}"), "e", 200, 1.2)).collect();
    nights.night("2026-03-01", &ending("2026-02-07"), &week).await;
    let row = nights.only_row().await;
    assert_eq!((row.control_n, row.horizon, row.result), (Some(200), Horizon::Planned, Outcome::Win));
}

#[tokio::test]
async fn a_backfill_settles_only_what_ended_in_its_range_and_leaves_the_rest_owed() {
    let nights = Nights::new("").await;
    nights.publish("2026-03-01", &ending("2026-02-10"), &snapshot("2026-02-10", "e", 5000, 0.25)).await;
    let range = date("2026-02-11")..=Date::MAX;
    let effects = settle::run(&nights.catalog().await, date("2026-03-01"), range).await.unwrap();
    nights.workspace.ledger.commit("backfill", effects).await.unwrap();
    assert!(nights.rows().await.is_empty());
    nights.settle("2026-03-02").await;
    assert_eq!(nights.only_row().await.result, Outcome::Win);
}

#[tokio::test]
async fn stopping_early_or_late_on_a_good_day_needs_the_stronger_evidence_of_the_sequence() {
    for (end, horizon) in [("2026-02-08", Horizon::Shortened), ("2026-02-14", Horizon::Extended)] {
        for (effect, result) in [(0.25, Outcome::Inconclusive), (0.35, Outcome::Win)] {
            let nights = started("").await;
            nights.night(end, &ending(end), &snapshot(end, "e", 5000, effect)).await;
            let row = nights.only_row().await;
            assert_eq!((row.horizon, row.result), (horizon, result));
            assert_near(row.effect_high, effect + 0.304, 1e-3);
            assert!(row.warnings[0].contains("confidence sequence"));
        }
    }
}

#[tokio::test]
async fn terms_may_change_until_the_first_snapshot_and_not_after() {
    let nights = Nights::new("").await;
    nights.night("2026-01-30", "e,zuma,2026-02-01,2026-02-20,b,other,,,", "").await;
    nights.night("2026-02-01", &ending("2026-02-10"), &snapshot("2026-02-01", "e", 500, 0.0)).await;
    assert!(nights.notices(NeedsPerson).await.is_empty());
    let changed = "e,zuma,2026-02-01,2026-02-10,b,other,control:9|b:1,,";
    nights.night("2026-02-10", changed, &snapshot("2026-02-10", "e", 5000, 0.25)).await;
    let row = nights.only_row().await;
    assert_eq!(
        (&*row.control, row.is_primary, row.result, row.horizon),
        ("control", true, Outcome::Win, Horizon::Planned)
    );
    assert_eq!((row.warnings.len(), nights.notices(NeedsPerson).await.len()), (3, 1));
}

#[tokio::test]
async fn a_restatement_is_a_new_version_that_keeps_the_forecast_and_is_announced_if_the_result_changed() {
    let nights = settled().await;
    let first = nights.only_row().await;
    nights.night("2026-02-11", &ending("2026-02-10"), &snapshot("2026-02-10", "e", 5000, 0.25)).await;
    assert_eq!(nights.only_row().await, first, "the same figures again");

    nights.night("2026-02-12", "", &snapshot("2026-02-10", "e", 5000, 0.3)).await;
    assert_eq!((nights.only_row().await.version, nights.notices(ResultChanged).await.len()), (2, 0));

    nights.night("2026-02-13", "", &snapshot("2026-02-10", "e", 9000, 0.01)).await;
    let third = nights.only_row().await;
    assert_eq!((third.version, third.result, third.forecast_low), (3, Outcome::Inconclusive, first.forecast_low));
    assert!(nights.notices(ResultChanged).await[0].contains("was win (ship) and is now inconclusive (no_call)"));
    let state = nights.workspace.ledger.state().await.unwrap();
    assert_eq!(state.history::<Settlement>("e|b|m").await.unwrap()[0].record, first);
}

#[tokio::test]
async fn a_retraction_withdraws_the_result_and_a_new_snapshot_counts_on_from_it() {
    let nights = settled().await;
    let first = nights.only_row().await;
    nights.night("2026-02-10", "", "").await;
    assert!(nights.rows().await.is_empty());
    assert!(nights.notices(ResultChanged).await[0].contains("is now withdrawn"));

    nights.night("2026-02-10", "", &snapshot("2026-02-10", "e", 2000, -1.0)).await;
    let second = nights.only_row().await;
    assert_eq!((second.version, second.result, second.forecast_high), (2, Outcome::Loss, first.forecast_high));

    nights.night("2026-02-01", "", "").await;
    assert!(nights.rows().await.is_empty());
    assert_eq!(nights.all::<Terms>().await[0].standing, Standing::Withdrawn);
}

#[tokio::test]
async fn new_settings_change_a_result_only_when_a_person_asks() {
    let mut nights = settled().await;
    nights.site.write("reckon.toml", "metrics.m.better = 'lower'");
    nights.workspace = nights.site.open().await;
    nights.night("2026-02-11", "", &snapshot("2026-02-10", "e", 5000, 0.3)).await;
    assert_eq!(nights.only_row().await.result, Outcome::Win);

    nights.site.run(&["experiment", "settle", "e", "--reason", "m counts crashes"]).ok().says("version 3");
    let row = nights.only_row().await;
    assert_eq!((row.result, row.warnings), (Outcome::Loss, vec!["settled by tester: m counts crashes".to_owned()]));
    assert_eq!(nights.notices(ResultChanged).await.len(), 1);
}

#[tokio::test]
async fn without_its_final_snapshot_it_goes_to_a_person_after_the_grace_period() {
    let mut nights = started("").await;
    nights.night("2026-02-09", "", &snapshot("2026-02-09", "e", 4500, 0.5)).await;
    nights.settle("2026-02-12").await;
    assert!(nights.notices(NeedsPerson).await.is_empty());
    let by_hand = ["experiment", "settle", "e", "--reason", "export lost"];
    nights.site.now = "2026-02-13T09:00:00Z".into();
    nights.site.run(&by_hand).exits(3).says("may still come");

    nights.settle("2026-02-13").await;
    assert!(nights.notices(NeedsPerson).await[0].contains("reckon experiment settle e"));
    assert!(nights.rows().await.is_empty());
    nights.site.run(&["experiment", "list"]).ok().says("overdue");
    nights.site.run(&by_hand).ok().says("nearest snapshot, 2026-02-09").says("settled by tester: export lost");
    nights.site.run(&by_hand).ok();
    nights.settle("2026-02-14").await;
    let row = nights.only_row().await;
    assert_eq!((row.horizon, row.result, row.version), (Horizon::Nearest, Outcome::Win, 1));
    nights.site.run(&["experiment", "show", "nothing"]).exits(3);
}

#[tokio::test]
async fn a_final_snapshot_that_comes_late_still_settles_it() {
    let nights = started("").await;
    nights.settle("2026-02-20").await;
    nights.night("2026-02-21", "", &snapshot("2026-02-10", "e", 5000, 0.25)).await;
    assert_eq!(nights.only_row().await.horizon, Horizon::Planned);
}

#[tokio::test]
async fn a_cumulative_count_that_falls_warns_under_one_percent_and_voids_above() {
    for (peak, result) in [(5020, Outcome::Win), (5100, Outcome::Void)] {
        let nights = started("").await;
        nights
            .night(
                "2026-02-10",
                "",
                &(snapshot("2026-02-09", "e", peak, 0.0) + &snapshot("2026-02-10", "e", 5000, 1.0)),
            )
            .await;
        let row = nights.only_row().await;
        assert_eq!(row.result, result);
        assert!(row.reason.unwrap_or_else(|| row.warnings.join(" ")).contains("count of control fell"));
    }
}

#[tokio::test]
async fn names_match_whatever_their_case_and_an_unknown_control_voids() {
    let nights = Nights::new("").await;
    let listed = "a,zuma,2026-02-01,2026-02-10,Control,M,CONTROL:1|B:1,,\nb,zuma,2026-02-01,2026-02-10,old,m,,,";
    nights.night("2026-02-10", listed, &["a", "b"].map(|id| snapshot("2026-02-10", id, 5000, 1.0)).concat()).await;
    let rows = nights.rows().await;
    assert_eq!(rows.iter().map(|row| row.result).collect::<Vec<_>>(), [Outcome::Win, Outcome::Void, Outcome::Void]);
    assert!(rows[0].is_primary && rows[1].reason.as_ref().unwrap().contains("the control, old,"));
}

#[test]
fn per_player_rows_settle_on_the_end_date_beside_the_metrics_that_only_a_snapshot_has() {
    let site = Site::new();
    for (day, players) in [("2026-02-09", 100), ("2026-02-10", 200), ("2026-02-11", 300)] {
        let player =
            |unit: usize| format!("e,{},{unit},{}\n", ["control", "b"][unit % 2], unit / 2 % 10 + unit % 2 * 2);
        let units: String = (0..players * 2).map(player).collect();
        let snapshots = snapshot(day, "e", players as u64, -5.0);
        site.write(&format!("inbox/{day}/experiments.csv"), format!("{EXPERIMENTS}\n{}", ending("2026-02-10")));
        site.write(&format!("inbox/{day}/ab_units.csv"), format!("experiment,variant,unit,m\n{units}"));
        let other = snapshots.replace(",m,", ",other,");
        site.write(&format!("inbox/{day}/ab_snapshots.csv"), format!("{SNAPSHOTS}\n{snapshots}{other}"));
        site.run(&["nightly", "--date", day]).ok();
    }
    let rows = site.sql("select metric, control_n, result, version from settlements order by metric");
    let row = |metric, result| serde_json::json!({"metric": metric, "control_n": 200, "result": result, "version": 1});
    assert_eq!(rows, [row("m", "win"), row("other", "loss")]);
}
