//! The level analyst, on levels that have long been far harder than their neighbours.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::cause::Cause;
use super::figure::Figure;
use super::levels::quitting;
use super::readings::{Readings, play_order};
use super::scan::{Line, median, robust_spread};
use crate::domain::{Date, GameId, Tier, add_days};
use crate::ledger::findings::FindingKind;

const RECENT_DAYS: i64 = 14;
/// A level that has been reported for fewer days has not always been anything.
const LEAST_DAYS: usize = 5;
const NEIGHBOURS: usize = 6;
const LEAST_LEVELS: usize = 4;
/// A wall's rate is under this share of its neighbours'.
const STEEPNESS: f64 = 0.65;
/// And this many deviations under them, by how much levels differ and by how few players it has.
const ODDNESS: f64 = 3.5;
const SURENESS: f64 = 5.0;
/// A wall has always been part of the game, and easing it can be expected to keep only some of those it stops.
const RECOVERABLE: f64 = 0.25;

struct Level<'a> {
    line: Line<'a>,
    rate: f64,
    /// The median rate of its neighbours, and the neighbour nearest to that.
    usual: f64,
    typical: Line<'a>,
}

/// Leaves alone a level that is hard on purpose, and one that `known` says became hard lately.
pub(super) fn find(readings: &Readings, known: &[Cause]) -> Vec<Cause> {
    let dates = add_days(readings.date, 1 - RECENT_DAYS)..=readings.date;
    let scans = ["clear_rate", "win_rate"].map(|metric| readings.scan(Tier::Level, metric));
    let games = scans.iter().flatten().flat_map(|scan| &scan.panel.series).map(|series| &series.game).sorted().dedup();
    let curves = games.map(|game| curve(readings, game, &dates)).collect_vec();
    let portfolio_spread = robust_spread(curves.iter().flatten().map(Level::depth)).unwrap_or_default();

    let mut walls = Vec::new();
    for levels in &curves {
        // A few levels can agree by chance, so a short game borrows the portfolio's spread.
        let own_spread = robust_spread(levels.iter().map(Level::depth)).unwrap_or_default();
        let spread = own_spread.max(portfolio_spread * (20.0 / levels.len() as f64).min(1.0));
        let steep = levels.iter().filter(|level| level.depth() > ODDNESS * spread && level.is_a_wall(&dates));
        let unexplained = steep.filter(|level| !is_accounted_for(readings, known, level.line));
        walls.extend(unexplained.map(|level| level.cause(readings, &dates)));
    }
    walls
}

fn curve<'a>(readings: &'a Readings, game: &GameId, dates: &RangeInclusive<Date>) -> Vec<Level<'a>> {
    let reported = ["clear_rate", "win_rate"].into_iter().map(|metric| readings.lines(Tier::Level, metric, game));
    let lines = reported.into_iter().find(|lines| !lines.is_empty()).unwrap_or_default();
    let ordered =
        lines.into_iter().filter(|line| readings.is_current(*line)).sorted_by(|a, b| play_order(a.series, b.series));
    let rates = ordered.filter_map(|line| Some((line, line.series.pooled(dates.clone())?))).collect_vec();
    let level = |(index, &(line, rate)): (usize, &(Line<'a>, f64))| {
        // As many on each side as there is room for, so that a steady slope leaves no level under its neighbours.
        let reach = (NEIGHBOURS / 2).min(index).min(rates.len() - 1 - index).max(2);
        let near = index.saturating_sub(reach)..(index + reach + 1).min(rates.len());
        let neighbours = near.filter(|other| *other != index).map(|other| rates[other]).collect_vec();
        let usual = median(neighbours.iter().map(|(_, rate)| *rate)).filter(|usual| *usual > 0.0)?;
        let (typical, _) = *neighbours.iter().min_by(|a, b| (a.1 - usual).abs().total_cmp(&(b.1 - usual).abs()))?;
        Some(Level { line, rate, usual, typical })
    };
    rates.iter().enumerate().filter(|_| rates.len() >= LEAST_LEVELS).filter_map(level).collect()
}

fn is_accounted_for(readings: &Readings, known: &[Cause], line: Line<'_>) -> bool {
    let is_it = |level: &String| Some(level.as_str()) == line.subject();
    let is_meant = readings.config.games.get(line.game()).is_some_and(|game| game.hard_levels.iter().any(is_it));
    let mut lately = known.iter().filter(|cause| cause.tier == Tier::Level && cause.game == *line.game());
    is_meant || lately.any(|cause| cause.subject.iter().chain(&cause.also).any(is_it))
}

impl Level<'_> {
    /// How far under its neighbours it is, on a log scale.
    fn depth(&self) -> f64 {
        (self.usual / self.rate.max(1e-3)).ln()
    }

    fn is_a_wall(&self, dates: &RangeInclusive<Date>) -> bool {
        let days = self.line.series.between(dates.clone());
        let tries: f64 = days.iter().map(|point| point.denominator).sum();
        let error = ((self.usual * (1.0 - self.usual)).max(self.rate * (1.0 - self.rate)) / tries).sqrt();
        // One that has just been eased is no wall, though its two weeks still look like one.
        let lately = self.line.series.pooled(add_days(*dates.end(), -2)..=*dates.end()).unwrap_or(self.rate);
        let is_steep = self.rate < STEEPNESS * self.usual && lately < STEEPNESS.sqrt() * self.usual;
        days.len() >= LEAST_DAYS && is_steep && self.usual - self.rate > SURENESS * error
    }

    fn cause(&self, readings: &Readings, dates: &RangeInclusive<Date>) -> Cause {
        let stopped = readings.players(self.line, dates) * (self.usual - self.rate).min(1.0);
        let stake = stopped * quitting(readings, self.line, dates) * RECOVERABLE;
        Cause {
            usual: self.usual,
            observed: self.rate,
            loss: readings.share_of_retained(self.line.game(), stake),
            figures: [self.line, self.typical].into_iter().filter_map(|line| Figure::of(line, dates)).collect(),
            ..Cause::at(FindingKind::Wall, self.line, stake)
        }
    }
}
