//! A source's rows in memory: one schema for many files, and the rule for which rows are current.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Date32Array, RecordBatch, RecordBatchOptions, new_null_array};
use arrow::compute::{cast, concat_batches, filter_record_batch};
use arrow::datatypes::{Date32Type, Field, Schema, SchemaRef};

use crate::domain::schema::CellKind;
use crate::domain::{Date, Source};
use crate::error::{Error, Result};

/// In every file but per-player ones: the date of the batch that a row came in. Views leave it out.
pub(super) const BATCH: &str = "_batch";

pub type Columns = Vec<(String, CellKind)>;

pub fn columns(batch: &RecordBatch) -> Columns {
    let fields = batch.schema_ref().fields().iter().filter(|field| field.name() != BATCH);
    fields.map(|field| (field.name().clone(), CellKind::of(field.data_type()))).collect()
}

/// A view's schema: the source's own columns, then every extra one that any of `files` has.
pub fn schema(source: Source, files: impl IntoIterator<Item = Columns>) -> SchemaRef {
    let own = source.columns().iter().map(|column| (column.name.to_owned(), column.kind)).collect();
    union(own, files)
}

fn union(mut all: Columns, files: impl IntoIterator<Item = Columns>) -> SchemaRef {
    let fixed = all.len();
    for (name, kind) in files.into_iter().flatten() {
        match all.iter().position(|(known, _)| *known == name) {
            Some(index) if index >= fixed => all[index].1 = all[index].1.widen(kind),
            Some(_) => {}
            None => all.push((name, kind)),
        }
    }
    Arc::new(Schema::new(
        all.into_iter().map(|(name, kind)| Field::new(name, kind.data_type(), true)).collect::<Vec<_>>(),
    ))
}

/// The same rows under `schema`; a column that they lack is unknown.
pub fn conform(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let column = |field: &Arc<Field>| match batch.column_by_name(field.name()) {
        Some(column) => cast(column, field.data_type()),
        None => Ok(new_null_array(field.data_type(), batch.num_rows())),
    };
    let columns = schema.fields().iter().map(column).collect::<Result<_, _>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
}

pub(super) fn stamp(batch: &RecordBatch, date: Date) -> Result<RecordBatch> {
    let batch = conform(batch, &union(Vec::new(), [columns(batch)]))?;
    let stamp: ArrayRef = Arc::new(Date32Array::from_value(Date32Type::from_naive_date(date), batch.num_rows()));
    let named =
        batch.schema_ref().fields().iter().map(|field| field.name().as_str()).zip(batch.columns().iter().cloned());
    Ok(RecordBatch::try_from_iter_with_nullable(
        named.chain([(BATCH, stamp)]).map(|(name, column)| (name, column, true)),
    )?)
}

pub(super) fn concat(batches: &[RecordBatch]) -> Result<RecordBatch> {
    let schema = union(Vec::new(), batches.iter().map(columns).chain([vec![(BATCH.to_owned(), CellKind::Date)]]));
    let batches = batches.iter().map(|batch| conform(batch, &schema)).collect::<Result<Vec<_>>>()?;
    Ok(concat_batches(&schema, &batches)?)
}

/// The first and last day of the rows, for a source that is replaced by day.
pub fn dates(source: Source, batch: &RecordBatch) -> Option<(Date, Date)> {
    span(days(batch, "date").ok().filter(|_| source.is_daily())?)
}

pub(super) fn latest_batch(batch: &RecordBatch) -> Option<Date> {
    span(days(batch, BATCH).ok()?).map(|(_, last)| last)
}

fn span(days: &Date32Array) -> Option<(Date, Date)> {
    let date = Date32Type::to_naive_date_opt;
    Some((date(arrow::compute::min(days)?)?, date(arrow::compute::max(days)?)?))
}

/// The rows dated inside `range`, or outside it.
pub fn dated(batch: &RecordBatch, range: &RangeInclusive<Date>, inside: bool) -> Result<RecordBatch> {
    let range = Date32Type::from_naive_date(*range.start())..=Date32Type::from_naive_date(*range.end());
    let keep = BooleanArray::from_unary(days(batch, "date")?, |day| range.contains(&day) == inside);
    Ok(filter_record_batch(batch, &keep)?)
}

/// For each game and day (or experiment, or change), keeps the rows of the latest-dated batch that has any.
pub(super) fn current(source: Source, batch: &RecordBatch) -> Result<RecordBatch> {
    let names = batch.column_by_name(source.replaced_by()).and_then(|column| column.as_string_opt::<i32>());
    let names = names.ok_or_else(|| lacks(source.replaced_by()))?;
    let day = if source.is_daily() { Some(days(batch, "date")?) } else { None };
    let group = |row| (names.value(row), day.map(|day| day.value(row)));
    let batches = days(batch, BATCH)?;

    let mut latest = foldhash::HashMap::default();
    for row in 0..batches.len() {
        let winner = latest.entry(group(row)).or_insert(i32::MIN);
        *winner = batches.value(row).max(*winner);
    }
    let keep: Vec<bool> = (0..batches.len()).map(|row| latest.get(&group(row)) == Some(&batches.value(row))).collect();
    Ok(filter_record_batch(batch, &keep.into())?)
}

fn days<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a Date32Array> {
    batch.column_by_name(name).and_then(|column| column.as_primitive_opt()).ok_or_else(|| lacks(name))
}

fn lacks(column: &str) -> Error {
    Error::failed(format!("rows for the lake lack their `{column}` column"))
}
