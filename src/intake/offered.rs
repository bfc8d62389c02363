//! The rows that a batch offers, with the file and line that each came from.

use std::collections::{BTreeMap, BTreeSet};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Date32Array, RecordBatch, StringArray};
use arrow::compute::{cast, filter_record_batch};
use arrow::row::{RowConverter, SortField};
use arrow::util::display::array_value_to_string;
use itertools::Itertools;

use super::fault::{Fault, SAMPLES};
use super::read::Rows;
use crate::domain::format::clip;
use crate::domain::schema::CellKind;
use crate::domain::{Date, GameId, Source};
use crate::error::{Error, Result};
use crate::ledger::batches::FileRead;

/// Rows, by source and place in its table, that are left out of what is published.
pub(super) type Aside = BTreeMap<Source, BTreeSet<usize>>;

pub(super) struct Offered {
    pub date: Date,
    pub tables: BTreeMap<Source, Rows>,
    pub files: Vec<FileRead>,
    /// Sources with something that could not be read, so that what they seem to lack may be there.
    pub damaged: BTreeSet<Source>,
    /// The text files whose last line has no line end.
    pub open_ended: BTreeSet<String>,
    pub has_units: bool,
}

impl Offered {
    pub fn table(&self, source: Source) -> Option<&RecordBatch> {
        self.tables.get(&source).map(|rows| &rows.batch)
    }

    pub fn has_rows(&self, source: Source) -> bool {
        (source == Source::AbUnits && self.has_units) || self.table(source).is_some_and(|table| table.num_rows() > 0)
    }

    /// Each table without the rows in `aside`.
    pub fn without(&self, aside: &Aside) -> Result<BTreeMap<Source, RecordBatch>> {
        let keep = |(source, Rows { batch, .. }): (&Source, &Rows)| {
            let Some(aside) = aside.get(source) else { return Ok((*source, batch.clone())) };
            let kept: Vec<bool> = (0..batch.num_rows()).map(|row| !aside.contains(&row)).collect();
            Ok((*source, filter_record_batch(batch, &BooleanArray::from(kept))?))
        };
        self.tables.iter().map(keep).collect()
    }

    /// These rows of a source, split by the game that each belongs to.
    pub fn by_game(&self, source: Source, rows: impl IntoIterator<Item = usize>) -> Vec<(Option<GameId>, Vec<usize>)> {
        let games = self.table(source).and_then(|table| texts(table, "game"));
        let groups = rows.into_iter().into_group_map_by(|&row| games.and_then(|games| text(games, row)));
        let groups = groups.into_iter().map(|(game, rows)| (game.map(GameId::from), rows));
        groups.sorted_by_key(|(_, rows)| rows.first().copied()).collect()
    }

    pub fn line(&self, source: Source, row: usize) -> Option<u64> {
        self.tables.get(&source)?.line.values().get(row).copied()?.try_into().ok().filter(|line| *line > 0)
    }

    /// Adds the file, the line and a few of the rows, where the rule that found the fault has not.
    pub fn locate(&self, fault: &mut Fault) {
        let Fault { problem, rows, .. } = fault;
        let Some(source) = problem.source.filter(|_| problem.file.is_none()) else { return };
        problem.file = self.files.iter().find(|file| file.source == source).map(|file| file.file.clone());
        let (Some(table), Some(&first)) = (self.tables.get(&source), rows.first()) else { return };
        problem.file = text(&table.file, first).map(String::from);
        problem.line = self.line(source, first);
        if problem.samples.is_empty() {
            problem.samples = rows.iter().take(SAMPLES).map(|&row| describe(&table.batch, row, |_| true)).collect();
        }
    }
}

/// Each row's cells in these columns as bytes, which are equal for equal cells in any table.
pub(super) fn encode(source: Source, table: &RecordBatch, names: &[&str]) -> Result<arrow::row::Rows> {
    let column = |name: &&str| {
        let cells = table.column_by_name(name).ok_or_else(|| Error::failed(format!("there is no column {name}")))?;
        let known = source.columns().iter().find(|column| column.name == *name);
        Ok(cast(cells, &known.map_or(CellKind::Text, |column| column.kind).data_type())?)
    };
    let columns: Vec<ArrayRef> = names.iter().map(column).collect::<Result<_>>()?;
    let fields = columns.iter().map(|column| SortField::new(column.data_type().clone())).collect();
    Ok(RowConverter::new(fields)?.convert_columns(&columns)?)
}

pub(super) fn texts<'a>(table: &'a RecordBatch, name: &str) -> Option<&'a StringArray> {
    table.column_by_name(name)?.as_string_opt()
}

pub(super) fn text(column: &StringArray, row: usize) -> Option<&str> {
    column.is_valid(row).then(|| column.value(row))
}

pub(super) fn days(table: &RecordBatch) -> Option<&Date32Array> {
    table.column_by_name("date")?.as_primitive_opt()
}

/// One cell as text, if it is known.
pub(super) fn cell(table: &RecordBatch, name: &str, row: usize) -> Option<String> {
    array_value_to_string(table.column_by_name(name).filter(|column| column.is_valid(row))?, row).ok()
}

/// A row's known cells, as `name=value`, in the columns that are `shown`.
pub(super) fn describe(table: &RecordBatch, row: usize, shown: impl Fn(&str) -> bool) -> String {
    let names = table.schema_ref().fields().iter().map(|field| field.name()).filter(|name| shown(name));
    clip(&names.filter_map(|name| Some(format!("{name}={}", cell(table, name, row)?))).join(", "), 240)
}
