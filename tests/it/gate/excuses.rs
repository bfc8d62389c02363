//! Users' checks, tolerances, waivers and quarantine.

use reckon::intake;
use reckon::ledger::batches::Waiver;

use super::files::{Files, Gate, day, rules};

async fn waive(gate: &Gate, offset: i64, rule: &str, game: Option<&str>) -> reckon::error::Result<()> {
    let (author, reason) = ("tester".into(), "known".into());
    let waiver = Waiver { date: day(offset), rule: rule.into(), game: game.map(Into::into), author, reason };
    intake::waive(&gate.workspace, &waiver).await
}

#[tokio::test]
async fn a_users_check_answers_for_the_batch_and_not_for_old_rows() {
    let gate = Gate::new("").await;
    gate.passes(-1, Files::sound(-1..=-1).set("games", 2, "new_players", 9000)).await;
    let sql = "-- advice: ask the ads team\n\
               select date, game, new_players, 'bought {new_players} players' as message from games \
               where new_players > players / 2;";
    gate.site.write("queries/checks/bought.sql", sql);
    gate.passes(0, Files::sound(0..=0)).await;
    let problems = gate.refuses(1, Files::sound(1..=1).set("games", 3, "new_players", 15_000)).await;
    assert_eq!(problems[0].to_string(), "games.csv:3  bought 15000 players [bought]");
    assert_eq!(problems[0].advice, "ask the ads team");

    gate.site.write("queries/checks/bought.sql", format!("-- severity: warning\n{sql}"));
    assert_eq!(rules(&gate.passes(1, Files::sound(1..=1).set("games", 3, "new_players", 15_000)).await), ["bought"]);
}

#[tokio::test]
async fn a_check_may_return_anything_and_can_write_nothing() {
    let gate = Gate::new("").await;
    for (sql, rule) in [
        ("select count(*) as n from batch_games having count(*) < 5", "mine"),
        ("select 'soon' as date, 7 as game from games", "mine"),
        ("select date - interval '1 day' as date from games where date = $date", "mine"),
        ("drop table games", "check_failed"),
    ] {
        gate.site.write("queries/checks/mine.sql", sql);
        assert_eq!(rules(&gate.refuses(0, Files::sound(0..=0).only("games")).await), [rule], "{sql}");
    }
}

#[tokio::test]
async fn a_users_metric_that_cannot_be_computed_is_named() {
    let gate = Gate::new("metrics.odd.sql = 'no_such_function(players)'").await;
    assert_eq!(rules(&gate.refuses(0, Files::sound(0..=0)).await), ["core_report"]);
    let gate = Gate::new("metrics.odd.sql = 'payers / players'").await;
    assert_eq!(rules(&gate.passes(0, Files::sound(0..=0)).await), ["metric_unavailable"]);
}

#[tokio::test]
async fn tolerated_rows_are_set_aside_and_counted() {
    let gate = Gate::new("checks.tolerances.impossible_row = 0.1").await;
    let two = Files::sound(0..=0).set("levels", 2, "wins", 99_999).set("levels", 20, "wins", 99_999);
    gate.refuses(0, two.clone().set("levels", 3, "quit", -1)).await;
    let warnings = gate.passes(0, two).await;
    assert!(warnings[0].message.starts_with("2 rows set aside") && warnings[0].rows == 2, "{warnings:#?}");
    assert_eq!(gate.value("select count(*) from levels").await, 22);
}

#[tokio::test]
async fn a_waived_duplicate_is_never_counted_twice_nor_chosen_by_chance() {
    let gate = Gate::new("").await;
    let doubled = Files::sound(0..=0).only("games").lines("games", |lines| lines.extend_from_within(1..3));
    let files = doubled.set("games", 6, "revenue", 1);
    gate.refuses(0, files.clone()).await;
    waive(&gate, 0, "duplicate_key", None).await.unwrap();
    gate.passes(0, files).await;
    assert_eq!(gate.value("select string_agg(game, ' ' order by game) from games").await, "bubble zuma");
}

