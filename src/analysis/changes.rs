//! The change analyst: what got worse in a whole game, against the other games, and after which change.

use super::case::Case;
use super::cause::Cause;
use super::readings::DIFFICULTY;
use super::scan::median;
use super::signals::Signal;
use crate::domain::{Source, Tier};
use crate::ledger::findings::FindingKind;

pub(super) fn whole_game(case: &mut Case<'_>) {
    let signals = case.take(|signal| signal.line.tier == Tier::Game);
    for signal in case.roots_first(signals) {
        if is_worth_telling(case, &signal) && !case.absorb(&signal) {
            let kind = match signal.line.metric() {
                "entry_rate" => FindingKind::Entry,
                metric if DIFFICULTY.contains(&metric) => FindingKind::Regression,
                _ => FindingKind::Shift,
            };
            case.add(Cause::of(kind, &signal, case.stake(&signal)));
        }
    }
}

fn is_worth_telling(case: &Case<'_>, signal: &Signal<'_>) -> bool {
    let (line, step) = (signal.line, &signal.step);
    let is_vital = ["retention", &case.readings.config.north_star].contains(&line.metric());
    // Traffic and takings have odd days of their own, so they get a second day to come back.
    let is_one_day = step.after.start() == step.after.end() && signal.blame.change.is_none();
    is_vital || (!is_one_day && is_widespread(case, signal))
}

/// A rate that is summed over subjects also moves when their mix does, so most of them must have moved.
fn is_widespread(case: &Case<'_>, signal: &Signal<'_>) -> bool {
    let definition = signal.line.definition;
    let tier = match definition.source {
        Source::Levels => Tier::Level,
        Source::Placements if definition.denominator.is_some() => Tier::Placement,
        _ => return true,
    };
    let subjects = case.readings.lines(tier, &definition.name, case.game);
    let middle = median(subjects.iter().filter_map(|line| line.change_across(&signal.step)));
    middle.zip(signal.line.change_across(&signal.step)).is_some_and(|(middle, whole)| middle / whole >= 0.5)
}
