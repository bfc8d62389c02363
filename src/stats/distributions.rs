//! Tails and critical values that hold from two players to billions.

use std::f64::consts::SQRT_2;

use statrs::distribution::{Continuous, ContinuousCDF, StudentsT};
use statrs::function::{erf, gamma};

/// Beyond this, `statrs` loses digits in Student's t, and from about 1e7 its quantile is wrong or never returns.
const MANY_DEGREES: f64 = 1e4;
const NEWTON_STEPS: usize = 30;

/// The chance that a standard normal value is above `z`.
pub fn normal_tail(z: f64) -> f64 {
    erf::erfc(z / SQRT_2) / 2.0
}

/// The `z` with a share `alpha` of a standard normal outside ±`z`.
pub fn normal_critical(alpha: f64) -> f64 {
    erf::erfc_inv(alpha) * SQRT_2
}

fn student(freedom: f64) -> Option<StudentsT> {
    StudentsT::new(0.0, 1.0, freedom).ok().filter(|_| freedom <= MANY_DEGREES)
}

/// The share of Student's t outside ±`t`.
pub fn t_p_value(t: f64, freedom: f64) -> f64 {
    if !(t * t).is_finite() {
        return 0.0;
    }
    2.0 * student(freedom).map_or_else(
        || {
            // Hill's normalizing transformation (Algorithm 395, 1970).
            let a = freedom - 0.5;
            let y = a * (t * t / freedom).ln_1p();
            normal_tail(y.sqrt() * (1.0 + (y + 3.0) / (48.0 * a * a)))
        },
        |student| student.sf(t.abs()),
    )
}

/// The `t` with a share `alpha` of Student's t outside ±`t`.
pub fn t_critical(alpha: f64, freedom: f64) -> f64 {
    // Abramowitz and Stegun, 26.7.5.
    let z = normal_critical(alpha);
    let mut t = z
        + (z.powi(3) + z) / (4.0 * freedom)
        + (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / (96.0 * freedom * freedom);
    let Some(student) = student(freedom) else { return t };
    // The library's quantile also fails in far tails. Newton's method converges, since ln p is concave in ln t.
    for _ in 0..NEWTON_STEPS {
        let tail = student.sf(t);
        let step = (2.0 * tail / alpha).ln() * tail / (t * student.pdf(t));
        t *= step.exp();
        if step.abs() < 1e-7 {
            break;
        }
    }
    t
}

/// The chance that chi-squared is above `statistic`.
pub(super) fn chi_squared_tail(statistic: f64, freedom: usize) -> f64 {
    let beyond_its_domain = if statistic > 0.0 { 0.0 } else { 1.0 };
    gamma::checked_gamma_ur(freedom as f64 / 2.0, statistic / 2.0).unwrap_or(beyond_its_domain)
}
