//! Rows of totals: checked against the rows they sum, which catches a part of a file, and then dropped.

use foldhash::HashMap;
use itertools::Itertools;

use super::Typed;
use super::body::{Body, Cells};
use crate::domain::Source;
use crate::domain::format::figure;
use crate::domain::schema::CellKind;
use crate::intake::read::cell::{is_missing, is_total};
use crate::intake::read::faults::{Fault, Faults};
use crate::intake::read::format::Place;
use crate::intake::read::layout::Field;
use crate::intake::read::reader::Reader;

/// A player may be in several rows, and an export's total counts them once.
const DISTINCT_PLAYERS: [&str; 6] = ["players", "new_players", "prior_players", "retained", "cleared", "quit"];

/// No source has a longer key, and each set of columns that totals name costs a pass over the rows.
const MAX_KEYS: usize = 4;

pub struct Totals {
    /// Whether each row is one.
    pub marks: Vec<bool>,
    /// The columns whose cells say which rows a total is of.
    keys: Vec<usize>,
    /// The columns that must add up. With none known, as before a query, one of all must.
    sums: Option<Vec<usize>>,
}

/// Whether a stated total is the sum, as far as its rounding shows.
pub fn agrees(written: &str, stated: f64, sum: f64, is_count: bool) -> bool {
    let slack = match is_count {
        _ if written.contains(['万', '亿']) => 0.05 * sum.abs(),
        true => 0.0,
        false if stated.fract() == 0.0 => 0.5 + 0.001 * sum.abs(),
        false => 0.05 + 0.001 * sum.abs(),
    };
    (stated - sum).abs() <= slack
}

impl Totals {
    pub fn find(reader: &Reader, fields: &[Field], cells: &[Cells], rows: usize) -> Self {
        let (source, is_raw) = (reader.source, reader.layout.wanted.is_empty());
        let is_key = |field: &Field| source.key().contains(&field.name.as_str()) && field.name != "metric";
        let is_read = |field: &Field| matches!(field.place, Place::Column(_));
        let keys = fields.iter().positions(|field| is_read(field) && (is_raw || is_key(field))).collect_vec();
        let is_figure = |field: &Field| matches!(field.kind, Some(CellKind::Count | CellKind::Number));
        let sums =
            fields.iter().positions(|field| is_figure(field) && is_read(field) && Source::TIERS.contains(&source));

        let mut marks = vec![false; rows];
        for &column in keys.iter().take(if is_raw { 1 } else { keys.len() }) {
            let may_be = |cell: &[u8]| cell.first().is_some_and(|first| !first.is_ascii_digit());
            for (row, _) in cells[column].iter().enumerate().filter(|(_, cell)| may_be(cell)) {
                marks[row] |= is_total(&cells[column].get(row));
            }
        }
        // Some exports label the total in a column that we do not use, or not at all.
        let is_unlabelled = |row: usize| keys.iter().all(|&key| cells[key].get(row).is_empty());
        if rows > 2 && !keys.is_empty() && Source::TIERS.contains(&source) && !is_raw {
            [0, rows - 1].into_iter().for_each(|row| marks[row] |= is_unlabelled(row));
        }
        Self { marks, keys, sums: (!is_raw).then(|| sums.collect()) }
    }

    pub fn check(&self, body: &Body, cells: &[Cells], columns: &[Typed], faults: &mut Faults) {
        let is_figure = |column: &usize| columns[*column].numbers().is_some();
        let sums = self.sums.clone().unwrap_or_else(|| (0..columns.len()).filter(is_figure).collect());
        let named = |row: &usize| {
            let names = |key: &usize| !is_missing(&cells[*key].get(*row)) && !is_total(&cells[*key].get(*row));
            self.keys.iter().copied().filter(|key| !is_figure(key) && names(key)).take(MAX_KEYS).collect_vec()
        };
        let totals = self.marks.iter().positions(|is_total| *is_total).into_group_map_by(named);
        for (keys, totals) in totals.into_iter().sorted() {
            let group_of = |row: usize| keys.iter().map(|key| cells[*key].get(row)).collect_vec();
            let mut groups: HashMap<_, Vec<Part>> = HashMap::default();
            for row in self.marks.iter().positions(|is_total| !is_total) {
                let parts = groups.entry(group_of(row)).or_insert_with(|| vec![Part::default(); sums.len()]);
                parts.iter_mut().zip(&sums).for_each(|(part, column)| part.add(columns[*column].number(row)));
            }
            for row in totals {
                let parts = groups.get(&group_of(row)).cloned().unwrap_or_else(|| vec![Part::default(); sums.len()]);
                let stated = sums.iter().zip(parts).filter_map(|(&index, part)| {
                    let (column, stated) = (&columns[index], columns[index].number(row)?);
                    let is_sum = agrees(&cells[index].get(row), stated, part.sum, column.kind == CellKind::Count);
                    Some(Stated { column, stated, part, is_sum })
                });
                if let Some(wrong) = self.first_wrong(&stated.collect_vec()) {
                    let (name, stated, sum) = (&wrong.column.name, figure(wrong.stated, 9), figure(wrong.part.sum, 9));
                    faults.add("totals_row", "", body.lines[row], || Fault {
                        message: format!("the totals row says {name} is {stated}, but its rows add up to {sum}"),
                        advice: "export the whole file again; if the total is not a sum, remove its row",
                        cells: body.row(row),
                    });
                }
            }
        }
    }

    fn first_wrong<'a>(&self, stated: &'a [Stated<'a>]) -> Option<&'a Stated<'a>> {
        let is_distinct = |figure: &Stated| DISTINCT_PLAYERS.contains(&figure.column.name.as_str());
        let has_every_row = stated.iter().any(|figure| figure.is_sum && figure.stated != 0.0 && !is_distinct(figure));
        let is_excused = |figure: &Stated| {
            let is_deduplicated =
                is_distinct(figure) && (figure.part.largest..figure.part.sum).contains(&figure.stated);
            match self.sums {
                Some(_) => has_every_row && is_deduplicated,
                None => stated.iter().any(|figure| figure.is_sum),
            }
        };
        stated.iter().find(|figure| !figure.is_sum && !is_excused(figure))
    }
}

/// What the rows under one total hold in one column.
#[derive(Clone, Copy, Default)]
struct Part {
    sum: f64,
    largest: f64,
}

impl Part {
    fn add(&mut self, value: Option<f64>) {
        self.sum += value.unwrap_or(0.0);
        self.largest = self.largest.max(value.unwrap_or(0.0));
    }
}

struct Stated<'a> {
    column: &'a Typed,
    stated: f64,
    part: Part,
    is_sum: bool,
}
