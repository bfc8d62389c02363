//! A concrete change that an expert puts forward, before it is sized as a bet.

use super::sizing::Size;
use crate::config::Config;
use crate::domain::{Bet, Evidence, GameId, Mechanism, Move};
use crate::ledger::findings::{Finding, FindingKind};
use crate::ledger::memories::Memory;

pub(super) const ROLLBACK: &str = "rollback";

#[derive(Clone, Debug)]
pub(super) struct Idea {
    pub game: GameId,
    /// None for a lesson carried over from other games.
    pub finding: Option<Finding>,
    pub lever: String,
    pub r#move: Move,
    pub target: String,
    pub change: String,
    pub reason: String,
    pub metric: String,
    /// The true gain expected, as a fraction in the metric's better direction, and its standard deviation.
    pub gain: f64,
    pub doubt: f64,
    pub mechanism: Option<Mechanism>,
    pub evidence: Vec<Evidence>,
    /// Players a day that it may keep.
    pub stake: f64,
    /// The stake, as the sceptic has marked it up or down.
    pub priority: f64,
    /// Lessons for it, and one against it.
    pub support: Option<Memory>,
    pub warning: Option<Memory>,
    /// The reviewer's note, if a bet on this lever in this game was rejected lately.
    pub rejected: Option<String>,
}

impl Idea {
    /// Whether it tries something new, where other ideas take back something that went wrong.
    pub fn is_speculative(&self) -> bool {
        self.finding.as_ref().is_none_or(|finding| finding.kind == FindingKind::Wall)
    }

    pub fn bet(&self, config: &Config, size: &Size) -> Bet {
        Bet {
            game: self.game.clone(),
            lever: self.lever.clone(),
            r#move: self.r#move,
            target: self.target.clone(),
            change: self.change.clone(),
            reason: self.reason.clone(),
            metric: self.metric.clone(),
            low: size.lift.low,
            high: size.lift.high,
            min_lift: config.min_lift(&self.metric),
            days: size.days,
            cites: self.support.iter().map(|lesson| lesson.id.clone()).collect(),
            variant: None,
            rollback: Some(super::wording::undoing(config.language).into()),
            objection: None,
            why_first: None,
            mechanism: self.mechanism.clone().filter(|mechanism| mechanism.metric != self.metric),
            evidence: self.evidence.clone(),
        }
    }
}
