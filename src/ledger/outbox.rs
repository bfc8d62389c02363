//! Things to tell people, and the outbox that carries them, and delivery jobs, outside.

use super::{Seq, State, View, args, record};
use crate::domain::{Date, Time, words};
use crate::error::Result;

pub const VIEWS: &[View] = &[View::of::<Notice>("notices"), View::of::<Outgoing>("outbox")];

words! {
    pub enum NoticeKind {
        /// A night's summary.
        Report,
        BatchRefused,
        BatchLate,
        /// A running experiment should be stopped now.
        StopNow,
        /// A restatement changed a settled result.
        ResultChanged,
        /// Something is waiting for a person.
        NeedsPerson,
    }

    pub enum SendState { Pending, Sent, Failed }
}

record! {
    /// Written with `put_once`, so that each event is told once. The morning report for `date`
    /// shows it, and the outbox sends it to each notification target.
    pub struct Notice in "notices" keyed by (event) {
        /// Names the event, such as `stop-now:exp-12`.
        pub event: String,
        pub kind: NoticeKind,
        pub date: Date,
        pub title: String,
        pub text: String,
    }

    /// One request that is owed to one target. `event` is its idempotency key.
    pub struct Outgoing in "outbox" keyed by (target, event) {
        /// A name under `[notify.targets]`, or [`Outgoing::DELIVERY`].
        pub target: String,
        pub event: String,
        /// The JSON to post.
        pub body: String,
        pub state: SendState,
        pub attempts: u32,
        pub due_at: Time,
        pub error: Option<String>,
    }

    /// A notification target has been given every notice up to the commit `seen`.
    pub struct Subscriber in "subscribers" keyed by (target) {
        pub target: String,
        pub seen: Seq,
    }
}

impl Outgoing {
    /// The target that is the team's own delivery webhook.
    pub const DELIVERY: &str = crate::config::notify::DELIVERY_TARGET;

    pub fn new(target: &str, event: &str, body: String, now: Time) -> Self {
        Self {
            target: target.into(),
            event: event.into(),
            body,
            state: SendState::Pending,
            attempts: 0,
            due_at: now,
            error: None,
        }
    }
}

impl State {
    pub async fn notices_on(&self, date: Date) -> Result<Vec<Notice>> {
        self.select("where date = $1 order by seq, key", args![date]).await
    }

    pub async fn notices_since(&self, seq: Seq) -> Result<Vec<Notice>> {
        self.select("where seq > $1 order by seq, key", args![seq]).await
    }

    pub async fn outgoing(&self, state: SendState) -> Result<Vec<Outgoing>> {
        self.select("where state = $1 order by seq, key", args![state]).await
    }
}
