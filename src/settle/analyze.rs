//! Settles the experiments in one file, with no workspace.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::judge::{self, Design};
use super::series::{Reading, Row, Series};
use super::{forecaster, names};
use crate::config::Config;
use crate::domain::{Date, Experiment, ExperimentId, Snapshot};
use crate::error::{Error, Kind, Result};
use crate::ledger::settlements::Settlement;
use crate::stats::{ExperimentSummary, Stopping};

const DEFAULT_CONTROL: &str = "control";
/// A message lists no more names than this.
const NAMES_SHOWN: usize = 12;

/// What a row of `experiments` and the settings would say. It holds for every experiment in the file.
#[derive(Clone, Debug, Default)]
pub struct Question {
    pub control: Option<String>,
    /// Without one, all metrics are adjusted together and there is no decision.
    pub primary: Option<String>,
    pub split: Option<String>,
    /// The metrics for which lower is better, beside those that the settings name.
    pub lower: Vec<String>,
}

type Readings<'a> = Vec<(&'a ExperimentId, Option<Date>, Reading<'a>)>;

pub fn analyze_units(
    experiments: &BTreeMap<ExperimentId, ExperimentSummary>,
    question: &Question,
    config: &Config,
) -> Result<Vec<Settlement>> {
    let reading = |summary| Series::new(Vec::new(), vec![(Date::MIN, summary)]).reading(Date::MIN);
    question.answer(experiments.iter().map(|(id, summary)| (id, None, reading(summary))).collect(), config)
}

/// On each experiment's last day, for the `metrics` named, or for all if none is.
pub fn analyze_snapshots(
    snapshots: &[Snapshot],
    metrics: &[String],
    question: &Question,
    config: &Config,
) -> Result<Vec<Settlement>> {
    let known: BTreeSet<&str> = snapshots.iter().map(|snapshot| snapshot.metric.as_str()).collect();
    let wanted: Vec<&str> = metrics.iter().map(|name| require("metric", name, &known)).try_collect()?;
    let mut rows: BTreeMap<&ExperimentId, Vec<Row>> = BTreeMap::new();
    for Snapshot { date, experiment, variant, metric, n, mean, variance } in snapshots {
        let n = (*n).try_into().map_err(|_| Error::refused(format!("{variant} has {n} players in {experiment}")))?;
        let row = Row { date: *date, arm: variant, metric, n, mean: *mean, variance: *variance };
        rows.entry(experiment).or_default().push(row);
    }
    let readings = rows.into_iter().filter_map(|(id, rows)| {
        let series = Series::new(rows, Vec::new());
        let last = series.dates().pop_last()?;
        let mut reading = series.reading(last);
        reading.metrics.retain(|metric, _| wanted.is_empty() || wanted.contains(metric));
        // The reader gives the default date to a file that has none.
        Some((id, Some(last).filter(|last| *last != Date::default()), reading))
    });
    question.answer(readings.collect(), config)
}

impl Question {
    fn answer(&self, readings: Readings, config: &Config) -> Result<Vec<Settlement>> {
        self.check(&readings)?;
        let mut rules = judge::rules(config);
        rules.lower_is_better.extend(self.lower.iter().cloned());
        let mut rows = Vec::new();
        for (experiment, snapshot_date, reading) in &readings {
            let design = Design {
                experiment,
                control: self.control.as_deref().unwrap_or(DEFAULT_CONTROL),
                primary: self.primary.as_deref(),
                split: self.split.as_deref(),
                rules: &rules,
                stopping: Stopping::Planned,
                running: false,
            };
            let judged = design.judge(reading);
            if judged.is_empty() {
                tracing::warn!("{experiment} is left out: it has no metric to compare between two arms");
            }
            rows.extend(judged.into_iter().map(|row| Settlement { snapshot_date: *snapshot_date, ..row }));
        }
        forecaster::complete_alone(&mut rows);
        Ok(rows)
    }

    /// A name that fits none of the file's experiments is a mistake in the question.
    fn check(&self, readings: &Readings) -> Result<()> {
        let readings = || readings.iter().map(|(_, _, reading)| reading);
        let arms: BTreeSet<&str> = readings().flat_map(|reading| reading.players.keys().copied()).collect();
        let metrics: BTreeSet<&str> = readings().flat_map(|reading| reading.metrics.keys().copied()).collect();
        if !readings().any(|reading| reading.players.len() + reading.vanished.len() > 1 && !reading.metrics.is_empty())
        {
            return Err(Error::refused("there is nothing to compare: no experiment has two arms and a metric")
                .details([format!("arms: {}", listed(&arms)), format!("metrics: {}", listed(&metrics))]));
        }
        match &self.control {
            Some(control) => require("arm", control, &arms),
            None => {
                require("arm", DEFAULT_CONTROL, &arms).map_err(|error| error.hint("name the control with --control"))
            }
        }?;
        for metric in self.primary.iter().chain(&self.lower) {
            require("metric", metric, &metrics)?;
        }
        if let Some(split) = &self.split {
            let planned = Experiment::parse_split(split).map_err(|error| error.with_kind(Kind::Usage))?;
            let is_planned = |arm: &str| names::find(arm, planned.iter().map(|(name, _)| name.as_str())).is_some();
            if !readings().any(|reading| reading.players.iter().all(|(arm, n)| *n == 0 || is_planned(arm))) {
                return Err(Error::usage(format!("the split leaves out an arm; the arms are {}", listed(&arms))));
            }
        }
        Ok(())
    }
}

fn require<'a>(noun: &str, name: &str, known: &BTreeSet<&'a str>) -> Result<&'a str> {
    names::find(name, known.iter().copied())
        .ok_or_else(|| Error::usage(format!("no {noun} is called {name:?}; the {noun}s are {}", listed(known))))
}

fn listed(names: &BTreeSet<&str>) -> String {
    match names.len() {
        0 => "none".into(),
        all => names.iter().take(NAMES_SHOWN).chain((all > NAMES_SHOWN).then_some(&"…")).join(", "),
    }
}
