//! Parquet pages for a slab's columns, as the format's Encodings document defines them.
//!
//! A slab already holds its labels as dictionary ids, and most metrics are small whole numbers that are their own
//! ids. Packing those directly is several times as fast as a general writer's hashing and compression.

use foldhash::HashMap;
use parquet::basic::Encoding;
use parquet::column::page::Page;

use super::labels::{Labels, NONE};
use super::moments::{known, range};

/// Whole numbers below this index a dictionary of all of them.
const SMALL: f64 = 2048.0;

/// Cells end to end. An empty one is unknown.
#[derive(Default)]
pub struct Strings {
    bytes: Vec<u8>,
    lengths: Vec<u32>,
}

impl Strings {
    pub fn extend<'a>(&mut self, cells: impl Iterator<Item = &'a [u8]>) {
        self.lengths.extend(cells.map(|cell| {
            self.bytes.extend_from_slice(cell);
            cell.len() as u32
        }));
    }

    pub fn pages(&self) -> Vec<Page> {
        let lengths: Vec<u32> = self.lengths.iter().copied().filter(|length| *length > 0).collect();
        let mut data = levels(&self.lengths, lengths.len(), |length| length > 0);
        data.reserve(self.bytes.len() + lengths.len());
        deltas(&lengths, &mut data);
        data.extend_from_slice(&self.bytes);
        vec![data_page(data, self.lengths.len(), Encoding::DELTA_LENGTH_BYTE_ARRAY)]
    }
}

pub fn of_labels(labels: &Labels) -> Vec<Page> {
    let ids: Vec<u32> = labels.ids.iter().copied().filter(|id| *id != NONE).collect();
    let plain = |name: &String| [&(name.len() as u32).to_le_bytes(), name.as_bytes()].concat();
    let dictionary = labels.names.iter().flat_map(plain).collect();
    coded(dictionary, labels.names.len(), levels(&labels.ids, ids.len(), |id| id != NONE), &ids, labels.ids.len())
}

pub fn of_numbers(all: &[f64]) -> Vec<Page> {
    let values = known(all);
    let mut data = levels(all, values.len(), |value| !value.is_nan());
    let plain = |values: &[f64]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>();
    match small_whole(&values).or_else(|| repeated(&values)) {
        Some((dictionary, ids)) => coded(plain(&dictionary), dictionary.len(), data, &ids, all.len()),
        None => {
            data.extend(plain(&values));
            vec![data_page(data, all.len(), Encoding::PLAIN)]
        }
    }
}

fn small_whole(values: &[f64]) -> Option<(Vec<f64>, Vec<u32>)> {
    /// Adding this leaves a small whole number in a float's lowest bits, and rounds any other.
    const SHIFT: f64 = (1u64 << 52) as f64;
    let is_whole = |values: &[f64]| values.iter().fold(true, |all, value| all & (value + SHIFT - SHIFT == *value));
    let (least, greatest) = values.chunks(1024).all(is_whole).then(|| range(values))?;
    (least >= 0.0 && greatest < SMALL).then(|| {
        let ids = values.iter().map(|value| (value + SHIFT).to_bits() as u32).collect();
        ((0..=greatest as u32).map(f64::from).collect(), ids)
    })
}

/// None if too few values repeat for a dictionary to pay.
fn repeated(values: &[f64]) -> Option<(Vec<f64>, Vec<u32>)> {
    let limit = values.len() / 3;
    let mut places = HashMap::<u64, u32>::with_capacity_and_hasher(limit / 2, Default::default());
    let (mut dictionary, mut ids) = (Vec::new(), Vec::with_capacity(values.len()));
    for values in values.chunks(1024) {
        ids.extend(values.iter().map(|value| {
            *places.entry(value.to_bits()).or_insert_with(|| {
                dictionary.push(*value);
                dictionary.len() as u32 - 1
            })
        }));
        if dictionary.len() > limit || dictionary.len() == ids.len() {
            return None;
        }
    }
    Some((dictionary, ids))
}

