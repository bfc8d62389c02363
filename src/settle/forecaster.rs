//! The history-only forecast: which results it learns from.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use itertools::Itertools;

use crate::domain::{Date, ExperimentId, Move};
use crate::error::Result;
use crate::ledger::State;
use crate::ledger::settlements::{PastLift, Settlement};
use crate::stats::{Estimate, Interval, Outlook, Precedent, Prior};

/// Forecasts for experiments that would start on one date.
#[derive(Clone, Debug)]
pub struct Forecaster {
    before: Date,
    metrics: BTreeMap<String, History>,
}

impl Forecaster {
    /// Learns from the valid results of the experiments that ended before this date.
    pub async fn load(state: &State, before: Date) -> Result<Self> {
        let mut metrics = BTreeMap::new();
        for metric in state.settled_metrics().await? {
            let lifts = state.past_lifts(&metric, before, before, Prior::MEMORY).await?;
            metrics.insert(metric, History::new(lifts));
        }
        Ok(Self { before, metrics })
    }

    /// The 80% interval for a lift that will be measured with this standard error.
    pub fn forecast(&self, metric: &str, lever: Option<&str>, r#move: Option<Move>, lift_error: f64) -> Interval {
        let none = History::default();
        let history = self.metrics.get(metric).unwrap_or(&none);
        history.fit(history.before(self.before)).outlook(lever, r#move).forecast(lift_error)
    }
}

/// One metric's results in the order that they ended, whatever order they arrived in.
#[derive(Clone, Debug, Default)]
struct History {
    lifts: Vec<PastLift>,
    precedents: Vec<Precedent>,
}

/// The metric's distribution of lifts, and the results it came from.
struct Fit<'a> {
    prior: Prior,
    lifts: &'a [PastLift],
    precedents: &'a [Precedent],
}

impl History {
    fn new(mut lifts: Vec<PastLift>) -> Self {
        let estimate = |past: &PastLift| Estimate { lift: past.lift, error: past.lift_error };
        lifts.retain(|past| estimate(past).is_usable());
        lifts.sort_by(|a, b| (a.end_date, &a.experiment, &a.variant).cmp(&(b.end_date, &b.experiment, &b.variant)));
        Self { precedents: lifts.iter().map(estimate).map(Precedent::new).collect(), lifts }
    }

    fn before(&self, start: Date) -> Range<usize> {
        let ended = self.lifts.partition_point(|past| past.end_date < start);
        ended.saturating_sub(Prior::MEMORY)..ended
    }

    fn fit(&self, known: Range<usize>) -> Fit<'_> {
        let (lifts, precedents) = (&self.lifts[known.clone()], &self.precedents[known]);
        Fit { prior: Prior::fit(precedents), lifts, precedents }
    }
}

impl Fit<'_> {
    fn outlook(&self, lever: Option<&str>, r#move: Option<Move>) -> Outlook {
        let is_alike = |past: &PastLift| lever.is_some() && past.lever.as_deref() == lever && past.r#move == r#move;
        let alike = self.lifts.iter().zip(self.precedents).filter(|(past, _)| is_alike(past));
        self.prior.narrowed(&alike.map(|(_, precedent)| precedent).collect_vec()).outlook()
    }
}

/// Gives new rows their shrunk lifts, and forecasts where they have none. They learn from each other and from
/// the ledger, but not from the ledger's `replaced` rows.
pub(super) async fn complete(state: &State, rows: &mut [Settlement], replaced: &[Settlement]) -> Result<()> {
    let gone: HashSet<&ExperimentId> = replaced.iter().map(|row| &row.experiment).collect();
    let gone_by_metric = replaced.iter().counts_by(|row| &row.metric);
    for (metric, rows) in by_metric(rows) {
        let Some((first, last)) = rows.iter().filter_map(|row| row.start_date).minmax().into_option() else { continue };
        let enough = Prior::MEMORY + gone_by_metric.get(&metric).unwrap_or(&0);
        let mut lifts = state.past_lifts(&metric, first, last, enough).await?;
        lifts.retain(|past| !gone.contains(&past.experiment));
        complete_metric(rows, lifts);
    }
    Ok(())
}

/// The same with no ledger.
pub(super) fn complete_alone(rows: &mut [Settlement]) {
    by_metric(rows).into_values().for_each(|rows| complete_metric(rows, Vec::new()));
}

fn by_metric(rows: &mut [Settlement]) -> BTreeMap<String, Vec<&mut Settlement>> {
    rows.iter_mut().into_group_map_by(|row| row.metric.clone()).into_iter().collect()
}

fn complete_metric(mut rows: Vec<&mut Settlement>, mut lifts: Vec<PastLift>) {
    lifts.extend(rows.iter().filter_map(|row| past_lift(row)));
    let history = History::new(lifts);
    let known = |row: &Settlement| history.before(row.start_date.unwrap_or(Date::MIN));
    rows.sort_by_key(|row| row.start_date);
    for (known, rows) in &rows.into_iter().chunk_by(|row| known(row)) {
        let fit = history.fit(known);
        for ((lever, r#move), rows) in &rows.chunk_by(|row| (row.lever.clone(), row.r#move)) {
            let outlook = fit.outlook(lever.as_deref(), r#move);
            for row in rows {
                row.shrunk_lift = row.estimate().map(|measured| outlook.shrink(measured));
                if let (None, Some(error)) = (row.forecast_low, row.lift_error) {
                    let forecast = outlook.forecast(error);
                    (row.forecast_low, row.forecast_high) = (Some(forecast.low), Some(forecast.high));
                }
            }
        }
    }
}

fn past_lift(row: &Settlement) -> Option<PastLift> {
    let Estimate { lift, error } = row.estimate()?;
    Some(PastLift {
        experiment: row.experiment.clone(),
        variant: row.variant.clone(),
        metric: row.metric.clone(),
        end_date: row.end_date?,
        lever: row.lever.clone(),
        r#move: row.r#move,
        lift,
        lift_error: error,
    })
}
