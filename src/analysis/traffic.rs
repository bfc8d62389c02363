//! The traffic analyst: entry rates, and the mix of placements against a change within one.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::blame::{Blame, Reach, Site};
use super::case::Case;
use super::cause::Cause;
use super::figure::Figure;
use super::scan::{Line, Step};
use crate::domain::{Date, Move, Tier};
use crate::ledger::findings::FindingKind;

/// A fall in a game's retention is put down to the mix when that accounts for this much of it.
const MOSTLY: f64 = 0.6;

/// What a game's retention would have done if only its placements' shares had moved (Kitagawa 1955).
struct Mix<'a> {
    before: f64,
    after: f64,
    /// The retention of the placement whose share did the most harm, and the relative change in that share.
    culprit: Line<'a>,
    growth: f64,
}

/// Placements that fewer people enter, and placements whose growth dilutes the game.
pub(super) fn entries(case: &mut Case<'_>) {
    let grown = case.take(|signal| signal.is(Tier::Placement, "players") && signal.way == Move::Up);
    let mut fallen = case.take(|signal| signal.is(Tier::Placement, "entry_rate"));
    // Shown to many more people, a placement is entered by a smaller share of them and loses nobody.
    fallen.retain(|signal| !grown.iter().any(|other| signal.echoes(other)));
    case.add_by_origin(fallen.iter().map(|signal| (signal, Cause::of(FindingKind::Entry, signal, signal.daily_gap()))));

    for signal in grown {
        let players = |line: Line<'_>, dates: &_| case.readings.players(line, dates);
        let mix = Mix::across(case, &signal.step, players)
            .filter(|mix| mix.loss() >= case.readings.config.analysis.smallest_shift / 2.0);
        let is_known =
            |cause: &Cause| cause.tier == Tier::Placement && cause.onset().is_some_and(|day| signal.is_near(day));
        match mix {
            Some(mix) if !case.causes.iter().any(is_known) => case.add(mix.cause(case, &signal.step, &signal.blame)),
            // Players who only moved from one placement to another are not lost.
            _ => drop(case.take(|other| other.is(Tier::Placement, "players") && other.is_near(signal.onset()))),
        }
    }
}

/// What is left at this tier, and a fall in the game's retention that is only a change of mix.
pub(super) fn within_placements(case: &mut Case<'_>) {
    let signals = case.take(|signal| signal.line.tier == Tier::Placement);
    for signal in case.roots_first(signals) {
        if !case.absorb(&signal) {
            case.add(Cause::of(FindingKind::Shift, &signal, case.stake(&signal)));
        }
    }
    for signal in case.take(|signal| signal.is(Tier::Game, "retention")) {
        if case.absorb(&signal) {
            continue;
        }
        let mix = Mix::across(case, &signal.step, |line, dates| line.daily_base(dates));
        match mix.filter(|mix| mix.loss() >= MOSTLY * signal.step.size) {
            Some(mix) => {
                let site = Site { game: case.game, metric: "retention", reach: Reach::Exposure };
                let blame = Blame::find(case.readings, case.changes, site, &signal.step);
                case.add(mix.cause(case, &signal.step, &blame));
            }
            None => case.signals.push(signal),
        }
    }
}

impl<'a> Mix<'a> {
    fn across(case: &Case<'a>, step: &Step, weight: impl Fn(Line<'a>, &RangeInclusive<Date>) -> f64) -> Option<Self> {
        let lines = case.readings.lines(Tier::Placement, "retention", case.game);
        let parts = lines.into_iter().filter_map(|line| {
            // A placement that is new has only its present rate.
            let rate = line.series.pooled(step.before.clone()).or_else(|| line.series.pooled(step.after.clone()))?;
            Some((line, rate, weight(line, &step.before), weight(line, &step.after)))
        });
        let parts = parts.collect_vec();
        let (old, new) = parts.iter().fold((0.0, 0.0), |(old, new), part| (old + part.2, new + part.3));
        let shares = parts.iter().map(|&(line, rate, was, is)| (line, rate, was / old, is / new)).collect_vec();
        let before: f64 = shares.iter().map(|(_, rate, was, _)| rate * was).sum();
        let after: f64 = shares.iter().map(|(_, rate, _, is)| rate * is).sum();
        let harm = |&(_, rate, was, is): &(Line<'a>, f64, f64, f64)| (is - was) * (before - rate);
        let &(culprit, _, was, is) = shares.iter().max_by(|a, b| harm(a).total_cmp(&harm(b)))?;
        (before > 0.0 && after.is_finite()).then_some(Self { before, after, culprit, growth: is / was - 1.0 })
    }

    fn loss(&self) -> f64 {
        1.0 - self.after / self.before
    }

    fn cause(&self, case: &Case<'_>, step: &Step, blame: &Blame) -> Cause {
        let (readings, whole) = (case.readings, case.readings.game_line("retention", case.game));
        let stake = whole.map_or(0.0, |line| line.daily_base(&step.after)) * (self.before - self.after);
        let mut figures =
            readings.beside(self.culprit, "players").map_or(Vec::new(), |line| Figure::across(line, step));
        figures.extend(
            Figure::of(self.culprit, &step.after)
                .into_iter()
                .chain(whole.and_then(|line| Figure::of(line, &step.before))),
        );
        Cause {
            usual: self.before,
            observed: self.after,
            driver: Some(self.growth),
            blame: Some(blame.clone()),
            loss: (readings.config.north_star == "retention").then(|| self.loss()),
            figures,
            ..Cause::at(FindingKind::Mix, self.culprit, stake)
        }
    }
}
