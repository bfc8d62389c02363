//! Every format becomes a [`Sheet`]: a header, and blocks of cells that can be parsed side by side.
//! A file's first bytes say what it is, whatever its name.

mod block;
mod columnar;
mod delimited;
mod header;
mod json;
mod quotes;
mod text;
mod xlsx;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

pub use self::block::{Block, Column, OddRow, Place, Span, Texts};
pub use self::columnar::of_batches;
pub use self::header::Fit;
use super::faults::{Reading, Stop, problem, unreadable};
use crate::config::Config;
use crate::domain::Source;
use crate::domain::format::count;
use crate::error::Context;
use crate::ledger::batches::Problem;

const MAX_COLUMNS: usize = 2_000;
const GZIP: &[u8] = b"\x1f\x8b";
const PARQUET: &[u8] = b"PAR1";
const ZIP: &[u8] = b"PK\x03\x04";

/// One thread's share of a file. Taking it is quick; the parsing happens as it is iterated.
pub type Piece = Box<dyn Iterator<Item = Reading<Block>> + Send>;
pub type Pieces = Box<dyn Iterator<Item = Reading<Piece>> + Send>;
type Judge<'a> = &'a dyn Fn(&[String]) -> Fit;

pub struct Sheet {
    pub headers: Vec<String>,
    /// None where the format has no header line.
    pub header_line: Option<u64>,
    /// Of a delimited file.
    pub separator: Option<u8>,
    pub warnings: Vec<Problem>,
    pub pieces: Pieces,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub limit: Limit,
    /// For formats that cannot stream.
    pub held_limit: Limit,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    pub expects_chinese: bool,
    /// Whether numbers that the format stores as numbers must be spelled as its text cells are.
    pub decimal_comma: bool,
    pub sheet: Option<String>,
    /// The worksheet to prefer where several would do.
    pub usual_sheet: String,
}

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    megabytes: u64,
    setting: &'static str,
}

impl Limit {
    pub fn of(config: &Config, source: Source) -> Self {
        let streams = source == Source::AbUnits && config.sources.get(&source).is_none_or(|own| own.sql.is_none());
        if streams {
            Self { megabytes: config.limits.units_file_mb, setting: "units_file_mb" }
        } else {
            Self::held(config)
        }
    }

    pub fn held(config: &Config) -> Self {
        Self { megabytes: config.limits.file_mb, setting: "file_mb" }
    }

    pub fn bytes(self) -> u64 {
        self.megabytes.saturating_mul(1 << 20)
    }

    fn check(self, bytes: u64) -> Reading<()> {
        if bytes <= self.bytes() {
            return Ok(());
        }
        let message = format!("holds more than the limit of {} MB (`limits.{}`)", self.megabytes, self.setting);
        Err(problem("too_large", None, message, "check that it is the right file, then split it or raise the limit")
            .into())
    }
}

/// Opens the table in `path` whose header `judge` likes best.
pub fn open(path: &Path, options: &Options, judge: Judge) -> Reading<Sheet> {
    let start = || {
        let (file, mut magic) = (File::open(path)?, Vec::new());
        (&file).take(4).read_to_end(&mut magic)?;
        std::io::Result::Ok((file.metadata()?.len(), magic))
    };
    let (bytes, magic) = start().context(|| path.display())?;
    options.limit.check(bytes)?;
    let sheet = match magic.as_slice() {
        PARQUET => columnar::open(path, options)?,
        ZIP => guarded("a workbook", || xlsx::open(path, options, judge))?,
        b"\xd0\xcf\x11\xe0" => {
            let message = "is an old .xls workbook, or one with a password";
            return Err(problem("unreadable", None, message, "save it as .xlsx or CSV, with no password").into());
        }
        _ => {
            let open = || text::Chunks::open(path, options, magic.starts_with(GZIP));
            let chunks = open()?;
            if json::is_json(chunks.head()) {
                json::open(chunks, open()?, options)?
            } else {
                delimited::open(chunks, judge)?
            }
        }
    };
    check_width(sheet.headers.len())?;
    Ok(sheet.sifted())
}

/// Whether the file is plain text whose last cell has nothing after it, so that a cut inside that cell would not show.
pub fn is_open_ended(path: &Path) -> std::io::Result<bool> {
    let (mut file, mut start, mut end) = (File::open(path)?, Vec::new(), Vec::new());
    (&file).take(4).read_to_end(&mut start)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(2)))?;
    file.read_to_end(&mut end)?;
    let is_sealed = [GZIP, PARQUET, ZIP].iter().any(|magic| start.starts_with(magic));
    Ok(!is_sealed && end.iter().rfind(|byte| **byte != 0).is_some_and(|last| !b"\n\r\"}]".contains(last)))
}

fn check_width(columns: usize) -> Reading<()> {
    if columns <= MAX_COLUMNS {
        return Ok(());
    }
    let message = format!("has more than the limit of {} columns", count(MAX_COLUMNS as i64));
    Err(problem("too_large", None, message, "export only the columns that are needed").into())
}

/// The Parquet and workbook libraries panic on some damaged files.
fn guarded<T>(format: &str, read: impl FnOnce() -> Reading<T>) -> Reading<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(unreadable(format, "its structure is broken")))
}

fn empty_file() -> Stop {
    problem("empty_file", None, "is empty: it has not even a header", "export the file again, or remove it").into()
}

impl Sheet {
    /// A sheet whose blocks are already in memory.
    fn of_blocks(headers: Vec<String>, header_line: Option<u64>, blocks: Vec<Block>) -> Self {
        let pieces = blocks.into_iter().map(|block| Ok(Box::new(std::iter::once(Ok(block))) as Piece));
        Self { headers, header_line, separator: None, warnings: Vec::new(), pieces: Box::new(pieces) }
    }

    fn sifted(self) -> Self {
        let headers = self.headers.clone();
        let pieces = self.pieces.map(move |piece| {
            let headers = headers.clone();
            Ok(Box::new(piece?.map(move |block| block?.sifted(&headers))) as Piece)
        });
        Self { pieces: Box::new(pieces), ..self }
    }

    /// The first block, which stays to be read.
    pub fn peek(&mut self) -> Reading<Option<Block>> {
        let Some(mut piece) = self.pieces.next().transpose()? else { return Ok(None) };
        let first = piece.next().transpose()?;
        let piece: Piece = Box::new(first.clone().map(Ok).into_iter().chain(piece));
        let rest = std::mem::replace(&mut self.pieces, Box::new(std::iter::empty()));
        self.pieces = Box::new(std::iter::once(Ok(piece)).chain(rest));
        Ok(first)
    }
}
