//! One experiment's snapshots and per-player summaries over time, and the reading they give on one day.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::{Date, Experiment};
use crate::stats::{ExperimentSummary, Joint, MetricSummary, Stopping};

/// A row of `ab_snapshots`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row<'a> {
    pub date: Date,
    pub arm: &'a str,
    pub metric: &'a str,
    pub n: u64,
    pub mean: Option<f64>,
    pub variance: Option<f64>,
}

/// What is known of one metric in one arm.
#[derive(Clone, Copy, Debug)]
pub(super) enum Figures<'a> {
    Snapshot(Row<'a>),
    Players(&'a MetricSummary),
    Ratio(&'a Joint),
}

#[derive(Debug, Default)]
pub(super) struct Reading<'a> {
    /// Each arm's size.
    pub players: BTreeMap<&'a str, u64>,
    /// By metric, then by arm.
    pub metrics: BTreeMap<&'a str, BTreeMap<&'a str, Figures<'a>>>,
    /// Arms that had players earlier and have no row on this day.
    pub vanished: BTreeSet<&'a str>,
    /// By metric and arm, the largest share by which a cumulative count ever fell.
    pub falls: BTreeMap<(&'a str, &'a str), f64>,
    pub units: Option<&'a ExperimentSummary>,
}

/// Both lists are in order of date.
#[derive(Debug)]
pub(super) struct Series<'a> {
    rows: Vec<Row<'a>>,
    units: Vec<(Date, &'a ExperimentSummary)>,
}

impl<'a> Series<'a> {
    pub fn new(mut rows: Vec<Row<'a>>, mut units: Vec<(Date, &'a ExperimentSummary)>) -> Self {
        rows.sort_by_key(|row| row.date);
        units.sort_by_key(|(date, _)| *date);
        Self { rows, units }
    }

    /// The days that have a snapshot.
    pub fn dates(&self) -> BTreeSet<Date> {
        let days = self.rows.chunk_by(|a, b| a.date == b.date).flat_map(<[_]>::first).map(|row| row.date);
        days.chain(self.units.iter().map(|(date, _)| *date)).collect()
    }

    /// Where a day has both, per-player rows tell more than a snapshot of the same metric.
    pub fn reading(&self, date: Date) -> Reading<'a> {
        let mut reading = Reading::default();
        self.read_snapshots(date, &mut reading);
        self.read_units(date, &mut reading);
        reading.vanished.retain(|arm| !reading.players.contains_key(arm));
        reading
    }

    fn read_snapshots(&self, date: Date, reading: &mut Reading<'a>) {
        let mut counts: foldhash::HashMap<(&str, &str), Count> = Default::default();
        for row in self.rows.iter().take_while(|row| row.date <= date) {
            counts.entry((row.metric, row.arm)).or_default().see(row.n);
            if row.date == date {
                reading.metrics.entry(row.metric).or_default().insert(row.arm, Figures::Snapshot(*row));
                // A metric may cover only some players, such as those who paid, so the largest count is the arm's.
                let players = reading.players.entry(row.arm).or_default();
                *players = row.n.max(*players);
            }
        }
        for ((metric, arm), count) in counts {
            reading.falls.insert((metric, arm), count.fall);
            reading.vanished.extend((count.peak > 0).then_some(arm));
        }
    }

    fn read_units(&self, date: Date, reading: &mut Reading<'a>) {
        let mut counts: BTreeMap<&str, Count> = BTreeMap::new();
        for (day, summary) in self.units.iter().take_while(|(day, _)| *day <= date) {
            summary.arms.iter().for_each(|(name, arm)| counts.entry(name).or_default().see(arm.players));
            reading.units = (*day == date).then_some(summary);
        }
        for (name, arm) in reading.units.into_iter().flat_map(|summary| &summary.arms) {
            reading.players.insert(name, arm.players);
            let means = arm.metrics.iter().map(|(metric, summary)| (metric, Figures::Players(summary)));
            for (metric, figures) in
                means.chain(arm.ratios.iter().map(|(metric, joint)| (metric, Figures::Ratio(joint))))
            {
                reading.metrics.entry(metric).or_default().insert(name, figures);
                reading.falls.insert((metric, name), counts.get(&**name).map_or(0.0, |count| count.fall));
            }
        }
        reading.vanished.extend(counts.into_keys());
    }

    /// For a look on `date` at an experiment that was planned as `plan`. The players expected at the end follow
    /// from the first day that had any, so no outcome has a say in how wide the sequence is.
    pub fn anytime(&self, plan: &Experiment, date: Date) -> Stopping {
        let players = |date| self.reading(date).players.values().map(|n| *n as f64).sum::<f64>();
        let days_to = |date: Date| ((date - plan.start_date).num_days() + 1).max(1) as f64;
        let first = self.dates().into_iter().map(|day| (day, players(day))).find(|(_, players)| *players > 0.0);
        let expected = first.map_or(1.0, |(day, players)| players * days_to(plan.end_date) / days_to(day));
        Stopping::Anytime { progress: players(date) / expected }
    }
}

/// A count that should only grow.
#[derive(Default)]
struct Count {
    peak: u64,
    fall: f64,
}

impl Count {
    fn see(&mut self, n: u64) {
        self.peak = self.peak.max(n);
        if n < self.peak {
            self.fall = self.fall.max((self.peak - n) as f64 / self.peak as f64);
        }
    }
}
