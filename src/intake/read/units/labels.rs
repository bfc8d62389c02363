//! A column with few values, such as the arm, as a number for each row.

use foldhash::HashMap;

use crate::intake::read::cell::clean;
use crate::intake::read::format::Texts;

/// The id of a cell that names nothing.
pub const NONE: u32 = u32::MAX;
const CACHE_BITS: u32 = 10;

pub struct Labels {
    pub names: Vec<String>,
    /// One for each row.
    pub ids: Vec<u32>,
    is_none: fn(&str) -> bool,
    by_cell: HashMap<Box<[u8]>, u32>,
    by_name: HashMap<String, u32>,
    /// Cells of up to fifteen bytes, with their length in the sixteenth: one comparison finds them.
    cache: Box<[(u128, u32); 1 << CACHE_BITS]>,
}

impl Labels {
    pub fn new(is_none: fn(&str) -> bool) -> Self {
        let (by_cell, by_name, cache) = (HashMap::default(), HashMap::default(), Box::new([(u128::MAX, NONE); _]));
        Self { names: Vec::new(), ids: Vec::new(), is_none, by_cell, by_name, cache }
    }

    pub fn extend(&mut self, texts: &Texts) {
        const MASKS: [u128; 16] = {
            let (mut masks, mut length) = ([0; 16], 0);
            while length < 16 {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        let (bytes, mut ids) = (texts.bytes.as_slice(), std::mem::take(&mut self.ids));
        ids.extend(texts.spans.iter().map(|span| {
            let length = span.range().len();
            let Some((window, mask)) = span.window(bytes).zip(MASKS.get(length)) else {
                return self.id(span.of(bytes));
            };
            let key = u128::from_le_bytes(window) & mask | (length as u128) << 120;
            let mixed = (key as u64 ^ ((key >> 64) as u64).rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let slot = ((mixed ^ mixed >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CACHE_BITS)) as usize;
            if self.cache[slot].0 != key {
                self.cache[slot] = (key, self.id(span.of(bytes)));
            }
            self.cache[slot].1
        }));
        self.ids = ids;
    }

    fn id(&mut self, cell: &[u8]) -> u32 {
        if let Some(id) = self.by_cell.get(cell) {
            return *id;
        }
        let name = clean(&String::from_utf8_lossy(cell)).into_owned();
        let id = match (self.is_none)(&name) {
            true => NONE,
            false => *self.by_name.entry(name).or_insert_with_key(|name| {
                self.names.push(name.clone());
                self.names.len() as u32 - 1
            }),
        };
        self.by_cell.insert(cell.into(), id);
        id
    }

    pub fn name(&self, row: usize) -> &str {
        self.names.get(self.ids[row] as usize).map_or("", String::as_str)
    }
}
