//! Variant minus control: Welch's t for the effect, and Fieller's interval for the lift.

use super::distributions::chi_squared_tail;
use super::{Interval, Joint, Moments, t_critical, t_p_value};

/// Where a covariate leaves less of the variance than this, it is a copy of the metric and what is left is rounding.
const LEAST_VARIANCE_LEFT: f64 = 1e-10;

/// An estimated effect, with all that is needed to test it and to state it as a lift.
#[derive(Clone, Copy, Debug)]
pub struct Difference {
    pub effect: f64,
    variance: f64,
    freedom: f64,
    /// The control's mean, its variance, and its covariance with the effect.
    base: f64,
    base_variance: f64,
    covariance: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Comparison {
    pub effect: f64,
    pub interval: Interval,
    pub p_value: f64,
    /// None where the control's mean is zero.
    pub lift: Option<f64>,
    /// None also where the control's mean cannot be told from zero, which leaves the lift unbounded.
    pub lift_interval: Option<Interval>,
    pub lift_error: Option<f64>,
}

impl Difference {
    /// None if an arm has under two players, or if neither varies.
    pub fn of(control: &Moments, variant: &Moments) -> Option<Self> {
        let (a, b) = (control.variance()? / control.n as f64, variant.variance()? / variant.n as f64);
        let (effect, variance) = (variant.mean - control.mean, a + b);
        let freedom =
            1.0 / ((a / variance).powi(2) / (control.n - 1) as f64 + (b / variance).powi(2) / (variant.n - 1) as f64);
        (a >= 0.0 && b >= 0.0 && variance.is_normal() && effect.is_finite()).then_some(Self {
            effect,
            variance,
            freedom,
            base: control.mean,
            base_variance: a,
            covariance: -a,
        })
    }

    /// CUPED (Deng, Xu, Kohavi and Walker, 2013), with one slope fitted to both arms together.
    /// `x` is the value before the experiment. None where it explains nothing, or everything.
    pub fn adjusted(control: &Joint, variant: &Joint) -> Option<Self> {
        let mut both = *control;
        both.merge(variant);
        let slope = Some(both.products / both.x.squares).filter(|slope| slope.is_normal())?;
        let residual = |arm: &Joint| Moments {
            n: arm.y.n,
            mean: arm.y.mean - slope * (arm.x.mean - both.x.mean),
            squares: arm.squares_about(slope),
        };
        let (raw, adjusted) = (Self::of(&control.y, &variant.y)?, Self::of(&residual(control), &residual(variant))?);
        let n = control.y.n as f64;
        let covariance = -(control.y.squares - slope * control.products) / (n * (n - 1.0));
        (adjusted.variance > raw.variance * LEAST_VARIANCE_LEFT).then_some(Self {
            base: raw.base,
            base_variance: raw.base_variance,
            covariance,
            ..adjusted
        })
    }

    /// The effect's standard error.
    pub fn error(&self) -> f64 {
        self.variance.sqrt()
    }

    pub fn p_value(&self) -> f64 {
        t_p_value(self.effect / self.error(), self.freedom)
    }

    /// With intervals that miss a share `alpha` of the time.
    pub fn compare(&self, alpha: f64) -> Comparison {
        let t = t_critical(alpha, self.freedom);
        let lift = Some(self.effect / self.base.abs()).filter(|lift| lift.is_finite());
        let square = self.base * self.base;
        let (effect_noise, base_noise) = (self.variance / square, self.base_variance / square);
        let shared = self.base.signum() * self.covariance / square;
        let noise_at = |lift: f64| (effect_noise - 2.0 * lift * shared + lift * lift * base_noise).max(0.0);

        // Fieller (1954): the lifts L for which effect - L × |base| is within t standard errors of zero.
        let fieller = |lift: f64| {
            let g = t * t * base_noise;
            let spread = noise_at(lift) - t * t * (effect_noise * base_noise - shared * shared);
            let ends = Interval::around(lift - t * t * shared, t * spread.max(0.0).sqrt());
            (g < 1.0 && spread.is_finite()).then(|| ends.times(1.0 / (1.0 - g)))
        };
        Comparison {
            effect: self.effect,
            interval: Interval::around(self.effect, t * self.error()),
            p_value: self.p_value(),
            lift,
            lift_interval: lift.and_then(fieller),
            lift_error: lift.map(|lift| noise_at(lift).sqrt()).filter(|error| error.is_normal()),
        }
    }
}

/// The p-value of Cochran's Q, for whether groups of players have one effect. None under two groups.
pub fn heterogeneity(groups: &[Difference]) -> Option<f64> {
    let precision: f64 = groups.iter().map(|group| 1.0 / group.variance).sum();
    let common = groups.iter().map(|group| group.effect / group.variance).sum::<f64>() / precision;
    let q = groups.iter().map(|group| (group.effect - common).powi(2) / group.variance).sum();
    (groups.len() > 1).then(|| chi_squared_tail(q, groups.len() - 1))
}