#[tokio::test]
async fn waiving_a_lasting_change_resets_that_baseline_alone() {
    let gate = Gate::with_history("").await;
    let changed = |offset| {
        Files::sound(offset..=offset).scale("games", "", "revenue", 100.0).scale("games", "zuma", "ad_views", 0.0)
    };
    assert_eq!(rules(&gate.refuses(0, changed(0)).await), ["all_zeros", "unit_change"]);
    waive(&gate, 0, "unit_change", None).await.unwrap();
    assert_eq!(rules(&gate.refuses(0, changed(0)).await), ["all_zeros"]);
    waive(&gate, 0, "all_zeros", Some("zuma")).await.unwrap();
    assert!(
        gate.passes(0, changed(0)).await.iter().any(|warning| warning.message.starts_with("waived by tester (known)"))
    );

    assert_eq!(gate.passes(1, changed(1)).await, []);
    assert_eq!(rules(&gate.refuses(2, changed(2).scale("games", "tetra", "ad_views", 0.0)).await), ["all_zeros"]);
    assert_eq!(rules(&gate.refuses(2, Files::sound(2..=2)).await), ["unit_change"]);
}

#[tokio::test]
async fn a_waived_outage_does_not_excuse_the_next() {
    let gate = Gate::with_history("").await;
    let outage = |offset| Files::sound(offset..=offset).scale("games", "", "revenue", 0.0);
    gate.refuses(0, outage(0)).await;
    waive(&gate, 0, "all_zeros", None).await.unwrap();
    gate.passes(0, outage(0)).await;
    gate.passes(1, Files::sound(1..=1)).await;
    assert_eq!(rules(&gate.refuses(2, outage(2)).await), ["all_zeros"]);
}

#[tokio::test]
async fn a_waived_absence_lasts_until_the_game_or_report_is_back() {
    let gate = Gate::with_history("").await;
    let less =
        |offset| Files::sound(offset..=offset).without("levels").drop_game("zuma").drop_column("games", "revenue");
    for problem in gate.refuses(0, less(0)).await {
        waive(&gate, 0, &problem.rule, None).await.unwrap();
    }
    gate.passes(0, less(0)).await;
    gate.passes(1, less(1)).await;
    gate.passes(2, Files::sound(2..=2)).await;
    assert_eq!(rules(&gate.refuses(3, less(3)).await), ["missing_column", "missing_game", "missing_source"]);
}

#[tokio::test]
async fn only_a_fault_that_is_there_and_known_can_be_waived() {
    let gate = Gate::new("").await;
    let problems = gate.refuses(0, Files::sound(0..=0).only("games").set("games", 2, "revenue", "lots")).await;
    assert!(waive(&gate, 0, &problems[0].rule, None).await.unwrap_err().message.contains("cannot be waived"));
    assert!(waive(&gate, 0, "all_zeros", None).await.unwrap_err().message.contains("does not break all_zeros"));
}

#[tokio::test]
async fn quarantine_leaves_the_failing_game_out_of_every_report_and_still_expects_it() {
    let gate = Gate::with_history("checks.quarantine = true").await;
    let warnings = gate.passes(0, Files::sound(0..=0).scale("levels", "zuma", "cleared", 2.0)).await;
    assert!(warnings[0].message.starts_with("zuma is quarantined"), "{warnings:#?}");
    for source in ["games", "placements", "levels"] {
        let sql =
            format!("select string_agg(distinct game, ' ' order by game) from {source} where date = '2026-03-01'");
        assert_eq!(gate.value(&sql).await, "bubble tetra");
    }
    assert_eq!(gate.value("select quarantined from batch_versions where date = '2026-03-01'").await, r#"["zuma"]"#);
    assert_eq!(gate.value("select count(*) from notices where title like '%without zuma'").await, 1);
    assert_eq!(rules(&gate.passes(1, Files::sound(1..=1).drop_game("zuma")).await), ["missing_game"]);

    gate.refuses(2, Files::sound(2..=2).scale("games", "", "revenue", 0.0)).await;
    gate.refuses(2, Files::sound(2..=2).without("levels")).await;
}
