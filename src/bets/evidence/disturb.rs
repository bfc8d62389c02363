//! The same query over rows that differ from the published ones, in ways fixed beforehand.
//!
//! Each scan in the plan is wrapped, so the rows stream and a filter on the date still prunes files.

use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::functions::expr_fn::{ascii, character_length, concat, exp, reverse, sin};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast, col, lit, try_cast, when};

/// The columns that say what a row is about, on which evidence filters.
const KEYS: [&str; 9] = ["date", "game", "placement", "level", "change_id", "experiment", "variant", "metric", "unit"];

#[derive(Clone, Copy, Debug)]
pub(super) enum Disturbance {
    /// Scales every number by a factor that depends on its column and on each of its row's keys,
    /// so that neither a ratio of two columns nor one of two periods or games cancels it.
    Scale { strength: f64 },
    /// Adds copies of each row, some under new keys, which moves counts.
    Copy { rounds: i64 },
    /// Leaves out this many days in every three, which moves a count of days that a filter bounds.
    Thin { days: i32 },
}

impl Disturbance {
    pub const ALL: [Self; 9] = [
        Self::Scale { strength: 0.3 },
        Self::Scale { strength: -0.5 },
        Self::Scale { strength: 0.9 },
        Self::Copy { rounds: 1 },
        Self::Copy { rounds: 2 },
        Self::Thin { days: 1 },
        Self::Thin { days: 2 },
        Self::Scale { strength: 1.7 },
        Self::Scale { strength: -2.9 },
    ];

    pub fn apply(self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let disturbed = plan.transform_up_with_subqueries(|node| match node {
            LogicalPlan::TableScan(_) => self.wrap(node).map(Transformed::yes),
            _ => Ok(Transformed::no(node)),
        });
        Ok(disturbed?.data)
    }

    fn wrap(self, scan: LogicalPlan) -> Result<LogicalPlan> {
        let schema = scan.schema().clone();
        let columns: Vec<(Expr, &FieldRef)> = schema.iter().map(|column| (Expr::from(column), column.1)).collect();
        let keys: Vec<_> = columns.iter().filter(|(_, field)| KEYS.contains(&field.name().as_str())).cloned().collect();
        let kinds = keys.len() as i64 + 1;
        let rows = LogicalPlanBuilder::from(scan);
        let rows = match self {
            Self::Scale { .. } => rows,
            Self::Thin { days } => match keys.iter().find(|(_, field)| *field.data_type() == DataType::Date32) {
                Some((date, _)) => rows.filter((cast(date.clone(), DataType::Int32) % lit(3)).gt_eq(lit(days)))?,
                None => rows,
            },
            Self::Copy { rounds } => {
                let copies = LogicalPlanBuilder::values((0..=rounds * kinds).map(|copy| vec![lit(copy)]).collect())?;
                rows.cross_join(copies.project([col("column1").alias("__copy")])?.build()?)?
            }
        };
        let cells = columns.iter().zip(schema.iter()).zip(1..).map(|(((cell, field), (table, _)), place)| {
            let key = keys.iter().position(|(key, _)| key == cell);
            let cell = match (self, key) {
                (Self::Scale { strength }, None) if field.data_type().is_numeric() => {
                    let nudge = if field.data_type().is_integer() { 2.0 } else { 0.01 };
                    let factor = exp(wave(&keys, f64::from(place) + strength) * lit(strength));
                    try_cast((cast(cell.clone(), DataType::Float64) + lit(nudge)) * factor, field.data_type().clone())
                }
                (Self::Copy { .. }, Some(key)) => {
                    let is_turn = (col("__copy") % lit(kinds)).eq(lit(key as i64 + 1));
                    when(is_turn, renamed(cell, field)).otherwise(cell.clone())?
                }
                _ => cell.clone(),
            };
            Ok(cell.alias_qualified(table.cloned(), field.name()))
        });
        rows.project(cells.collect::<Result<Vec<_>>>()?)?.build()
    }
}

/// The plan without the conditions that test a column against a value. One such as `1 = 0` or `a <> a` stays.
pub(super) fn unfiltered(plan: LogicalPlan) -> Result<LogicalPlan> {
    let opened = plan.transform_up_with_subqueries(|node| {
        let LogicalPlan::Filter(filter) = node else { return Ok(Transformed::no(node)) };
        let is_fixed = |condition: &Expr| match condition {
            Expr::BinaryExpr(sides) if sides.left == sides.right => true,
            _ => !condition.any_column_refs(),
        };
        let kept = conjunction(split_conjunction_owned(filter.predicate).into_iter().filter(is_fixed));
        LogicalPlanBuilder::from(filter.input).filter(kept.unwrap_or(lit(true)))?.build().map(Transformed::yes)
    });
    Ok(opened?.data)
}

/// A number near zero that varies with `seed` and with each key.
fn wave(keys: &[(Expr, &FieldRef)], seed: f64) -> Expr {
    let ripple = |(key, field): &(Expr, &FieldRef)| {
        let code = if *field.data_type() == DataType::Date32 {
            cast(key.clone(), DataType::Int32)
        } else {
            let text = concat(vec![key.clone(), lit("")]);
            ascii(text.clone()) * lit(31) + ascii(reverse(text.clone())) * lit(3) + character_length(text)
        };
        sin(cast(code, DataType::Float64) * lit(0.37) + lit(seed * 1.9)) * lit(0.6)
    };
    keys.iter().map(ripple).fold(lit((seed * 2.4).sin()), |sum, ripple| sum + ripple)
}

/// A key that this copy of the row has to itself.
fn renamed(key: &Expr, field: &FieldRef) -> Expr {
    if *field.data_type() == DataType::Date32 {
        cast(cast(key.clone(), DataType::Int32) + cast(col("__copy"), DataType::Int32), DataType::Date32)
    } else {
        cast(concat(vec![key.clone(), cast(col("__copy"), DataType::Utf8)]), field.data_type().clone())
    }
}
