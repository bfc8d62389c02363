//! Findings: what the analysts saw on each night, ranked, and what they could not check.

use super::{State, View, args, record};
use crate::domain::{ChangeId, Date, Evidence, FindingId, GameId, Tier, words};
use crate::error::Result;

pub const VIEWS: &[View] = &[View::of::<Finding>("findings"), View::of::<Unchecked>("unchecked")];

words! {
    pub enum FindingKind {
        /// A level became harder.
        Regression,
        /// A level has long been far harder than its neighbours.
        Wall,
        /// Fewer of those who see a placement enter.
        Entry,
        /// Players arrive through worse placements, though each placement does as well as before.
        Mix,
        /// More ads, and a worse north star.
        AdLoad,
        /// Any other metric became worse, in a placement or a whole game.
        Shift,
    }
}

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
        pub kind: FindingKind,
        /// The first night that saw this cause.
        pub first_seen: Date,
        /// The metric before the onset or, for a wall, at the neighbouring levels.
        pub usual: f64,
        pub observed: f64,
        /// The share of the game's north star that this costs, where that can be measured or estimated.
        pub north_star_loss: Option<f64>,
        /// Changes that fit equally well, so that none is blamed.
        pub suspects: Vec<ChangeId>,
    }

    /// Something that an analyst could not check on a night, and why.
    pub struct Unchecked in "unchecked" keyed by (date, note) {
        pub date: Date,
        pub analyst: String,
        pub note: String,
    }
}

impl Finding {
    pub fn is_new(&self) -> bool {
        self.first_seen == self.date
    }
}

impl State {
    pub async fn findings_on(&self, date: Date) -> Result<Vec<Finding>> {
        self.select("where date = $1 order by rank", args![date]).await
    }

    /// The latest night first.
    pub async fn findings_between(&self, from: Date, to: Date) -> Result<Vec<Finding>> {
        self.select("where date >= $1 and date <= $2 order by date desc, rank", args![from, to]).await
    }

    pub async fn unchecked_on(&self, date: Date) -> Result<Vec<Unchecked>> {
        self.select("where date = $1 order by key", args![date]).await
    }
}
