//! `[boundaries]` and `[bets]`.

use serde::{Deserialize, Serialize};

use super::{Config, Day};
use crate::domain::GameId;

/// What a bet may propose.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Boundaries {
    pub levers: Vec<String>,
    /// The largest move of a parameter, as a fraction of its present value.
    pub largest_move: f64,
    pub frozen_games: Vec<GameId>,
    /// Days on which no change may start.
    pub frozen_dates: Vec<Day>,
    /// How many experiments may run in one game at once.
    pub experiments_per_game: usize,
}

impl Default for Boundaries {
    fn default() -> Self {
        let levers = ["level-difficulty", "reward", "ad-load", "placement", "onboarding", "rollback"];
        Self {
            levers: levers.map(String::from).into(),
            largest_move: 0.5,
            frozen_games: Vec::new(),
            frozen_dates: Vec::new(),
            experiments_per_game: 3,
        }
    }
}

impl Boundaries {
    /// Whether a move of this size, as a fraction, is within `largest_move`.
    pub fn allows_move(&self, share: f64) -> bool {
        share <= self.largest_move * (1.0 + 1e-9)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bets {
    /// How long a proposal waits for a decision.
    pub expire_days: u32,
    /// How long an approved bet may lack an experiment before a person is told.
    pub start_days: u32,
    /// How long the council leaves a rejected or falsified idea alone, unless it has a new finding.
    pub quiet_days: u32,
}

impl Default for Bets {
    fn default() -> Self {
        Self { expire_days: 14, start_days: 7, quiet_days: 28 }
    }
}

pub(super) fn problems(config: &Config) -> Vec<String> {
    let Config { boundaries, bets, .. } = config;
    let rules = [
        (boundaries.levers.iter().any(|lever| lever.trim().is_empty()), "boundaries.levers has an empty name"),
        (
            !(boundaries.largest_move > 0.0 && boundaries.largest_move.is_finite()),
            "boundaries.largest_move must be a positive fraction, such as 0.5",
        ),
        (boundaries.experiments_per_game == 0, "boundaries.experiments_per_game must be at least 1"),
        (bets.expire_days == 0, "bets.expire_days must be at least 1"),
        (bets.start_days == 0, "bets.start_days must be at least 1"),
    ];
    rules.into_iter().filter(|(broken, _)| *broken).map(|(_, problem)| problem.into()).collect()
}
