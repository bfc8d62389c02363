//! A snapshot's mean and variance, from the sums, conversions or standard deviation given in their place.

use std::sync::Arc;

use arrow::array::Float64Array;

use super::Typed;
use super::body::Body;
use crate::config::sources::SNAPSHOT_SUMS;
use crate::domain::schema::CellKind;
use crate::intake::read::faults::{Fault, Faults};

/// Exports round their sums, so a constant metric may come out this far below zero, relative to its squares.
const ROUNDING: f64 = 1e-9;

type Figures = (Option<f64>, Option<f64>);

pub fn derive(columns: &mut Vec<Typed>, body: &Body, is_total: &[bool], faults: &mut Faults) {
    let is_sum = |column: &Typed| SNAPSHOT_SUMS.contains(&column.name.as_str());
    if !columns.iter().any(is_sum) {
        return;
    }
    let named = ["n", "mean", "variance", "sum", "sum_squares", "conversions", "sd"]
        .map(|name| columns.iter().find(|column| column.name == name));
    let derive = |row: usize| {
        figures(named.map(|column| column?.number(row))).unwrap_or_else(|message| {
            if !is_total[row] {
                let advice = "correct the query that wrote the row";
                faults.add("impossible_row", message, body.lines[row], || Fault {
                    message: message.into(),
                    advice,
                    cells: body.row(row),
                });
            }
            (None, None)
        })
    };
    let (means, variances): (Vec<_>, Vec<_>) = (0..body.lines.len()).map(derive).unzip();
    columns.retain(|column| !is_sum(column) && column.name != "mean" && column.name != "variance");
    for (name, values) in [("mean", means), ("variance", variances)] {
        let values = Arc::new(Float64Array::from(values));
        columns.push(Typed { name: name.into(), kind: CellKind::Number, required: false, values });
    }
}

/// What a row states wins over what can be derived.
fn figures([n, mean, variance, sum, squares, conversions, sd]: [Option<f64>; 7]) -> Result<Figures, &'static str> {
    if sd.is_some_and(|sd| sd < 0.0) {
        return Err("the standard deviation is negative");
    }
    let variance = variance.or(sd.map(|sd| sd * sd));
    let Some(n) = n.filter(|n| *n >= 0.0) else { return Ok((mean, variance)) };
    if conversions.is_some_and(|conversions| !(0.0..=n).contains(&conversions)) {
        return Err("conversions is negative or more than n");
    }
    if conversions.is_some_and(|conversions| conversions.fract() != 0.0) && mean.or(sum).is_none() {
        return Err("conversions is not a whole number; a rate belongs in mean");
    }
    let (sum, squares) = match (sum.or(mean.map(|mean| mean * n)), conversions) {
        (None, Some(conversions)) => (Some(conversions), Some(conversions)),
        (Some(sum), Some(conversions))
            if (sum - conversions).abs() < 0.5 && squares.is_none() && variance.is_none() =>
        {
            (Some(conversions), Some(conversions))
        }
        (sum, _) => (sum, squares),
    };
    if n == 0.0 {
        return if sum.is_some_and(|sum| sum != 0.0) {
            Err("n is 0, but the sum is not")
        } else {
            Ok((mean, variance))
        };
    }
    let derived = match sum.zip(squares).filter(|_| variance.is_none()) {
        Some((sum, squares)) => centred(n, sum, squares)?.filter(|_| n > 1.0).map(|centred| centred / (n - 1.0)),
        None => None,
    };
    Ok((mean.or(sum.map(|sum| sum / n)), variance.or(derived)))
}

/// The sum of squared distances from the mean. Unknown where the sums are too large for floats to hold it.
fn centred(n: f64, sum: f64, squares: f64) -> Result<Option<f64>, &'static str> {
    let (centred, noise) = (squares - sum * (sum / n), 8.0 * f64::EPSILON * squares);
    match centred {
        _ if centred < -ROUNDING * squares.abs() => {
            Err("the sum of squares is below sum² / n, so the variance is negative")
        }
        _ if centred > noise => Ok(Some(centred)),
        _ => Ok((noise < 1.0).then_some(0.0)),
    }
}
