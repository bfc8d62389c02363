//! A conversation's turns so far, and what follows from them.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::ledger::transcripts::{ToolCall, Turn, TurnKind};

/// Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Log(Arc<Vec<Turn>>);

impl Log {
    pub(super) fn new(turns: Vec<Turn>) -> Self {
        Self(Arc::new(turns))
    }

    pub(super) fn push(&mut self, turn: Turn) {
        Arc::make_mut(&mut self.0).push(turn);
    }

    pub fn turns(&self) -> &[Turn] {
        &self.0
    }

    pub fn count(&self, kind: TurnKind) -> usize {
        self.0.iter().filter(|turn| turn.kind == kind).count()
    }

    /// The arguments of each call to `tool` that succeeded, in order.
    pub fn accepted<A: DeserializeOwned>(&self, tool: &str) -> Vec<A> {
        let calls =
            self.0.iter().filter(|turn| turn.kind == TurnKind::Result && !turn.failed).flat_map(|turn| &turn.calls);
        calls.filter(|call| call.tool == tool).filter_map(|call| A::deserialize(&call.arguments).ok()).collect()
    }

    pub(super) fn next_number(&self) -> u32 {
        self.0.last().map_or(1, |turn| turn.number + 1)
    }

    pub(super) fn model_calls(&self) -> usize {
        [TurnKind::Reply, TurnKind::Discarded, TurnKind::Summary].map(|kind| self.count(kind)).iter().sum()
    }

    /// The latest reply and the turns after it.
    pub(super) fn exchange(&self) -> &[Turn] {
        self.0.iter().rposition(|turn| turn.kind == TurnKind::Reply).map_or(&[], |start| &self.0[start..])
    }

    /// The next call that is owed a result. Results follow in the calls' order, since ids can repeat.
    pub(super) fn unanswered(&self) -> Option<&ToolCall> {
        let (reply, after) = self.exchange().split_first()?;
        reply.calls.get(after.iter().filter(|turn| turn.kind == TurnKind::Result).count())
    }

    /// How many of the latest replies in a row did nothing but repeat earlier calls, to the same results.
    pub(super) fn repeats(&self) -> usize {
        let mut seen = std::collections::HashSet::new();
        let mut repeats = 0;
        for exchange in self.0.split(|turn| turn.kind == TurnKind::Reply) {
            let results = exchange.iter().filter(|turn| turn.kind == TurnKind::Result);
            let is_new: Vec<bool> = results
                .flat_map(|turn| {
                    turn.calls.iter().map(move |call| (&call.tool, call.arguments.to_string(), &turn.text))
                })
                .map(|result| seen.insert(result))
                .collect();
            repeats = if is_new.is_empty() || is_new.contains(&true) { 0 } else { repeats + 1 };
        }
        repeats
    }
}
