//! From a figure to its query, run again on the data that it came from, and to the rows that it read.

use std::ops::ControlFlow;

use axum::Router;
use axum::extract::{Path, Query};
use axum::routing::get;
use datafusion::sql::sqlparser::ast::{self, SetExpr, TableFactor, TableWithJoins, Visit as _, Visitor};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::catalog::{Catalog, Table};
use crate::domain::{Date, Evidence, GameId, ProposalId};
use crate::error::{Kind, Result};
use crate::ledger::State;
use crate::ledger::proposals::Proposal;
use crate::metrics;
use crate::report::game_query;
use crate::web::{App, Failure, Reply, Visit, download};

const ROWS_SHOWN: usize = 100;
const READS_SHOWN: usize = 6;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/proposals/{id}/figures/{number}", get(of_proposal))
        .route("/findings/{date}/{id}/figures/{number}", get(of_finding))
        .route("/figures", get(of_metric))
}

#[derive(Deserialize)]
struct Download {
    /// Which table to download: 0 is the result, and the rest are the rows read.
    csv: Option<usize>,
}

async fn of_proposal(
    visit: Visit,
    Path((id, number)): Path<(ProposalId, usize)>,
    Query(wanted): Query<Download>,
) -> Reply {
    let proposal: Proposal = visit.find("proposal", &id).await?;
    let figure = numbered(&proposal.evidence, number)?;
    let about = json!({ "figure": figure, "proposal": id });
    show(&visit, &visit.state.at(proposal.pinned_seq), &figure.query, about, wanted).await
}

async fn of_finding(
    visit: Visit,
    Path((date, id, number)): Path<(Date, String, usize)>,
    Query(wanted): Query<Download>,
) -> Reply {
    let found =
        visit.state.finding_version(date, &id).await?.ok_or_else(|| Failure::missing(format!("finding {id}")))?;
    let figure = numbered(&found.record.evidence, number)?;
    let about = json!({ "figure": figure, "game": found.record.game });
    show(&visit, &visit.state.at(found.seq), &figure.query, about, wanted).await
}

#[derive(Deserialize)]
struct Span {
    metric: String,
    game: Option<GameId>,
    from: Date,
    to: Date,
}

async fn of_metric(visit: Visit, Query(span): Query<Span>, Query(wanted): Query<Download>) -> Reply {
    let panel = metrics::game_panel(&visit.catalog().await?, &span.metric, span.to..=span.to).await?;
    let metric = panel.ok_or_else(|| Failure::missing(format!("published metric {}", span.metric)))?.definition;
    let query = game_query(&metric, span.game.as_ref(), span.from, span.to);
    show(&visit, &visit.state, &query, json!({ "metric": span.metric, "game": span.game }), wanted).await
}

fn numbered(figures: &[Evidence], number: usize) -> Result<&Evidence, Failure> {
    number
        .checked_sub(1)
        .and_then(|index| figures.get(index))
        .ok_or_else(|| Failure::missing(format!("figure {number}")))
}

async fn show(visit: &Visit, state: &State, query: &str, about: Value, wanted: Download) -> Reply {
    let catalog = Catalog::open(&visit.workspace, state).await?.with_limits(download::LIMITS);
    let queries: Vec<String> = [query.to_owned()].into_iter().chain(reads(query)).collect();
    if let Some(number) = wanted.csv {
        let query = queries.get(number).ok_or_else(|| Failure::missing(format!("table {number}")))?;
        return download::csv("rows", catalog.query(query, &[]).await?).await;
    }
    let mut tables = Vec::new();
    for (number, query) in queries.iter().enumerate() {
        let limited = if number == 0 { query.clone() } else { format!("{query} limit {}", ROWS_SHOWN + 1) };
        match catalog.query(&limited, &[]).await {
            Ok(table) => tables.push(first_rows(number, query, &table)?),
            // A part that refers to the query around it cannot run alone.
            Err(error) if number > 0 && error.kind == Kind::Refused => {}
            Err(error) => return Err(error.into()),
        }
    }
    let data = json!({ "about": about, "batch": state.latest_published().await?, "tables": tables });
    visit.page("pages/figures.html", data).await
}

fn first_rows(number: usize, query: &str, table: &Table) -> Result<Value> {
    let rows = table.concat()?;
    let first = Table { schema: table.schema.clone(), batches: vec![rows.slice(0, rows.num_rows().min(ROWS_SHOWN))] };
    let is_cut = rows.num_rows() > ROWS_SHOWN;
    Ok(
        json!({ "number": number, "query": query, "columns": table.column_names(), "rows": first.cells()?, "is_cut": is_cut }),
    )
}

/// A figure's query gives one number. For each `select` in it, these give the whole rows behind that number.
fn reads(query: &str) -> Vec<String> {
    struct Reads(Vec<String>);

    impl Reads {
        fn add(&mut self, body: &SetExpr) {
            match body {
                SetExpr::SetOperation { left, right, .. } => [left, right].into_iter().for_each(|side| self.add(side)),
                SetExpr::Select(select) => {
                    if let [TableWithJoins { relation: table @ TableFactor::Table { .. }, joins }] = &select.from[..] {
                        let filter =
                            select.selection.as_ref().map(|filter| format!(" where {filter}")).unwrap_or_default();
                        let joins = joins.iter().map(|join| format!(" {join}")).join("");
                        self.0.push(format!("select * from {table}{joins}{filter}"));
                    }
                }
                _ => {}
            }
        }
    }

    impl Visitor for Reads {
        type Break = ();

        fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<()> {
            self.add(&query.body);
            ControlFlow::Continue(())
        }
    }

    let mut reads = Reads(Vec::new());
    let _ = Parser::parse_sql(&GenericDialect, query).unwrap_or_default().visit(&mut reads);
    reads.0.into_iter().unique().take(READS_SHOWN).collect()
}
