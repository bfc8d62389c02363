//! Per-player files: moments, repeats, caps, segments and the stored rows.

use std::collections::BTreeMap;

use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use proptest::prelude::*;
use reckon::config::metrics::Metric;
use reckon::error::{Kind, Result};
use reckon::intake::read::{Figures, FileOptions};
use reckon::stats::{ExperimentSummary, Joint, Moments};
use serde_json::json;

use super::*;
use crate::support::property_cases;

fn figures(bytes: impl AsRef<[u8]>, options: &FileOptions) -> Result<Figures> {
    let site = Site::new();
    site.write("test.csv", bytes);
    read::figures(&site.path("test.csv"), options)
}

fn summary(bytes: impl AsRef<[u8]>, options: &FileOptions) -> ExperimentSummary {
    let Figures::Units(mut all) = figures(bytes, options).unwrap() else { panic!("not per-player") };
    all.remove("test").unwrap()
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    let error = figures(bytes, &FileOptions::default()).unwrap_err();
    assert_eq!(error.kind, Kind::Refused);
    error.to_string()
}

fn players(header: &str, count: usize, cells: impl Fn(usize) -> String) -> String {
    (0..count).fold(format!("unit,variant,{header}\n"), |text, n| {
        text + &format!("u{n},{},{}\n", ["a", "b"][n % 2], cells(n))
    })
}

#[track_caller]
fn assert_close(found: Moments, expected: Moments) {
    let is_close = |a: f64, b: f64| (a - b).abs() <= 1e-9 * b.abs();
    assert!(
        found.n == expected.n && is_close(found.mean, expected.mean) && is_close(found.squares, expected.squares),
        "{found:?} {expected:?}"
    );
}

#[test]
fn a_file_of_many_pieces_gives_the_plain_moments_in_every_format_and_run() {
    const PLAYERS: usize = 60_000;
    let (now, before) = (|n: usize| (n * 7919 % 1000) as f64 / 8.0, |n: usize| (n * 7919 % 997) as f64);
    let cell = |n: usize| if n.is_multiple_of(11) { String::new() } else { now(n).to_string() };
    let csv = players("rounds,pre_rounds,note_id", PLAYERS, |n| format!("{},{},{:x>70}", cell(n), before(n), ""));
    let mut expected = Joint::default();
    (0..PLAYERS).step_by(2).filter(|n| n % 11 != 0).for_each(|n| expected.push(before(n), now(n)));
    let first = summary(&csv, &FileOptions::default());
    assert_eq!(first, summary(&csv, &FileOptions::default()));
    for found in [first, summary(parquet(&csv), &FileOptions::default())] {
        let (arm, joint) = (&found.arms["a"], found.arms["a"].metrics["rounds"].with_pre.unwrap());
        assert_eq!((arm.players, arm.metrics.len()), (PLAYERS as u64 / 2, 1));
        assert_close(arm.metrics["rounds"].moments, expected.y);
        assert_close(joint.x, expected.x);
        assert!((joint.products / expected.products - 1.0).abs() < 1e-9);
    }
    let repeated = refusal(format!("{csv}u0,a,1,1,x\n"));
    assert!(repeated.contains("test.csv:60002") && repeated.contains("repeats line 2"), "{repeated}");
}

#[test]
fn large_values_keep_their_small_variance_and_a_constant_has_none() {
    let arm = &summary(players("big,same", 6, |n| format!("{},0.1", 1_000_000_001 + n / 2)), &FileOptions::default())
        .arms["a"];
    assert_eq!(arm.metrics["big"].moments.variance(), Some(1.0));
    assert_eq!(arm.metrics["same"].moments, Moments { n: 3, mean: 0.1, squares: 0.0 });
}

#[test]
fn metrics_are_numbers_and_truths_but_not_ids_and_text_is_a_segment() {
    let cells = |n: usize| {
        format!("{n},{n},{},{n},{},{},city{n}", n.is_multiple_of(3), ["NA", "EU", ""][n % 3], ["M", "F"][n / 2 % 2])
    };
    let found =
        summary(players("deviceId,Rounds,paid,pre_paid,region,gender,city", 120, cells), &FileOptions::default());
    let arm = &found.arms["b"];
    assert!(arm.metrics.keys().eq(["paid", "rounds"]) && arm.segments.keys().eq(["gender", "region"]));
    assert!(arm.metrics["paid"].binary && !arm.metrics["rounds"].binary);
    assert_eq!(arm.segments["region"]["NA"]["paid"], Moments { n: 20, mean: 1.0, squares: 0.0 });
}

#[test]
fn one_bad_cell_is_a_problem_unless_its_column_is_not_asked_for() {
    let file = players("rounds,Play Seconds", 9, |n| format!("{},{n}", if n == 4 { "oops" } else { "3" }));
    assert!(refusal(&file).contains("test.csv:6  rounds is \"oops\""));
    let found = summary(&file, &FileOptions { metrics: vec!["PlaySeconds".into()], ..FileOptions::default() });
    assert!(found.arms["a"].metrics.keys().eq(["PlaySeconds"]));
}

