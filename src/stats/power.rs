//! What an experiment that has not yet run can be expected to show.

use super::interval::FORECAST_MISSES;
use super::{Interval, normal_critical, normal_tail};

/// The chance of detecting the lift that an experiment is sized for.
const POWER: f64 = 0.8;

/// An experiment with two equal arms that gains information at a steady rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    /// The lift's standard error after one day.
    pub daily_error: f64,
    pub alpha: f64,
}

impl Plan {
    /// `relative_variance` is one player's variance over the squared mean; `players_a_day` counts both arms.
    pub fn new(relative_variance: f64, players_a_day: f64, alpha: f64) -> Self {
        Self { daily_error: (4.0 * relative_variance / players_a_day).sqrt(), alpha }
    }

    /// The lift's standard error after this many days.
    pub fn error(&self, days: u32) -> f64 {
        self.daily_error / f64::from(days.max(1)).sqrt()
    }

    /// The days needed to detect this lift four times in five; for a guardrail, pass its tolerated loss.
    /// None if no number of days would do.
    pub fn days_needed(&self, lift: f64) -> Option<u32> {
        let errors = normal_critical(self.alpha) + normal_critical(2.0 * (1.0 - POWER));
        let days = (errors * self.daily_error / lift).powi(2).ceil();
        (days <= f64::from(u32::MAX)).then(|| (days as u32).max(1))
    }

    /// The chance that a bet is neither confirmed nor falsified, given an 80% interval for its measured gain.
    pub fn inconclusive_chance(&self, days: u32, gain: Interval, min_lift: f64) -> f64 {
        let error = self.error(days);
        let margin = normal_critical(self.alpha) * error;
        let spread = ((gain.high - gain.low) / 2.0 / normal_critical(FORECAST_MISSES)).max(error).max(1e-150);
        let above = |bound: f64| normal_tail((bound - gain.low.midpoint(gain.high)) / spread);
        (above(min_lift - margin) - above(min_lift.max(margin))).max(0.0)
    }
}
