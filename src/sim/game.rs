//! One game's hidden nature, and how its players answer when its dials are turned.

use super::{Chance, Effect, Scenario};
use crate::domain::{Date, GameId};

const NAMES: [&str; 12] = [
    "zuma",
    "tile-town",
    "merge-farm",
    "word-trail",
    "block-drop",
    "solitaire",
    "bubble-cove",
    "fish-frenzy",
    "sudoku",
    "idle-mine",
    "tower-dash",
    "mahjong",
];

/// Each placement's name, share of the players, entry rate, and its players' retention against the game's.
const PLACEMENTS: [(&str, f64, f64, f64); 4] =
    [("home", 0.42, 0.12, 1.1), ("search", 0.2, 0.3, 1.2), ("feed", 0.24, 0.04, 0.6), ("push", 0.14, 0.08, 0.95)];

/// The share of those who quit a level who would otherwise have come back the next day.
const QUITTERS_LOST: f64 = 0.9;

#[derive(Clone, Debug)]
pub(super) struct Game {
    pub index: usize,
    pub id: GameId,
    pub launched: Option<Date>,
    pub players: f64,
    /// Relative growth a day.
    pub growth: f64,
    /// How much more is played at weekends.
    pub weekend: f64,
    base_retention: f64,
    pub play_seconds: f64,
    pub ad_views: f64,
    pub revenue: f64,
    /// The elasticity of retention to ad load, negated.
    ad_aversion: f64,
    /// The share of those who fail a level who quit.
    pub quit_share: f64,
    pub placements: Vec<Placement>,
    pub levels: Vec<Level>,
    /// A level that is hard on purpose.
    pub gate: Option<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Placement {
    pub name: &'static str,
    pub share: f64,
    pub entry_rate: f64,
    pub loyalty: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Level {
    /// The share of a day's players who try it.
    pub reach: f64,
    pub clear_rate: f64,
    /// What the clear rate would be if the level were no wall.
    pub fair_rate: f64,
}

/// Factors on a game's nature. All are 1 until something happens.
#[derive(Clone, Debug)]
pub(super) struct Dials {
    pub clear: Vec<f64>,
    pub entry: Vec<f64>,
    pub impressions: Vec<f64>,
    pub ad_load: f64,
    pub retention: f64,
    pub traffic: f64,
}

impl Game {
    pub fn new(scenario: &Scenario, index: usize) -> Self {
        let mut chance = Chance::new(scenario.seed, ("game", index));
        let (name, round) = (NAMES[index % NAMES.len()], index / NAMES.len());
        let (smallest, largest) = (*scenario.players.start(), *scenario.players.end());
        let place = index as f64 / (scenario.games - 1).max(1) as f64;
        let placement = |&(name, share, entry_rate, loyalty): &(_, f64, f64, f64)| Placement {
            name,
            share: share * chance.factor(0.15),
            entry_rate: entry_rate * chance.factor(0.2),
            loyalty: loyalty * chance.factor(0.04),
        };
        let placements = PLACEMENTS.iter().map(placement).collect();
        let (levels, gate) = levels(scenario, &mut chance);
        Self {
            index,
            id: if round == 0 { name.into() } else { format!("{name}-{}", round + 1).into() },
            launched: scenario.launches.iter().find(|(game, _)| *game == index).map(|(_, date)| *date),
            players: largest * (smallest / largest).powf(place),
            growth: chance.between(-0.0008..0.0012),
            weekend: chance.between(0.08..0.25),
            base_retention: chance.between(0.3..0.45),
            play_seconds: chance.between(400.0..1100.0),
            ad_views: chance.between(2.5..6.0),
            revenue: chance.between(0.03..0.12),
            ad_aversion: chance.between(0.14..0.26),
            quit_share: chance.between(0.25..0.4),
            placements,
            levels,
            gate,
        }
    }

    pub fn is_open(&self, date: Date) -> bool {
        self.launched.is_none_or(|launched| launched <= date)
    }

    pub fn clear_rate(&self, level: usize, dials: &Dials) -> f64 {
        (self.levels[level].clear_rate * dials.clear[level]).min(0.98)
    }

    /// The retention of a placement of ordinary loyalty.
    pub fn stickiness(&self, dials: &Dials) -> f64 {
        let more_failing =
            |(index, level): (usize, &Level)| level.reach * (level.clear_rate - self.clear_rate(index, dials));
        let more_quitting = self.levels.iter().enumerate().map(more_failing).sum::<f64>() * self.quit_share;
        let kept = (1.0 - QUITTERS_LOST * more_quitting).max(0.1);
        (self.base_retention * kept * dials.retention * dials.ad_load.powf(-self.ad_aversion)).min(0.7)
    }

    pub fn retention(&self, dials: &Dials) -> f64 {
        let loyal: f64 =
            self.shares(dials).zip(&self.placements).map(|(share, placement)| share * placement.loyalty).sum();
        self.stickiness(dials) * loyal / self.entries(dials)
    }

    /// The players that the placements bring, where about 1 is usual.
    pub fn entries(&self, dials: &Dials) -> f64 {
        self.shares(dials).sum()
    }

    fn shares(&self, dials: &Dials) -> impl Iterator<Item = f64> {
        itertools::izip!(&self.placements, &dials.entry, &dials.impressions)
            .map(|(placement, entry, impressions)| placement.share * entry * impressions)
    }

    /// Players who come back add to the next day's, so traffic follows retention.
    pub fn traffic(&self, dials: &Dials) -> f64 {
        dials.traffic * (1.0 - self.base_retention) / (1.0 - self.stickiness(dials))
    }
}

/// Levels get slowly harder and rarer. With walls, a game has up to three, and one may be a deliberate gate.
fn levels(scenario: &Scenario, chance: &mut Chance) -> (Vec<Level>, Option<usize>) {
    let count = scenario.levels;
    let level = |index: usize| {
        let depth = index as f64 / count as f64;
        let fair_rate = (0.92 - 0.2 * depth + 0.025 * chance.normal()).min(0.97);
        Level { reach: 0.55 * (-2.2 * depth).exp(), clear_rate: fair_rate, fair_rate }
    };
    let mut levels: Vec<Level> = (0..count).map(level).collect();
    let mut gate = None;
    if scenario.walls && count >= 8 {
        for _ in 0..chance.index(4).min(count / 8) {
            let index = 2 + chance.index(count - 3);
            levels[index].clear_rate = levels[index].fair_rate * chance.between(0.4..0.6);
            gate = gate.or(chance.happens(0.25).then_some(index));
        }
    }
    (levels, gate)
}

impl Dials {
    pub fn new(game: &Game) -> Self {
        let placements = vec![1.0; game.placements.len()];
        Self {
            clear: vec![1.0; game.levels.len()],
            entry: placements.clone(),
            impressions: placements,
            ad_load: 1.0,
            retention: 1.0,
            traffic: 1.0,
        }
    }

    pub fn turn(&mut self, effect: Effect) {
        let (dial, factor) = match effect {
            Effect::ClearRate(level, factor) => (self.clear.get_mut(level), factor),
            Effect::EntryRate(placement, factor) => (self.entry.get_mut(placement), factor),
            Effect::Impressions(placement, factor) => (self.impressions.get_mut(placement), factor),
            Effect::AdLoad(factor) => (Some(&mut self.ad_load), factor),
            Effect::Retention(factor) => (Some(&mut self.retention), factor),
            Effect::Traffic(factor) => (Some(&mut self.traffic), factor),
        };
        if let Some(dial) = dial {
            *dial *= factor;
        }
    }
}
