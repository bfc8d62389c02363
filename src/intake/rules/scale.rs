//! A column that went to all zeros, or changed its unit. Players do neither, however bad or good the day.

use itertools::Itertools;
use statrs::statistics::{Data, Median};

use super::history::{Day, Game, History, PLAYERS};
use crate::config::Config;
use crate::domain::format::figure;
use crate::domain::schema::CellKind;
use crate::domain::{Date, GameId, add_days};
use crate::intake::fault::{Fault, Nature};

/// Below this much a day, one game's column can be zero, or one player's doing, by chance.
const STEADY_AMOUNT: f64 = 20.0;
/// When every game goes to zero at once, this much a day, or this many smooth days, is enough.
const JOINT_AMOUNT: f64 = 10.0;
const LEAST_PLAYERS: f64 = 50.0;
/// Half of 60, the smallest step between two units of time.
const UNIT_FACTOR: f64 = 30.0;
/// A change of currency is smaller, and shows by moving this many games alike.
const CURRENCY_FACTOR: f64 = 5.0;
const CURRENCY_GAMES: usize = 3;
/// How far apart two factors may be and still be the same one.
const ALIKE: f64 = 1.35;
const PRIOR_PLAYERS: &str = "prior_players";

/// One column of one game on one day, and on the days before.
struct Trace<'a> {
    game: &'a GameId,
    day: &'a Day,
    /// The column's total, and the total that it is proportional to.
    now: (f64, f64),
    before: Vec<(f64, f64)>,
    /// A sum of purchases, which one player can make or break.
    is_lumpy: bool,
}

pub(super) fn zeros_and_units(config: &Config, tier: &History) -> Vec<Fault> {
    let dates = tier.games.values().flat_map(|game| game.offered.keys().copied()).sorted().dedup().collect_vec();
    let mut faults = Vec::new();
    for (&date, (field, column)) in dates.iter().cartesian_product(tier.fields.iter().enumerate().collect_vec()) {
        let traces = tier.games.iter().filter_map(|(id, game)| Trace::of(tier, id, game, field, date)).collect_vec();
        let when = if date == tier.date { String::new() } else { format!(" on {date}") };
        let mut report = |trace: &Trace, rule, what: &str, detail: String, advice| {
            let message = format!("{} {what}{when}: \"{}\" has {detail}", column.name, trace.game);
            let fault =
                Fault::new(Nature::Suspect, rule, message, advice).in_source(tier.source).at(trace.day.rows.clone());
            faults.push(fault.in_game(trace.game.clone()).like(column.name).resetting(date, trace.game, column.name));
        };
        for trace in zeroed(&traces) {
            let detail = format!("0, after about {} a day", figure(trace.usual(|(total, _)| total), 3));
            let advice = "fix the export, or waive this rule if it was switched off, which resets its baseline";
            report(trace, "all_zeros", "went to all zeros", detail, advice);
        }
        for (trace, factor) in rescaled(config, tier, &traces, field, date) {
            let size = if factor > 1.0 {
                format!("{} times", figure(factor, 2))
            } else {
                format!("1/{} of", figure(1.0 / factor, 2))
            };
            let advice =
                "export it in its old unit, or waive this rule if the new one will stay, which resets its baseline";
            report(trace, "unit_change", "seems to have changed its unit", format!("{size} its usual figure"), advice);
        }
    }
    faults
}

impl<'a> Trace<'a> {
    /// An earlier day of the batch is judged only if it is news, and only against published days:
    /// what happened within imported history is history.
    fn of(tier: &History, id: &'a GameId, game: &'a Game, field: usize, date: Date) -> Option<Self> {
        let (day, name) = (game.offered.get(&date)?, tier.fields.get(field)?.name);
        let is_earlier = date < tier.date;
        let is_known = is_earlier && game.published.get(&date).is_some_and(|old| old.total(field) == day.total(field));
        let prior = tier.field(PRIOR_PLAYERS);
        if prior == Some(field) && repeats_yesterday(game, date, day.total(field)?) {
            return None;
        }
        let totals = |day: &Day| {
            let players = if field == PLAYERS { 1.0 } else { day.total(PLAYERS).unwrap_or(f64::NAN) };
            // Those who came back are among both days' players.
            let prior = prior.filter(|_| name == "retained").and_then(|prior| day.total(prior));
            Some((day.total(field)?, prior.map_or(players, |prior| prior.min(players))))
        };
        let from = tier.counts_from(id, name, date);
        let earlier =
            if is_known { Vec::new() } else { game.earlier(date) }.into_iter().filter(|(day, _)| *day >= from);
        let earlier = earlier.filter(|(day, _)| !is_earlier || game.published.contains_key(day));
        let mut before = earlier.filter_map(|(_, day)| totals(day)).collect_vec();
        // Zeros that were waived, and have since ended, must not excuse the next ones.
        while from > Date::MIN && before.pop_if(|(total, _)| *total == 0.0).is_some() {}
        Some(Self { game: id, day, now: totals(day)?, before, is_lumpy: name == "revenue" })
    }

    fn usual(&self, of: impl Fn((f64, f64)) -> f64) -> f64 {
        Data::new(self.before.iter().copied().map(of).filter(|figure| figure.is_finite()).collect_vec()).median()
    }

    fn least(&self) -> f64 {
        self.before.iter().map(|(total, _)| *total).reduce(f64::min).unwrap_or(0.0)
    }

    /// The least that the column would be with the day's traffic.
    fn least_expected(&self) -> f64 {
        self.least() * (self.now.1 / self.usual(|(_, whole)| whole)).min(1.0)
    }

