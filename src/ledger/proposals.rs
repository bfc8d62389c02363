//! Proposals: bets that passed the gate, through their whole life.

use serde::{Deserialize, Serialize};

use super::{Seq, State, View, args, json_column, record};
use crate::domain::{
    AuthorKind, BetState, Date, Evidence, ExperimentId, FindingId, GameId, Mechanism, MemoryId, Move, ProposalId, Time,
    Verdict,
};
use crate::error::Result;

pub const VIEWS: &[View] = &[View::of::<Proposal>("proposals")];

json_column!(Mechanism);

record! {
    pub struct Proposal in "proposals" keyed by (id) {
        pub id: ProposalId,
        /// The night that proposed it, or the day a person placed it.
        pub date: Date,
        pub author: String,
        pub author_kind: AuthorKind,
        pub state: BetState,
        pub finding: Option<FindingId>,
        pub game: GameId,
        pub lever: String,
        pub r#move: Move,
        pub target: String,
        pub change: String,
        pub reason: String,
        pub metric: String,
        pub low: f64,
        pub high: f64,
        pub min_lift: f64,
        pub days: u32,
        pub cites: Vec<MemoryId>,
        pub variant: Option<String>,
        pub rollback: Option<String>,
        pub objection: Option<String>,
        pub why_first: Option<String>,
        pub mechanism: Option<Mechanism>,
        pub evidence: Vec<Evidence>,
        /// The commit at which the evidence was checked; `State::at` gives that data again.
        pub pinned_seq: Seq,
        /// The latest published batch at that commit.
        pub batch_date: Option<Date>,
        pub batch_version: Option<u32>,
        /// The history-only forecast, frozen with the bet.
        pub forecast_low: Option<f64>,
        pub forecast_high: Option<f64>,
        pub days_needed: Option<u32>,
        pub inconclusive_chance: Option<f64>,
        /// What a reviewer should know, such as a cited lesson that has been retired.
        pub flags: Vec<String>,
        pub reviews: Vec<Review>,
        pub experiment: Option<ExperimentId>,
        pub verdict: Option<Verdict>,
        pub verdict_note: Option<String>,
        /// The measured lift.
        pub lift: Option<f64>,
        pub covered: Option<bool>,
        pub interval_score: Option<f64>,
        /// The history-only forecast's interval score.
        pub history_score: Option<f64>,
        /// The night that gave the verdict.
        pub settled_on: Option<Date>,
    }
}

/// One decision on a proposal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub by: String,
    pub at: Time,
    /// The state it left the proposal in.
    pub state: BetState,
    pub note: Option<String>,
}

impl State {
    pub async fn proposals_in(&self, state: BetState) -> Result<Vec<Proposal>> {
        self.select("where state = $1 order by date, seq, key", args![state]).await
    }
}
