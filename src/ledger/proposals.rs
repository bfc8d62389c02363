//! Proposals: bets that passed the gate, through their whole life.

use serde::{Deserialize, Serialize};

use super::settlements::Settlement;
use super::{Column, Seq, State, View, args, json_column, record};
use crate::domain::{
    AuthorKind, Bet, BetState, Better, Date, Evidence, ExperimentId, FindingId, GameId, Mechanism, MemoryId, Move,
    ProposalId, Time, Verdict,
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
        /// Its place among the bets of its night, from 1.
        pub rank: u32,
        pub game: GameId,
        pub lever: String,
        pub r#move: Move,
        pub target: String,
        pub change: String,
        pub reason: String,
        pub metric: String,
        /// The metric's better direction when the bet was approved, or placed.
        pub better: Better,
        pub low: f64,
        pub high: f64,
        /// A model's own interval, where `low` and `high` are recalibrated.
        pub raw_low: Option<f64>,
        pub raw_high: Option<f64>,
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
        /// The standard error expected of the measured lift, which the forecast includes if it is known.
        pub lift_error: Option<f64>,
        /// For 80% power on `min_lift` and on every guardrail.
        pub days_needed: Option<u32>,
        pub guardrails: Vec<Guardrail>,
        pub inconclusive_chance: Option<f64>,
        /// What a reviewer should know, such as a cited lesson that has been retired.
        pub flags: Vec<String>,
        pub reviews: Vec<Review>,
        /// The night on which a pending bet expires, a snoozed one wakes, or an approved one is chased.
        pub due_on: Option<Date>,
        pub approved_on: Option<Date>,
        /// The commit at which the prediction froze. What was published by then was known.
        pub frozen_seq: Option<Seq>,
        /// A digest of the settings that define the metric and its test, frozen with the prediction.
        pub method: Option<String>,
        pub experiment: Option<ExperimentId>,
        /// Why the bet earns no credit, whatever its experiment shows.
        pub no_credit: Option<String>,
        pub verdict: Option<Verdict>,
        pub verdict_note: Option<String>,
        /// Falsified, though the experiment was a win.
        pub too_small: bool,
        pub settlement_version: Option<u32>,
        /// The measured lift.
        pub lift: Option<f64>,
        pub covered: Option<bool>,
        pub interval_score: Option<f64>,
        /// The history-only forecast's interval score.
        pub history_score: Option<f64>,
        /// The night that gave the verdict.
        pub settled_on: Option<Date>,
    }

    /// The few columns of a settled [`Proposal`] that a track record needs. It is only ever read.
    pub struct Score in "proposals" keyed by (id) {
        pub id: ProposalId,
        pub author: String,
        pub lever: String,
        pub game: GameId,
        pub verdict: Option<Verdict>,
        pub covered: Option<bool>,
        pub interval_score: Option<f64>,
        pub history_score: Option<f64>,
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

/// A metric that the change must not harm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guardrail {
    pub metric: String,
    pub tolerated_loss: f64,
    pub days_needed: Option<u32>,
}

impl Proposal {
    /// The states of a bet that has not ended.
    pub const OPEN: [BetState; 4] = [BetState::Pending, BetState::Snoozed, BetState::Approved, BetState::Running];

    /// A pending bet, with nothing attached.
    pub fn new(id: ProposalId, bet: Bet, author: &str, author_kind: AuthorKind, date: Date) -> Self {
        Self {
            id,
            date,
            author: author.into(),
            author_kind,
            state: BetState::Pending,
            finding: None,
            rank: 1,
            game: bet.game,
            lever: bet.lever,
            r#move: bet.r#move,
            target: bet.target,
            change: bet.change,
            reason: bet.reason,
            metric: bet.metric,
            low: bet.low,
            high: bet.high,
            min_lift: bet.min_lift,
            days: bet.days,
            cites: bet.cites,
            variant: bet.variant,
            rollback: bet.rollback,
            objection: bet.objection,
            why_first: bet.why_first,
            mechanism: bet.mechanism,
            evidence: bet.evidence,
            better: Better::default(),
            pinned_seq: 0,
            guardrails: Vec::new(),
            flags: Vec::new(),
            reviews: Vec::new(),
            too_small: false,
            raw_low: None,
            raw_high: None,
            batch_date: None,
            batch_version: None,
            forecast_low: None,
            forecast_high: None,
            lift_error: None,
            days_needed: None,
            inconclusive_chance: None,
            due_on: None,
            approved_on: None,
            frozen_seq: None,
            method: None,
            experiment: None,
            no_credit: None,
            verdict: None,
            verdict_note: None,
            settlement_version: None,
            lift: None,
            covered: None,
            interval_score: None,
            history_score: None,
            settled_on: None,
        }
    }