    fn most(&self) -> f64 {
        self.before.iter().map(|(total, _)| *total).reduce(f64::max).unwrap_or(0.0)
    }

    /// Whether it kept within a factor of two, as a sum of a few purchases does not.
    fn is_smooth(&self) -> bool {
        self.most() <= 2.0 * self.least()
    }

    /// How many times its usual size the column is, in proportion to its whole. None unless the
    /// column itself has left the range of the days before by a third of `least_factor` or more.
    fn factor(&self, least_factor: f64) -> Option<f64> {
        let rate = |(total, whole): (f64, f64)| total / whole;
        let factor = rate(self.now) / self.usual(rate);
        let margin = least_factor / 3.0;
        let is_up = factor >= least_factor && self.now.0 >= self.most() * margin;
        let is_down = factor <= 1.0 / least_factor && self.now.0 <= self.least() / margin;
        ((is_up || is_down) && factor > 0.0 && factor.is_finite() && self.least() > 0.0).then_some(factor)
    }
}

/// `prior_players` that agree with the day before were judged then, as its players.
fn repeats_yesterday(game: &Game, date: Date, prior_players: f64) -> bool {
    let yesterday = add_days(date, -1);
    let players = game.published.get(&yesterday).and_then(|day| day.total(PLAYERS));
    players.is_some_and(|players| (players / ALIKE..=players * ALIKE).contains(&prior_players))
}

fn zeroed<'a, 'b>(traces: &'a [Trace<'b>]) -> Vec<&'a Trace<'b>> {
    let stopped = traces.iter().filter(|trace| trace.now.0 == 0.0 && trace.least() > 0.0).collect_vec();
    let amount: f64 = stopped.iter().map(|trace| trace.least_expected()).sum();
    let smooth_days = |trace: &Trace| {
        let has_traffic = trace.least_expected() >= trace.least() / 2.0;
        if trace.is_smooth() && has_traffic { trace.before.len() } else { 0 }
    };
    let days: usize = stopped.iter().map(|trace| smooth_days(trace)).sum();
    let is_everywhere = traces.iter().all(|trace| trace.now.0 == 0.0) && amount.max(days as f64) >= JOINT_AMOUNT;
    let was_steady = |trace: &Trace| {
        let days_needed = match (trace.is_lumpy && trace.least() < 10.0 * STEADY_AMOUNT, trace.is_smooth()) {
            (false, _) => 1,
            (true, true) => 2,
            (true, false) => 7,
        };
        let is_large =
            trace.least_expected() >= STEADY_AMOUNT && trace.least() >= trace.usual(|(total, _)| total) / 5.0;
        (is_large && trace.before.len() >= days_needed) || (trace.is_lumpy && smooth_days(trace) as f64 >= JOINT_AMOUNT)
    };
    stopped.into_iter().filter(|trace| is_everywhere || was_steady(trace)).collect()
}

fn rescaled<'a, 'b>(
    config: &Config,
    tier: &History,
    traces: &'a [Trace<'b>],
    field: usize,
    date: Date,
) -> Vec<(&'a Trace<'b>, f64)> {
    let is_count = tier.fields.get(field).is_some_and(|column| column.kind == CellKind::Count);
    let is_launching =
        |game| config.games.get(game).and_then(|game| game.launched).is_some_and(|day| date < add_days(day.0, 14));
    let judged = traces.iter().filter(|trace| trace.least() > 0.0 && !is_launching(trace.game)).collect_vec();
    let moved = |least| judged.iter().filter_map(|trace| Some((*trace, trace.factor(least)?))).collect_vec();

    if !is_count && judged.len() >= CURRENCY_GAMES && !config.is_holiday(date) {
        let all = moved(CURRENCY_FACTOR);
        let range = all.iter().map(|(_, factor)| *factor).minmax().into_option();
        if all.len() == judged.len() && range.is_some_and(|(low, high)| high / low <= ALIKE * ALIKE) {
            return all;
        }
    }
    let mut found = moved(UNIT_FACTOR);
    // A count has no units but hundreds, thousands and so on; any other jump is traffic.
    found.retain(|(_, factor)| !is_count || is_power_of_ten(*factor));
    let is_everywhere = found.len() == judged.len();
    found.retain(|&(trace, factor)| {
        if is_everywhere && judged.len() > 1 {
            return true;
        }
        let players = trace.day.total(PLAYERS).unwrap_or(0.0).max(trace.usual(|(_, whole)| whole));
        let is_plain = is_everywhere || (trace.before.len() >= 3 && is_power_of_ten(factor));
        let is_steady = trace.usual(|(total, _)| total) >= STEADY_AMOUNT || (is_plain && trace.is_smooth());
        players >= LEAST_PLAYERS && is_steady && !(field == PLAYERS && is_traffic(tier, trace, factor, date))
    });
    found
}

fn is_power_of_ten(factor: f64) -> bool {
    (factor.log10() - factor.log10().round()).abs() <= ALIKE.log10()
}

/// Whether a jump in players is a launch or an outage: then what they do moves with them, and the
/// count of the day before stays as it was.
fn is_traffic(tier: &History, players: &Trace, factor: f64, date: Date) -> bool {
    let earlier = tier.games.get(players.game).map(|game| game.earlier(date)).unwrap_or_default();
    let followed = |field: usize| {
        let moved = players.day.total(field)? / earlier.first()?.1.total(field)?;
        Some(moved.is_normal() && moved.ln() / factor.ln() >= 0.5)
    };
    let prior_followed = tier.field(PRIOR_PLAYERS).and_then(followed) == Some(true);
    !prior_followed && (PLAYERS + 1..tier.fields.len()).any(|field| followed(field) == Some(true))
}
