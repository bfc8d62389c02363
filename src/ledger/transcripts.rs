//! Transcripts, and the cost of each model call.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Seq, State, View, args, record};
use crate::domain::{Date, ProposalId, TaskState, Time, words};
use crate::error::Result;

pub const VIEWS: &[View] = &[
    View::of::<Sitting>("sittings"),
    View::of::<Transcript>("transcripts"),
    View::of::<Turn>("turns"),
    View::of::<ModelCall>("model_calls"),
];

words! {
    pub enum TurnKind {
        /// The system prompt.
        Instructions,
        /// The task as it was put.
        Brief,
        /// What the model said, and the tools it called.
        Reply,
        /// A reply that was cut off, refused or malformed. Nothing in it was acted on.
        Discarded,
        /// A tool with side effects was about to run.
        Started,
        /// The one result of a tool call.
        Result,
        /// The runtime told the model what was missing or wrong.
        Nudge,
        /// The model's summary of the turns before it, sent in their place.
        Summary,
    }

    pub enum CallOutcome { Complete, Truncated, Refused, Malformed, Failed }
}

record! {
    /// One meeting of the council. It stays `running` until its proposals commit, so a run that finds
    /// it so resumes it, and a run that finds it ended starts the next.
    pub struct Sitting in "sittings" keyed by (id) {
        /// Each of its transcripts' ids is this, a dot and the conversation's name.
        pub id: String,
        pub job: String,
        pub date: Date,
        pub number: u32,
        /// A fingerprint of the data and settings that it works from.
        pub input: String,
        /// The commit that its tools read.
        pub pinned_seq: Seq,
        pub opened_at: Time,
        pub state: TaskState,
        pub proposals: Vec<ProposalId>,
    }

    /// One conversation with a model.
    pub struct Transcript in "transcripts" keyed by (id) {
        pub id: String,
        /// With `date` and `task`, the row of `tasks` that it served.
        pub job: String,
        pub date: Date,
        pub task: String,
        /// What it was for, such as `triage` or `challenge by levels`.
        pub title: String,
        pub role: String,
        pub model: String,
        pub started_at: Time,
        /// `running`, `done` or `failed`.
        pub state: TaskState,
        /// Why it failed.
        pub note: Option<String>,
    }

    /// Written once and never replaced.
    pub struct Turn in "turns" keyed by (transcript, number) {
        pub transcript: String,
        /// From 1.
        pub number: u32,
        pub kind: TurnKind,
        pub text: String,
        /// Those that a reply makes, or the one that a result answers.
        pub calls: Vec<ToolCall>,
        /// Whether a result is an error or a refusal.
        pub failed: bool,
        /// A reply as it must be sent back, with any signed reasoning.
        #[serde(skip)]
        pub wire: Option<String>,
    }

    pub struct ModelCall in "model_calls" keyed by (transcript, turn) {
        pub transcript: String,
        /// The turn that it wrote, or would have.
        pub turn: u32,
        pub job: String,
        pub date: Date,
        pub task: String,
        pub model: String,
        pub outcome: CallOutcome,
        /// Requests made, retries included.
        pub attempts: u32,
        pub seconds: f64,
        /// As the provider reported them, cached ones included; unknown if it did not.
        pub input_tokens: Option<u64>,
        pub cached_tokens: Option<u64>,
        pub output_tokens: Option<u64>,
        /// Unknown without both the tokens and a price.
        pub cost: Option<f64>,
        /// What counts against the ceilings: the reported figures, or else an estimate.
        pub charged_tokens: u64,
        pub charged_cost: f64,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub tool: String,
    pub arguments: serde_json::Value,
}

/// Some model calls, added up. Each sum is of the calls that know the figure, and unknown if none does.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Usage {
    pub calls: u64,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost: Option<f64>,
    /// Calls whose cost is unknown, and so not in `cost`.
    pub unpriced_calls: u64,
}

impl Usage {
    pub fn of<'a>(calls: impl IntoIterator<Item = &'a ModelCall>) -> Self {
        fn add<T: std::ops::Add<Output = T>>(sum: Option<T>, more: Option<T>) -> Option<T> {
            sum.into_iter().chain(more).reduce(T::add)
        }
        calls.into_iter().fold(Self::default(), |sum, call| Self {
            calls: sum.calls + 1,
            input_tokens: add(sum.input_tokens, call.input_tokens),
            output_tokens: add(sum.output_tokens, call.output_tokens),
            cost: add(sum.cost, call.cost),
            unpriced_calls: sum.unpriced_calls + u64::from(call.cost.is_none()),
        })
    }
}

/// What one row of `tasks` spent on models, over all its attempts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TaskCost {
    pub job: String,
    pub date: Date,
    pub task: String,
    #[serde(flatten)]
    pub usage: Usage,
}

impl State {
    /// The latest sitting of `job` for `date`.
    pub async fn sitting(&self, job: &str, date: Date) -> Result<Option<Sitting>> {
        Ok(self.sittings(job, date).await?.pop())
    }

    pub async fn sittings(&self, job: &str, date: Date) -> Result<Vec<Sitting>> {
        self.select("where date = $1 and job = $2 order by number", args![date, job]).await
    }

    /// The conversations of these dates, in the order they began.
    pub async fn transcripts(&self, from: Date, to: Date) -> Result<Vec<Transcript>> {
        self.select(&format!("{DATED} order by date, started_at, key"), args![from, to]).await
    }

    /// The latest date that has a conversation.
    pub async fn last_transcript_date(&self) -> Result<Option<Date>> {
        self.value(format!("select max(date) from {}", self.table::<Transcript>()), Vec::new()).await
    }

    pub async fn turns(&self, transcript: &str) -> Result<Vec<Turn>> {
        self.select("where transcript = $1 order by number", args![transcript]).await
    }

    pub async fn model_calls(&self, from: Date, to: Date) -> Result<Vec<ModelCall>> {
        self.select(&format!("{DATED} order by date, seq, key"), args![from, to]).await
    }

    pub async fn cost_by_task(&self, from: Date, to: Date) -> Result<Vec<TaskCost>> {
        let calls = self.model_calls(from, to).await?;
        let mut tasks: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for call in &calls {
            tasks.entry((call.date, call.job.clone(), call.task.clone())).or_default().push(call);
        }
        let cost = |((date, job, task), calls): (_, Vec<_>)| TaskCost { job, date, task, usage: Usage::of(calls) };
        Ok(tasks.into_iter().map(cost).collect())
    }
}

const DATED: &str = "where date >= $1 and date <= $2";
