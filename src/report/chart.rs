//! Where things go on a chart, in percent of its width and height. Templates draw the SVG.

use itertools::Itertools;
use serde::Serialize;

use crate::domain::Date;

/// The share of an axis left empty at each end.
const MARGIN: f64 = 0.1;
/// A trend's axis spans at least this share of its values, so that a steady line looks steady.
const LEAST_SPAN: f64 = 0.1;

/// The ends of an axis that holds all of `values`.
pub(super) fn axis(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let (low, high) = values.filter(|value| value.is_finite()).minmax().into_option().unwrap_or_default();
    let margin = if high > low { (high - low) * MARGIN } else { low.abs().max(1.0) * MARGIN };
    [low - margin, high + margin]
}

pub(super) fn position(value: f64, [low, high]: [f64; 2]) -> f64 {
    let share = if high > low { (value - low) / (high - low) } else { 0.5 };
    (share.clamp(0.0, 1.0) * 1000.0).round() / 10.0
}

/// A daily figure over time, with the days on which something changed.
#[derive(Clone, Debug, Serialize)]
pub struct Trend {
    pub from: Date,
    pub to: Date,
    /// An SVG path. A day without a figure leaves a gap.
    path: String,
    /// The same line in block characters, for where there is no SVG.
    blocks: String,
    low: Point,
    high: Point,
    last: Point,
    marks: Vec<Mark>,
}

#[derive(Clone, Copy, Debug, Serialize)]
struct Point {
    x: f64,
    y: f64,
    value: f64,
}

#[derive(Clone, Debug, Serialize)]
struct Mark {
    x: f64,
    date: Date,
    label: String,
}

impl Trend {
    /// `days` are in order. None if there are none.
    pub fn new(days: &[(Date, f64)], to: Date, changes: impl Iterator<Item = (Date, String)>) -> Option<Self> {
        let (from, last) = (days.first()?.0, *days.last()?);
        let (low, high) = days.iter().copied().minmax_by(|a, b| a.1.total_cmp(&b.1)).into_option()?;
        let middle = low.1.midpoint(high.1);
        let values =
            axis([low.1, high.1, middle * (1.0 - LEAST_SPAN / 2.0), middle * (1.0 + LEAST_SPAN / 2.0)].into_iter());
        let x = |date: Date| position((date - from).num_days() as f64, [0.0, (to - from).num_days() as f64]);
        let point =
            |(date, value): (Date, f64)| Point { x: x(date), y: position(-value, [-values[1], -values[0]]), value };
        let before = std::iter::once(None).chain(days.iter().map(|(date, _)| date.succ_opt()));
        let step = |(day, expected): (&(Date, f64), Option<Date>)| {
            let Point { x, y, .. } = point(*day);
            if expected == Some(day.0) { format!("L{x} {y}") } else { format!("M{x} {y}h0") }
        };
        let marks = changes.filter(|(date, _)| (from..=to).contains(date)).sorted();
        Some(Self {
            from,
            to,
            path: days.iter().zip(before).map(step).collect(),
            blocks: days.iter().map(|day| block(point(*day).y)).collect(),
            low: point(low),
            high: point(high),
            last: point(last),
            marks: marks.map(|(date, label)| Mark { x: x(date), date, label }).collect(),
        })
    }
}

fn block(y: f64) -> char {
    "█▇▆▅▄▃▂".chars().nth((y * 0.08) as usize).unwrap_or('▁')
}
