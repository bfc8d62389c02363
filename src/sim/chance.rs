//! Random draws that depend only on a seed and on what they are for.

use std::fmt::Debug;
use std::ops::Range;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Binomial, StandardNormal};

#[derive(Debug)]
pub struct Chance(Xoshiro256PlusPlus);

impl Chance {
    pub fn new(seed: u64, about: impl Debug) -> Self {
        let seed = xxhash_rust::xxh3::xxh3_64_with_seed(format!("{about:?}").as_bytes(), seed);
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn between(&mut self, range: Range<f64>) -> f64 {
        range.start + self.0.random::<f64>() * (range.end - range.start)
    }

    pub fn happens(&mut self, probability: f64) -> bool {
        self.0.random::<f64>() < probability
    }

    /// An index under `count`, or 0 if there is none.
    pub fn index(&mut self, count: usize) -> usize {
        self.0.random_range(0..count.max(1))
    }

    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    /// A factor around 1 whose logarithm has the standard deviation `spread`.
    pub fn factor(&mut self, spread: f64) -> f64 {
        (spread * self.normal()).exp()
    }

    pub fn binomial(&mut self, trials: u64, probability: f64) -> u64 {
        Binomial::new(trials, probability.clamp(0.0, 1.0)).map_or(0, |binomial| self.0.sample(binomial))
    }

    /// The total of `count` players' values, each with this mean and coefficient of variation.
    pub fn total(&mut self, count: u64, mean: f64, variation: f64) -> f64 {
        let count = count.max(1) as f64;
        count * mean * self.factor(variation / count.sqrt())
    }
}
