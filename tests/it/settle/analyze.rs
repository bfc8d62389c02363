//! `reckon analyze` on per-player and snapshot files, with the faults that other tools have shipped.

use serde_json::Value;

use super::{SNAPSHOTS, assert_near, normal, seeded, snapshot};
use crate::support::{Output, Site, public_data};

fn analyze(config: &str, csv: &str, flags: &[&str]) -> Output {
    let site = Site::with_config(config);
    if config.is_empty() {
        std::fs::remove_file(site.path("reckon.toml")).unwrap();
    }
    site.write("test.csv", csv);
    site.run(&[&["analyze", "test.csv"], flags].concat())
}

fn rows(config: &str, csv: &str, flags: &[&str]) -> Vec<Value> {
    serde_json::from_value(analyze(config, csv, &[flags, &["--json"]].concat()).ok().json()).unwrap()
}

/// A file with these columns, and each arm's cells for them.
fn players<T: ToString>(columns: &str, control: impl IntoIterator<Item = T>, b: impl IntoIterator<Item = T>) -> String {
    let cells = control.into_iter().map(|cells| ("control", cells)).chain(b.into_iter().map(|cells| ("b", cells)));
    let lines = cells.enumerate().map(|(unit, (arm, cells))| format!("{unit},{arm},{}\n", cells.to_string()));
    format!("unit,variant,{columns}\n{}", lines.collect::<String>())
}

#[track_caller]
fn has(row: &Value, expected: &[(&str, f64)], tolerance: f64) {
    expected.iter().for_each(|(column, figure)| assert_near(row[column].as_f64(), *figure, tolerance));
}

fn warns(row: &Value, text: &str) -> bool {
    row["warnings"].as_str().unwrap().contains(text)
}

#[test]
fn cookie_cats_gives_the_known_figures_in_a_table_that_names_both_arms() {
    let Some(file) = public_data("cookie_cats/cookie_cats.csv") else { return };
    let csv = std::fs::read_to_string(file).unwrap();
    let flags = ["--unit", "userid", "--variant", "version", "--control", "gate_30"];
    let [day_1, day_7, rounds] = &rows("", &csv, &flags)[..] else { panic!("three metrics") };
    has(day_7, &[("lift", -0.043119), ("lift_low", -0.068902), ("lift_high", -0.016635), ("p_value", 0.001557)], 1e-6);
    has(day_1, &[("p_value", 0.074414), ("srm_p", 0.008608)], 1e-6);
    has(rounds, &[("p_value", 0.375924)], 1e-6);
    assert!(day_7["result"] == "loss" && warns(day_7, "split is suspect") && warns(rounds, "49,854"));
    analyze("", &csv, &flags).ok().says("gate_40 against gate_30").says("-6.89% to -1.66%").says("0.001557");
}

#[test]
fn old_is_not_control_just_because_it_sorts_last_nor_new_because_it_sorts_first() {
    let csv = players("m", [1, 2, 3], [4, 5, 6]).replace("control", "old").replace(",b,", ",new,");
    analyze("", &csv, &[]).exits(2).says("new, old").says("--control");
    has(&rows("", &csv, &["--control", "old"])[0], &[("effect", 3.0)], 0.0);
}

#[test]
fn a_question_that_does_not_fit_the_file_is_a_usage_error() {
    let csv = players("m", [1, 2, 3], [4, 5, 6]);
    for flags in
        [["--control", "x"], ["--primary", "x"], ["--lower", "x"], ["--split", "half"], ["--split", "control:1|x:1"]]
    {
        analyze("", &csv, &flags).exits(2);
    }
    analyze("", &players("m", vec![1, 2], vec![]), &[]).exits(3).says("nothing to compare");
    assert_eq!(rows("", &csv, &["--primary", "m", "--lower", "m"])[0]["decision"], "roll_back");
}

#[test]
fn a_metric_can_be_named_as_its_header_is_written() {
    let row = &rows("", &players("Revenue ($)", [1, 2, 3], [4, 5, 6]), &["--primary", "Revenue ($)"])[0];
    assert_eq!(row["decision"], "ship");
}

#[test]
fn one_player_in_an_arm_voids_the_result() {
    let row = &rows("", &players("m", vec![3], vec![4, 6]), &[])[0];
    assert!(row["result"] == "void" && row["reason"].as_str().unwrap().contains("too few players"));
}

#[test]
fn large_values_keep_their_variance() {
    let billion = [1_000_000_001, 1_000_000_002, 1_000_000_003];
    has(&rows("", &players("m", billion, billion.map(|value| value + 3)), &[])[0], &[("effect_low", 0.733042)], 1e-6);
    // A variance of 1.25e9 in both arms, and t = 4.302653 at two degrees of freedom.
    let row = &rows("", &players("m", [50_000, 0], [50_000, 0]), &[])[0];
    has(row, &[("effect_high", 4.302653 * 1.25e9_f64.sqrt())], 0.1);
}

