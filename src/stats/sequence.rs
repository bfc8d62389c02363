//! Inference that stays valid whenever the experiment is looked at or stopped.
//!
//! Robbins's normal mixture (1970) is a martingale under no effect. It is applied to a fixed test's
//! p-value, so the small-sample and exact tests keep their corrections.

use super::{normal_critical, normal_tail};

/// The mixture's variance, in units of the squared standard error at the planned end. It makes a 95%
/// sequence narrowest there, at 3.04 standard errors.
const MIXTURE_VARIANCE: f64 = 8.2;
/// Nearer the start than this, the intervals are too wide to compute.
const LEAST_PROGRESS: f64 = 0.02;

/// How the day of the analysis was chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stopping {
    /// Before any data was seen.
    Planned,
    /// Perhaps by the data. `progress` is the players so far over those expected at the planned end.
    Anytime { progress: f64 },
}

impl Stopping {
    fn information(self) -> Option<f64> {
        match self {
            Self::Planned => None,
            Self::Anytime { progress } => Some(MIXTURE_VARIANCE * progress.max(LEAST_PROGRESS)),
        }
    }

    /// The level for a fixed interval such that all the intervals together miss at most `alpha` of the time.
    pub fn level(self, alpha: f64) -> f64 {
        self.information().map_or(alpha, |r| {
            let z = ((1.0 + 1.0 / r) * (r.ln_1p() - 2.0 * alpha.ln())).sqrt();
            2.0 * normal_tail(z)
        })
    }

    /// A fixed test's p-value, made valid for this way of stopping.
    pub fn p_value(self, fixed: f64) -> f64 {
        self.information().map_or(fixed, |r| {
            let z = normal_critical(fixed);
            ((r.ln_1p() - z * z * r / (1.0 + r)) / 2.0).exp().min(1.0)
        })
    }
}
