//! One series on a common scale, where 1 is its typical day.

use std::ops::RangeInclusive;

use super::noise::Noise;
use super::{mean, median, segments};
use crate::config::Config;
use crate::domain::{Date, add_days};
use crate::metrics::{Definition, Kind, Point, Series};

/// A game's first week says little about the weeks after it.
const LAUNCH_DAYS: i64 = 7;
/// A weekday's factor comes from about four other weeks, and adds its own error to a day's variance.
const WEEKDAY_ERROR: f64 = 1.35;

#[derive(Clone, Copy, Debug)]
pub(super) struct Day {
    pub date: Date,
    /// Without the weekly rhythm.
    pub raw: f64,
    /// Also without what its peers did that day.
    pub value: f64,
    /// The variance that counting alone gives it; 0 where that cannot be known.
    pub sampling: f64,
    /// A share's numerator and denominator.
    pub counts: Option<(f64, f64)>,
}

#[derive(Debug)]
pub(super) struct Track {
    pub group: usize,
    pub days: Vec<Day>,
    /// A factor on the variance that differences between its days suggest.
    pub inflation: f64,
    /// None if there are too few days.
    pub noise: Option<Noise>,
    /// Where each run of days at one level begins, but for the first.
    pub cuts: Vec<usize>,
}

impl Track {
    pub fn new(series: &Series, definition: &Definition, group: usize, config: &Config) -> Self {
        let points = guides(series, definition, group > 0, config);
        let figures = || points.iter().map(|point| point.adjusted());
        let typical = median(figures()).filter(|middle| *middle != 0.0).or_else(|| mean(figures())).unwrap_or_default();
        let day = |point: &&Point| {
            let raw = 1.0 + (point.adjusted() - typical) / typical.abs();
            let is_share = definition.kind == Kind::Share && typical <= 1.0;
            let sampling = match definition.kind {
                // Rounded counts are never surer than one player.
                _ if is_share => (1.0 - typical).max(point.denominator.recip()) / (typical * point.denominator),
                Kind::Total if definition.numerator == "players" => typical.recip(),
                _ => 0.0,
            };
            let counts = is_share.then_some((point.numerator.min(point.denominator), point.denominator));
            (raw.is_finite() && sampling >= 0.0).then_some(Day { date: point.date, raw, value: raw, sampling, counts })
        };
        let has_rhythm = points.iter().any(|point| point.weekday_factor != 1.0);
        let inflation = if has_rhythm { WEEKDAY_ERROR } else { 1.0 };
        Self { group, days: points.iter().filter_map(day).collect(), inflation, noise: None, cuts: Vec::new() }
    }

    /// Divides the days into runs, once the controls are in.
    pub fn divide(&mut self) {
        self.noise = Noise::of(&self.days, None);
        if let Some(noise) = self.noise {
            self.cuts = segments::without_excursions(&mut self.days, noise);
        }
    }

    pub fn between(&self, dates: &RangeInclusive<Date>) -> &[Day] {
        let first = self.days.partition_point(|day| day.date < *dates.start());
        self.days.get(first..self.days.partition_point(|day| day.date <= *dates.end())).unwrap_or_default()
    }

    pub fn raw_change(&self, before: &RangeInclusive<Date>, after: &RangeInclusive<Date>) -> Option<f64> {
        let level = |dates| mean(self.between(dates).iter().map(|day| day.raw));
        Some(level(after)? / level(before).filter(|level| *level > 0.0)? - 1.0)
    }
}

/// The points that can be compared with each other: since launch, and since a waiver last reset the baseline.
/// A holiday is left out unless siblings, which share it, are the controls.
fn guides<'a>(series: &'a Series, definition: &Definition, has_siblings: bool, config: &Config) -> Vec<&'a Point> {
    let launched = config.games.get(&series.game).and_then(|game| game.launched);
    let settled = launched.map_or(Date::MIN, |day| add_days(day.0, LAUNCH_DAYS));
    let reset = series.points.windows(2).rposition(|pair| pair[0].baseline.is_some() && pair[1].baseline.is_none());
    // The day after a holiday is measured against the holiday's players.
    let looks_back = definition.columns.contains("prior_players");
    let is_holiday = |date| config.is_holiday(date) || (looks_back && config.is_holiday(add_days(date, -1)));
    let since_reset = series.points.iter().skip(reset.map_or(0, |last| last + 1));
    since_reset.filter(|point| point.date >= settled && (has_siblings || !is_holiday(point.date))).collect()
}
