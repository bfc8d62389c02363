//! From a column's cells to its values.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, Date32Array, Float64Array, StringBuilder};
use arrow::datatypes::Date32Type;
use foldhash::HashMap;
use itertools::Itertools;

use super::Typed;
use super::body::{Body, Cells};
use crate::config::sources::DateOrder;
use crate::domain::Source;
use crate::domain::schema::CellKind;
use crate::intake::read::cell::{self, Calendar, Census, Decimal, Marks, Misread, Style};
use crate::intake::read::faults::{Fault, Faults, Reading, problem, shown};
use crate::intake::read::layout::Field;
use crate::intake::read::names::folded;
use crate::intake::read::reader::Reader;
use crate::ledger::batches::Problem;

/// Above this a float no longer holds every whole number.
const LARGEST_COUNT: f64 = 9e15;

pub struct Typist<'a> {
    pub reader: &'a Reader,
    pub body: &'a Body,
    /// Rows of totals, whose cells are not judged.
    pub is_total: &'a [bool],
    pub games: Option<&'a Cells>,
}

impl Typist<'_> {
    pub fn columns(
        &self,
        fields: &[Field],
        cells: &[Cells],
        separator: Option<u8>,
        faults: &mut Faults,
    ) -> Reading<Vec<Typed>> {
        let marks = fields.iter().zip(cells).map(|(field, cells)| match field.kind {
            Some(CellKind::Text | CellKind::Date) => Marks::default(),
            None if self.reader.is_text(&field.name) => Marks::default(),
            kind => Marks::of(cells.iter(), kind == Some(CellKind::Count)),
        });
        let decimals = Marks::decide(&marks.collect_vec(), self.reader.settings.decimal, separator);
        let dated = fields.iter().zip(cells).filter(|(field, _)| field.kind == Some(CellKind::Date));
        let calendar = self.calendar(&dated.map(|(_, cells)| cells).collect_vec(), true);
        if let Err(example) = &calendar {
            faults.push(self.ambiguous(example, cells));
        }
        let mut columns = Vec::new();
        for ((field, cells), decimal) in fields.iter().zip(cells).zip(decimals) {
            let (kind, calendar) = match field.kind {
                Some(kind) => (kind, calendar.as_ref().ok().copied()),
                None => self.guess(field, cells, decimal, faults),
            };
            let values = match (kind, calendar) {
                (CellKind::Date, Some(calendar)) => self.dates(field, cells, calendar, faults),
                (CellKind::Date, None) => Arc::new(Date32Array::new_null(self.body.lines.len())),
                (CellKind::Text, _) => self.texts(field, cells, faults),
                _ => self.numbers(field, kind, cells, decimal, faults)?,
            };
            columns.push(Typed { name: field.name.clone(), kind, required: field.required, values });
        }
        Ok(columns)
    }

    fn report(
        &self,
        row: usize,
        rule: &str,
        field: &Field,
        faults: &mut Faults,
        fault: impl FnOnce(Vec<String>) -> Fault,
    ) {
        if !self.is_total[row] {
            let written = self.games.map(|games| games.get(row)).filter(|game| !cell::is_missing_id(game));
            let game = written.as_deref().map(|game| self.reader.spellings.game(game).unwrap_or(game));
            faults.add_in_game(game, rule, &field.name, self.body.lines[row], || fault(self.body.row(row)));
        }
    }

    fn report_missing(&self, row: usize, field: &Field, faults: &mut Faults) {
        // An empty arm has no mean, and that voids one result, not the batch.
        if field.required && field.name != "mean" {
            self.report(row, "missing_value", field, faults, |cells| Fault::missing(&field.name, cells));
        }
    }

    /// An extra column is text unless every cell is a number, or every cell a date.
    fn guess(
        &self,
        field: &Field,
        cells: &Cells,
        decimal: Decimal,
        faults: &mut Faults,
    ) -> (CellKind, Option<Calendar>) {
        if self.reader.is_text(&field.name) {
            return (CellKind::Text, None);
        }
        let data = cells.iter().zip(self.is_total).filter(|(_, is_total)| !**is_total).map(|(cell, _)| cell);
        let (census, style) = (Census::of(data, decimal), Style { decimal, truths: true });
        let misread = || cells.iter().zip(self.is_total).position(|(cell, total)| !total && style.read(cell).is_err());
        match census.is_mostly_numbers().then(misread) {
            Some(None) if census.is_all_numbers() => {
                (if census.is_whole() { CellKind::Count } else { CellKind::Number }, None)
            }
            Some(Some(row)) => {
                let message = format!("{} is kept as text, since it has {}", field.name, shown(&cells.get(row)));
                let advice = "correct the cell, or name the column in this source's `text_columns`";
                faults.warnings.push(problem("text_column", Some(self.body.lines[row]), message, advice));
                (CellKind::Text, None)
            }
            _ => {
                let calendar = census.is_all_dates().then(|| self.calendar(&[cells], false).ok()).flatten();
                let reads_all = |calendar: &Calendar| {
                    let data = cells.cleaned().zip(self.is_total).filter(|(_, is_total)| !**is_total);
                    data.map(|(cell, _)| cell)
                        .unique()
                        .all(|cell| cell::is_missing(&cell) || calendar.read(&cell).is_some())
                };
                calendar.filter(reads_all).map_or((CellKind::Text, None), |calendar| (CellKind::Date, Some(calendar)))
            }
        }
    }

    /// `is_reported` says that these are the source's own dates, which only an experiment may have in the future.
    fn calendar(&self, columns: &[&Cells], is_reported: bool) -> Result<Calendar, String> {
        let Reader { settings, zone, source, date, .. } = self.reader;
        let order = settings.date_order.unwrap_or(DateOrder::Dmy);
        let calendar = Calendar { order, zone: *zone, midnight_is_a_day: *source != Source::Changes };
        if settings.date_order.is_some() {
            return Ok(calendar);
        }
        let is_iso = |cell: &&[u8]| matches!(cell, [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'-', ..]);
        let others = columns.iter().flat_map(|cells| cells.iter()).filter(|cell| !is_iso(cell)).unique();
        let others = others.filter_map(|cell| Some(cell::clean(std::str::from_utf8(cell).ok()?))).collect_vec();
        let latest = date.filter(|_| is_reported && *source != Source::Experiments);
        calendar.ordered(&others.iter().map(AsRef::as_ref).collect_vec(), *date, latest).map_err(str::to_owned)
    }

    fn ambiguous(&self, example: &str, columns: &[Cells]) -> Problem {
        let row = columns.iter().find_map(|cells| cells.cleaned().position(|cell| cell == example));
        let message = format!("{} may have the day or the month first (setting `date_order`)", shown(example));
        let advice = "write dates as 2026-03-01, or set this source's `date_order` to \"dmy\" or \"mdy\"";
        problem("ambiguous_date", row.map(|row| self.body.lines[row]), message, advice)
    }

    fn dates(&self, field: &Field, cells: &Cells, calendar: Calendar, faults: &mut Faults) -> ArrayRef {
        let mut known: HashMap<Cow<str>, Option<i32>> = HashMap::default();
        let read = |(row, cell): (usize, _)| {
            let day =
                *known.entry(cell).or_insert_with_key(|cell| calendar.read(cell).map(Date32Type::from_naive_date));
            if day.is_none() && cell::is_missing(&cells.get(row)) {
                self.report_missing(row, field, faults);
            } else if day.is_none() {
                self.report(row, "bad_value", field, faults, |row_cells| Fault {
                    message: format!("{} is {}, which is not a date", field.name, shown(&cells.get(row))),
                    advice: "write dates as 2026-03-01",
                    cells: row_cells,
                });
            }
            day
        };
        Arc::new(cells.cleaned().enumerate().map(read).collect::<Date32Array>())
    }

    fn numbers(
        &self,
        field: &Field,
        kind: CellKind,
        cells: &Cells,
        decimal: Decimal,
        faults: &mut Faults,
    ) -> Reading<ArrayRef> {
        let (style, mut values) = (Style { decimal, truths: field.kind.is_none() }, Vec::new());
        let mut misreads = HashMap::default();
        for block in &self.body.blocks {
            let start = values.len();
            let found = block.column(&field.place).numbers(style, &mut values)?;
            misreads.extend(found.into_iter().map(|(row, misread)| (start + row, misread)));
        }
        let judge = |(row, value): (usize, f64)| {
            let is_uncountable = kind == CellKind::Count && (value.fract() != 0.0 || value.abs() > LARGEST_COUNT);
            if !value.is_nan() && (!is_uncountable || self.is_total[row]) {
                return Some(value);
            }
            match if value.is_nan() { misreads.get(&row).copied() } else { Some(Misread::NotWhole) } {
                Some(misread) => self.report(row, misread.rule(), field, faults, |row_cells| {
                    misread.fault(&field.name, &cells.get(row), row_cells)
                }),
                None => self.report_missing(row, field, faults),
            }
            None
        };
        Ok(Arc::new(values.into_iter().enumerate().map(judge).collect::<Float64Array>()))
    }

    fn texts(&self, field: &Field, cells: &Cells, faults: &mut Faults) -> ArrayRef {
        let is_missing = match field.kind {
            Some(_) if field.required => cell::is_missing_id,
            Some(_) => cell::is_missing,
            None => cell::is_missing_text,
        };
        let name = if field.kind.is_some() { field.name.as_str() } else { "" };
        let is_spelled = ["game", "metric", "primary_metric", "move", "lever", "level"].contains(&name);
        let (mut values, mut spelled, mut spellings) = (StringBuilder::new(), HashMap::default(), HashMap::default());
        for (row, cell) in cells.cleaned().enumerate() {
            if is_missing(&cell) {
                self.report_missing(row, field, faults);
                values.append_null();
            } else if is_spelled {
                let value: &String = spelled.entry(cell).or_insert_with_key(|cell| {
                    let value = self.spell(name, cell);
                    if name == "game" && self.reader.spellings.game(cell).is_none() && !self.is_total[row] {
                        let first: &String = spellings.entry(folded(cell)).or_insert_with(|| value.clone());
                        self.check_spelling(row, field, first, &value, faults);
                    }
                    value
                });
                values.append_value(value);
            } else {
                values.append_value(cell);
            }
        }
        Arc::new(values.finish())
    }

    fn spell(&self, column: &str, cell: &str) -> String {
        match column {
            "game" => self.reader.spellings.game(cell).unwrap_or(cell).to_owned(),
            "metric" | "primary_metric" => self.reader.spellings.metric(cell),
            // A data frame writes whole numbers so once one of them is missing.
            "level" => cell.strip_suffix(".0").filter(|whole| whole.parse::<u64>().is_ok()).unwrap_or(cell).to_owned(),
            _ => folded(cell),
        }
    }

    fn check_spelling(&self, row: usize, field: &Field, first: &str, value: &str, faults: &mut Faults) {
        if first != value {
            self.report(row, "two_spellings", field, faults, |cells| Fault {
                message: format!("one game is spelled both {} and {}", shown(first), shown(value)),
                advice: "spell it one way, or give the game a [games.<name>] section, which matches any case",
                cells,
            });
        }
    }
}
