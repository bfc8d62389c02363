//! `[analysis]`.

use serde::{Deserialize, Serialize};

use super::Config;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Analysis {
    /// How many days back an onset may lie.
    pub lookback_days: u32,
    /// The share of a night's discoveries that may be false.
    pub false_discovery_rate: f64,
    /// The smallest relative move in retention or the north star that is a finding. Other metrics need more.
    pub smallest_shift: f64,
}

impl Default for Analysis {
    fn default() -> Self {
        Self { lookback_days: 28, false_discovery_rate: 0.02, smallest_shift: 0.02 }
    }
}

pub(super) fn problems(config: &Config) -> Vec<String> {
    let Analysis { lookback_days, false_discovery_rate, smallest_shift } = config.analysis;
    let is_fraction = |value: f64| value > 0.0 && value < 1.0;
    let rules = [
        ((1..=180).contains(&lookback_days), "analysis.lookback_days must be from 1 to 180"),
        (is_fraction(false_discovery_rate), "analysis.false_discovery_rate must be a fraction, such as 0.02"),
        (is_fraction(smallest_shift), "analysis.smallest_shift must be a fraction, such as 0.02"),
    ];
    rules.into_iter().filter(|(holds, _)| !holds).map(|(_, problem)| problem.into()).collect()
}
