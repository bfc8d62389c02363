//! A user's SQL expression as a numerator and a denominator.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, visit_expressions_mut,
};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;

use crate::error::Result;

pub(super) struct Terms {
    pub numerator: String,
    pub denominator: Option<String>,
    pub columns: BTreeSet<String>,
}

impl Terms {
    /// Splits `sql` at its outermost division. Any other division is made floating-point, and null on zero.
    pub fn parse(sql: &str) -> Result<Self> {
        let mut columns = BTreeSet::new();
        let (numerator, denominator) = match unwrap(parse(sql)?) {
            Expr::BinaryOp { left, op: BinaryOperator::Divide, right } => (*left, Some(*right)),
            whole => (whole, None),
        };
        let numerator = rewrite(numerator, &mut columns)?;
        let denominator = denominator.map(|term| rewrite(term, &mut columns)).transpose()?;
        Ok(Self { numerator, denominator, columns })
    }
}

fn parse(sql: &str) -> Result<Expr, ParserError> {
    let mut parser = Parser::new(&GenericDialect).try_with_sql(sql)?;
    let expr = parser.parse_expr()?;
    parser.expect_token(&Token::EOF)?;
    Ok(expr)
}

fn unwrap(expr: Expr) -> Expr {
    match expr {
        Expr::Nested(inner) => unwrap(*inner),
        other => other,
    }
}

fn rewrite(mut term: Expr, columns: &mut BTreeSet<String>) -> Result<String> {
    let visited = visit_expressions_mut(&mut term, |expr| {
        let replacement = match &*expr {
            Expr::Identifier(name) => {
                columns.insert(if name.quote_style.is_some() { name.value.clone() } else { name.value.to_lowercase() });
                None
            }
            Expr::BinaryOp { left, op: BinaryOperator::Divide, right } => {
                Some(format!("(cast({left} as double) / nullif({right}, 0))"))
            }
            other => aggregated(other).map(|inner| format!("({inner})")),
        };
        match replacement.as_deref().map(parse) {
            Some(Ok(new)) => *expr = new,
            Some(Err(error)) => return ControlFlow::Break(error),
            None => {}
        }
        ControlFlow::Continue(())
    });
    visited.break_value().map_or_else(|| Ok(unwrap(term).to_string()), |error| Err(error.into()))
}

/// The `x` of `sum(x)` or `avg(x)`. A term is computed for each row, and over one row both are `x` itself.
fn aggregated(expr: &Expr) -> Option<&Expr> {
    let Expr::Function(call) = expr else { return None };
    let FunctionArguments::List(list) = &call.args else { return None };
    let [FunctionArg::Unnamed(FunctionArgExpr::Expr(inner))] = &list.args[..] else { return None };
    let is_plain = call.over.is_none() && call.filter.is_none();
    (is_plain && ["sum", "avg"].contains(&call.name.to_string().to_lowercase().as_str())).then_some(inner)
}
