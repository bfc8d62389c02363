//! A sheet as a typed table in memory.

mod body;
mod columns;
mod extent;
mod snapshots;
mod totals;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, RecordBatch};
use arrow::compute::{cast, filter};
use arrow::datatypes::Float64Type;

use self::body::Body;
use self::columns::Typist;
pub use self::totals::agrees;
use super::faults::{Faults, Reading};
use super::format::Sheet;
use super::reader::Reader;
use crate::domain::Source;
use crate::domain::schema::CellKind;

#[derive(Debug)]
pub struct Table {
    pub batch: RecordBatch,
    pub lines: Vec<u64>,
}

/// A column on its way into a table. Counts stay floats until the end.
struct Typed {
    name: String,
    kind: CellKind,
    required: bool,
    values: ArrayRef,
}

impl Typed {
    fn numbers(&self) -> Option<&Float64Array> {
        self.values.as_primitive_opt::<Float64Type>()
    }

    fn number(&self, row: usize) -> Option<f64> {
        self.numbers().filter(|numbers| numbers.is_valid(row)).map(|numbers| numbers.value(row))
    }
}

/// None, with the faults, if the header will not do.
pub fn read(mut sheet: Sheet, reader: &Reader, faults: &mut Faults) -> Reading<Option<Table>> {
    faults.warnings.append(&mut sheet.warnings);
    let Some(mut fields) = reader.layout.fields(&sheet.headers, sheet.header_line, faults) else { return Ok(None) };
    let separator = sheet.separator;
    let body = Body::collect(sheet, faults)?;
    fields
        .retain(|field| field.has_header || body.column(&field.place).iter().any(|cell| !cell.trim_ascii().is_empty()));
    let cells: Vec<_> = fields.iter().map(|field| body.column(&field.place)).collect();
    let totals = totals::Totals::find(reader, &fields, &cells, body.lines.len());
    let games = fields.iter().position(|field| field.name == "game" && field.kind.is_some()).map(|index| &cells[index]);
    let typist = Typist { reader, body: &body, is_total: &totals.marks, games };
    let mut columns = typist.columns(&fields, &cells, separator, faults)?;
    totals.check(&body, &cells, &columns, faults);
    if reader.source == Source::AbSnapshots && !reader.layout.wanted.is_empty() {
        snapshots::derive(&mut columns, &body, &totals.marks, faults);
    }

    let needed = columns.iter().filter(|column| column.required && column.numbers().is_none());
    let mut keep: Vec<bool> = totals.marks.iter().map(|is_total| !is_total).collect();
    for column in needed.filter(|column| column.values.null_count() > 0) {
        keep.iter_mut().enumerate().for_each(|(row, keep)| *keep &= column.values.is_valid(row));
    }
    let lines = body.lines.iter().zip(&keep).filter(|(_, keep)| **keep).map(|(line, _)| *line).collect();
    let keep = BooleanArray::from(keep);
    let mut arrays = Vec::new();
    for Typed { name, kind, values, .. } in columns {
        arrays.push((name, cast(&filter(&values, &keep)?, &kind.data_type())?, true));
    }
    let batch = if arrays.is_empty() {
        RecordBatch::new_empty(Arc::new(arrow::datatypes::Schema::empty()))
    } else {
        RecordBatch::try_from_iter_with_nullable(arrays)?
    };
    Ok(Some(Table { batch, lines }))
}
