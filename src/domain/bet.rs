//! A bet as its author writes it, before the gate has seen it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{GameId, MemoryId, Move};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bet {
    pub game: GameId,
    /// One of the allowed levers.
    pub lever: String,
    /// Which way the lever goes.
    pub r#move: Move,
    /// What is changed, such as "level 17".
    pub target: String,
    /// The exact change, such as "moves: 22 -> 26".
    pub change: String,
    pub reason: String,
    pub metric: String,
    /// Low end of the 80% interval for the measured lift, as a fraction with its own sign.
    pub low: f64,
    /// High end of that interval.
    pub high: f64,
    /// The falsifier: the smallest gain worth having, as a fraction. Always positive.
    pub min_lift: f64,
    /// How many days the experiment runs.
    pub days: u32,
    /// Ids of the lessons relied on.
    #[serde(default)]
    pub cites: Vec<MemoryId>,
    /// The arm that carries the change, where the experiment has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// How to undo the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollback: Option<String>,
    /// The strongest objection to this bet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub objection: Option<String>,
    /// Why this comes before the runner-up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why_first: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mechanism: Option<Mechanism>,
    #[serde(default)]
    pub evidence: Vec<Evidence>,
}

/// A figure, and the query that gives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// What the figure is, in words.
    pub claim: String,
    /// SQL over published data that returns one row with one number.
    pub query: String,
    /// The query's result; it is compared at the precision written here.
    pub value: f64,
}

/// An intermediate metric that should move if the bet works for the reason it gives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mechanism {
    pub metric: String,
    pub r#move: Move,
}
