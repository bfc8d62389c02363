//! A view of the ledger as Arrow rows.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Float64Array, Int64Array, RecordBatch, StringArray,
    TimestampMillisecondArray,
};
use arrow::datatypes::Date32Type;

use crate::domain::{Date, Time};
use crate::error::Result;
use crate::ledger::{Blob, Column, ColumnKind, State, Value, View};

pub(super) async fn load(state: &State, view: &View, history: bool) -> Result<RecordBatch> {
    let mut rows = state.view_rows(view, history).await?;
    let extra: &[_] = if history { &State::VERSION_COLUMNS } else { &[] };
    // A commit's number depends on how often a night was interrupted, so only history shows one.
    let shown =
        view.columns.iter().chain(extra).enumerate().filter(|(_, (name, _))| history || !name.ends_with("_seq"));
    let columns = shown.map(|(index, (name, kind))| {
        let cells = rows.iter_mut().map(|row| std::mem::replace(&mut row[index], Value::Integer(None)));
        (name, array(*kind, cells), true)
    });
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}

fn array(kind: ColumnKind, cells: impl Iterator<Item = Value>) -> ArrayRef {
    match kind {
        ColumnKind::Bool => Arc::new(cells.map(bool::from_value).collect::<BooleanArray>()),
        ColumnKind::Integer => Arc::new(cells.map(i64::from_value).collect::<Int64Array>()),
        ColumnKind::Float => Arc::new(cells.map(f64::from_value).collect::<Float64Array>()),
        ColumnKind::Text => Arc::new(cells.map(String::from_value).collect::<StringArray>()),
        ColumnKind::Blob => Arc::new(cells.map(|cell| Some(Blob::from_value(cell)?.0)).collect::<BinaryArray>()),
        ColumnKind::Date => {
            Arc::new(cells.map(|cell| Date::from_value(cell).map(Date32Type::from_naive_date)).collect::<Date32Array>())
        }
        ColumnKind::Time => {
            let millis = cells.map(|cell| Some(Time::from_value(cell)?.timestamp_millis()));
            Arc::new(millis.collect::<TimestampMillisecondArray>().with_timezone_utc())
        }
    }
}
