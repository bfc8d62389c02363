//! From one day's reading to a row for each variant and metric, with its result.

use itertools::Itertools;

use super::measure::{Test, measure};
use super::series::Reading;
use super::validity::Validity;
use super::{decision, names, segments};
use crate::config::Config;
use crate::domain::{Better, Experiment, ExperimentId, Outcome};
use crate::ledger::settlements::{Rules, Settlement};
use crate::stats::{Stopping, benjamini_hochberg, holm};

/// Everything but the data that a result depends on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Design<'a> {
    pub experiment: &'a ExperimentId,
    pub control: &'a str,
    pub primary: Option<&'a str>,
    pub split: Option<&'a str>,
    pub rules: &'a Rules,
    pub stopping: Stopping,
    /// Whether the split will be tested again tomorrow.
    pub running: bool,
}

impl<'a> Design<'a> {
    pub fn new(terms: &'a Experiment, rules: &'a Rules, stopping: Stopping) -> Self {
        Self {
            experiment: &terms.experiment,
            control: &terms.control,
            primary: Some(&terms.primary_metric),
            split: terms.split.as_deref(),
            rules,
            stopping,
            running: false,
        }
    }

    /// In order of variant and metric. Empty if the control is the only arm.
    pub fn judge(&self, reading: &Reading) -> Vec<Settlement> {
        let validity = Validity::of(reading, self.split, self.running);
        let (arms, metrics) = (validity.arms.iter().map(String::as_str), reading.metrics.keys().copied());
        let control = names::find(self.control, arms.clone());
        let primary = self.primary.map(|name| names::find(name, metrics.clone()).unwrap_or(name));
        let metrics = metrics.chain(primary).sorted().dedup().collect_vec();
        let test = Test { alpha: self.rules.alpha, stopping: self.stopping };

        let mut rows = Vec::new();
        for (variant, metric) in arms.filter(|arm| Some(*arm) != control).sorted().cartesian_product(metrics) {
            let mut row = Settlement::blank(self.experiment.clone(), control.unwrap_or(self.control), variant, metric);
            row.is_primary = Some(metric) == primary;
            if names::find(metric, self.rules.lower_is_better.iter().map(String::as_str)).is_some() {
                row.better = Better::Lower;
            }
            let figures = [control, Some(variant)].map(|arm| reading.metrics.get(metric)?.get(arm?));
            row.reason = measure(&mut row, figures, test).err();
            if control.is_none() {
                row.reason = Some(format!("the control, {}, is not among the arms", self.control));
            }
            validity.apply(&mut row, reading);
            rows.push(row);
        }
        self.call(rows.iter_mut().filter(|row| row.is_primary), holm);
        self.call(rows.iter_mut().filter(|row| !row.is_primary), benjamini_hochberg);
        if let Some(units) = reading.units {
            segments::add(&mut rows, units, test);
        }
        if primary.is_some() {
            rows.chunk_by_mut(|a, b| a.variant == b.variant).for_each(|rows| decision::decide(rows, self.rules));
        }
        rows
    }

    /// Adjusts one family's p-values, and gives each valid row its result.
    fn call<'r>(&self, family: impl Iterator<Item = &'r mut Settlement>, adjust: fn(&[f64]) -> Vec<f64>) {
        let (p_values, rows): (Vec<f64>, Vec<_>) = family.filter_map(|row| Some((row.p_value?, row))).unzip();
        for (row, p) in rows.into_iter().zip(adjust(&p_values)) {
            row.p_adjusted = Some(p);
            row.result = match row.effect.map(|effect| effect * row.better.sign()) {
                _ if row.reason.is_some() => Outcome::Void,
                Some(gain) if p < self.rules.alpha && gain > 0.0 => Outcome::Win,
                Some(gain) if p < self.rules.alpha && gain < 0.0 => Outcome::Loss,
                _ => Outcome::Inconclusive,
            };
        }
    }
}

pub(super) fn rules(config: &Config) -> Rules {
    let lower = config.metrics.keys().filter(|metric| config.better(metric) == Better::Lower);
    Rules {
        alpha: config.settlement.alpha(),
        lower_is_better: lower.cloned().collect(),
        guardrails: config.guardrails.clone(),
    }
}
