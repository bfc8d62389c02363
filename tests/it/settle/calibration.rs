//! Seeded simulations of the error rates that settlement promises.

use std::collections::BTreeMap;

use rand::RngExt;
use rand::rngs::StdRng;
use reckon::config::Config;
use reckon::domain::Outcome;
use reckon::ledger::settlements::Settlement;
use reckon::settle::{Question, analyze_units};
use reckon::stats::{
    ArmSummary, Difference, ExperimentSummary, Joint, MetricSummary, Moments, Share, Stopping, split_p_value,
};

use super::{assert_near, normal, seeded, settle_pair};

const RUNS: usize = 10_000;
/// 5%, and two standard errors of its estimate from this many runs.
const MOST_FALSE: f64 = 0.0544;

/// A player's value before the experiment and in it, or a ratio's denominator and numerator.
type Player<'a> = &'a dyn Fn(&mut StdRng, usize) -> (f64, f64);

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Mean,
    Cuped,
    Ratio,
}

fn simulate(random: &mut StdRng, arms: usize, players: u64, kind: Kind, player: Player) -> Vec<Settlement> {
    let mut experiment = ExperimentSummary::default();
    for (index, name) in ["control", "b", "c", "d"].into_iter().take(arms).enumerate() {
        let (mut joint, mut binary) = (Joint::default(), true);
        for (x, y) in (0..players).map(|_| player(random, index)) {
            joint.push(x, y);
            binary &= y == 0.0 || y == 1.0;
        }
        let with_pre = (kind == Kind::Cuped).then_some(joint);
        let metrics = [("m".into(), MetricSummary { moments: joint.y, binary, with_pre, ..Default::default() })].into();
        let ratios = (kind == Kind::Ratio).then(|| ("m".into(), joint)).into_iter().collect();
        experiment.arms.insert(name.into(), ArmSummary { players, metrics, ratios, ..Default::default() });
    }
    let question = Question { primary: Some("m".into()), ..Question::default() };
    analyze_units(&BTreeMap::from([("e".into(), experiment)]), &question, &Config::default()).unwrap()
}

fn share(name: &str, runs: usize, mut happens: impl FnMut() -> bool) -> f64 {
    let share = (0..runs).filter(|_| happens()).count() as f64 / runs as f64;
    println!("{name}: {:.2}%", share * 100.0);
    share
}

/// One player in twenty pays a log-normal amount.
fn revenue(random: &mut StdRng, spread: f64) -> f64 {
    if random.random_bool(0.05) { (spread * normal(random)).exp() } else { 0.0 }
}

/// Two values with this correlation, around 10.
fn correlated(random: &mut StdRng, correlation: f64) -> (f64, f64) {
    let before = normal(random);
    (10.0 + 3.0 * before, 10.0 + 3.0 * (correlation * before + (1.0 - correlation.powi(2)).sqrt() * normal(random)))
}

#[test]
#[ignore = "slow"]
fn with_no_effect_at_most_one_experiment_in_twenty_is_called() {
    let cases: [(&str, usize, u64, Kind, Player); 6] = [
        ("normal", 2, 200, Kind::Mean, &|random, _| (0.0, normal(random))),
        ("a rate of 30%", 2, 500, Kind::Mean, &|random, _| (0.0, random.random_bool(0.3).into())),
        ("a rate of 1%", 2, 500, Kind::Mean, &|random, _| (0.0, random.random_bool(0.01).into())),
        ("skewed revenue", 2, 2000, Kind::Mean, &|random, _| (0.0, revenue(random, 1.5))),
        ("four arms", 4, 200, Kind::Mean, &|random, _| (0.0, normal(random))),
        ("CUPED", 2, 200, Kind::Cuped, &|random, _| correlated(random, 0.7)),
    ];
    let mut random = seeded(1);
    for (name, arms, players, kind, player) in cases {
        let is_called = |row: &Settlement| matches!(row.result, Outcome::Win | Outcome::Loss);
        assert!(
            share(name, RUNS, || simulate(&mut random, arms, players, kind, player).iter().any(is_called))
                <= MOST_FALSE
        );
    }
}

