//! Rows of the `experiments`, `ab_snapshots` and `changes` sources.

use serde::{Deserialize, Serialize};

use super::{ChangeId, Date, ExperimentId, GameId, Move, ProposalId};
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    pub experiment: ExperimentId,
    pub game: GameId,
    pub start_date: Date,
    pub end_date: Date,
    pub control: String,
    pub primary_metric: String,
    /// As written, such as `control:90|big:10`. None means equal.
    pub split: Option<String>,
    pub lever: Option<String>,
    pub r#move: Option<Move>,
    pub proposal: Option<ProposalId>,
}

impl Experiment {
    /// Reads a planned split as each arm's name and weight.
    pub fn parse_split(text: &str) -> Result<Vec<(String, f64)>> {
        let arm = |part: &str| {
            let (name, weight) = part.rsplit_once([':', '：', '='])?;
            let weight: f64 = weight.trim().trim_end_matches('%').trim().parse().ok()?;
            (weight.is_finite() && weight >= 0.0).then(|| (name.trim().to_owned(), weight))
        };
        let arms: Option<Vec<_>> = text.split(['|', ',', ';']).map(arm).collect();
        arms.filter(|arms| {
            itertools::Itertools::all_unique(&mut arms.iter().map(|(name, _)| name))
                && arms.iter().any(|(_, weight)| *weight > 0.0)
        })
        .ok_or_else(|| {
            Error::refused(format!("{text:?} is not a split"))
                .hint("give each arm once, with its share, such as control:90|big:10")
        })
    }
}

/// One arm's figures for one metric, cumulative since the experiment's start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub date: Date,
    pub experiment: ExperimentId,
    pub variant: String,
    pub metric: String,
    pub n: i64,
    pub mean: Option<f64>,
    /// The sample variance.
    pub variance: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub change_id: ChangeId,
    pub date: Date,
    pub game: GameId,
    pub summary: String,
    pub version: Option<String>,
    pub lever: Option<String>,
    pub r#move: Option<Move>,
    pub level: Option<String>,
    pub experiment: Option<ExperimentId>,
}
