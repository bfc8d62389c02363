//! A 0/1 metric with too few events for the normal approximation.

use statrs::function::factorial::ln_binomial;

use super::{Comparison, Interval, Moments, normal_critical};

/// With fewer successes or failures than this in an arm, the test is exact.
const FEW: u64 = 10;
/// How far an exported mean or variance may be from a 0/1 metric's, through rounding.
const ROUNDING: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts {
    n: u64,
    successes: u64,
}

impl Counts {
    /// Some if the moments are those of zeros and ones. Snapshots don't say so, but their variance gives it away.
    pub fn of(moments: &Moments) -> Option<Self> {
        let (n, sum) = (moments.n as f64, moments.mean * moments.n as f64);
        let counts = Self { n: moments.n, successes: (sum.round() as u64).min(moments.n) };
        let squares = counts.moments().squares;
        let is_near = |given: f64| (given - squares).abs() <= ROUNDING * squares + 1e-9;
        let is_whole = (sum - counts.successes as f64).abs() <= ROUNDING * counts.fewer() as f64 + 1e-6;
        // Some warehouses export the population variance.
        let has_variance = is_near(moments.squares) || is_near(moments.variance()? * n);
        (moments.n > 1 && moments.n < 1 << 53 && is_whole && has_variance).then_some(counts)
    }

    pub fn are_rare(&self) -> bool {
        self.fewer() < FEW
    }

    fn fewer(&self) -> u64 {
        self.successes.min(self.n - self.successes)
    }

    fn rate(&self) -> f64 {
        self.successes as f64 / self.n as f64
    }

    fn moments(&self) -> Moments {
        Moments { n: self.n, mean: self.rate(), squares: self.successes as f64 * (1.0 - self.rate()) }
    }

    /// Wilson's score interval.
    fn interval(&self, z: f64) -> Interval {
        let (n, rate) = (self.n as f64, self.rate());
        let half_width = z * (n * rate * (1.0 - rate) + z * z / 4.0).sqrt();
        Interval::around(n * rate + z * z / 2.0, half_width).times(1.0 / (n + z * z))
    }

    /// Newcombe's hybrid score interval (1998, method 10) and Fisher's exact test, with `self` as the control.
    pub fn compare(&self, variant: &Self, alpha: f64) -> Comparison {
        let z = normal_critical(alpha);
        let (base, rate, of_base, of_rate) = (self.rate(), variant.rate(), self.interval(z), variant.interval(z));
        let effect = rate - base;
        let interval = Interval {
            low: effect - (rate - of_rate.low).hypot(of_base.high - base),
            high: effect + (of_rate.high - rate).hypot(base - of_base.low),
        };
        let lift = (base > 0.0).then(|| effect / base);
        let lift_interval = lift.map(|_| Interval {
            low: variant.least_ratio_to(self, z) - 1.0,
            high: 1.0 / self.least_ratio_to(variant, z) - 1.0,
        });
        // The interval is lopsided, and its side that faces zero says how sure the sign is.
        let to_zero = |(lift, ends): (f64, Interval)| if lift < 0.0 { ends.high - lift } else { lift - ends.low };
        let lift_error = lift.zip(lift_interval).map(|found| to_zero(found) / z).filter(|error| error.is_normal());
        Comparison { effect, interval, p_value: self.fisher(variant), lift, lift_interval, lift_error }
    }

    /// The lower limit of this rate over the other: Fieller's, with each variance recovered from Wilson's limit
    /// (the MOVER method). The sample's own variance shrinks with its count, and would make few events look sure.
    fn least_ratio_to(&self, other: &Self, z: f64) -> f64 {
        if self.successes == 0 {
            return 0.0;
        }
        let (own, others, low, high) = (self.rate(), other.rate(), self.interval(z).low, other.interval(z).high);
        // The root of (own - R × others)² = (own - low)² + R² (high - others)², in a form that never divides by zero.
        let (constant, square, both) = (low * (2.0 * own - low), high * (2.0 * others - high), own * others);
        constant / (both + (both * both - constant * square).sqrt())
    }

    /// The chance, given the margins, of a table no likelier than this one. `statrs` overflows on large arms.
    fn fisher(&self, other: &Self) -> f64 {
        let total = self.successes + other.successes;
        let (least, most) = (total.saturating_sub(other.n), total.min(self.n));
        let tables = ln_binomial(self.n + other.n, total);
        let ln_chance = |own: u64| ln_binomial(self.n, own) + ln_binomial(other.n, total - own) - tables;
        let mode = ((total + 1) as f64 * (self.n + 1) as f64 / (self.n + other.n + 2) as f64) as u64;
        let mode = mode.clamp(least, most);

        // The slack lets tables that tie with this one count, despite rounding in the logarithms.
        let limit = ln_chance(self.successes) + 1e-7 + (self.n + other.n) as f64 * 1e-14;
        if ln_chance(mode) <= limit {
            return 1.0;
        }
        // Chances fall away from the mode, so each tail starts at a step that bisection finds.
        let tail = |steps: u64, at: &dyn Fn(u64) -> u64| {
            let (mut inside, mut outside) = (0, steps + 1);
            while outside - inside > 1 {
                let middle = inside.midpoint(outside);
                *(if ln_chance(at(middle)) <= limit { &mut outside } else { &mut inside }) = middle;
            }
            let chances = (outside..=steps).map(|step| ln_chance(at(step)).exp());
            chances.take_while(|chance| *chance > limit.exp() * 1e-17).sum::<f64>()
        };
        (tail(mode - least, &|step| mode - step) + tail(most - mode, &|step| mode + step)).clamp(0.0, 1.0).abs()
    }
}
