//! Where a table ends, when notes or another table follow it.

use itertools::Itertools;

use crate::domain::format::clip;
use crate::intake::read::cell::{filled, is_wordy};
use crate::intake::read::faults::{Faults, Reading, problem, shown};
use crate::intake::read::format::Block;

/// Drops what follows the table, and warns of it. Rows that may be the table's own stay, to be judged.
pub fn trim(blocks: &mut [Block], faults: &mut Faults) -> Reading<()> {
    let Some((end, first)) = end(blocks) else { return Ok(()) };
    let message = format!("the table ends above {}; nothing from there on was read", shown(&clip(&first, 40)));
    faults.warnings.push(problem("unread_rows", Some(end), message, "if those rows belong to it, remove the gap"));
    for block in blocks {
        block.odd.retain(|row| row.line < end);
        block.remove(&block.lines.iter().positions(|line| *line >= end).collect_vec())?;
    }
    Ok(())
}

/// The first wordy row after a gap, if only notes follow it or it leads to another table's header.
fn end(blocks: &[Block]) -> Option<(u64, String)> {
    let rows = blocks.iter().flat_map(|block| {
        let even = block.lines.iter().enumerate().map(|(row, line)| (*line, Ok(row)));
        let odd = block.odd.iter().map(|row| (row.line, Err(&row.cells)));
        let cells = move |row: Result<usize, &Vec<String>>| row.map_or_else(Vec::clone, |row| block.row(row));
        even.merge_by(odd, |a, b| a.0 <= b.0).map(move |(line, row)| (line, move || cells(row)))
    });
    let mut previous = None;
    let mut after = rows.skip_while(|(line, cells)| {
        !(previous.replace(*line).is_some_and(|previous| previous + 1 < *line) && is_wordy(&cells()))
    });
    let (line, first) = after.next().map(|(line, cells)| (line, cells()))?;
    let mut rest = std::iter::once(first.clone()).chain(after.map(|(_, cells)| cells()));
    let is_note = |cells: &Vec<String>| filled(cells) == 1 && is_wordy(cells);
    let is_header = |cells: Vec<String>| is_wordy(&cells) && !cells.iter().any(|cell| has_leading_digit(cell));
    rest.find(|cells| !is_note(cells)).is_none_or(is_header).then(|| (line, first.join(" ").trim().to_owned()))
}

/// A mistyped date or figure is no word of a header.
fn has_leading_digit(cell: &str) -> bool {
    cell.starts_with(|c: char| c.is_ascii_digit()) && !cell.contains(char::is_alphabetic)
}
