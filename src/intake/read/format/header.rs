//! Finding the header among titles, notes and other tables.

use crate::intake::read::cell::{filled, is_wordy};
use crate::intake::read::faults::{Reading, problem};

use super::Judge;

/// So many rows show how wide a table is.
pub const FIRST_ROWS: usize = 50;
/// The header must be among so many rows.
pub const SEARCHED_ROWS: usize = 5_000;

/// How well a row would do as the header. The greater is the better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    /// Whether it has every column that is needed.
    pub complete: bool,
    pub matched: usize,
}

/// The first row with every needed column. Failing that, the row that is most like the header of the first table.
pub fn find(rows: &[Vec<String>], judge: Judge) -> Option<(usize, Fit)> {
    let is_comment = |cells: &[String]| cells.first().is_some_and(|cell| cell.starts_with("# "));
    let rows = || rows.iter().enumerate().filter(|(_, cells)| filled(cells) > 0);
    let mut best: Option<(usize, Fit)> = None;
    for (index, cells) in rows().filter(|(_, cells)| cells.len() <= super::MAX_COLUMNS) {
        let fit = judge(cells);
        if fit.complete {
            return Some((index, fit));
        }
        if fit.matched > 1 && !is_comment(cells) && best.is_none_or(|(_, best)| fit > best) {
            best = Some((index, fit));
        }
    }
    best.or_else(|| {
        let rows = || rows().filter(|(_, cells)| !is_comment(cells));
        // A table's first column may have no name, as a data frame's index has none.
        let width = |cells: &[String]| filled(cells) + usize::from(cells.first().is_some_and(String::is_empty));
        let widths = itertools::Itertools::counts(rows().take(FIRST_ROWS).map(|(_, cells)| width(cells)));
        let several =
            widths.iter().filter(|(width, _)| **width > 1).max_by_key(|(width, rows)| (**rows * **width, **width));
        let usual = several.map_or(1, |(width, _)| *width);
        rows().find(|(_, cells)| width(cells) >= usual).map(|(index, _)| (index, Fit::default()))
    })
}

/// Fails if rows of data with no header of their own stand above the header, as they do once a file is sorted.
pub fn check_above(above: &[Vec<String>], header: &[String], line: u64) -> Reading<()> {
    let is_full = |cells: &&Vec<String>| {
        filled(cells) > (filled(header) / 2).max(2) && !cells.first().is_some_and(|cell| cell.starts_with('#'))
    };
    if above.iter().find(is_full).is_none_or(|cells| is_wordy(cells) || cells.len() != header.len()) {
        return Ok(());
    }
    let message = "rows of data stand above the header";
    Err(problem("misplaced_header", Some(line), message, "move the header above the rows").into())
}
