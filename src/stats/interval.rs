//! A measured lift, and a range.

use serde::{Deserialize, Serialize};

/// The share of results that a forecast's interval should miss.
pub(super) const FORECAST_MISSES: f64 = 0.2;

/// A lift and its standard error, both as fractions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub lift: f64,
    pub error: f64,
}

impl Estimate {
    /// Whether it can be weighed against others.
    pub fn is_usable(&self) -> bool {
        (self.lift * self.lift).is_finite() && (self.error * self.error).is_normal()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub fn around(centre: f64, half_width: f64) -> Self {
        Self { low: centre - half_width, high: centre + half_width }
    }

    pub fn contains(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// Both ends multiplied by `factor`, in order. With `Better::sign`, a lift's interval becomes a gain's.
    pub fn times(&self, factor: f64) -> Self {
        let (a, b) = (self.low * factor, self.high * factor);
        Self { low: a.min(b), high: a.max(b) }
    }

    /// The interval score of an 80% forecast: its width, plus ten times any miss. Lower is better.
    pub fn score(&self, outcome: f64) -> f64 {
        let miss = (self.low - outcome).max(outcome - self.high).max(0.0);
        self.high - self.low + 2.0 / FORECAST_MISSES * miss
    }
}
