//! Tables as CSV that a spreadsheet opens safely.

use std::time::Duration;

use arrow::util::display::{ArrayFormatter, FormatOptions};
use axum::Router;
use axum::extract::Path;
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;

use super::{App, Failure, Reply, Visit};
use crate::catalog::{Limits, Table, quote_name};
use crate::error::Result;

/// For every query that a request starts. The rows are as many as a spreadsheet holds.
pub(super) const LIMITS: Limits =
    Limits { time: Duration::from_secs(30), rows: 1_000_000, memory_bytes: 1 << 30, per_player: true };
/// Without it, Excel reads UTF-8 in the machine's own encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(super) fn routes() -> Router<App> {
    Router::new().route("/downloads/{file}", get(view))
}

async fn view(visit: Visit, Path(file): Path<String>) -> Reply {
    let catalog = visit.catalog().await?.with_limits(LIMITS);
    let name = catalog.view_names().into_iter().find(|name| file.strip_suffix(".csv") == Some(name));
    let name = name.ok_or_else(|| Failure::missing(format!("download {file}")))?;
    csv(&name, catalog.query(&format!("select * from {}", quote_name(&name)), &[]).await?).await
}

pub(super) async fn csv(name: &str, table: Table) -> Reply {
    let body = tokio::task::spawn_blocking(move || encode(&table)).await.map_err(crate::error::Error::from)??;
    let disposition = format!("attachment; filename=\"{name}.csv\"");
    Ok(([(header::CONTENT_TYPE, "text/csv; charset=utf-8"), (header::CONTENT_DISPOSITION, &disposition)], body)
        .into_response())
}

fn encode(table: &Table) -> Result<Vec<u8>> {
    // Quoted, so that a spreadsheet that splits on semicolons cannot find a formula inside a cell.
    let mut out =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::from(BYTE_ORDER_MARK));
    out.write_record(table.column_names().into_iter().map(|name| as_text(name.into())))?;
    for batch in &table.batches {
        let formatter = |column| ArrayFormatter::try_new(column, &FormatOptions::new());
        let columns: Vec<_> =
            batch.columns().iter().map(|column| formatter(column.as_ref())).collect::<Result<_, _>>()?;
        for row in 0..batch.num_rows() {
            out.write_record(columns.iter().zip(batch.columns()).map(|(cells, column)| {
                let cell = cells.value(row).to_string();
                if column.data_type().is_numeric() { cell } else { as_text(cell) }
            }))?;
        }
    }
    Ok(out.into_inner()?)
}

/// An apostrophe keeps a spreadsheet from running a cell. East Asian locales also run full-width signs.
fn as_text(cell: String) -> String {
    let is_formula = cell.starts_with(['\t', '\r', '\n'])
        || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{cell}") } else { cell }
}
