//! How long a bet runs, and the interval that it predicts.

use super::idea::Idea;
use crate::config::Config;
use crate::ledger::proposals::Proposal;
use crate::stats::{Interval, Plan, normal_critical};

/// Whole weeks, so that every weekday counts alike.
const WEEK: u32 = 7;
const LONGEST: u32 = 4 * WEEK;
/// The chance that an 80% interval misses.
const MISSES: f64 = 0.2;

pub(super) struct Size {
    pub days: u32,
    /// For the measured lift, with its own sign.
    pub lift: Interval,
    /// Whether the expected gain is worth having, and would show within [`LONGEST`].
    pub can_answer: bool,
}

impl Size {
    pub fn first_guess(config: &Config, idea: &Idea) -> Self {
        Self::of(config, idea, None)
    }

    /// `draft` is the idea's first guess, with the standard error that the gate expects of it.
    pub fn fitted(config: &Config, idea: &Idea, draft: &Proposal) -> Self {
        let daily_error = draft.lift_error.map(|error| error * f64::from(draft.days).sqrt());
        Self::of(config, idea, daily_error.map(|daily_error| Plan { daily_error, alpha: config.settlement.alpha() }))
    }

    fn of(config: &Config, idea: &Idea, plan: Option<Plan>) -> Self {
        let min_lift = config.min_lift(&idea.metric);
        // What a move did before says little about taking back a particular loss, but much about trying it again.
        let learned = idea.support.as_ref().and_then(|lesson| lesson.lift).filter(|_| idea.is_speculative());
        let gain = learned.map_or(idea.gain, |lift| idea.gain.midpoint(lift.abs()));
        let needed = plan.map_or(WEEK, |plan| plan.days_needed(gain).unwrap_or(u32::MAX));
        let days = needed.clamp(WEEK, LONGEST).next_multiple_of(WEEK);
        let spread = idea.doubt.max(min_lift).hypot(plan.map_or(0.0, |plan| plan.error(days)));
        let lift = Interval::around(gain * config.better(&idea.metric).sign(), normal_critical(MISSES) * spread);
        let round = |value: f64| (value * 1e4).round() / 1e4;
        let lift = Interval { low: round(lift.low).max(-1.0), high: round(lift.high) };
        Self { days, lift, can_answer: gain >= min_lift && needed <= LONGEST }
    }
}
