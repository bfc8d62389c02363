//! One variant against the control on one metric: picks the method and fills in the row's figures.

use super::series::Figures;
use crate::domain::format::figure;
use crate::ledger::settlements::{Method, Settlement};
use crate::stats::{Comparison, Counts, Difference, Joint, MetricSummary, Moments, Stopping};

/// A covariate that differs between the arms this surely was probably not measured before the experiment.
const IMBALANCE_P: f64 = 0.001;
/// In smaller arms it is no surprise that one player holds half of the variance.
const CROWD: u64 = 30;
/// An effect whose own distribution is more skewed than this makes Welch's test call too often.
const MOST_SKEW: f64 = 0.075;

/// How sure a result must be.
#[derive(Clone, Copy, Debug)]
pub(super) struct Test {
    pub alpha: f64,
    pub stopping: Stopping,
}

impl Test {
    /// Exact for rare events, and otherwise by Welch's t. None if neither arm varies.
    pub fn unadjusted(
        &self,
        control: &Moments,
        variant: &Moments,
        may_be_binary: bool,
    ) -> Option<(Method, Comparison)> {
        match Counts::of(control).zip(Counts::of(variant)).filter(|_| may_be_binary) {
            Some((control, variant)) if control.are_rare() || variant.are_rare() => {
                Some((Method::Exact, self.made_valid(|level| control.compare(&variant, level))))
            }
            _ => Some((Method::Welch, self.of(&Difference::of(control, variant)?))),
        }
    }

    fn of(&self, difference: &Difference) -> Comparison {
        self.made_valid(|level| difference.compare(level))
    }

    fn made_valid(&self, compare: impl FnOnce(f64) -> Comparison) -> Comparison {
        let fixed = compare(self.stopping.level(self.alpha));
        Comparison { p_value: self.stopping.p_value(fixed.p_value), ..fixed }
    }
}

/// One arm's figures in the form that is tested: capped, where there is a cap.
#[derive(Clone, Copy, Default)]
struct Arm<'a> {
    n: u64,
    mean: Option<f64>,
    squares: Option<f64>,
    with_pre: Option<Joint>,
    players: Option<&'a MetricSummary>,
    is_ratio: bool,
}

impl<'a> Arm<'a> {
    fn new(figures: &Figures<'a>) -> Self {
        let of = |Moments { n, mean, squares }| Self { n, mean: Some(mean), squares: Some(squares), ..Self::default() };
        let arm = match *figures {
            Figures::Snapshot(row) => {
                let squares = row.variance.map(|variance| Moments::from_variance(row.n, 0.0, variance).squares);
                Self { n: row.n, mean: row.mean, squares, ..Self::default() }
            }
            Figures::Ratio(joint) => Self { n: joint.y.n, is_ratio: true, ..joint.ratio().map(of).unwrap_or_default() },
            Figures::Players(all) => {
                let capped = all.capped.as_ref().map(|capped| (capped.moments, capped.with_pre));
                let (moments, with_pre) = capped.unwrap_or((all.moments, all.with_pre));
                Self { with_pre, players: Some(all), ..of(moments) }
            }
        };
        Self { mean: arm.mean.filter(|mean| arm.n > 0 && mean.is_finite()), ..arm }
    }

    /// Or why there are none.
    fn moments(arm: Option<Self>, name: &str) -> Result<Moments, String> {
        match arm {
            None => Err(format!("{name} has no figures for this metric")),
            Some(Self { n: 0, .. }) => Err(format!("{name} has no players with this metric")),
            Some(Self { n: 1, .. }) => Err(format!("too few players: {name} has one")),
            Some(Self { mean: None, is_ratio: true, .. }) => Err(format!("the denominator is zero in {name}")),
            Some(Self { mean: None, .. }) => Err(format!("the mean of {name} is unknown")),
            Some(Self { n, mean: Some(mean), squares: Some(squares), .. }) if (0.0..f64::MAX).contains(&squares) => {
                Ok(Moments { n, mean, squares })
            }
            Some(_) => Err(format!("the variance of {name} is unknown")),
        }
    }

    fn may_be_binary(&self) -> bool {
        !self.is_ratio && self.players.is_none_or(|players| players.binary)
    }

    fn cap(&self) -> Option<f64> {
        Some(self.players?.capped.as_ref()?.cap)
    }
}

