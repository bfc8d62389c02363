//! The history-only forecast: calibrated at any scale, and blind to its own future.

use rand::RngExt;
use rand::rngs::StdRng;
use reckon::domain::{Date, Move, Outcome, add_days};
use reckon::ledger::settlements::Settlement;
use reckon::settle::Forecaster;
use reckon::stats::{Interval, Prior};

use super::{EXPERIMENTS, Nights, SNAPSHOTS, assert_near, normal, seeded};
use crate::support::{Site, date, public_data};

/// The last experiment of any history here ends before this.
const TODAY: &str = "2026-03-01";

fn day(index: usize) -> Date {
    add_days(date("2020-01-01"), index as i64)
}

/// The rows of experiments that last one day each, one after another, given each one's lever and measured lift.
fn history(lifts: &[(&str, f64)], error: f64) -> Vec<(String, String)> {
    let variance = (10.0 * error).powi(2) * 5000.0;
    let rows = |(index, (lever, lift)): (usize, &(&str, f64))| {
        let (day, id, mean) = (day(index), format!("e{index:04}"), 10.0 * (1.0 + lift));
        let arms = format!("{day},{id},control,m,10000,10,{variance}\n{day},{id},b,m,10000,{mean},{variance}\n");
        (format!("{id},zuma,{day},{day},control,m,,{lever},up\n"), arms)
    };
    lifts.iter().enumerate().map(rows).collect()
}

async fn deliver(nights: &Nights, day: &str, history: &[(String, String)]) {
    let (experiments, snapshots): (String, String) = history.iter().cloned().unzip();
    nights.night(day, &experiments, &snapshots).await;
}

async fn settled(history: &[(String, String)]) -> Nights {
    let nights = Nights::new("").await;
    deliver(&nights, TODAY, history).await;
    nights
}

