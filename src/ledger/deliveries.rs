//! Deliveries: an approved bet's way into the game, and the rows it leaves for the next night.

use serde::{Deserialize, Serialize};

use super::proposals::Proposal;
use super::{Blob, State, View, args, json_column, record};
use crate::domain::{Change, ChangeId, Date, Experiment, ExperimentId, GameId, ProposalId, Time, words};
use crate::error::Result;

pub const VIEWS: &[View] = &[View::of::<Delivery>("deliveries")];

words! {
    /// Who does the work: the built-in runner, or the team's own system.
    pub enum Route { Runner, Webhook }

    pub enum DeliveryState {
        /// The runner has a step to do.
        Working,
        /// The team's system has the job.
        Sent,
        /// It passed every gate, and waits for a person.
        Review,
        Emitted,
        Failed,
        Rejected,
        /// Its bet was cancelled, or reached the game another way.
        Closed,
    }

    pub enum Step { Worktree, Edit, Validate, Build, Play, Emit }

    pub enum Gate { Loads, Console, Draws, Input, Wins, Restarts, Lifecycle, Seed, Scope }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GateResult {
    pub gate: Gate,
    pub passed: bool,
    /// What was seen.
    pub detail: String,
}

json_column!(Change, Experiment);

record! {
    /// One bet's job. Each finished step is a new version, and that is the checkpoint.
    pub struct Delivery in "deliveries" keyed by (id) {
        pub id: ProposalId,
        pub game: GameId,
        pub route: Route,
        pub state: DeliveryState,
        /// Counts a person's retries, from 1.
        pub run: u32,
        /// The day on which this run began; its tasks have this date.
        pub date: Date,
        pub opened_at: Time,
        /// The runner's next step, or the one that it failed at.
        pub step: Option<Step>,
        /// Counts this run's edits, from 1.
        pub attempt: u32,
        /// How long this run's steps have taken.
        pub seconds: f64,
        /// The git commits that it starts from, and that holds the change.
        pub base: Option<String>,
        pub revision: Option<String>,
        /// The parameters that moved, in words.
        pub summary: Option<String>,
        pub diff: Option<String>,
        pub gates: Vec<GateResult>,
        /// The build's output, and what the game said and logged while it was played.
        pub log: Vec<String>,
        /// Why the last attempt failed.
        pub problems: Vec<String>,
        /// What it waits for, or why it ended.
        pub note: Option<String>,
        /// When the watchdog speaks up about a job that was sent.
        pub due_at: Option<Time>,
        pub decided_by: Option<String>,
        /// A digest of the last callback, by which its repeat is known.
        pub callback: Option<String>,
        pub experiment: Option<ExperimentId>,
    }

    pub struct Screenshot in "screenshots" keyed by (delivery, revision, name) {
        pub delivery: ProposalId,
        pub revision: String,
        pub name: String,
        pub png: Blob,
    }

    /// Appears in `changes` until a batch has a row with the same id.
    pub struct EmittedChange in "emitted_changes" keyed by (id) {
        pub id: ChangeId,
        pub change: Change,
    }

    /// Appears in `experiments` until a batch has a row with the same id.
    pub struct EmittedExperiment in "emitted_experiments" keyed by (id) {
        pub id: ExperimentId,
        pub experiment: Experiment,
    }
}

impl Delivery {
    /// The branch that emitting leaves in the game's repository.
    pub fn branch(&self) -> String {
        format!("reckon/{}", self.id)
    }
}

impl State {
    /// Approved bets that have no delivery.
    pub async fn undelivered_bets(&self) -> Result<Vec<Proposal>> {
        let tail = format!(
            "where state = 'approved' and not exists (select 1 from {} where deliveries.key = proposals.key) \
             order by seq, key",
            self.table::<Delivery>()
        );
        self.select(&tail, Vec::new()).await
    }

    /// The deliveries that have not ended, oldest first.
    pub async fn open_deliveries(&self) -> Result<Vec<Delivery>> {
        self.select("where state in ('working', 'sent', 'review') order by opened_at, key", Vec::new()).await
    }

    /// Those that wait for a person come first, and then the latest.
    pub async fn latest_deliveries(&self, limit: u32) -> Result<Vec<Delivery>> {
        let tail = "order by case when state = 'review' then 0 else 1 end, opened_at desc, key limit $1";
        self.select(tail, args![limit]).await
    }

    pub async fn screenshot(&self, delivery: &Delivery, name: &str) -> Result<Option<Screenshot>> {
        Ok(self
            .select("where delivery = $1 and revision = $2 and name = $3", args![delivery.id, delivery.revision, name])
            .await?
            .pop())
    }

    /// The names of the screenshots of a delivery's present revision.
    pub async fn screenshot_names(&self, delivery: &Delivery) -> Result<Vec<String>> {
        let sql = format!(
            "select name from {} where delivery = $1 and revision = $2 order by name",
            self.table::<Screenshot>()
        );
        self.values(sql, args![delivery.id, delivery.revision]).await
    }
}
