//! Each row's experiment, arm and player.

use itertools::Itertools;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::labels::{Labels, NONE};
use super::plan::Plan;
use crate::intake::read::cell::{clean, is_missing_id, is_total};
use crate::intake::read::faults::Reading;
use crate::intake::read::format::{Block, Span, Texts};

pub struct Keys {
    pub experiments: Labels,
    pub variants: Labels,
    /// Of the experiment and the player, so that a player in two arms shows as a repeat too.
    pub hashes: Vec<u64>,
    seeds: Vec<u64>,
}

/// A row with no player of an arm: a total, or a fault.
pub struct Keyless {
    pub line: u64,
    /// The experiment, the arm and the player, as written.
    pub key: [String; 3],
    pub cells: Vec<String>,
}

/// Whether a cleaned cell names no experiment, arm or player.
pub fn is_no_key(cell: &str) -> bool {
    is_missing_id(cell) || is_total(cell)
}

impl Keys {
    pub fn new() -> Self {
        Self {
            experiments: Labels::new(is_no_key),
            variants: Labels::new(is_no_key),
            hashes: Vec::new(),
            seeds: Vec::new(),
        }
    }

    /// Adds a block's keys, and gives its players. Rows without a whole key leave the block, for `keyless`.
    pub fn extend(&mut self, block: &mut Block, plan: &Plan, keyless: &mut Vec<Keyless>) -> Reading<Texts> {
        let start = self.hashes.len();
        self.experiments.extend(&block.column(&plan.experiment).texts());
        self.variants.extend(&block.column(&plan.variant).texts());
        let units = players(block.column(&plan.unit).texts().into_owned());
        let rows = itertools::izip!(&self.experiments.ids[start..], &self.variants.ids[start..], &units.spans);
        let lacking =
            rows.positions(|(&experiment, &variant, unit)| (experiment | variant) == NONE || unit.start == unit.end);
        let lacking = lacking.collect_vec();
        if !lacking.is_empty() {
            let keys = [&plan.experiment, &plan.variant, &plan.unit].map(|place| block.column(place));
            keyless.extend(lacking.iter().map(|&row| Keyless {
                line: block.lines[row],
                key: keys.each_ref().map(|column| column.cell(row)),
                cells: block.row(row),
            }));
            block.remove(&lacking)?;
            self.experiments.ids.truncate(start);
            self.variants.ids.truncate(start);
            return self.extend(block, plan, keyless);
        }
        self.seeds.extend(self.experiments.names[self.seeds.len()..].iter().map(|name| xxh3_64(name.as_bytes())));
        let rows = units.iter().zip(&self.experiments.ids[start..]);
        self.hashes.extend(rows.map(|(unit, experiment)| xxh3_64_with_seed(unit, self.seeds[*experiment as usize])));
        Ok(units)
    }
}

/// The ids without the space around them; empty where there is none.
fn players(mut units: Texts) -> Texts {
    // A long id, or one with a digit at either end, is no word for a total or for nothing.
    let is_plain = |cell: &[u8]| match (cell.first(), cell.last()) {
        (Some(first), Some(last)) => {
            first.is_ascii_graphic()
                & last.is_ascii_graphic()
                & (cell.len() > 14 || first.is_ascii_digit() | last.is_ascii_digit())
        }
        _ => false,
    };
    let bytes = units.bytes.as_slice();
    for span in units.spans.iter_mut().filter(|span| !is_plain(span.of(bytes))) {
        let cell = std::str::from_utf8(span.of(bytes)).unwrap_or_default();
        let start = span.start as usize + cell.len() - cell.trim_start().len();
        *span = Span::new(start, start + if is_no_key(&clean(cell)) { 0 } else { cell.trim().len() });
    }
    units
}
