//! An effect within each segment of players, and whether it differs between them. Segments decide nothing.

use super::measure::Test;
use crate::domain::format::figure;
use crate::ledger::settlements::{Method, Segment, Segmentation, Settlement};
use crate::stats::{Difference, ExperimentSummary, benjamini_hochberg, heterogeneity};

/// Cochran's Q takes each segment's variance as known, which needs about this many players in each arm.
const LEAST_PLAYERS: u64 = 30;

/// Adds the segments to all of an experiment's rows, whose tests are adjusted together.
pub(super) fn add(rows: &mut [Settlement], units: &ExperimentSummary, test: Test) {
    for row in rows.iter_mut() {
        row.segments = of_row(row, units, test).unwrap_or_default();
    }
    let p_values: Vec<f64> = rows.iter().flat_map(|row| &row.segments).filter_map(|by| by.p_value).collect();
    let mut adjusted = benjamini_hochberg(&p_values).into_iter();
    for row in rows {
        for by in row.segments.iter_mut().filter(|by| by.p_value.is_some()) {
            by.p_adjusted = adjusted.next();
            if let Some(p) = by.p_adjusted.filter(|p| *p < test.alpha) {
                row.warnings.push(format!("the effect differs by {} (adjusted p = {})", by.column, figure(p, 2)));
            }
        }
    }
}

fn of_row(row: &Settlement, units: &ExperimentSummary, test: Test) -> Option<Vec<Segmentation>> {
    let (control, variant) = (units.arms.get(&row.control)?, units.arms.get(&row.variant)?);
    let is_binary = control.metrics.get(&row.metric)?.binary && variant.metrics.get(&row.metric)?.binary;
    let by_column = control.segments.iter().filter_map(|(column, values)| {
        let (mut segments, mut testable) = (Vec::new(), Vec::new());
        for (value, metrics) in values {
            let other = variant.segments.get(column)?.get(value).and_then(|metrics| metrics.get(&row.metric));
            let Some((control, variant)) = metrics.get(&row.metric).zip(other) else { continue };
            let Some((method, comparison)) = test.unadjusted(control, variant, is_binary) else { continue };
            if method == Method::Welch && control.n.min(variant.n) >= LEAST_PLAYERS {
                testable.extend(Difference::of(control, variant));
            }
            segments.push(Segment {
                value: value.clone(),
                control_n: control.n,
                variant_n: variant.n,
                effect: comparison.effect,
                effect_low: comparison.interval.low,
                effect_high: comparison.interval.high,
                lift: comparison.lift,
            });
        }
        let p_value = heterogeneity(&testable).map(|p| test.stopping.p_value(p));
        (segments.len() > 1).then(|| Segmentation { column: column.clone(), p_value, p_adjusted: None, segments })
    });
    (row.method? != Method::Ratio).then(|| by_column.collect())
}
