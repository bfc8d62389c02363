//! A belief about a true lift, as a mixture of normals. The forecast, shrinkage and lessons all use it.

use std::f64::consts::TAU;

use super::{Estimate, normal_critical, normal_tail};

const QUANTILE_STEPS: usize = 100;

#[derive(Clone, Copy, Debug)]
pub(super) struct Normal {
    pub mean: f64,
    pub variance: f64,
}

impl Normal {
    /// The log density of a measurement of a value drawn from this, up to a constant.
    pub fn ln_density(&self, measured: Estimate) -> f64 {
        let variance = self.variance + measured.error.powi(2);
        -0.5 * ((measured.lift - self.mean).powi(2) / variance + variance.ln())
    }

    /// The belief after that measurement.
    pub fn given(&self, measured: Estimate) -> Self {
        let trust = self.variance / (self.variance + measured.error.powi(2));
        Self { mean: self.mean + trust * (measured.lift - self.mean), variance: trust * measured.error.powi(2) }
    }
}

/// The weights sum to one.
#[derive(Clone, Debug)]
pub(super) struct Mixture(pub Vec<(f64, Normal)>);

/// Shares in proportion to `exp` of each value.
pub(super) fn shares(ln_weights: &[f64]) -> impl Iterator<Item = f64> + use<> {
    let top = ln_weights.iter().copied().fold(f64::MIN, f64::max);
    let weights: Vec<f64> = ln_weights.iter().map(|weight| (weight - top).exp()).collect();
    let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    weights.into_iter().map(move |weight| weight / total)
}

impl Mixture {
    pub fn from_ln_weights(parts: impl Iterator<Item = (f64, Normal)>) -> Self {
        let (ln_weights, normals): (Vec<f64>, Vec<Normal>) = parts.unzip();
        Self(shares(&ln_weights).zip(normals).collect())
    }

    pub fn given(&self, measured: Estimate) -> Self {
        let parts = self.0.iter();
        Self::from_ln_weights(
            parts.map(|(weight, part)| (weight.ln() + part.ln_density(measured), part.given(measured))),
        )
    }

    pub fn mean(&self) -> f64 {
        self.0.iter().map(|(weight, part)| weight * part.mean).sum()
    }

    /// The chance that `sign` times the value is above `bound`.
    pub fn beyond(&self, sign: f64, bound: f64) -> f64 {
        let chance = |part: &Normal| normal_tail((bound - sign * part.mean) / part.variance.sqrt().max(1e-300));
        self.0.iter().map(|(weight, part)| weight * chance(part)).sum::<f64>().min(1.0)
    }

    /// The bound that `sign` times a measurement with this `error` exceeds with chance `tail`, which is
    /// under a half. Newton's method, kept within a bracket.
    pub fn measured_bound(&self, sign: f64, tail: f64, error: f64) -> f64 {
        let spread = |part: &Normal| (part.variance + error * error).sqrt().max(1e-150);
        let parts: Vec<_> = self.0.iter().map(|(weight, part)| (*weight, sign * part.mean, spread(part))).collect();
        let z = normal_critical(2.0 * tail);
        let own_bounds = parts.iter().map(|(_, mean, spread)| mean + z * spread);
        let (mut low, mut high) = own_bounds.fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
        let mut bound = (z * error).max(low).min(high);
        for _ in 0..QUANTILE_STEPS {
            let (mut excess, mut density) = (-tail, 0.0);
            for (weight, mean, spread) in &parts {
                let z = (bound - mean) / spread;
                excess += weight * normal_tail(z);
                density += weight * (-z * z / 2.0).exp() / (spread * TAU.sqrt());
            }
            if excess.abs() < 1e-7 {
                break;
            }
            *(if excess > 0.0 { &mut low } else { &mut high }) = bound;
            let step = bound + excess / density;
            bound = if low < step && step < high { step } else { low.midpoint(high) };
        }
        bound
    }
}