fn coded(dictionary: Vec<u8>, entries: usize, mut data: Vec<u8>, ids: &[u32], rows: usize) -> Vec<Page> {
    if ids.is_empty() {
        return vec![data_page(data, rows, Encoding::PLAIN)];
    }
    let width = bits(entries as u32 - 1).max(1);
    data.push(width as u8);
    packed_run(ids, width, &mut data);
    let (buf, num_values) = (dictionary.into(), entries as u32);
    let dictionary = Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false };
    vec![dictionary, data_page(data, rows, Encoding::RLE_DICTIONARY)]
}

fn data_page(data: Vec<u8>, rows: usize, encoding: Encoding) -> Page {
    let (def_level_encoding, rep_level_encoding) = (Encoding::RLE, Encoding::RLE);
    Page::DataPage {
        buf: data.into(),
        num_values: rows as u32,
        encoding,
        def_level_encoding,
        rep_level_encoding,
        statistics: None,
    }
}

/// The start of a data page: which rows have a value, after the length of that.
fn levels<T: Copy>(rows: &[T], known: usize, is_known: impl Fn(T) -> bool) -> Vec<u8> {
    let mut runs = Vec::new();
    if known == rows.len() {
        varint(2 * known as u64, &mut runs);
        runs.push(1);
    } else {
        packed_run(&rows.iter().map(|row| u32::from(is_known(*row))).collect::<Vec<_>>(), 1, &mut runs);
    }
    [&(runs.len() as u32).to_le_bytes(), runs.as_slice()].concat()
}

/// One bit-packed run of the RLE hybrid, which counts in groups of eight.
fn packed_run(values: &[u32], width: u32, out: &mut Vec<u8>) {
    varint(2 * values.len().div_ceil(8) as u64 + 1, out);
    pack(values, width, values.len().next_multiple_of(8), out);
}

/// DELTA_BINARY_PACKED, in blocks of 128 whose four miniblocks share a width.
fn deltas(values: &[u32], out: &mut Vec<u8>) {
    let zigzag = |value: i64| ((value << 1) ^ (value >> 63)) as u64;
    let first = values.first().copied().unwrap_or(0);
    [128, 4, values.len() as u64, zigzag(first.into())].into_iter().for_each(|number| varint(number, out));
    let steps: Vec<i32> = values.windows(2).map(|pair| pair[1] as i32 - pair[0] as i32).collect();
    let mut above = Vec::new();
    for block in steps.chunks(128) {
        let least = block.iter().copied().min().unwrap_or(0);
        above.clear();
        above.extend(block.iter().map(|step| (step - least) as u32));
        let width = bits(above.iter().fold(0, |all, one| all | one));
        varint(zigzag(least.into()), out);
        out.extend((0..4).map(|part| if part * 32 < block.len() { width as u8 } else { 0 }));
        pack(&above, width, block.len().next_multiple_of(32), out);
    }
}

/// Lowest bit first, with zeros up to `padded` values.
fn pack(values: &[u32], width: u32, padded: usize, out: &mut Vec<u8>) {
    let (start, end) = (out.len(), out.len() + padded * width as usize / 8);
    out.resize(end + size_of::<u128>(), 0);
    if width <= 16 {
        // Eight values fill `width` whole bytes.
        let (groups, rest) = values.as_chunks::<8>();
        let last = std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0));
        let four = |four: &[u32]| four.iter().rev().fold(0, |word, value| word << width | u64::from(*value));
        for (index, group) in groups.iter().chain([&last]).enumerate().filter(|_| width > 0) {
            let word = u128::from(four(&group[..4])) | u128::from(four(&group[4..])) << (4 * width);
            out[start + index * width as usize..][..size_of::<u128>()].copy_from_slice(&word.to_le_bytes());
        }
    } else {
        for (index, value) in values.iter().enumerate() {
            let bit = index * width as usize;
            let shifted = (u64::from(*value) << (bit % 8)).to_le_bytes();
            out[start + bit / 8..].iter_mut().zip(shifted).for_each(|(byte, bits)| *byte |= bits);
        }
    }
    out.truncate(end);
}

fn bits(value: u32) -> u32 {
    u32::BITS - value.leading_zeros()
}

fn varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}
