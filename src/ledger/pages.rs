//! The bounded reads behind the report and the pages' lists.

use super::batches::Batch;
use super::proposals::Proposal;
use super::tasks::Task;
use super::{State, args};
use crate::domain::{BetState, Date};
use crate::error::Result;

impl State {
    /// The latest date that a night was run, or a batch offered, for; and the nearest on each side of `date`.
    pub async fn night_before(&self, date: Option<Date>) -> Result<Option<Date>> {
        let sql = format!(
            "select date from {} where job in ('nightly', 'backfill') and date < $1 order by date desc limit 1",
            self.table::<Task>()
        );
        self.value(sql, args![date.map_or("9999".into(), |date| date.to_string())]).await
    }

    pub async fn night_after(&self, date: Date) -> Result<Option<Date>> {
        let sql = format!(
            "select date from {} where job in ('nightly', 'backfill') and date > $1 order by date limit 1",
            self.table::<Task>()
        );
        self.value(sql, args![date]).await
    }

    /// The latest batch that is published and dated no later than `date`.
    pub async fn published_by(&self, date: Date) -> Result<Option<Batch>> {
        Ok(self.select("where date <= $1 and state = 'published' order by date desc limit 1", args![date]).await?.pop())
    }

    pub async fn count_proposals(&self, state: BetState) -> Result<u64> {
        self.count::<Proposal>("where state = $1", args![state]).await
    }

    pub async fn newest_pending(&self, limit: u32) -> Result<Vec<Proposal>> {
        self.select("where state = 'pending' order by date desc, seq, key limit $1", args![limit]).await
    }

    pub async fn proposed_on(&self, date: Date, limit: u32) -> Result<Vec<Proposal>> {
        self.select("where date = $1 order by key limit $2", args![date, limit]).await
    }

    pub async fn verdicts_on(&self, date: Date) -> Result<Vec<Proposal>> {
        self.select("where settled_on = $1 order by key", args![date]).await
    }

    pub async fn attempts_before(&self, proposal: &Proposal) -> Result<Vec<Proposal>> {
        let tail = "where game = $1 and lever = $2 and key <> $3 and state in ('settled', 'rejected') order by date desc, key limit 5";
        self.select(tail, args![proposal.game, proposal.lever, proposal.id]).await
    }
}
