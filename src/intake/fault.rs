//! What a rule found, before it is decided whether that blocks the batch.

use itertools::Itertools;

use crate::domain::format::counted;
use crate::domain::{Date, GameId, Source};
use crate::ledger::batches::{BaselineReset, Problem};

pub(super) const SAMPLES: usize = 3;
/// Past this many, one rule's problems in one source are only counted.
const LISTED_PER_RULE: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Nature {
    /// Something could not be read or run, so nobody can know what a waiver would accept.
    Broken,
    /// Rows that cannot be true. A waiver sets them aside.
    Impossible,
    /// Figures that are probably wrong. A waiver publishes them.
    Suspect,
    Warning,
}

/// One rule broken within one game, or in no game in particular.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub nature: Nature,
    pub problem: Problem,
    /// Where the rows are in the batch's table for the problem's source.
    pub rows: Vec<usize>,
    /// Faults of one rule and source with the same pattern are told as one problem.
    pub pattern: String,
    /// The baselines that start afresh if it is waived.
    pub resets: Vec<BaselineReset>,
}

impl Fault {
    pub fn new(nature: Nature, rule: &str, message: String, advice: impl Into<String>) -> Self {
        Self::of(nature, Problem { rule: rule.into(), message, advice: advice.into(), ..Problem::default() })
    }

    pub fn of(nature: Nature, problem: Problem) -> Self {
        Self { nature, pattern: problem.message.clone(), problem, rows: Vec::new(), resets: Vec::new() }
    }

    pub fn in_source(mut self, source: Source) -> Self {
        self.problem.source = Some(source);
        self
    }

    pub fn in_game(mut self, game: impl Into<Option<GameId>>) -> Self {
        self.problem.game = game.into();
        self
    }

    pub fn at(mut self, rows: Vec<usize>) -> Self {
        self.problem.rows = rows.len() as u64;
        Self { rows, ..self }
    }

    pub fn like(self, pattern: impl Into<String>) -> Self {
        Self { pattern: pattern.into(), ..self }
    }

    pub fn resetting(mut self, date: Date, game: &GameId, field: &str) -> Self {
        let reset = |source| BaselineReset { date, source, game: game.clone(), field: field.into() };
        self.resets.extend(self.problem.source.map(reset));
        self
    }

    /// The same fault as a warning that says why it does not block.
    pub fn excused(mut self, why: &str) -> Self {
        self.problem.message = format!("{why}: {}", self.problem.message);
        self.pattern = format!("{why}: {}", self.pattern);
        Self { nature: Nature::Warning, ..self }
    }
}

/// The faults as people read them: by source, with like ones joined.
pub(super) fn tell(faults: &[Fault]) -> Vec<Problem> {
    let mut problems: Vec<Problem> = Vec::new();
    let mut told: foldhash::HashMap<_, usize> = Default::default();
    for Fault { problem, pattern, rows, .. } in faults {
        // A fault that came with a line of its own, and no rows, is already one problem.
        let place = (problem.source, &problem.file, problem.line.filter(|_| rows.is_empty()));
        let index = *told.entry((&problem.rule, place, pattern)).or_insert(problems.len());
        match problems.get_mut(index) {
            Some(first) => {
                first.rows += problem.rows;
                first.game = first.game.take().filter(|game| problem.game.as_ref() == Some(game));
                first.samples.extend(problem.samples.iter().take(SAMPLES.saturating_sub(first.samples.len())).cloned());
            }
            None => problems.push(problem.clone()),
        }
    }
    problems.sort_by_cached_key(|problem| (problem.source.is_none(), problem.source, problem.rule.clone()));
    let by_rule = problems.into_iter().chunk_by(|problem| (problem.source, problem.rule.clone()));
    by_rule.into_iter().flat_map(|(_, alike)| shorten(alike.collect())).collect()
}

fn shorten(mut alike: Vec<Problem>) -> Vec<Problem> {
    let more = alike.len().saturating_sub(LISTED_PER_RULE);
    alike.truncate(LISTED_PER_RULE + 1);
    if let Some(next) = alike.get_mut(LISTED_PER_RULE).filter(|_| more > 1) {
        let message = format!("{} like those", counted(more, "more problem"));
        *next = Problem { message, rows: 0, game: None, samples: Vec::new(), ..next.clone() };
    }
    alike
}
