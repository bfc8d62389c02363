//! Count, mean and centred sums, merged by Chan's formulas so that no large sums are subtracted.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    pub n: u64,
    pub mean: f64,
    /// The sum of squared distances from the mean.
    pub squares: f64,
}

impl Moments {
    pub fn from_variance(n: u64, mean: f64, variance: f64) -> Self {
        Self { n, mean, squares: variance * n.saturating_sub(1) as f64 }
    }

    /// The sample variance; unknown below two values.
    pub fn variance(&self) -> Option<f64> {
        (self.n > 1).then(|| self.squares / (self.n - 1) as f64)
    }

    pub fn push(&mut self, value: f64) {
        self.merge(&Self { n: 1, mean: value, squares: 0.0 });
    }

    pub fn merge(&mut self, other: &Self) {
        if other.n == 0 {
            return;
        }
        let (gap, share) = (other.mean - self.mean, other.n as f64 / (self.n + other.n) as f64);
        self.squares += other.squares + gap * gap * self.n as f64 * share;
        self.mean += gap * share;
        self.n += other.n;
    }

    /// The same players but one, who had `value`.
    pub fn without(&self, value: f64) -> Self {
        let Some(n) = self.n.checked_sub(1).filter(|n| *n > 0) else { return Self::default() };
        let mean = self.mean - (value - self.mean) / n as f64;
        Self { n, mean, squares: (self.squares - (value - self.mean) * (value - mean)).max(0.0) }
    }
}

/// The moments of two values that are both known for the same players.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Joint {
    pub x: Moments,
    pub y: Moments,
    /// The sum of products of the distances from the two means.
    pub products: f64,
}

impl Joint {
    pub fn push(&mut self, x: f64, y: f64) {
        let one = |mean| Moments { n: 1, mean, squares: 0.0 };
        self.merge(&Self { x: one(x), y: one(y), products: 0.0 });
    }

    pub fn merge(&mut self, other: &Self) {
        if other.x.n == 0 {
            return;
        }
        let weight = self.x.n as f64 * other.x.n as f64 / (self.x.n + other.x.n) as f64;
        self.products += other.products + (other.x.mean - self.x.mean) * (other.y.mean - self.y.mean) * weight;
        self.x.merge(&other.x);
        self.y.merge(&other.y);
    }

    /// The sum of `y` over the sum of `x`, as a mean with the variance that the delta method gives it.
    pub fn ratio(&self) -> Option<Moments> {
        let ratio = Some(self.y.mean / self.x.mean).filter(|ratio| ratio.is_finite())?;
        Some(Moments { n: self.y.n, mean: ratio, squares: self.squares_about(ratio) / self.x.mean.powi(2) })
    }

    /// Widened to every player of `all`, taking `x` to be `typical` for those who lack it.
    pub fn filled(&self, all: &Moments, typical: f64) -> Self {
        let mut x = self.x;
        x.merge(&Moments { n: all.n.saturating_sub(self.x.n), mean: typical, squares: 0.0 });
        let products = self.products + self.x.n as f64 * (self.x.mean - typical) * (self.y.mean - all.mean);
        Self { x, y: *all, products }
    }

    /// The centred sum of squares of `y - slope × x`.
    pub(super) fn squares_about(&self, slope: f64) -> f64 {
        (self.y.squares - 2.0 * slope * self.products + slope * slope * self.x.squares).max(0.0)
    }
}
