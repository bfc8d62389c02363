//! What several experiments on one question say together.
//!
//! Either the change does nothing, or its mean effect is drawn from a heavy-tailed mixture of normals
//! and each experiment's own effect varies around that. Every case is conjugate, so this is exact.

use itertools::{Itertools, iproduct};

use super::Estimate;
use super::mixture::{Mixture, Normal};

/// The chance, beforehand, that the change does nothing at all.
const IDLE: f64 = 0.25;
/// The mean effect's scale is 2, 4, 8, … units, each half as likely as the one before.
const DOUBLINGS: i32 = 24;
/// The spread between experiments as a share of that scale, and its chance beforehand.
const SPREADS: [(f64, f64); 4] = [(0.0, 0.6), (0.125, 0.2), (0.25, 0.15), (0.5, 0.05)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pooled {
    /// The expected true lift: the measured ones, weighed and shrunk towards zero.
    pub lift: f64,
    /// The probability that the true lift is above the smallest worthwhile one.
    pub rises: f64,
    /// The probability that it is below the negative of that.
    pub falls: f64,
}

/// Pools one estimate for each experiment. Their order doesn't matter.
pub fn pool(estimates: &[Estimate], min_lift: f64) -> Pooled {
    let by_error = |a: &Estimate, b: &Estimate| a.error.total_cmp(&b.error).then(a.lift.total_cmp(&b.lift));
    let estimates = estimates.iter().copied().filter(Estimate::is_usable).sorted_by(by_error).collect_vec();
    // Experiments are sized for the effects that people expect, so the best one's error hints at their scale.
    let unit = estimates.first().map_or(min_lift, |best| best.error.max(min_lift));

    let case = |chance: f64, scale: f64, spread: f64| {
        let before = (chance.ln(), Normal { mean: 0.0, variance: scale * scale });
        estimates.iter().fold(before, |(ln_weight, belief), estimate| {
            let measured = Estimate { error: estimate.error.hypot(spread), ..*estimate };
            (ln_weight + belief.ln_density(measured), belief.given(measured))
        })
    };
    let effects = iproduct!(1..=DOUBLINGS, SPREADS).map(|(doubling, (spread, chance))| {
        let units = 2.0_f64.powi(doubling);
        case((1.0 - IDLE) * chance / units, unit * units, unit * units * spread)
    });
    let belief = Mixture::from_ln_weights(effects.chain([case(IDLE, 0.0, 0.0)]));
    Pooled { lift: belief.mean(), rises: belief.beyond(1.0, min_lift), falls: belief.beyond(-1.0, min_lift) }
}
