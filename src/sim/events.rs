//! What happens to the games: planted problems, and harmless changes that look like their causes.

use std::ops::RangeInclusive;

use super::{Chance, Portfolio};
use crate::domain::{Change, ChangeId, Date, GameId, Move, Tier};

/// A factor on one of a game's dials. Levels and placements are given by index, from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    ClearRate(usize, f64),
    EntryRate(usize, f64),
    Impressions(usize, f64),
    AdLoad(f64),
    Retention(f64),
    Traffic(f64),
}

/// The kinds of problem that [`Portfolio::plant`] sizes and places by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Problem {
    /// A level becomes much harder.
    BrokenLevel,
    /// Fewer of those who see a placement enter.
    WeakEntry,
    /// The placement with the least loyal players is shown far more.
    PoorMix,
    /// More ads drive players away.
    HeavyAds,
    /// Retention falls across the game.
    BadRelease,
}

/// What a finding should say about something planted.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    pub game: GameId,
    pub tier: Tier,
    pub subject: Option<String>,
    pub onset: Date,
    pub change_id: Option<ChangeId>,
}

#[derive(Clone, Debug)]
pub(super) struct Event {
    pub game: usize,
    pub days: RangeInclusive<Date>,
    pub effects: Vec<Effect>,
    pub change: Option<Change>,
}

/// Problems and decoys draw on the same summaries, so the words tell nothing.
const SUMMARIES: [&str; 8] = [
    "Weekly content update",
    "Tuning pass",
    "Bug fixes and performance work",
    "Reworked the difficulty curve",
    "Updated the ad SDK",
    "New icon and store art",
    "Economy rebalance",
    "Refreshed the menus",
];

/// The placement whose players are least loyal.
const FEED: usize = 2;

impl Effect {
    /// The same dial, turned by its factor to this power: -1 undoes it.
    pub(super) fn powf(self, power: f64) -> Self {
        match self {
            Self::ClearRate(level, factor) => Self::ClearRate(level, factor.powf(power)),
            Self::EntryRate(placement, factor) => Self::EntryRate(placement, factor.powf(power)),
            Self::Impressions(placement, factor) => Self::Impressions(placement, factor.powf(power)),
            Self::AdLoad(factor) => Self::AdLoad(factor.powf(power)),
            Self::Retention(factor) => Self::Retention(factor.powf(power)),
            Self::Traffic(factor) => Self::Traffic(factor.powf(power)),
        }
    }
}

impl Portfolio {
    /// From `date` on, a game is under `effect`, and no change is logged for it.
    pub fn shift(&mut self, game: usize, date: Date, effect: Effect) -> Cause {
        self.events.push(Event { game, days: date..=Date::MAX, effects: vec![effect], change: None });
        let game = &self.games[game];
        let (tier, subject) = match effect {
            Effect::ClearRate(level, _) => (Tier::Level, Some((level + 1).to_string())),
            Effect::EntryRate(placement, _) | Effect::Impressions(placement, _) => {
                (Tier::Placement, Some(game.placements[placement].name.to_owned()))
            }
            Effect::AdLoad(_) | Effect::Retention(_) | Effect::Traffic(_) => (Tier::Game, None),
        };
        Cause { game: game.id.clone(), tier, subject, onset: date, change_id: None }
    }

    /// As [`Self::shift`], with a row in `changes` that names its lever or level only some of the time.
    pub fn release(&mut self, game: usize, date: Date, effect: Effect) -> Cause {
        let cause = self.shift(game, date, effect);
        let mut chance = self.chance(("release", game, date, self.events.len()));
        let mut change = self.change(game, date, &mut chance);
        let way = |up: bool| Some(if up { Move::Up } else { Move::Down });
        let (lever, r#move) = match effect {
            Effect::ClearRate(_, factor) => (Some("level-difficulty"), way(factor < 1.0)),
            Effect::EntryRate(..) => (Some("placement"), None),
            Effect::Impressions(_, factor) => (Some("placement"), way(factor > 1.0)),
            Effect::AdLoad(factor) => (Some("ad-load"), way(factor > 1.0)),
            Effect::Retention(_) => (Some("reward"), Some(Move::Down)),
            Effect::Traffic(_) => (None, None),
        };
        // How often a placement is shown is no part of a build, so its change is always logged as such.
        if chance.happens(0.75) || matches!(effect, Effect::Impressions(..)) {
            (change.lever, change.r#move) = (lever.map(String::from), r#move);
            change.level = cause.subject.clone().filter(|_| cause.tier == Tier::Level);
        }
        let change_id = Some(change.change_id.clone());
        if let Some(event) = self.events.last_mut() {
            event.change = Some(change);
        }
        Cause { change_id, ..cause }
    }

    /// Releases a problem of this kind, at a seeded place and size.
    pub fn plant(&mut self, game: usize, date: Date, problem: Problem) -> Cause {
        let mut chance = self.chance(("plant", game, date));
        let nature = &self.games[game];
        let effect = match problem {
            Problem::BrokenLevel => {
                let level = chance.index(nature.levels.len() * 2 / 3);
                let level = if nature.gate == Some(level) { level - 1 } else { level };
                Effect::ClearRate(level, chance.between(0.45..0.8))
            }
            Problem::WeakEntry => Effect::EntryRate(chance.index(2), chance.between(0.55..0.8)),
            Problem::PoorMix => Effect::Impressions(FEED, chance.between(2.2..3.2)),
            Problem::HeavyAds => Effect::AdLoad(chance.between(1.4..1.8)),
            Problem::BadRelease => Effect::Retention(chance.between(0.85..0.93)),
        };
        self.release(game, date, effect)
    }

    /// The changes logged on `date`.
    pub fn changes_on(&self, date: Date) -> Vec<Change> {
        let real = self.events.iter().filter_map(|event| event.change.clone()).filter(|change| change.date == date);
        let open = self.games.iter().filter(|game| game.is_open(date));
        let mut changes: Vec<Change> = real.chain(open.filter_map(|game| self.decoy(game.index, date))).collect();
        changes.sort_by(|a, b| a.change_id.cmp(&b.change_id));
        changes
    }

    fn decoy(&self, game: usize, date: Date) -> Option<Change> {
        let mut chance = self.chance(("decoy", game, date));
        if !chance.happens(self.scenario.decoys_per_week / 7.0) {
            return None;
        }
        let mut change = self.change(game, date, &mut chance);
        let levers = [None, Some("level-difficulty"), Some("reward"), Some("ad-load"), Some("placement")];
        let lever = levers[chance.index(levers.len())];
        change.lever = lever.map(String::from);
        change.r#move = lever.map(|_| if chance.happens(0.5) { Move::Up } else { Move::Down });
        change.level = (lever == levers[1]).then(|| (1 + chance.index(self.scenario.levels)).to_string());
        Some(change)
    }

    pub(super) fn change(&self, game: usize, date: Date, chance: &mut Chance) -> Change {
        let days = (date - self.scenario.start).num_days().max(0);
        Change {
            change_id: format!("c-{:07x}", chance.index(1 << 28)).into(),
            date,
            game: self.games[game].id.clone(),
            summary: SUMMARIES[chance.index(SUMMARIES.len())].to_owned(),
            version: Some(format!("3.{}.{}", days / 7, days % 7)),
            lever: None,
            r#move: None,
            level: None,
            experiment: None,
        }
    }
}
