//! What a batch holds and what the gate would say, with nothing written.

use std::collections::BTreeMap;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::{cast, sum};
use arrow::datatypes::{DataType, Float64Type};
use itertools::Itertools;
use serde::Serialize;

use super::gate::{Examined, Offer, examine, standing_version};
use super::offered::{Offered, texts};
use crate::catalog::Table;
use crate::domain::{Date, Source};
use crate::error::Result;
use crate::lake::rows;
use crate::ledger::State;
use crate::ledger::batches::BatchVersion;
use crate::workspace::Workspace;

const FIRST_ROWS: usize = 3;

#[derive(Debug)]
pub struct Preview {
    /// The version that judging these files would record.
    pub version: BatchVersion,
    /// The published or retracted version that already has these files.
    pub standing: Option<BatchVersion>,
    pub sources: Vec<SourcePreview>,
}

#[derive(Debug, Serialize)]
pub struct SourcePreview {
    pub source: Source,
    pub files: Vec<String>,
    pub rows: u64,
    pub dates: Option<(Date, Date)>,
    pub games: Option<usize>,
    /// A report's sums on the batch's own date. Other days are left out, since their players are the same people.
    pub totals: BTreeMap<&'static str, f64>,
    pub first_rows: Vec<serde_json::Map<String, serde_json::Value>>,
}

pub async fn preview(workspace: &Workspace, state: &State, offer: &Offer) -> Result<Preview> {
    let Examined { version, offered, .. } = Box::pin(examine(workspace, state, offer)).await?;
    let sources = offered.files.iter().map(|file| file.source).sorted().dedup();
    let sources = sources.map(|source| describe(&offered, source)).collect::<Result<_>>()?;
    Ok(Preview { version, standing: standing_version(state, offer).await?, sources })
}

fn describe(offered: &Offered, source: Source) -> Result<SourcePreview> {
    let (files, table) = (offered.files.iter().filter(|file| file.source == source), offered.table(source));
    let first_rows = |table: &RecordBatch| {
        Table { schema: table.schema(), batches: vec![table.slice(0, table.num_rows().min(FIRST_ROWS))] }.deserialize()
    };
    let report = table.filter(|_| Source::TIERS.contains(&source));
    Ok(SourcePreview {
        source,
        rows: files.clone().map(|file| file.rows).sum(),
        files: files.map(|file| file.file.clone()).collect(),
        dates: table.and_then(|table| rows::dates(source, table)),
        games: table.and_then(|table| texts(table, "game")).map(|games| games.iter().flatten().unique().count()),
        totals: report.map(|table| totals(source, table, offered.date)).transpose()?.unwrap_or_default(),
        first_rows: table.map(first_rows).transpose()?.unwrap_or_default(),
    })
}

fn totals(source: Source, table: &RecordBatch, date: Date) -> Result<BTreeMap<&'static str, f64>> {
    let (day, mut totals) = (rows::dated(table, &(date..=date), true)?, BTreeMap::new());
    for spec in source.columns() {
        if let Some(column) = day.column_by_name(spec.name).filter(|column| column.data_type().is_numeric()) {
            totals.extend(
                sum(cast(column, &DataType::Float64)?.as_primitive::<Float64Type>()).map(|sum| (spec.name, sum)),
            );
        }
    }
    Ok(totals)
}
