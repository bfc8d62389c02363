//! `[settlement]`.

use serde::{Deserialize, Serialize};

use super::Config;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settlement {
    /// Of two-sided intervals and tests.
    pub confidence: f64,
    /// How long an experiment waits for its final snapshot before it goes to a person.
    pub grace_days: u32,
}

impl Default for Settlement {
    fn default() -> Self {
        Self { confidence: 0.95, grace_days: 3 }
    }
}

impl Settlement {
    /// The chance of a false result that is accepted.
    pub fn alpha(&self) -> f64 {
        // In binary, 1 - 0.95 is a little over 0.05.
        ((1.0 - self.confidence) * 1e9).round() / 1e9
    }
}

pub(super) fn problems(config: &Config) -> Vec<String> {
    if (0.5..=0.9999).contains(&config.settlement.confidence) {
        return Vec::new();
    }
    vec!["settlement.confidence must be a fraction from 0.5 to 0.9999, such as 0.95".into()]
}