#[test]
#[ignore = "slow"]
fn intervals_cover_the_true_effect_and_lift_nineteen_times_in_twenty() {
    let scale = |arm: usize| 1.0 + 0.3 * arm as f64;
    let scaled = |random: &mut StdRng, arm| {
        let (before, now) = correlated(random, 0.9);
        (before, now * scale(arm))
    };
    let cases: [(&str, f64, u64, Kind, Player); 5] = [
        ("normal", 10.0, 20, Kind::Mean, &scaled),
        ("a rate of 30%", 0.3, 500, Kind::Mean, &|random, arm| (0.0, random.random_bool(0.3 * scale(arm)).into())),
        ("skewed revenue", 0.05 * 0.5_f64.exp(), 2000, Kind::Mean, &|random, arm| {
            (0.0, revenue(random, 1.0) * scale(arm))
        }),
        ("CUPED", 10.0, 200, Kind::Cuped, &scaled),
        ("a ratio", 1.0, 200, Kind::Ratio, &scaled),
    ];
    let mut random = seeded(2);
    for (name, base, players, kind, player) in cases {
        let rows: Vec<_> = (0..RUNS).flat_map(|_| simulate(&mut random, 2, players, kind, player)).collect();
        let covered =
            |covers: &dyn Fn(&Settlement) -> bool| rows.iter().filter(|row| covers(row)).count() as f64 / RUNS as f64;
        let effects = covered(&|row| (row.effect_low..=row.effect_high).contains(&Some(0.3 * base)));
        let lifts = covered(&|row| row.lift_interval().is_none_or(|lift| lift.contains(0.3)));
        println!("{name}: effects {:.2}%, lifts {:.2}%", effects * 100.0, lifts * 100.0);
        assert_near(effects, 0.95, 0.01);
        assert_near(lifts, 0.95, 0.01);
    }
}

#[test]
#[ignore = "slow"]
fn where_a_small_arm_of_skewed_revenue_defeats_welchs_test_the_false_results_are_warned_of() {
    let mut random = seeded(6);
    let mut arm = |n: i64| {
        let mut moments = Moments::default();
        (0..n).for_each(|_| moments.push(revenue(&mut random, 1.0)));
        (n, moments.mean, moments.variance().unwrap())
    };
    let mut warned = true;
    share("skewed revenue, 9,000 against 1,000", 2000, || {
        let row = settle_pair(arm(9000), arm(1000));
        warned &= row.result == Outcome::Inconclusive || !row.warnings.is_empty();
        row.result != Outcome::Inconclusive
    });
    assert!(warned);
}

#[test]
fn cuped_cuts_the_variance_by_the_squared_correlation() {
    let mut random = seeded(3);
    for correlation in [0.3, 0.6, 0.9] {
        let row = simulate(&mut random, 2, 20_000, Kind::Cuped, &|random, _| correlated(random, correlation)).remove(0);
        let width = |low: Option<f64>, high: Option<f64>| high.unwrap() - low.unwrap();
        let cut =
            1.0 - (width(row.effect_low, row.effect_high) / width(row.raw_effect_low, row.raw_effect_high)).powi(2);
        println!("correlation {correlation}: {:.1}% less variance", cut * 100.0);
        assert_near(cut, correlation * correlation, 0.01);
    }
}

/// The p-values of an A/A test on each of `days` nights, with as many new players each day.
fn nightly_p_values(random: &mut StdRng, days: u64) -> Vec<f64> {
    let mut arms = [Moments::default(); 2];
    let mut look = || {
        arms.iter_mut().for_each(|arm| arm.merge(&Moments::from_variance(10_000, normal(random) / 100.0, 1.0)));
        Difference::of(&arms[0], &arms[1]).unwrap().p_value()
    };
    (0..days).map(|_| look()).collect()
}

#[test]
fn nightly_looks_at_an_a_a_test_call_at_most_one_in_twenty() {
    let mut random = seeded(4);
    assert!(share("fixed test, 14 looks", RUNS, || nightly_p_values(&mut random, 14).iter().any(|p| *p < 0.05)) > 0.2);
    for days in [14, 90] {
        let is_called = |(day, p): (u32, f64)| Stopping::Anytime { progress: f64::from(day) / 14.0 }.p_value(p) < 0.05;
        let name = format!("sequence, {days} looks");
        assert!(share(&name, RUNS, || (1..).zip(nightly_p_values(&mut random, days)).any(is_called)) <= 0.05);
    }
}

#[test]
fn nightly_looks_at_a_sound_split_raise_no_more_alarms_than_promised() {
    let mut random = seeded(5);
    let alarms = share("split alarms at 1%, 30 looks", 2000, || {
        let mut big = 0;
        (1..=30).any(|day| {
            big += random.sample(rand_distr::Binomial::new(1000, 0.1).unwrap());
            let arms = [Share { players: day * 1000 - big, weight: 9.0 }, Share { players: big, weight: 1.0 }];
            split_p_value(&arms, true).unwrap() < 0.01
        })
    });
    assert!(alarms <= 0.01);
}