/// Fills in every figure that can be computed, and gives the reason if the effect cannot be tested.
pub(super) fn measure(row: &mut Settlement, figures: [Option<&Figures>; 2], test: Test) -> Result<(), String> {
    let [control, variant] = figures.map(|figures| figures.map(Arm::new));
    (row.control_n, row.control_mean) = (control.map(|arm| arm.n), control.and_then(|arm| arm.mean));
    (row.variant_n, row.variant_mean) = (variant.map(|arm| arm.n), variant.and_then(|arm| arm.mean));
    if let Some((base, mean)) = row.control_mean.zip(row.variant_mean) {
        row.effect = Some(mean - base).filter(|effect| effect.is_finite());
        row.lift = Some((mean - base) / base.abs()).filter(|lift| lift.is_finite());
    }
    let moments = [Arm::moments(control, &row.control)?, Arm::moments(variant, &row.variant)?];
    let arms = [control, variant].map(Option::unwrap_or_default);
    let may_be_binary = arms.iter().all(Arm::may_be_binary);
    let (mut method, mut comparison) = test
        .unadjusted(&moments[0], &moments[1], may_be_binary)
        .ok_or("the metric does not vary in either arm, so its noise is unknown")?;
    row.cap = arms[0].cap();

    if method == Method::Welch {
        if row.cap.is_none() && !may_be_binary {
            row.warnings.extend(decisive_player(row, &arms, test));
        }
        row.warnings.extend(skew(&arms, &moments).filter(|_| comparison.p_value < test.alpha));
        if arms[0].is_ratio {
            method = Method::Ratio;
        } else if let Some(adjusted) = cuped(row, &arms, &moments) {
            (method, comparison) = (Method::Cuped, test.of(&adjusted));
        }
    }
    if let ([Some(control), Some(variant)], true) =
        (arms.map(|arm| arm.players), method == Method::Cuped || row.cap.is_some())
        && let Some((_, raw)) = test.unadjusted(&control.moments, &variant.moments, may_be_binary)
    {
        (row.raw_effect, row.raw_p_value, row.raw_lift) = (Some(raw.effect), Some(raw.p_value), raw.lift);
        (row.raw_effect_low, row.raw_effect_high) = (Some(raw.interval.low), Some(raw.interval.high));
    }
    (row.method, row.p_value) = (Some(method), Some(comparison.p_value));
    (row.effect, row.lift, row.lift_error) = (Some(comparison.effect), comparison.lift, comparison.lift_error);
    (row.effect_low, row.effect_high) = (Some(comparison.interval.low), Some(comparison.interval.high));
    (row.lift_low, row.lift_high) = comparison.lift_interval.map(|interval| (interval.low, interval.high)).unzip();
    Ok(())
}

/// Players with no earlier value, such as new ones, stay in: they get the others' mean, and so no adjustment.
fn cuped(row: &mut Settlement, arms: &[Arm; 2], moments: &[Moments; 2]) -> Option<Difference> {
    let [control, variant] = arms.map(|arm| arm.with_pre.unwrap_or_default());
    let mut before = control.x;
    before.merge(&variant.x);
    let adjusted =
        Difference::adjusted(&control.filled(&moments[0], before.mean), &variant.filled(&moments[1], before.mean))?;
    if Difference::of(&control.x, &variant.x).is_some_and(|gap| gap.p_value() < IMBALANCE_P) {
        row.warnings.push(format!("the arms differ in pre_{}: check that it dates from before the start", row.metric));
    }
    Some(adjusted)
}

/// Equal arms cancel each other's skew. Unequal ones don't: the small arm tends to lack the big spenders.
fn skew(arms: &[Arm; 2], moments: &[Moments; 2]) -> Option<String> {
    let [small, large] = if moments[0].n < moments[1].n { *moments } else { [moments[1], moments[0]] };
    let may_be_amounts = large.mean > 0.0 && arms.iter().all(|arm| arm.players.is_none_or(|all| all.min >= 0.0));
    // Values that are never negative have at least this skewness, given their spread.
    let spread = large.variance()?.sqrt() / large.mean;
    let (least, a, b) = (spread - 1.0 / spread, 1.0 / small.n as f64, 1.0 / large.n as f64);
    (may_be_amounts && least * (a - b) / (a + b).sqrt() > MOST_SKEW)
        .then(|| "the smaller arm has few players for a metric this skewed, so the p-value may be too small".into())
}

/// Warns of a player without whom the result would be another, or who holds most of an arm's variance.
fn decisive_player(row: &Settlement, arms: &[Arm; 2], test: Test) -> Option<String> {
    let players = [arms[0].players?, arms[1].players?];
    let moments = players.map(|arm| arm.moments);
    let whole = Difference::of(&moments[0], &moments[1])?;
    let is_called = |difference: &Difference| test.stopping.p_value(difference.p_value()) < test.alpha;
    let extremes = [0, 1].into_iter().flat_map(|side| [(side, players[side].max), (side, players[side].min)]);
    extremes.into_iter().find_map(|(side, value)| {
        let mut rest = moments;
        rest[side] = moments[side].without(value);
        let without = Difference::of(&rest[0], &rest[1])?;
        // Any player can tip a p-value that lies on the line; this one must also move the effect.
        let tips =
            is_called(&whole) != is_called(&without) && (whole.effect - without.effect).abs() > whole.error() / 4.0;
        let dominates = moments[side].n >= CROWD && rest[side].squares < moments[side].squares / 2.0;
        (tips || dominates).then(|| {
            format!(
                "one player in {}, with {}, {}: without them the unadjusted effect is {} (p = {})",
                [&row.control, &row.variant][side],
                figure(value, 4),
                if tips { "decides this result" } else { "makes most of the noise" },
                figure(without.effect, 3),
                figure(test.stopping.p_value(without.p_value()), 2),
            )
        })
    })
}
