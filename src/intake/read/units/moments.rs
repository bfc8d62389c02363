//! Moments of values that are side by side in memory: the mean first, then the distances from it.

use crate::stats::{Joint, MetricSummary, Moments};

/// Sums run in this many lanes, which the compiler turns into vector instructions.
const LANES: usize = 8;

#[inline(always)]
fn fold(xs: &[f64], ys: &[f64], start: f64, term: impl Fn(f64, f64) -> f64, join: impl Fn(f64, f64) -> f64) -> f64 {
    let ((x_chunks, x_rest), (y_chunks, y_rest)) = (xs.as_chunks::<LANES>(), ys.as_chunks::<LANES>());
    let mut lanes = [start; LANES];
    for (xs, ys) in x_chunks.iter().zip(y_chunks) {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], term(xs[lane], ys[lane]));
        }
    }
    lanes.into_iter().chain(x_rest.iter().zip(y_rest).map(|(x, y)| term(*x, *y))).fold(start, join)
}

#[inline(always)]
fn sum(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    fold(values, values, 0.0, |value, _| term(value), |a, b| a + b)
}

pub fn has_unknown(values: &[f64]) -> bool {
    sum(values, |value| value).is_nan()
}

/// The least and the greatest of known values.
pub fn range(values: &[f64]) -> (f64, f64) {
    let least = fold(values, values, f64::INFINITY, |value, _| value, |a, b| if b < a { b } else { a });
    (least, fold(values, values, f64::NEG_INFINITY, |value, _| value, |a, b| if b > a { b } else { a }))
}

/// Of known values. A constant has exactly its value for a mean, and so no variance.
pub fn moments(values: &[f64]) -> Moments {
    let Some(&first) = values.first() else { return Moments::default() };
    let is_constant = values.iter().all(|value| *value == first);
    let mean = if is_constant { first } else { sum(values, |value| value) / values.len() as f64 };
    Moments { n: values.len() as u64, mean, squares: sum(values, |value| (value - mean) * (value - mean)) }
}

pub fn known(values: &[f64]) -> std::borrow::Cow<'_, [f64]> {
    if has_unknown(values) { values.iter().copied().filter(|value| !value.is_nan()).collect() } else { values.into() }
}

pub fn summary(values: &[f64]) -> MetricSummary {
    let values = known(values);
    let (min, max) = if values.is_empty() { (0.0, 0.0) } else { range(&values) };
    let binary = min >= 0.0 && max <= 1.0 && sum(&values, |value| value * (1.0 - value)) == 0.0;
    MetricSummary { moments: moments(&values), min, max, binary, ..Default::default() }
}

/// Of the rows where both are known.
pub fn joint(xs: &[f64], ys: &[f64]) -> Joint {
    if has_unknown(xs) || has_unknown(ys) {
        let both = xs.iter().zip(ys).filter(|(x, y)| !x.is_nan() && !y.is_nan());
        let (xs, ys): (Vec<f64>, Vec<f64>) = both.unzip();
        return joint(&xs, &ys);
    }
    let (x, y) = (moments(xs), moments(ys));
    Joint { x, y, products: fold(xs, ys, 0.0, |a, b| (a - x.mean) * (b - y.mean), |a, b| a + b) }
}

pub fn merge(all: &mut MetricSummary, more: MetricSummary) {
    fn merge_pre(all: &mut Option<Joint>, more: Option<Joint>) {
        more.inspect(|more| all.get_or_insert_default().merge(more));
    }
    if all.moments.n == 0 {
        *all = more;
    } else if more.moments.n > 0 {
        all.moments.merge(&more.moments);
        (all.min, all.max, all.binary) = (all.min.min(more.min), all.max.max(more.max), all.binary && more.binary);
        merge_pre(&mut all.with_pre, more.with_pre);
        if let Some((all, more)) = all.capped.as_mut().zip(more.capped) {
            all.moments.merge(&more.moments);
            merge_pre(&mut all.with_pre, more.with_pre);
        }
    }
}

/// Between the two nearest values, as NumPy's default and SQL's `percentile_cont` give it.
pub fn quantile(values: &mut [f64], share: f64) -> Option<f64> {
    let place = share.clamp(0.0, 1.0) * values.len().checked_sub(1)? as f64;
    let (_, &mut below, above) = values.select_nth_unstable_by(place as usize, f64::total_cmp);
    Some(below + place.fract() * (above.iter().copied().reduce(f64::min).unwrap_or(below) - below))
}
