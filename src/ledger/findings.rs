//! Findings: what the analysts saw on each night, ranked.

use super::{State, View, args, record};
use crate::domain::{ChangeId, Date, Evidence, FindingId, GameId, Tier};
use crate::error::Result;

pub const VIEWS: &[View] = &[View::of::<Finding>("findings")];

record! {
    pub struct Finding in "findings" keyed by (date, id) {
        pub date: Date,
        /// The same on every night that sees the same cause.
        pub id: FindingId,
        pub rank: u32,
        pub game: GameId,
        pub metric: String,
        pub tier: Tier,
        /// The placement or level.
        pub subject: Option<String>,
        /// The date it began; none if long-standing.
        pub onset: Option<Date>,
        pub change_id: Option<ChangeId>,
        pub players_at_stake: f64,
        pub analyst: String,
        pub summary: String,
        pub evidence: Vec<Evidence>,
    }
}

impl State {
    pub async fn findings_on(&self, date: Date) -> Result<Vec<Finding>> {
        self.select("where date = $1 order by rank", args![date]).await
    }
}
