//! All that settlement needs to know of one experiment's per-player rows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Joint, Moments};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExperimentSummary {
    pub arms: BTreeMap<String, ArmSummary>,
    /// How many players appear in more than one arm.
    pub players_in_two_arms: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ArmSummary {
    /// Every row of the arm, whichever of its cells are empty.
    pub players: u64,
    pub metrics: BTreeMap<String, MetricSummary>,
    /// Ratio metrics: `x` is the denominator and `y` the numerator.
    pub ratios: BTreeMap<String, Joint>,
    /// By segment column, then by its value, then by metric.
    pub segments: BTreeMap<String, BTreeMap<String, BTreeMap<String, Moments>>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MetricSummary {
    /// Of the known values. With none, `min` and `max` are zero.
    pub moments: Moments,
    pub min: f64,
    pub max: f64,
    /// Whether every known value is 0 or 1.
    pub binary: bool,
    /// Where there is a `pre_` column: `x` is it and `y` the metric, for the players who have both.
    pub with_pre: Option<Joint>,
    pub capped: Option<Capped>,
}

/// The same figures after capping, at one value for all the experiment's arms.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Capped {
    pub cap: f64,
    pub moments: Moments,
    pub with_pre: Option<Joint>,
}
