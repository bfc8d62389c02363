//! Tasks: what is owed, what is being done, and what is done.

use super::{State, Value, View, args, record};
use crate::domain::{Date, TaskState, Time};
use crate::error::Result;

pub const VIEWS: &[View] = &[View::of::<Task>("tasks")];

record! {
    pub struct Task in "tasks" keyed by (job, date, task) {
        pub job: String,
        pub date: Date,
        pub task: String,
        pub state: TaskState,
        /// Attempts on this input.
        pub attempts: u32,
        /// A fingerprint of what the task works on. With another one, the task is owed again.
        pub input: String,
        /// Whether the latest attempt was the patrol's or the scheduler's, and not a command's.
        pub unattended: bool,
        pub started_at: Option<Time>,
        pub finished_at: Option<Time>,
        /// When the patrol may try a failed task again. Never, if this is empty.
        pub retry_at: Option<Time>,
        /// What was done, why it was skipped, or what went wrong.
        pub note: Option<String>,
    }

    /// When a job that has no tasks of its own last finished.
    pub struct LastRun in "last_runs" keyed by (job) {
        pub job: String,
        pub finished_at: Time,
    }
}

impl Task {
    /// After this many attempts on one input, a person is told and the patrol stops trying.
    pub const MAX_ATTEMPTS: u32 = 5;

    /// Whether it failed on its input's merits, so that trying the same input again would not help.
    pub fn is_refused(&self) -> bool {
        self.state == TaskState::Failed && self.retry_at.is_none() && self.attempts < Self::MAX_ATTEMPTS
    }
}

impl State {
    pub async fn task(&self, job: &str, date: Date, task: &str) -> Result<Option<Task>> {
        self.get(&Value::key(&args![job, date, task])).await
    }

    /// One day's tasks, in the order they began.
    pub async fn tasks_on(&self, date: Date) -> Result<Vec<Task>> {
        self.select("where date = $1 order by seq, key", args![date]).await
    }

    /// Tasks by date, latest first.
    pub async fn recent_tasks(&self, limit: u32, offset: u32) -> Result<Vec<Task>> {
        self.select("order by date desc, seq desc, key limit $1 offset $2", args![limit, offset]).await
    }

    pub async fn tasks_in_state(&self, state: TaskState) -> Result<Vec<Task>> {
        self.select("where state = $1 order by date, seq, key", args![state]).await
    }

    /// A job's tasks from one date to another, oldest first.
    pub async fn tasks_between(&self, job: &str, from: Date, to: Date) -> Result<Vec<Task>> {
        self.select("where job = $1 and date >= $2 and date <= $3 order by date, seq, key", args![job, from, to]).await
    }

    /// When a job's first task began.
    pub async fn first_task_time(&self, job: &str) -> Result<Option<Time>> {
        self.value("select min(started_at) from tasks where job = $1 and seq <= $2".into(), args![job, self.seq]).await
    }
}
