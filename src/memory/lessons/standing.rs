//! The rules that give a lesson its confidence and status.

use itertools::Itertools;

use super::{GAMES_TO_RAISE, Trial, phrases};
use crate::config::Config;
use crate::domain::{AuthorKind, Better, EvidenceLevel, MemoryStatus, format};
use crate::ledger::memories::{ArchiveKind, Direction, Memory};
use crate::memory::{archive, confidence_text};
use crate::stats;

/// Under this confidence, a lesson that has been tested again is retired.
const EVEN_ODDS: f64 = 0.5;
/// How many experiments a lesson's row names; `show` lists them all.
const SOURCES_KEPT: usize = 20;

pub(in crate::memory) struct Standing {
    pub status: MemoryStatus,
    pub confidence: Option<f64>,
    lift: Option<f64>,
    supporting: usize,
    /// Whether experiments have shown the claim in its whole scope: for the portfolio, in enough games.
    is_measured: bool,
    reason: String,
}

impl Standing {
    /// `holds_in` is given for a portfolio lesson: the number of games in which the claim holds.
    pub fn of(config: &Config, lesson: &Memory, trials: &[&Trial], holds_in: Option<usize>) -> Self {
        let metric = lesson.metric.as_deref().unwrap_or_default();
        let direction = lesson.direction.unwrap_or(Direction::Helps);
        let estimates = trials.iter().filter_map(|trial| trial.estimate).collect_vec();
        let pooled = (!estimates.is_empty()).then(|| stats::pool(&estimates, config.min_lift(metric)));
        let claims_a_rise = (direction == Direction::Helps) == (config.better(metric) == Better::Higher);
        let confidence = pooled.as_ref().map(|pooled| if claims_a_rise { pooled.rises } else { pooled.falls });
        let supporting = trials.iter().filter(|trial| trial.shows(direction)).count();

        // The experiment that gave rise to a lesson cannot also be the one that retires it.
        let was_tested = trials.len() > supporting.min(1);
        let is_measured = holds_in.map_or(supporting > 0, |games| games >= GAMES_TO_RAISE);
        let is_repeated = is_measured && supporting > 1;
        let doubt = confidence.filter(|confidence| was_tested && *confidence < EVEN_ODDS);
        let support = match holds_in {
            Some(games) => format!("it holds in {}", format::counted(games, "game")),
            None if trials.is_empty() => "no valid experiment is left".into(),
            None => format!("{supporting} of {} showed it", format::counted(trials.len(), "experiment")),
        };
        let (status, reason) = match (&lesson.ruling, doubt, &lesson.suggested) {
            (Some(ruling), ..) if !ruling.approved => (MemoryStatus::Retired, ruling.to_string()),
            (_, Some(doubt), _) => {
                (MemoryStatus::Retired, format!("retired at a confidence of {}: {support}", confidence_text(doubt)))
            }
            (_, _, None) if !is_measured => (MemoryStatus::Retired, format!("retired: {support}")),
            _ if is_repeated => (MemoryStatus::Active, format!("active: {support}")),
            (Some(ruling), ..) => (MemoryStatus::Active, ruling.to_string()),
            _ if trials.is_empty() => (MemoryStatus::Candidate, "a candidate: no experiment has tested it".into()),
            _ => (MemoryStatus::Candidate, format!("a candidate: {support}")),
        };
        Self { status, confidence, lift: pooled.map(|pooled| pooled.lift), supporting, is_measured, reason }
    }

    /// `lesson` with everything that follows from its experiments and from what people have said.
    pub(super) fn apply(self, config: &Config, lesson: Memory, trials: &[&Trial]) -> Memory {
        let direction = lesson.direction.unwrap_or(Direction::Helps);
        let supporters = || trials.iter().filter(|trial| trial.shows(direction));
        let is_explained = direction == Direction::Helps && supporters().any(|trial| trial.explained);
        let measured = if is_explained { EvidenceLevel::Mechanism } else { EvidenceLevel::Observation };
        // One game's win must not turn a suggestion about the portfolio into an observation.
        let is_shown = if lesson.suggested.is_some() { self.is_measured } else { self.supporting > 0 };
        let measured = is_shown.then_some(measured);

        // A person's words stand. A model's give way to the measurements, once there are any.
        let words = lesson.suggested.as_ref().filter(|words| words.kind == AuthorKind::Person || measured.is_none());
        let (claim, basis) = match words {
            Some(words) => (words.claim.clone(), words.basis.clone()),
            None => (
                phrases::claim(config.language, &lesson),
                phrases::basis(config.language, self.supporting, trials.len(), is_explained),
            ),
        };
        let latest = trials.iter().skip(trials.len().saturating_sub(SOURCES_KEPT));
        let conversation = lesson.suggested.as_ref().and_then(|words| words.conversation.as_ref());
        let sources = latest
            .map(|trial| archive::id(ArchiveKind::Settlement, &trial.experiment))
            .chain(conversation.map(|conversation| archive::id(ArchiveKind::Transcript, conversation)));
        Memory {
            claim,
            basis,
            evidence: measured.max(words.map(|words| words.evidence)).or(Some(EvidenceLevel::Inference)),
            confidence: self.confidence,
            status: self.status,
            lift: self.lift,
            experiments: trials.len().try_into().ok(),
            supporting: self.supporting.try_into().ok(),
            date: supporters().filter_map(|trial| trial.end_date).max(),
            sources: sources.map(|id| id.0).collect(),
            cause: self.reason,
            ..lesson
        }
    }
}

/// A lesson that no experiment can bear on, which only people move.
pub(in crate::memory) fn settle_unkeyed(config: &Config, lesson: Memory) -> Memory {
    Standing::of(config, &lesson, &[], None).apply(config, lesson, &[])
}

pub(super) fn holds(lesson: &Memory) -> bool {
    !lesson.is_retired() && lesson.confidence.is_none_or(|confidence| confidence >= EVEN_ODDS)
}
