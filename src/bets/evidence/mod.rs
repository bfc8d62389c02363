//! Running a bet's evidence again: each figure must be what its query gives, and must come from the data.
//!
//! The query's plan shows what it reads. That is not enough, since `max(players) * 0 + 0.41` reads
//! a table too, so the query also runs on disturbed rows, where a real figure moves.

mod disturb;

use std::time::Duration;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Float64Type};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan, Volatility};
use datafusion::scalar::ScalarValue;

use self::disturb::Disturbance;
use crate::catalog::{Catalog, Limits, Table};
use crate::domain::{AuthorKind, Evidence, Source, Word, format};
use crate::error::{Error, Kind, Result};

/// Beside the sources, the views that hold only what code computed from them.
const DERIVED_VIEWS: [&str; 2] = ["settlements", "findings"];
/// Rounding to one significant digit is off by less than this share; `0` for 0.41 is not.
const COARSEST_ROUNDING: f64 = 1.0 / 3.0;
/// A figure that moves by less than this share of itself has not moved.
const SMALLEST_MOVE: f64 = 1e-3;

/// The catalog under the limits for evidence. A refusal shows the true figure, so a model reads no player's row.
pub(super) fn confined(catalog: &Catalog, author: AuthorKind) -> Catalog {
    let per_player = author != AuthorKind::Model;
    catalog.with_limits(Limits { time: Duration::from_secs(30), rows: 1_000, memory_bytes: 1 << 30, per_player })
}

/// Refuses unless the query gives the stated figure from published data. `typed` is the figure as it was written.
pub(super) async fn verify(catalog: &Catalog, evidence: &Evidence, typed: Option<&str>) -> Result<()> {
    let plan = catalog.plan(&evidence.query, &[]).await?;
    inspect(&plan, evidence.value)?;
    let actual = figure(&catalog.run(plan.clone()).await?)?;
    let tolerance = half_unit(typed.unwrap_or(&evidence.value.to_string()));
    let gap = (actual - evidence.value).abs();
    if !(0.0..=tolerance.min(actual.abs() * COARSEST_ROUNDING) + actual.abs() * 1e-12).contains(&gap) {
        let stated = typed.map_or_else(|| evidence.value.to_string(), String::from);
        return Err(Error::refused(format!("the query gives {}, not {stated}", format::figure(actual, 8))));
    }

    let step = tolerance.min(actual.abs() * 0.05).max(actual.abs() * SMALLEST_MOVE).max(1e-9);
    // No change to the rows moves a count of rows that are not there, but letting other rows in does.
    if moves(catalog, &plan, actual, step).await?
        || (actual == 0.0 && moves(catalog, &disturb::unfiltered(plan)?, actual, step).await?)
    {
        return Ok(());
    }
    Err(Error::refused("the figure is a constant: it does not follow the rows that the query reads"))
}

/// A CASE that picks between two constants takes one other value, so two are asked for.
async fn moves(catalog: &Catalog, plan: &LogicalPlan, actual: f64, step: f64) -> Result<bool> {
    let mut seen = vec![actual];
    for disturbance in Disturbance::ALL {
        let moved = disturbed(catalog, plan, disturbance).await?;
        seen.extend(moved.filter(|moved| seen.iter().all(|known| (moved - known).abs() > step)));
        if seen.len() > 2 {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether two queries measure one thing, however each is worded: they agree on real rows and on disturbed ones.
pub(super) async fn same_measure(catalog: &Catalog, one: &str, other: &str) -> Result<bool> {
    let figures = async |query| {
        let plan = catalog.plan(query, &[]).await?;
        let real = figure(&catalog.run(plan.clone()).await?)?;
        Ok::<_, Error>([Some(real), disturbed(catalog, &plan, Disturbance::ALL[0]).await?])
    };
    if one == other {
        return Ok(true);
    }
    match (unless_refused(figures(one).await)?, unless_refused(figures(other).await)?) {
        (Some(one), Some(other)) => Ok(one.iter().zip(&other).all(|pair| match pair {
            (Some(one), Some(other)) => (one - other).abs() <= one.abs() * 1e-9,
            (one, other) => one == other,
        })),
        _ => Ok(false),
    }
}

/// Whether two stated figures could be roundings of one number.
pub(super) fn same_figure(one: f64, other: f64) -> bool {
    (one - other).abs() <= half_unit(&one.to_string()).max(half_unit(&other.to_string()))
}

async fn disturbed(catalog: &Catalog, plan: &LogicalPlan, disturbance: Disturbance) -> Result<Option<f64>> {
    let plan = disturbance.apply(plan.clone())?;
    unless_refused(catalog.run(plan).await.and_then(|table| figure(&table)))
}

pub(super) fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind == Kind::Refused => Ok(None),
        result => result.map(Some),
    }
}

/// Half a unit in the last place of a number as it is written.
fn half_unit(number: &str) -> f64 {
    let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    0.5 * 10f64.powf(exponent.parse::<f64>().unwrap_or_default() - decimals as f64)
}

fn figure(table: &Table) -> Result<f64> {
    let rows = table.concat()?;
    let numeric: Vec<_> = rows.columns().iter().filter(|column| column.data_type().is_numeric()).collect();
    let column = match (rows.num_rows(), rows.columns(), numeric.as_slice()) {
        (0, ..) => return Err(Error::refused("the query gives no row from the published data")),
        (1, [column], _) | (1, _, &[column]) => column,
        (count, columns, _) => {
            let shape = format!("{} of {}", format::counted(count, "row"), format::counted(columns.len(), "column"));
            return Err(Error::refused(format!("the query gives {shape}, where evidence is one number")));
        }
    };
    let numbers = arrow::compute::cast(column, &DataType::Float64).ok().filter(|numbers| numbers.is_valid(0));
    let number = numbers.map(|numbers| numbers.as_primitive::<Float64Type>().value(0));
    number.filter(|number| number.is_finite()).ok_or_else(|| Error::refused("the query's result is not a number"))
}

/// Refuses a plan that reads anything but published data, or that spells out its own answer.
fn inspect(plan: &LogicalPlan, stated: f64) -> Result<()> {
    let (mut problem, mut reads_data) = (None, false);
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            let name = scan.table_name.table();
            reads_data = true;
            if Source::from_word(name).is_none() && !DERIVED_VIEWS.contains(&name) {
                problem = Some(format!("the query reads `{name}`, which is not published data"));
            }
        }
        let makes_values = !matches!(node, LogicalPlan::Filter(_) | LogicalPlan::Join(_) | LogicalPlan::Sort(_));
        node.apply_expressions(|expr| {
            expr.apply(|expr| {
                match expr {
                    Expr::ScalarFunction(call) if call.func.signature().volatility != Volatility::Immutable => {
                        problem = Some(format!(
                            "the query calls {}(), so its figure rests on the clock or on chance",
                            call.name()
                        ));
                    }
                    Expr::Literal(ScalarValue::Float64(Some(number)), _)
                        if makes_values && number.abs() == stated.abs() && stated.fract() != 0.0 =>
                    {
                        problem = Some(format!("the figure is a constant: {stated} is written in the query"));
                    }
                    _ => {}
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    let problem =
        problem.or_else(|| (!reads_data).then(|| "the figure is a constant: the query reads no published data".into()));
    problem.map_or(Ok(()), |problem| Err(Error::refused(problem)))
}