    /// The bet as it now stands.
    pub fn bet(&self) -> Bet {
        let Self {
            game,
            lever,
            r#move,
            target,
            change,
            reason,
            metric,
            low,
            high,
            min_lift,
            days,
            cites,
            variant,
            rollback,
            objection,
            why_first,
            mechanism,
            evidence,
            ..
        } = self.clone();
        Bet {
            game,
            lever,
            r#move,
            target,
            change,
            reason,
            metric,
            low,
            high,
            min_lift,
            days,
            cites,
            variant,
            rollback,
            objection,
            why_first,
            mechanism,
            evidence,
        }
    }

    pub fn is_open(&self) -> bool {
        Self::OPEN.contains(&self.state)
    }
}

const EARLIER_ATTEMPTS: u32 = 5;

impl State {
    pub async fn proposals_in(&self, state: BetState) -> Result<Vec<Proposal>> {
        self.select("where state = $1 order by date, rank, seq, key", args![state]).await
    }

    /// The latest `limit` proposals in any of these states, the newest day first.
    pub async fn latest_proposals(
        &self,
        states: &[BetState],
        game: Option<&GameId>,
        limit: u32,
    ) -> Result<Vec<Proposal>> {
        let marks = itertools::join((0..states.len()).map(|index| format!("${}", index + 3)), ", ");
        let tail =
            format!("where game = coalesce($1, game) and state in ({marks}) order by date desc, rank, key limit $2");
        let mut values = args![game.cloned(), limit];
        values.extend(states.iter().map(Column::to_value));
        self.select(&tail, values).await
    }

    /// A game's bets that are open, rejected or falsified: those that a new one may repeat.
    pub async fn standing_ideas(&self, game: &GameId) -> Result<Vec<Proposal>> {
        let states = "state in ('pending', 'snoozed', 'approved', 'running', 'rejected') or verdict = 'falsified'";
        self.select(&format!("where game = $1 and ({states}) order by date, key"), args![game]).await
    }

    pub async fn open_bets_with_citations(&self) -> Result<Vec<Proposal>> {
        self.select("where state in ('pending', 'snoozed', 'approved', 'running') and cites <> '[]'", Vec::new()).await
    }

    /// The latest bets that pulled the same lever in the same game and have ended, those on the same target first.
    pub async fn earlier_attempts(&self, proposal: &Proposal) -> Result<Vec<Proposal>> {
        let tail = "where game = $1 and lever = $2 and date <= $3 and id <> $4 \
                    and state in ('settled', 'rejected', 'cancelled') \
                    order by case when target = $5 then 0 else 1 end, date desc, key limit $6";
        let Proposal { game, lever, date, id, target, .. } = proposal;
        self.select(tail, args![game, lever, date, id, target, EARLIER_ATTEMPTS]).await
    }

    /// The latest `limit` scored bets of one kind of author, or of one such author.
    pub async fn scored_bets(&self, kind: AuthorKind, author: Option<&str>, limit: u32) -> Result<Vec<Proposal>> {
        let tail = "where author_kind = $1 and author = coalesce($2, author) and covered is not null \
                    order by settled_on desc, key limit $3";
        self.select(tail, args![kind, author.map(String::from), limit]).await
    }

    /// Of every settled bet, or of one author's.
    pub async fn scores(&self, author: Option<&str>) -> Result<Vec<Score>> {
        let tail = "where state = 'settled' and author = coalesce($1, author) order by key";
        self.select(tail, args![author.map(String::from)]).await
    }

    pub async fn bet_bound_to(&self, experiment: &ExperimentId) -> Result<Option<Proposal>> {
        Ok(self.select("where experiment = $1", args![experiment]).await?.pop())
    }

    /// Bets that expire, wake or are chased by `night`.
    pub async fn proposals_due(&self, night: Date) -> Result<Vec<Proposal>> {
        self.select("where due_on <= $1 order by key", args![night]).await
    }

    /// Settled bets whose settlement has another version, or none, by now.
    pub async fn restated_bets(&self) -> Result<Vec<Proposal>> {
        let tail = format!(
            "where state = 'settled' and not exists (select 1 from {} where settlements.experiment = \
             proposals.experiment and settlements.version = proposals.settlement_version \
             and settlements.seq <= proposals.seq) order by key",
            self.table::<Settlement>()
        );
        self.select(&tail, Vec::new()).await
    }

    /// The latest settlement that shows how noisy a metric is: of this game if it has one.
    pub async fn noise_sample(&self, game: &GameId, metric: &str) -> Result<Option<Settlement>> {
        let tail = "where metric = $1 and result <> 'void' and lift_error > 0 and control_n > 0 and variant_n > 0 \
                    order by case when game = $2 then 0 else 1 end, end_date desc, key limit 1";
        Ok(self.select(tail, args![metric, game]).await?.pop())
    }

    /// Each valid result on an experiment's primary metric.
    pub async fn primary_results(&self) -> Result<Vec<Settlement>> {
        self.select("where is_primary = 1 and result <> 'void' order by key", Vec::new()).await
    }
}
