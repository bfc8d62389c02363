//! What earlier experiments say about the next one's lift.
//!
//! True lifts are drawn from a mixture of fixed normals, whose sizes run from 0.01% to 1,000%: some
//! centred on zero, and narrow ones on each side of it. Only the weights are learned, so the mixture
//! takes any scale, tail or skew, and a result's likelihood under each part is computed once.

use std::sync::LazyLock;

use super::interval::FORECAST_MISSES;
use super::mixture::{Mixture, Normal, shares};
use super::{Estimate, Interval};

const SIZES: usize = 32;
const SMALLEST: f64 = 1e-4;
const STEP: f64 = 1.45;
/// One part on each side for each size, and one centred on zero for every second size.
const PARTS: usize = SIZES * 2 + SIZES / 2;
/// A one-sided part's standard deviation over its mean; neighbours just overlap.
const SIDED_WIDTH: f64 = 0.19;

/// Before any result, sizes are log-normal around this, with this standard deviation of the logarithm.
const FIRST_SIZE: f64 = 0.03;
const FIRST_SPREAD: f64 = 2.0;
/// Before any result, the shares of one-sided parts and of changes that do nothing.
const FIRST_SIDED: f64 = 0.2;
const FIRST_IDLE: f64 = 0.1;

/// Rounds of expectation-maximization. Stopping early keeps the weights from fitting noise.
const ROUNDS: usize = 4;
/// How many results' worth of weight the metric's mixture may have within one lever and move.
const CONCENTRATIONS: [f32; 3] = [0.5, 4.0, 32.0];

/// Single precision is ample for weights, and lets twice as many be summed at once.
type Weights = [f32; PARTS];

static GRID: LazyLock<Vec<(f64, Normal)>> = LazyLock::new(|| {
    let sizes = |every: usize, share: f64| {
        let sizes: Vec<f64> = (0..SIZES).step_by(every).map(|index| SMALLEST * STEP.powi(index as i32)).collect();
        let ln_weights: Vec<f64> =
            sizes.iter().map(|size| -((size / FIRST_SIZE).ln() / FIRST_SPREAD).powi(2) / 2.0).collect();
        shares(&ln_weights).map(move |weight| weight * share).zip(sizes)
    };
    let centred = sizes(2, 1.0 - FIRST_SIDED - FIRST_IDLE).map(|(weight, size)| {
        (if size == SMALLEST { weight + FIRST_IDLE } else { weight }, Normal { mean: 0.0, variance: size * size })
    });
    let sided = sizes(1, FIRST_SIDED / 2.0).flat_map(|(weight, size)| {
        [size, -size].map(|mean| (weight, Normal { mean, variance: (size * SIDED_WIDTH).powi(2) }))
    });
    centred.chain(sided).collect()
});

/// An earlier result, as its likelihood under each part of the mixture.
#[derive(Clone, Debug)]
pub struct Precedent(Weights);

impl Precedent {
    pub fn new(measured: Estimate) -> Self {
        let ln_densities: Vec<f64> = GRID.iter().map(|(_, part)| part.ln_density(measured)).collect();
        let mut likelihood = [0.0; PARTS];
        for (slot, share) in likelihood.iter_mut().zip(shares(&ln_densities)) {
            // The floor keeps products out of the subnormal range, where processors are slow.
            *slot = (share as f32).max(1e-20);
        }
        Self(likelihood)
    }

    /// Its likelihood under the whole mixture. Separate running sums let the compiler vectorize.
    fn under(&self, weights: &Weights) -> f32 {
        let mut sums = [0.0; 8];
        for (own, weights) in self.0.as_chunks::<8>().0.iter().zip(weights.as_chunks::<8>().0) {
            for lane in 0..8 {
                sums[lane] += own[lane] * weights[lane];
            }
        }
        sums.iter().sum()
    }
}

/// The distribution of true lifts, as far as some results reveal it.
#[derive(Clone, Debug)]
pub struct Prior {
    weights: Weights,
    results: usize,
}

impl Prior {
    /// Only this many of a metric's latest results are used, which bounds the cost and follows drift.
    pub const MEMORY: usize = 200;

    /// From one metric's results. The wide distribution that holds before any counts as one more.
    pub fn fit(results: &[Precedent]) -> Self {
        let first: Weights = std::array::from_fn(|part| GRID[part].0 as f32);
        let mut weights = first;
        for _ in 0..ROUNDS {
            let mut support = [0.0; PARTS];
            for result in results {
                let scale = 1.0 / result.under(&weights);
                for (support, likelihood) in support.iter_mut().zip(&result.0) {
                    *support += likelihood * scale;
                }
            }
            let count = results.len() as f32 + 1.0;
            weights = std::array::from_fn(|part| (weights[part] * support[part] + first[part]) / count);
        }
        Self { weights, results: results.len() }
    }

    /// For one lever and move, given its results, oldest first. Newton's predictive recursion runs at each
    /// concentration, and each counts by how well it predicted: a lever departs from its metric only on evidence.
    pub fn narrowed(&self, alike: &[&Precedent]) -> Self {
        let recursion = |concentration: f32| {
            let (mut weights, mut ln_evidence) = (self.weights, 0.0);
            for (seen, result) in alike.iter().enumerate() {
                let (density, step) = (result.under(&weights), 1.0 / (concentration + seen as f32 + 1.0));
                ln_evidence += f64::from(density).ln();
                for (weight, likelihood) in weights.iter_mut().zip(&result.0) {
                    *weight *= 1.0 - step + step / density * likelihood;
                }
            }
            (weights, ln_evidence)
        };
        let fits = CONCENTRATIONS.map(recursion);
        let mut weights = [0.0; PARTS];
        for (share, (fit, _)) in shares(&fits.map(|(_, ln_evidence)| ln_evidence)).zip(&fits) {
            weights.iter_mut().zip(fit).for_each(|(weight, own)| *weight += share as f32 * own);
        }
        Self { weights, ..*self }
    }

    pub fn outlook(&self) -> Outlook {
        let parts = self.weights.iter().zip(GRID.iter()).map(|(weight, (_, part))| (f64::from(*weight), *part));
        // Quantiles fitted to n results cover too little, by about 3/n of each tail. The first guess needs no such help.
        let n = self.results as f64;
        Outlook { lifts: Mixture(parts.collect()), tail: FORECAST_MISSES / 2.0 * (1.0 - 3.0 * n / (n + 4.0).powi(2)) }
    }
}

/// What is expected of one experiment before it is measured.
#[derive(Clone, Debug)]
pub struct Outlook {
    lifts: Mixture,
    tail: f64,
}

impl Outlook {
    /// The 80% interval for a lift that will be measured with this standard error.
    pub fn forecast(&self, error: f64) -> Interval {
        let bound = |sign: f64| sign * self.lifts.measured_bound(sign, self.tail, error);
        Interval { low: bound(-1.0), high: bound(1.0) }
    }

    /// The expected true lift, given the measured one.
    pub fn shrink(&self, measured: Estimate) -> f64 {
        self.lifts.given(measured).mean()
    }
}
