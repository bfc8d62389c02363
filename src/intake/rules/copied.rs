//! A stuck export gives yesterday's figures under today's date. So may a small or steady game, so
//! equal figures count only as far as the days before make them unlikely.

use itertools::Itertools;

use super::history::{Day, History, PLAYERS};
use crate::domain::{Date, GameId};
use crate::intake::fault::{Fault, Nature};

/// The odds against chance, as powers of ten, at which a whole report or a single game is refused.
/// A portfolio has many games, so each needs longer odds.
const REPORT_ODDS: f64 = 3.0;
const GAME_ODDS: f64 = 7.0;
/// The same for a whole report that has only one earlier day.
const FIRST_REPEAT_ODDS: f64 = 5.0;
/// A handful of regulars can give the same small figures day after day.
const LEAST_FIGURE: f64 = 10.0;

struct Repeat<'a> {
    game: &'a GameId,
    today: &'a Day,
    copied: Date,
    /// None if there is only the one earlier day to judge by.
    odds: Option<f64>,
}

pub(super) fn copied_day(tier: &History) -> Vec<Fault> {
    let (mut repeats, mut compared) = (Vec::new(), 0);
    for (game, days, today) in tier.tonight() {
        let earlier = days.earlier(tier.date);
        let Some(&(copied, previous)) = earlier.first() else { continue };
        compared += 1;
        if is_same(today, previous) {
            repeats.push(Repeat { game, today, copied, odds: odds_against_repeat(&earlier) });
        }
    }
    let known_odds = repeats.iter().filter_map(|repeat| repeat.odds).reduce(|sum, odds| sum + odds);
    let is_stuck = repeats.len() == compared
        && known_odds.map_or_else(|| odds_by_counting(&repeats) >= FIRST_REPEAT_ODDS, |odds| odds >= REPORT_ODDS);

    let fault = |repeat: &Repeat| {
        let Repeat { game, copied, odds, .. } = *repeat;
        let nature = match odds {
            _ if is_stuck => Nature::Suspect,
            Some(odds) if odds >= GAME_ODDS => Nature::Suspect,
            Some(odds) if odds >= REPORT_ODDS => Nature::Warning,
            None if repeats.len() == compared => Nature::Warning,
            _ => return None,
        };
        let whose = if repeats.len() == compared { String::new() } else { format!(" for \"{game}\"") };
        let message = format!("every figure{whose} is the same as on {copied}, so this looks like a copy of that day");
        let fault = Fault::new(nature, "copied_day", message, "check that the export ran on fresh data");
        Some(fault.in_source(tier.source).in_game(game.clone()).at(repeat.today.rows.clone()))
    };
    repeats.iter().filter_map(fault).collect()
}

fn is_same(one: &Day, other: &Day) -> bool {
    one.total(PLAYERS) == other.total(PLAYERS) && one.by_subject() == other.by_subject()
}

/// A figure that last moved by `d` lands on a given one of about `1 + 2d` values. A game that often
/// repeats itself gives no odds at all.
fn odds_against_repeat(earlier: &[(Date, &Day)]) -> Option<f64> {
    let pairs = earlier.iter().map(|(_, day)| *day).tuple_windows();
    let (still, moved): (Vec<_>, Vec<_>) = pairs.partition(|(later, sooner)| is_same(later, sooner));
    let Some((later, sooner)) = moved.first().filter(|_| still.len() * 10 <= moved.len()) else {
        return (!still.is_empty()).then_some(0.0);
    };
    let sooner = sooner.by_subject();
    let mut odds = 0.0;
    for (subject, figures) in later.by_subject() {
        let steps =
            figures.iter().zip(sooner.get(subject).into_iter().flatten()).filter_map(|(a, b)| Some((*a)? - (*b)?));
        odds += steps.map(|step| (1.0 + 2.0 * step.abs()).log10()).sum::<f64>();
    }
    Some(odds)
}

/// Two Poisson counts near `n` are equal about once in √(4πn) tries. Equal figures within a day may
/// be one count, so each is taken once.
fn odds_by_counting(repeats: &[Repeat]) -> f64 {
    let figures = repeats.iter().flat_map(|repeat| repeat.today.by_subject().into_values().flatten().flatten());
    let odds = |figure: f64| (4.0 * std::f64::consts::PI * figure.abs()).max(1.0).log10() / 2.0;
    figures.filter(|figure| figure.abs() >= LEAST_FIGURE).unique_by(|figure| figure.to_bits()).map(odds).sum()
}
