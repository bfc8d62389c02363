//! What tells one delivery of a date's files from another.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::SystemTime;

use rayon::prelude::*;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::Delivery;
use crate::config::Config;
use crate::error::{Context, Result};
use crate::intake::read::format::Limit;
use crate::ledger::batches::Problem;

/// A file is hashed in parts of this size, on all cores.
const PART_BYTES: u64 = 16 << 20;

/// Enough to notice that a file was written to.
#[derive(Clone, Debug, PartialEq)]
pub struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    pub fn of(path: &Path) -> Result<Self> {
        let metadata = path.metadata().context(|| path.display())?;
        Ok(Self { bytes: metadata.len(), modified: metadata.modified().ok() })
    }
}

/// `problems` are those of the folder itself, such as a second file for one source.
pub fn of(config: &Config, files: &[Delivery], problems: &[Problem]) -> Result<String> {
    let mut all = String::new();
    for Delivery { source, name, path } in files {
        let bytes = Stamp::of(path)?.bytes;
        // A file past its limit is refused unread.
        let parts = if bytes > Limit::of(config, *source).bytes() { 0 } else { bytes.div_ceil(PART_BYTES) };
        let hashes: std::io::Result<Vec<u128>> = (0..parts).into_par_iter().map(|part| hash(path, part)).collect();
        all += &format!("{source} {name:?} {bytes} {:?}\n", hashes.context(|| path.display())?);
    }
    all.extend(problems.iter().map(Problem::to_string));
    Ok(format!("{:032x}", xxh3_128(all.as_bytes())))
}

fn hash(path: &Path, part: u64) -> std::io::Result<u128> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(part * PART_BYTES))?;
    let (mut reader, mut hasher) = (BufReader::with_capacity(128 << 10, file.take(PART_BYTES)), Xxh3::new());
    loop {
        let bytes = reader.fill_buf()?;
        let length = bytes.len();
        if length == 0 {
            return Ok(hasher.digest128());
        }
        hasher.update(bytes);
        reader.consume(length);
    }
}