#[test]
fn cuped_shows_the_raw_effect_beside_the_adjusted_and_ignores_a_constant_covariate() {
    let csv = players("pre_m,m", ["1,2", "2,3", "3,5", "4,6"], ["2,4", "3,6", "4,6", "5,8"]);
    has(&rows("", &csv, &[])[0], &[("effect", 0.583333), ("raw_effect", 2.0), ("control_mean", 4.0)], 1e-6);
    analyze("", &csv, &[]).ok().says("adjusted for pre_m; the raw effect is 2");

    let row = &rows("", &players("pre_m,m", ["0,5"; 4], ["0,6", "0,6", "0,8", "0,8"]), &[])[0];
    has(row, &[("effect", 2.0), ("effect_low", 0.1626), ("effect_high", 3.8374)], 1e-4);
    assert_eq!(row["method"], "welch");
}

#[test]
fn players_with_no_earlier_value_stay_in_the_analysis() {
    let row = &rows("", &players("pre_m,m", ["1,2", "2,3", "3,5", ",10"], ["1,4", "2,6", "3,6", ",20"]), &[])[0];
    has(row, &[("control_n", 4.0), ("effect", 4.0)], 1e-9);
    assert_eq!(row["method"], "cuped");
}

#[test]
fn capping_looks_at_those_who_spent_and_keeps_the_raw_effect() {
    let config = "metrics.m.cap = 0.99";
    let one_payer = || [0; 199].into_iter().chain([30]);
    has(&rows(config, &players("m", one_payer(), one_payer()), &[])[0], &[("control_mean", 0.15)], 1e-12);

    let row = &rows(config, &players("m", (1..=200).chain([5]), (1..=200).chain([201_005])), &[])[0];
    has(row, &[("raw_effect", 1000.0)], 1e-9);
    has(row, &[("effect", 1.0)], 0.1);
}

#[test]
fn a_ratio_is_a_sum_over_a_sum_with_the_delta_methods_noise() {
    let csv = players("wins,tries", ["1,2", "1,10", "6,8"], ["2,2", "5,10", "5,8"]);
    let row = &rows("metrics.rate.ratio = ['wins', 'tries']", &csv, &["--metric", "rate"])[0];
    // The residuals wins - ratio × tries have sums of squares 16.88 and 1.68, over a mean of 20/3 tries.
    let t = 0.2 / ((16.88 + 1.68) / 2.0 / 3.0 / (20.0_f64 / 3.0).powi(2)).sqrt();
    let freedom = 2.0 * 18.56_f64.powi(2) / (16.88_f64.powi(2) + 1.68_f64.powi(2));
    has(row, &[("control_mean", 0.4), ("effect", 0.2), ("p_value", reckon::stats::t_p_value(t, freedom))], 1e-9);
}

#[test]
fn an_effect_in_one_segment_only_is_pointed_out() {
    let mut random = seeded(1);
    let mut arm = |effect: f64| {
        let segments = [("ios", effect), ("android", 0.0)].into_iter().cycle().take(600);
        segments.map(|(name, effect)| format!("{name},{}", 10.0 + effect + normal(&mut random))).collect::<Vec<_>>()
    };
    let row = &rows("", &players("platform,m", arm(0.0), arm(1.0)), &[])[0];
    assert!(warns(row, "differs by platform"));
    let segments: Value = serde_json::from_str(row["segments"].as_str().unwrap()).unwrap();
    has(&segments[0]["segments"][1], &[("effect", 1.0), ("control_n", 300.0)], 0.25);
    assert!(!warns(&rows("", &players("platform,m", arm(0.0), arm(0.0)), &[])[0], "differs"));
}

#[test]
fn one_player_who_decides_the_result_is_named() {
    let arm = |shift: i32, last: i32| (0..199).map(move |index| index % 10 + shift).chain([last]);
    assert!(warns(&rows("", &players("m", arm(0, 5000), arm(2, 5)), &[])[0], "5,000, decides this result"));
    assert!(!warns(&rows("", &players("m", arm(0, 5), arm(2, 5)), &[])[0], "one player"));
}

#[test]
fn players_in_two_arms_warn_under_one_percent_and_void_above() {
    let with = |twice: usize| {
        let again: String = (0..twice).map(|unit| format!("{unit},b,1\n")).collect();
        rows("", &(players("m", 0..500, 0..500) + &again), &[]).remove(0)
    };
    assert!(warns(&with(5), "more than one arm") && with(5)["result"] == "inconclusive");
    assert_eq!(with(20)["result"], "void");
}

#[test]
fn a_snapshot_file_is_read_on_its_last_day_and_impossible_sums_are_refused() {
    let week: String = (1..=7).map(|day| snapshot(&format!("2026-02-0{day}"), "e", 200, f64::from(day))).collect();
    has(&rows("", &format!("{SNAPSHOTS}\n{week}"), &[])[0], &[("control_n", 200.0), ("effect", 7.0)], 0.0);

    let sums = "date,experiment,variant,metric,n,sum,sum_squares\n2026-02-01,e,control,m,10,100,900\n2026-02-01,e,b,m,10,100,2000\n";
    analyze("", sums, &[]).exits(3);
}
