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
    pub frozen_dates: Vec<Day>,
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
            experiments_per_game: 2,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bets {}

pub(super) fn problems(_config: &Config) -> Vec<String> {
    Vec::new()
}
