//! Restatements, corrections, late batches, retractions, and reading the past.

use std::collections::BTreeMap;

use itertools::Itertools;
use proptest::prelude::*;
use reckon::catalog::Catalog;
use reckon::domain::{BatchState, Date};

use super::files::{Files, Gate, day, rules};
use crate::support::property_cases;

#[tokio::test]
async fn a_correction_replaces_its_batch_whole_and_reports_what_it_removes() {
    let gate = Gate::with_history("").await;
    let change = "change_id,date,game,summary\nc1,2026-03-01,zuma,New icon";
    gate.passes(0, Files::sound(0..=0).with("changes", change)).await;
    assert_eq!(gate.offer(0, Files::sound(0..=0).with("changes", change)).await, None);

    let corrected = Files::sound(0..=0).set("games", 2, "revenue", 555).lines("levels", |lines| drop(lines.pop()));
    let told = gate.passes(0, corrected).await.iter().map(|warning| warning.message.clone()).collect_vec();
    for expected in ["games restated", "levels removed", "changes removed"] {
        assert!(told.contains(&format!("1 published row of {expected}")), "{told:#?}");
    }
    assert_eq!(gate.value("select version from batches where date = '2026-03-01'").await, 2);
}

#[tokio::test]
async fn a_refused_correction_leaves_the_old_version_current() {
    let gate = Gate::new("").await;
    gate.passes(0, Files::sound(0..=0)).await;
    for _ in 0..2 {
        gate.refuses(0, Files::sound(0..=0).set("games", 2, "ad_views", -1)).await;
    }
    assert_eq!(gate.value("select state || version from batches").await, "published1");
    assert_eq!(gate.value("select count(*) from batch_versions").await, 2);
    assert_eq!(gate.offer(0, Files::sound(0..=0)).await, None);
}

#[tokio::test]
async fn a_correction_is_not_held_to_the_version_it_corrects() {
    let gate = Gate::new("").await;
    gate.passes(0, Files::sound(-9..=0).scale("games", "", "revenue", 100.0)).await;
    gate.passes(0, Files::sound(-9..=0).without("levels").drop_game("zuma")).await;
}

#[tokio::test]
async fn a_restatement_must_reconcile_with_the_reports_it_leaves_alone() {
    let gate = Gate::with_history("").await;
    let games = Files::sound(-1..=0).set("games", 2, "players", 20_000).csv("games");
    assert_eq!(rules(&gate.refuses(0, Files::sound(0..=0).with("games", &games)).await), ["unreconciled"]);
}

#[tokio::test]
async fn retracted_files_do_not_come_back_by_themselves() {
    let gate = Gate::new("").await;
    gate.passes(0, Files::sound(0..=0)).await;
    gate.retract(0).await;
    gate.site.write("queries/checks/new.sql", "select * from games where false");
    assert_eq!(gate.offer(0, Files::sound(0..=0)).await, None);
    assert_eq!(gate.value("select count(*) from games").await, 0);
}

#[tokio::test]
async fn a_corrected_mapping_applies_to_published_files_only_when_a_person_asks_for_their_date() {
    let gate = Gate::new("sources.games.columns.players = 'installs'").await;
    gate.passes(0, Files::default().with("games", "date,game,installs,actives\n2026-03-01,zuma,70,900")).await;
    gate.site.write("reckon.toml", "sources.games.columns.players = 'actives'");
    gate.site.run(&["patrol"]).ok();
    assert_eq!(gate.value("select players from games").await, 70);
    for _ in 0..2 {
        gate.site.run(&["nightly"]).ok();
        assert_eq!(gate.value("select players from games").await, 900);
        assert_eq!(gate.value("select version from batches").await, 2);
    }
}

#[tokio::test]
async fn as_of_hides_later_batches_corrections_and_retractions() {
    let gate = Gate::new("time_zone = 'Asia/Shanghai'").await;
    let at = |time: &str| gate.workspace.clock.set(time.parse().unwrap());
    let revenue = |offset, revenue| Files::sound(offset..=offset).only("games").set("games", 2, "revenue", revenue);
    // 02:30 and 09:00 on 2 March in Shanghai, which are two days in UTC.
    at("2026-03-01T18:30:00Z");
    gate.passes(0, revenue(0, 501)).await;
    at("2026-03-02T01:00:00Z");
    gate.passes(0, revenue(0, 502)).await;
    at("2026-03-04T01:00:00Z");
    gate.passes(0, revenue(0, 503)).await;
    gate.passes(2, revenue(2, 504)).await;
    at("2026-03-09T01:00:00Z");
    gate.retract(2).await;

    let state = gate.workspace.ledger.state().await.unwrap();
    for (offset, expected) in [(-1, vec![]), (0, vec![502.0]), (2, vec![503.0, 504.0]), (8, vec![503.0])] {
        let then = state.as_of_in(day(offset), gate.workspace.config.time_zone).await.unwrap();
        let sql = "select revenue from games where game = 'bubble' order by date";
        let found = Catalog::open(&gate.workspace, &then).await.unwrap().query(sql, &[]).await.unwrap();
        assert_eq!(found.cells().unwrap().concat(), expected, "day {offset}");
    }
}

