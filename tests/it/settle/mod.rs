//! Settlement: its statistics, its decisions, an experiment's life, and the history-only forecast.

mod analyze;
mod arms;
mod calibration;
mod decisions;
mod forecasts;
mod life;
mod pooling;
mod running;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use reckon::catalog::Catalog;
use reckon::config::Config;
use reckon::domain::{Date, Snapshot, Source};
use reckon::ledger::outbox::{Notice, NoticeKind};
use reckon::ledger::settlements::Settlement;
use reckon::settle::{self, Question};
use reckon::workspace::Workspace;

use crate::support::{Site, date, publish};

const EXPERIMENTS: &str = "experiment,game,start_date,end_date,control,primary_metric,split,lever,move";
const SNAPSHOTS: &str = "date,experiment,variant,metric,n,mean,variance";

/// An arm's players, mean and sample variance.
type Arm = (i64, f64, f64);

#[track_caller]
fn assert_near(found: impl Into<Option<f64>>, expected: f64, tolerance: f64) {
    let found = found.into().expect("a figure");
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

fn seeded(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

fn normal(random: &mut StdRng) -> f64 {
    random.sample(rand_distr::StandardNormal)
}

fn rate(successes: i64, n: i64) -> Arm {
    let mean = successes as f64 / n as f64;
    (n, mean, mean * (1.0 - mean) * n as f64 / (n - 1) as f64)
}

/// Settles one experiment from its arms' figures, each under its arm and metric.
fn settle_arms(figures: &[(&str, &str, Arm)], question: &Question, config: &Config) -> Vec<Settlement> {
    let snapshot = |&(variant, metric, (n, mean, variance)): &(&str, &str, Arm)| Snapshot {
        date: date("2026-03-01"),
        experiment: "e".into(),
        variant: variant.into(),
        metric: metric.into(),
        n,
        mean: Some(mean),
        variance: Some(variance).filter(|variance| !variance.is_nan()),
    };
    settle::analyze_snapshots(&figures.iter().map(snapshot).collect::<Vec<_>>(), &[], question, config).unwrap()
}

fn settle_pair(control: Arm, variant: Arm) -> Settlement {
    let question = Question { split: Some(format!("control:{}|b:{}", control.0, variant.0)), ..Question::default() };
    settle_arms(&[("control", "m", control), ("b", "m", variant)], &question, &Config::default()).remove(0)
}

/// A workspace whose batches are published without the gate, and settled as a night would.
struct Nights {
    site: Site,
    workspace: Workspace,
}

impl Nights {
    async fn new(config: &str) -> Self {
        let site = Site::with_config(config);
        Self { workspace: site.open().await, site }
    }

    /// The rows have no header. With none at all, the day's batch is withdrawn.
    async fn publish(&self, day: &str, experiments: &str, snapshots: &str) {
        let (experiments, snapshots) = (format!("{EXPERIMENTS}\n{experiments}"), format!("{SNAPSHOTS}\n{snapshots}"));
        publish(&self.workspace, day, &[(Source::Experiments, &experiments), (Source::AbSnapshots, &snapshots)]).await;
    }

    async fn night(&self, day: &str, experiments: &str, snapshots: &str) {
        self.publish(day, experiments, snapshots).await;
        self.settle(day).await;
    }

    /// Every run is repeated, to show that the second writes nothing.
    async fn settle(&self, day: &str) {
        let (night, ledger) = (date(day), &self.workspace.ledger);
        for is_repeat in [false, true] {
            let settled = settle::run(&self.catalog().await, night, Date::MIN..=night).await.unwrap();
            assert!(!is_repeat || settled.is_empty(), "settled again: {settled:?}");
            ledger.commit("settle", settled).await.unwrap();
            let watched = settle::watch(&self.catalog().await, night).await.unwrap();
            assert!(!is_repeat || watched.is_empty(), "watched again: {watched:?}");
            ledger.commit("watch", watched).await.unwrap();
        }
    }

    async fn catalog(&self) -> Catalog {
        Catalog::open(&self.workspace, &self.workspace.ledger.state().await.unwrap()).await.unwrap()
    }

    async fn all<R: reckon::ledger::Record>(&self) -> Vec<R> {
        self.workspace.ledger.state().await.unwrap().all().await.unwrap()
    }

    async fn rows(&self) -> Vec<Settlement> {
        self.all().await
    }

    async fn only_row(&self) -> Settlement {
        let [row] = self.rows().await.try_into().expect("one row");
        row
    }

    async fn notices(&self, kind: NoticeKind) -> Vec<String> {
        let notices = self.all::<Notice>().await.into_iter();
        notices.filter(|notice| notice.kind == kind).map(|notice| notice.text).collect()
    }
}

/// A day's rows for the metric `m`, whose mean is 10 and variance 25 in the control. With 5,000
/// players an arm, the effect's standard error is 0.1.
fn snapshot(day: &str, experiment: &str, n: u64, effect: f64) -> String {
    format!("{day},{experiment},control,m,{n},10,25\n{day},{experiment},b,m,{n},{},25\n", 10.0 + effect)
}
