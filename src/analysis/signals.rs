//! The steps worth explaining: the wrong way, large enough, and unlikely among so many series.

use std::collections::HashMap;

use itertools::Itertools;

use super::blame::{Blame, Site};
use super::readings::{QUIT_RATE, Readings};
use super::scan::{Line, Step};
use crate::config::Config;
use crate::domain::{Better, Change, Date, GameId, Move, Tier, add_days};
use crate::metrics::Kind;
use crate::stats::benjamini_hochberg;

/// The independent looks that a search over onsets amounts to, by Bonferroni. A logged change
/// names its day in advance, so a step on that day has been looked for less.
const LOOKS: f64 = 15.0;
const LOOKS_AT_A_CHANGE: f64 = 3.0;

#[derive(Clone, Debug)]
pub(super) struct Signal<'a> {
    pub line: Line<'a>,
    pub way: Move,
    pub step: Step,
    pub blame: Blame,
}

/// Each tier is a family with its own share of the false discovery rate, so that thousands of
/// levels do not drown a dozen games.
pub(super) fn discover<'a>(readings: &'a Readings, log: &HashMap<GameId, Vec<Change>>) -> Vec<Signal<'a>> {
    let settings = &readings.config.analysis;
    let earliest = add_days(readings.date, 1 - i64::from(settings.lookback_days));
    let tiers = readings.scans.iter().map(|scan| scan.tier).unique().collect_vec();
    let rate = settings.false_discovery_rate / tiers.len() as f64;
    let family = |tier: Tier| {
        let lines = readings.scans.iter().filter(|scan| scan.tier == tier).flat_map(|scan| scan.lines());
        let lines = lines.filter(|line| line.is_testable() && readings.is_current(*line));
        let tests =
            lines.flat_map(|line| ways(&readings.config, line).into_iter().map(move |way| (line, way))).collect_vec();
        let candidates = tests.iter().flat_map(|&(line, way)| {
            let changes = log.get(line.game()).map_or(&[][..], Vec::as_slice);
            let steps = line.steps(way, earliest, least_size(&readings.config, line));
            steps.into_iter().map(move |step| {
                let blame = Blame::find(readings, changes, Site::of(readings, line, way), &step);
                Signal { line, way, step, blame }
            })
        });
        let candidates = candidates.collect_vec();
        let mut p_values = candidates.iter().map(Signal::p_value).collect_vec();
        p_values.resize(tests.len().max(candidates.len()), 1.0);
        let adjusted = candidates.into_iter().zip(benjamini_hochberg(&p_values));
        adjusted.filter(|(_, p_value)| *p_value <= rate).map(|(signal, _)| signal).collect_vec()
    };
    tiers.iter().copied().flat_map(family).collect()
}

/// The way that a metric goes when it gets worse.
pub(super) fn worse(config: &Config, metric: &str) -> Move {
    let is_ours = metric == QUIT_RATE && !config.metrics.contains_key(metric);
    if is_ours || config.better(metric) == Better::Lower { Move::Up } else { Move::Down }
}

/// More ads, or more players through one placement, can do harm too.
fn ways(config: &Config, line: Line<'_>) -> Vec<Move> {
    match (line.tier, line.metric()) {
        (Tier::Game, "ad_views") | (Tier::Placement, "players") => vec![Move::Up, Move::Down],
        (_, metric) => vec![worse(config, metric)],
    }
}

/// Amounts and head counts move more than shares do for reasons that nobody can act on.
fn least_size(config: &Config, line: Line<'_>) -> f64 {
    let times = match (line.metric(), line.definition.kind) {
        (metric, _) if metric == config.north_star || metric == "retention" => 1.0,
        (QUIT_RATE, _) | (_, Kind::Total) => 5.0,
        (_, Kind::Share) => 2.0,
        (_, Kind::Ratio) => 2.5,
    };
    times * config.analysis.smallest_shift
}

impl Signal<'_> {
    pub fn onset(&self) -> Date {
        self.blame.onset
    }

    /// Whether it could have begun with something that began on `date`, or follow from it within two days.
    pub fn is_near(&self, date: Date) -> bool {
        let near = add_days(date, -1)..=add_days(date, 2);
        near.contains(&self.onset()) || self.step.onsets.iter().any(|(onset, _)| near.contains(onset))
    }

    /// Whether it is about the same subject and time as another.
    pub fn echoes(&self, other: &Self) -> bool {
        self.line.subject() == other.line.subject() && self.is_near(other.onset())
    }

    pub fn is(&self, tier: Tier, metric: &str) -> bool {
        self.line.tier == tier && self.line.metric() == metric
    }

    /// For a share or a total: how far its numerator is, each day, from where it would have been.
    pub fn daily_gap(&self) -> f64 {
        let usual = self.line.series.pooled(self.step.before.clone()).unwrap_or_default();
        usual.abs() * self.step.size * self.line.daily_base(&self.step.after)
    }

    fn p_value(&self) -> f64 {
        let is_logged = self.blame.change.is_some() || !self.blame.suspects.is_empty();
        (self.step.p_value * if is_logged { LOOKS_AT_A_CHANGE } else { LOOKS }).min(1.0)
    }
}