#[derive(Clone, Debug)]
enum Step {
    /// A day's files, with the earlier `(days back, game)` that they restate. `is_bad` adds an impossible row.
    Deliver {
        day: i64,
        restates: Vec<(i64, usize)>,
        levels: usize,
        is_bad: bool,
    },
    Rerun(i64),
    Retract(i64),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    // The days span the turn of a month, where the lake merges files.
    let day = || -2..3_i64;
    let restates = prop::collection::vec((1..4_i64, 0..2_usize), 0..4);
    let deliver = (day(), restates, 1..3_usize, prop::bool::weighted(0.2))
        .prop_map(|(day, restates, levels, is_bad)| Step::Deliver { day, restates, levels, is_bad });
    prop::collection::vec(
        prop_oneof![6 => deliver, 1 => day().prop_map(Step::Rerun), 1 => day().prop_map(Step::Retract)],
        1..10,
    )
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
struct Row {
    date: Date,
    game: String,
    level: String,
    players: usize,
}

/// For a game and day, the rows of the latest-dated batch that has any.
fn current(batches: &BTreeMap<i64, Vec<Row>>) -> Vec<Row> {
    let groups = batches.values().flat_map(|rows| rows.iter().into_group_map_by(|row| (row.date, &row.game)));
    groups.collect::<BTreeMap<_, _>>().into_values().flatten().cloned().sorted().collect()
}

async fn ends_with_the_rows_that_the_rule_gives(steps: Vec<Step>) {
    let (gate, mut published, mut delivered) = (Gate::new("").await, BTreeMap::new(), BTreeMap::new());
    let mut changed = BTreeMap::new();
    for (number, step) in steps.into_iter().enumerate() {
        match step {
            Step::Deliver { day: own, restates, levels, is_bad } => {
                let groups = [(0, 0), (0, 1)].into_iter().chain(restates).unique().cartesian_product(0..levels);
                let row = |((back, game), level): ((i64, usize), usize)| Row {
                    date: day(own - back),
                    game: format!("g{game}"),
                    level: level.to_string(),
                    players: 1000 + number * 10 + back as usize,
                };
                let rows = groups.map(row).collect_vec();
                let cleared = if is_bad { 5000 } else { 500 };
                let lines =
                    rows.iter().map(|row| format!("{},{},{},{},{cleared}", row.date, row.game, row.level, row.players));
                let snapshots =
                    rows.iter().map(|row| format!("{},{},{},m,{},0.5", row.date, row.game, row.level, row.players));
                let changes = (0..levels).map(|id| format!("c{id},{},g0,{number}", day(-9)));
                let files = Files::default()
                    .with("levels", &format!("date,game,level,players,cleared\n{}", lines.format("\n")))
                    .with("ab_snapshots", &format!("date,experiment,variant,metric,n,mean\n{}", snapshots.format("\n")))
                    .with("changes", &format!("change_id,date,game,summary\n{}", changes.format("\n")));
                delivered.insert(own, files.clone());
                if is_bad {
                    gate.refuses(own, files).await;
                } else {
                    gate.passes(own, files).await;
                    published.insert(own, rows);
                    changed.insert(own, (0..levels).map(|id| (format!("c{id}"), number.to_string())).collect_vec());
                }
            }
            Step::Rerun(own) => {
                let Some(files) = delivered.get(&own) else { continue };
                assert!(gate.offer(own, files.clone()).await.is_none_or(|again| again.state == BatchState::Refused));
            }
            Step::Retract(own) => {
                if published.remove(&own).is_some() {
                    changed.remove(&own);
                    gate.retract(own).await;
                }
            }
        }
        let catalog = gate.catalog().await;
        for sql in [
            "select date, game, level, players from levels",
            "select date, experiment as game, variant as level, n as players from ab_snapshots",
        ] {
            let found: Vec<Row> = catalog.rows(sql, &[]).await.unwrap();
            assert_eq!(found.into_iter().sorted().collect_vec(), current(&published));
        }
        let found = catalog.query("select change_id, summary from changes order by 1", &[]).await.unwrap();
        let latest: BTreeMap<_, _> = changed.values().flatten().cloned().collect();
        assert_eq!(found.cells().unwrap().concat(), latest.into_iter().flat_map(<[String; 2]>::from).collect_vec());
    }
}

proptest! {
    #![proptest_config(property_cases(32))]

    #[test]
    fn any_order_of_batches_corrections_and_reruns_ends_with_the_latest_dated_rows(steps in steps()) {
        tokio::runtime::Runtime::new().unwrap().block_on(ends_with_the_rows_that_the_rule_gives(steps));
    }
}
