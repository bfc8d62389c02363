//! Totals for a job's summary and for monitoring.

use super::memories::Memory;
use super::outbox::{Outgoing, SendState};
use super::proposals::Proposal;
use super::settlements::Settlement;
use super::tasks::Task;
use super::{State, args};
use crate::domain::{BetState, Date, Layer, Outcome, TaskState};
use crate::error::Result;

const ENDED: &str = "where end_date >= $1 and end_date <= $2";

impl State {
    /// Settlement rows with this result, of the experiments that ended from one date to another.
    pub async fn count_results(&self, from: Date, to: Date, result: Outcome) -> Result<usize> {
        Ok(self.count::<Settlement>(&format!("{ENDED} and result = $3"), args![from, to, result]).await? as usize)
    }

    pub async fn count_experiments_ended(&self, from: Date, to: Date) -> Result<usize> {
        let sql = format!("select count(distinct experiment) from {} {ENDED}", self.table::<Settlement>());
        Ok(self.value::<u64>(sql, args![from, to]).await? as usize)
    }

    pub async fn count_memories(&self, layer: Layer) -> Result<usize> {
        Ok(self.count::<Memory>("where layer = $1", args![layer]).await? as usize)
    }

    pub async fn count_tasks_in(&self, state: TaskState) -> Result<u64> {
        self.count::<Task>("where state = $1", args![state]).await
    }

    pub async fn count_proposals_in(&self, state: BetState) -> Result<u64> {
        self.count::<Proposal>("where state = $1", args![state]).await
    }

    pub async fn count_outgoing_in(&self, state: SendState) -> Result<u64> {
        self.count::<Outgoing>("where state = $1", args![state]).await
    }
}