#[test]
fn a_column_that_starts_empty_may_turn_out_to_be_text() {
    let found = summary(
        players("x,store", 6000, |n| format!("1,{}", ["", "", "", "", "", "web"][n / 1000])),
        &FileOptions::default(),
    );
    assert!(found.arms["a"].metrics.keys().eq(["x"]));
}

#[test]
fn a_player_in_two_arms_is_counted_and_not_refused() {
    let found = summary(players("x", 6, |n| n.to_string()) + "u0,b,1\nu0,c,1\n u1 ,a,1\n", &FileOptions::default());
    assert_eq!(found.players_in_two_arms, 2);
}

#[test]
fn rows_without_a_key_are_refused_but_a_true_total_is_dropped() {
    let file = players("x", 6, |n| n.to_string());
    assert_eq!(summary(format!("{file}Total,,15\n"), &FileOptions::default()), summary(&file, &FileOptions::default()));
    assert!(refusal(format!("{file}Total,,40\n")).contains("add up to 15"));
    assert!(refusal(format!("{file},a,4\n")).contains("test.csv:8  unit has no value"));
    assert!(refusal(format!("{file}u9,A,4\n")).contains("spelled both"));
    assert!(refusal(file.replace("unit", "who")).contains("missing column unit"));
}

#[test]
fn caps_come_from_the_non_zero_values_and_ratios_pair_their_columns() {
    let definitions = BTreeMap::from([
        ("revenue".into(), Metric { cap: Some(0.99), ..Metric::default() }),
        ("rounds".into(), Metric { cap: Some(0.5), ..Metric::default() }),
        ("per_round".into(), Metric { ratio: Some(["Revenue".into(), "rounds".into()]), ..Metric::default() }),
    ]);
    let file = players("revenue,rounds", 400, |n| format!("{},{n}", if n == 0 { 30 } else { 0 }));
    let arm = &summary(file, &FileOptions { definitions, ..FileOptions::default() }).arms["a"];
    assert_eq!(arm.metrics["revenue"].capped.as_ref().unwrap().moments.mean, 0.15);
    let rounds = arm.metrics["rounds"].capped.as_ref().unwrap();
    assert_eq!((rounds.cap, rounds.moments.mean), (200.0, 149.5));
    assert_eq!((arm.ratios["per_round"].y.mean, arm.ratios["per_round"].x.mean), (0.15, 199.0));
}

#[test]
fn a_snapshot_file_is_told_from_a_per_player_one_and_checked() {
    let file = "Variant,Metric,N,Conversions\ncontrol,paid,4,1\nbig,paid,4,2\n";
    let Figures::Snapshots(rows) = figures(file, &FileOptions::default()).unwrap() else { panic!("not snapshots") };
    assert_eq!((&*rows[1].experiment, rows[1].mean), ("test", Some(0.5)));
    assert!(refusal(format!("{file}big,paid,4,2\n")).contains("repeats line 3"));
}

fn number() -> impl Strategy<Value = Option<f64>> {
    prop::option::weighted(0.9, prop_oneof![(0..3u8).prop_map(f64::from), Just(0.25), Just(-7.0)])
}

proptest! {
    #![proptest_config(property_cases(24))]

    #[test]
    fn stored_rows_read_back_as_they_were_written(
        rows in prop::collection::vec(("[a-z]{0,40}", prop::option::of(0..2000u16), number(), -1e9..1e9f64, 0..4usize), 1..300),
    ) {
        let show = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
        let (mut csv, mut expected) = ("experiment,variant,unit,small,few,many,blank,store,device_id\n".to_owned(), Vec::new());
        for (n, (name, small, few, many, store)) in rows.into_iter().enumerate() {
            let (small, store) = (small.map(f64::from), [Some("web"), Some("应用商店里的一个很长的名字"), Some("ios"), None][store]);
            let store = if n == 0 { Some("web") } else { store };
            csv += &format!("e,v{},{name}{n},{},{},{many},,{},{name}\n", n % 3, show(small), show(few), store.unwrap_or(""));
            expected.push(json!({"experiment": "e", "variant": format!("v{}", n % 3), "unit": format!("{name}{n}"), "small": small,
                "few": few, "many": many, "blank": null, "store": store, "device_id": Some(name).filter(|name| !name.is_empty())}));
        }
        let site = Site::new();
        site.write(&format!("inbox/{DAY}/ab_units.csv"), csv);
        let contents = tokio::runtime::Runtime::new().unwrap().block_on(async { read_day(&site.open().await, DAY).await });
        prop_assert_eq!(&contents.problems, &[]);
        let file = std::fs::File::open(contents.units.as_ref().unwrap().draft.path()).unwrap();
        let stored = ParquetRecordBatchReader::try_new(file, 1000).unwrap().flat_map(|batch| json_rows(&batch.unwrap()));
        prop_assert_eq!(stored.collect::<Vec<_>>(), expected);
    }
}
