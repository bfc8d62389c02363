//! The level analyst, on levels that became harder.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::case::Case;
use super::cause::Cause;
use super::figure::Figure;
use super::readings::{DIFFICULTY, PASS_RATE, QUIT_RATE, Readings, play_order};
use super::scan::Line;
use super::signals::Signal;
use crate::domain::{Date, Tier};
use crate::ledger::findings::FindingKind;

/// The share of those who fail a level who leave, where the report has no `quit`.
const ASSUMED_QUITTING: f64 = 0.5;

/// One cause for each origin, named for the level with the most players at stake.
pub(super) fn regressions(case: &mut Case<'_>) {
    let mut signals = case.take(|signal| signal.line.tier == Tier::Level);
    let directness = |signal: &Signal<'_>| DIFFICULTY.iter().position(|metric| *metric == signal.line.metric());
    signals.sort_by_key(|signal| directness(signal).unwrap_or(DIFFICULTY.len()));
    let is_first = |index: usize| !signals[..index].iter().any(|other| signals[index].echoes(other));
    let distinct = (0..signals.len()).filter(|index| is_first(*index)).map(|index| &signals[index]);
    let causes = distinct.map(|signal| {
        let cause = Cause::of(FindingKind::Regression, signal, stake(case, signal));
        (signal, Cause { figures: figures(case.readings, signal), ..cause })
    });
    case.add_by_origin(causes.collect_vec());
}

/// The players a day who leave because the level is harder than it was.
fn stake(case: &Case<'_>, signal: &Signal<'_>) -> f64 {
    let (line, step) = (signal.line, &signal.step);
    match line.metric() {
        "clear_rate" => signal.daily_gap() * quitting(case.readings, line, &step.before),
        QUIT_RATE | PASS_RATE => signal.daily_gap(),
        _ => case.stake(signal),
    }
}

/// The share of those who fail this level who leave.
pub(super) fn quitting(readings: &Readings, line: Line<'_>, dates: &RangeInclusive<Date>) -> f64 {
    let rate = |metric| readings.beside(line, metric)?.series.pooled(dates.clone());
    let measured = rate(QUIT_RATE).zip(rate("clear_rate")).map(|(quit, cleared)| quit / (1.0 - cleared));
    measured.filter(|share| *share > 0.0 && *share <= 1.0).unwrap_or(ASSUMED_QUITTING)
}

/// A pass rate is no figure of one level's rows, so its evidence is the players at that level and the next.
fn figures(readings: &Readings, signal: &Signal<'_>) -> Vec<Figure> {
    let (line, step) = (signal.line, &signal.step);
    if line.metric() != PASS_RATE {
        return Figure::across(line, step);
    }
    let levels = readings.lines(Tier::Level, PASS_RATE, line.game()).into_iter();
    let from_here = levels.filter(|other| play_order(other.series, line.series).is_ge());
    let pair = from_here.sorted_by(|a, b| play_order(a.series, b.series)).take(2);
    let players = pair.filter_map(|level| readings.level_players(line.game(), level.subject()?));
    let periods = players.cartesian_product([&step.after, &step.before]);
    periods.filter_map(|((definition, series), dates)| Figure::new(definition, series, dates)).collect()
}