fn forecast(row: &Settlement) -> Interval {
    Interval { low: row.forecast_low.unwrap(), high: row.forecast_high.unwrap() }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

fn coverage(rows: &[&Settlement]) -> f64 {
    mean(rows.iter().map(|row| forecast(row).contains(row.lift.unwrap()).into()))
}

fn heavy_tailed(random: &mut StdRng) -> f64 {
    random.sample(rand_distr::StudentT::new(3.0).unwrap())
}

#[tokio::test]
async fn it_covers_four_in_five_whether_effects_are_tiny_or_fifty_times_larger_and_shrinking_helps() {
    let mut random = seeded(1);
    for (scale, error) in [(0.003, 0.002), (0.15, 0.002), (0.15, 0.1)] {
        let truths: Vec<f64> = (0..600).map(|_| scale * heavy_tailed(&mut random)).collect();
        let lifts: Vec<_> = truths.iter().map(|truth| ("", truth + error * normal(&mut random))).collect();
        let rows = settled(&history(&lifts, error)).await.rows().await;
        let covered = coverage(&rows.iter().skip(10).collect::<Vec<_>>());
        let miss = |lift: fn(&Settlement) -> Option<f64>| {
            mean(rows.iter().zip(&truths).map(|(row, truth)| (lift(row).unwrap() - truth).abs()))
        };
        let shrunk = miss(|row| row.shrunk_lift) / miss(|row| row.lift);
        println!(
            "effects of {scale}, noise of {error}: covers {covered:.3}; shrinking leaves {shrunk:.3} of the error"
        );
        assert_near(covered, 0.8, 0.05);
        assert!(shrunk < if error > scale / 2.0 { 0.95 } else { 1.05 });
    }
}

#[tokio::test]
async fn it_starts_wide_and_follows_a_lever_as_far_as_the_evidence_goes() {
    let mut random = seeded(2);
    let lifts = [("reward", 0.05), ("ad-load", -0.03)].into_iter().cycle().take(40);
    let lifts: Vec<_> = lifts.map(|(lever, truth)| (lever, truth + 0.005 * normal(&mut random))).collect();
    let nights = settled(&history(&lifts, 0.005)).await;
    let rows = nights.rows().await;
    assert!(forecast(&rows[0]).low < -0.05 && forecast(&rows[0]).high > 0.05, "{:?}", forecast(&rows[0]));

    let state = nights.workspace.ledger.state().await.unwrap();
    let forecaster = Forecaster::load(&state, day(39)).await.unwrap();
    let of = |lever, r#move| forecaster.forecast("m", Some(lever), Some(r#move), rows[39].lift_error.unwrap());
    assert_eq!(of("ad-load", Move::Up), forecast(&rows[39]), "a bet gets the forecast that its settlement would");
    let (reward, unseen) = (of("reward", Move::Up), of("reward", Move::Down));
    assert!(reward.low > 0.02 && reward.high < 0.08 && of("ad-load", Move::Up).high < 0.0, "{reward:?}");
    assert!(unseen.contains(-0.03) && unseen.contains(0.05), "{unseen:?}");
}

#[tokio::test]
async fn it_is_the_same_in_one_batch_or_many_and_never_learns_from_its_future() {
    let mut random = seeded(3);
    let lifts: Vec<_> = (0..Prior::MEMORY + 30).map(|_| ("reward", 0.02 * normal(&mut random))).collect();
    let history = history(&lifts, 0.01);
    let forecasts = async |nights: Nights| nights.rows().await.iter().map(forecast).collect::<Vec<_>>();
    let whole = forecasts(settled(&history).await).await;

    let in_parts = Nights::new("").await;
    deliver(&in_parts, "2026-02-01", &history[..Prior::MEMORY + 20]).await;
    deliver(&in_parts, TODAY, &history[Prior::MEMORY + 20..]).await;
    assert_eq!(forecasts(in_parts).await, whole);

    let backwards = settled(&history[20..40]).await;
    let stored = backwards.rows().await;
    deliver(&backwards, "2026-03-02", &history[..20]).await;
    assert_eq!(backwards.rows().await[20..], stored);
    assert_eq!(forecasts(backwards).await[..20], whole[..20]);
}

#[tokio::test]
async fn an_experiment_that_overlaps_this_one_or_is_void_teaches_it_nothing() {
    let last =
        ("z,zuma,2021-01-01,2021-01-09,control,m,,,\n".to_owned(), super::snapshot("2021-01-09", "z", 5000, 0.1));
    let overlapping =
        ("a,zuma,2020-12-01,2021-01-01,control,m,,,\n".into(), super::snapshot("2021-01-01", "a", 5000, 9.0));
    let void = (
        "b,zuma,2020-01-01,2020-01-09,control,m,control:9|b:1,,\n".into(),
        super::snapshot("2020-01-09", "b", 5000, 9.0),
    );
    let alone = settled(std::slice::from_ref(&last)).await.only_row().await;
    assert_eq!(settled(&[overlapping, void, last]).await.rows().await[2], alone);
}

/// By linear interpolation, as NumPy does.
fn percentile(sorted: &[f64], share: f64) -> f64 {
    let at = share * (sorted.len() - 1) as f64;
    sorted[at as usize] + at.fract() * (sorted[at.ceil() as usize] - sorted[at as usize])
}

#[tokio::test]
async fn asos_gives_the_papers_counts_and_forecasts_that_beat_earlier_percentiles() {
    let Some(folder) = public_data("asos/inbox/2026-01-02") else { return };
    let site = Site::new();
    for file in ["experiments.csv", "ab_snapshots.csv"] {
        site.write(&format!("inbox/2026-01-02/{file}"), std::fs::read(folder.join(file)).unwrap());
    }
    site.run(&["backfill", "--from", "2016-01-01", "--to", "2026-01-02"]).ok();
    let rows: Vec<Settlement> = site.open().await.ledger.state().await.unwrap().all().await.unwrap();
    let called =
        |metric| rows.iter().filter(|row| row.metric == metric && row.p_value.is_some_and(|p| p < 0.05)).count();
    assert_eq!((rows.len(), ["metric_1", "metric_2", "metric_3", "metric_4"].map(called)), (396, [26, 27, 25, 27]));

    let ends: std::collections::BTreeSet<_> = rows.iter().map(|row| row.end_date).collect();
    let valid: Vec<_> = rows.iter().filter(|row| row.result != Outcome::Void).collect();
    let scored: Vec<_> = valid.iter().copied().filter(|row| Some(&row.end_date) > ends.iter().nth(9)).collect();
    let percentiles = |row: &Settlement| {
        let earlier = valid.iter().filter(|other| other.metric == row.metric && other.end_date < row.start_date);
        let mut lifts: Vec<f64> = earlier.map(|other| other.lift.unwrap()).collect();
        lifts.sort_by(f64::total_cmp);
        Interval { low: percentile(&lifts, 0.1), high: percentile(&lifts, 0.9) }
    };
    let score = |of: &dyn Fn(&Settlement) -> Interval| mean(scored.iter().map(|row| of(row).score(row.lift.unwrap())));
    let (covered, own, baseline) = (coverage(&scored), score(&forecast), score(&percentiles));
    println!("{} results: covers {covered:.3}, scores {own:.5} against {baseline:.5}", scored.len());
    assert_near(covered, 0.8, 0.05);
    assert!(own <= baseline);
}

#[test]
fn analyze_prints_the_rows_that_the_view_holds() {
    let site = Site::new();
    let arms = format!("{SNAPSHOTS}\n{TODAY},e,control,m,5140,10,25\n{TODAY},e,b,m,4860,10.3,25\n");
    site.write("inbox/2026-03-01/ab_snapshots.csv", arms);
    site.write("inbox/2026-03-01/experiments.csv", format!("{EXPERIMENTS}\ne,zuma,2026-02-01,{TODAY},control,m,,,\n"));
    site.run(&["backfill", "--from", TODAY, "--to", TODAY]).ok();
    let mut stored = site.sql("select * from settlements");
    for known_only_to_a_workspace in ["game", "start_date", "end_date", "settled_on"] {
        stored[0][known_only_to_a_workspace].take();
    }
    let printed = site.run(&["analyze", "inbox/2026-03-01/ab_snapshots.csv", "--primary", "m", "--json"]).ok().json();
    assert_eq!(printed, serde_json::Value::from(stored));
}
