//! Some tens of thousands of players, column by column: what is summed at once and stored as one row group.

use super::Findings;
use super::keys::{Keyless, Keys};
use super::labels::Labels;
use super::pages::Strings;
use super::plan::Plan;
use super::totals::Total;
use crate::intake::read::cell::{Misread, is_missing_id, is_missing_text, is_total};
use crate::intake::read::faults::{Fault, Reading};
use crate::intake::read::format::Block;

/// A slab is closed once it has this many rows, or this many cells.
const ROWS: usize = 56 << 10;
const CELLS: usize = 4 << 20;
/// Room for the block that takes it past that.
const SPARE_ROWS: usize = 8 << 10;
/// Past so many, a row labelled as a total is taken for a player who lacks a key.
const MAX_TOTALS: usize = 1000;

pub struct Slab {
    pub keys: Keys,
    /// Empty unless the rows are stored.
    pub units: Strings,
    /// NaN is unknown.
    pub numbers: Vec<Vec<f64>>,
    pub texts: Vec<Text>,
}

pub enum Text {
    Segment(Labels),
    /// Empty unless the rows are stored.
    Free(Strings),
}

impl Slab {
    pub fn fill(
        blocks: &mut impl Iterator<Item = Reading<Block>>,
        plan: &Plan,
        file: usize,
        is_stored: bool,
        found: &mut Findings,
    ) -> Reading<Self> {
        let rows = (CELLS / plan.headers.len().max(1)).min(ROWS);
        let text = |is_segment| {
            if is_segment { Text::Segment(Labels::new(is_missing_text)) } else { Text::Free(Strings::default()) }
        };
        let mut slab = Self {
            keys: Keys::new(),
            units: Strings::default(),
            numbers: plan.numbers.iter().map(|_| Vec::with_capacity(rows + SPARE_ROWS)).collect(),
            texts: plan.texts.iter().map(|column| text(column.is_segment)).collect(),
        };
        while slab.rows() < rows {
            let Some(mut block) = blocks.next().transpose()? else { break };
            block.check_odd_rows(plan.headers.len(), &mut found.odd_rows)?;
            block.odd.iter().for_each(|row| row.report(plan.headers.len(), &mut found.faults));
            let mut keyless = Vec::new();
            let units = slab.keys.extend(&mut block, plan, &mut keyless)?;
            keyless.into_iter().for_each(|row| sort_keyless(row, file, found));
            if is_stored {
                slab.units.extend(units.iter());
            }
            slab.add_numbers(&block, plan, found)?;
            slab.add_texts(&block, plan, is_stored);
        }
        Ok(slab)
    }

    pub fn rows(&self) -> usize {
        self.keys.hashes.len()
    }

    fn add_numbers(&mut self, block: &Block, plan: &Plan, found: &mut Findings) -> Reading<()> {
        for (column, values, words) in itertools::izip!(&plan.numbers, &mut self.numbers, &mut found.words) {
            let cells = block.column(&column.place);
            for (row, misread) in cells.numbers(column.style, values)? {
                *words += u64::from(misread == Misread::NotANumber);
                found.faults.add(misread.rule(), &column.name, block.lines[row], || {
                    let fault = misread.fault(&column.name, &cells.cell(row), block.row(row));
                    let advice = "correct or empty the cell; if the column is a segment, name it in `text_columns`";
                    if misread.is_numeric() { fault } else { Fault { advice, ..fault } }
                });
            }
        }
        Ok(())
    }

    fn add_texts(&mut self, block: &Block, plan: &Plan, is_stored: bool) {
        for (column, values) in plan.texts.iter().zip(&mut self.texts) {
            match values {
                Text::Segment(labels) => labels.extend(&block.column(&column.place).texts()),
                Text::Free(strings) if is_stored => {
                    strings.extend(block.column(&column.place).texts().iter().map(<[u8]>::trim_ascii));
                }
                Text::Free(_) => {}
            }
        }
    }
}

fn sort_keyless(row: Keyless, file: usize, found: &mut Findings) {
    if row.key.iter().any(|cell| is_total(cell)) && found.totals.len() < MAX_TOTALS {
        return found.totals.push(Total { file, row });
    }
    let lacking = ["experiment", "variant", "unit"].into_iter().zip(&row.key).find(|(_, cell)| is_missing_id(cell));
    let column = lacking.map_or("unit", |(column, _)| column);
    found.faults.add("missing_value", column, row.line, || Fault::missing(column, row.cells));
}
