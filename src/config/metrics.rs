//! `[metrics.<name>]` and `[guardrails]`.

use serde::{Deserialize, Serialize};

use super::Config;
use crate::domain::{Better, Source};

const DEFAULT_MIN_LIFT: f64 = 0.005;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Metric {
    /// A SQL expression over a report. Without one, the metric is built in or exists only in experiments.
    pub sql: Option<String>,
    /// The report that `sql` reads; `games` unless given.
    pub report: Option<Source>,
    pub better: Better,
    /// The smallest lift worth having, as a fraction.
    pub min_lift: Option<f64>,
    /// In per-player files, the metric is the sum of one column over the sum of another.
    pub ratio: Option<[String; 2]>,
    /// In per-player files, values are capped at this quantile of the non-zero ones, such as 0.99.
    pub cap: Option<f64>,
}

impl Config {
    pub fn better(&self, metric: &str) -> Better {
        self.metrics.get(metric).map(|metric| metric.better).unwrap_or_default()
    }

    pub fn min_lift(&self, metric: &str) -> f64 {
        self.metrics.get(metric).and_then(|metric| metric.min_lift).unwrap_or(DEFAULT_MIN_LIFT)
    }
}

pub(super) fn problems(config: &Config) -> Vec<String> {
    let mut problems = Vec::new();
    for (name, metric) in &config.metrics {
        if metric.min_lift.is_some_and(|lift| !(lift > 0.0 && lift.is_finite())) {
            problems.push(format!("metrics.{name}.min_lift must be a positive fraction, such as 0.005"));
        }
        if metric.cap.is_some_and(|cap| !(cap > 0.0 && cap < 1.0)) {
            problems.push(format!("metrics.{name}.cap must be a quantile between 0 and 1, such as 0.99"));
        }
        if metric.report.is_some_and(|report| !Source::TIERS.contains(&report)) {
            problems.push(format!("metrics.{name}.report must be placements, games or levels"));
        }
    }
    for (name, loss) in &config.guardrails {
        if !(0.0..1.0).contains(loss) {
            problems.push(format!("guardrails.{name} must be the tolerated loss as a fraction, such as 0.02"));
        }
    }
    problems
}
