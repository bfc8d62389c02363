//! `[checks]`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Config;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Checks {
    /// Whether a game whose reports fail is left out, so that the others are published.
    pub quarantine: bool,
    /// Whether one player can be counted in several of a game's placements.
    pub placements_overlap: bool,
    /// How far one tier's players may be from another's, as a fraction of the game's.
    pub reconcile_within: f64,
    /// By rule, the rows that may be set aside in each source: a share if under 1, else a number of rows.
    pub tolerances: BTreeMap<String, f64>,
}

impl Default for Checks {
    fn default() -> Self {
        Self { quarantine: false, placements_overlap: false, reconcile_within: 0.02, tolerances: BTreeMap::new() }
    }
}

impl Checks {
    /// Whether `bad` of a source's `all` rows may break this rule.
    pub fn tolerates(&self, rule: &str, bad: usize, all: usize) -> bool {
        let most = |&tolerance: &f64| if tolerance < 1.0 { tolerance * all as f64 } else { tolerance };
        // A share such as 0.07 of 100 rows must not fall short of 7 by a rounding.
        self.tolerances.get(rule).is_some_and(|tolerance| bad < all && bad as f64 <= most(tolerance) + 1e-9)
    }
}

pub(super) fn problems(config: &Config) -> Vec<String> {
    let mut problems = Vec::new();
    if !(0.0..1.0).contains(&config.checks.reconcile_within) {
        problems.push("checks.reconcile_within must be a fraction under 1, such as 0.02".into());
    }
    for (rule, &tolerance) in &config.checks.tolerances {
        if !(tolerance >= 0.0 && (tolerance < 1.0 || tolerance.fract() == 0.0)) {
            problems.push(format!("checks.tolerances.{rule} must be a share such as 0.01, or a number of rows"));
        }
    }
    problems
}
