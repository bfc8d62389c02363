//! A text file, decompressed and decoded, in chunks that end where rows end.

use std::fs::File;
use std::io::{Cursor, ErrorKind, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr_iter, memrchr_iter};

use super::{Block, Limit, Options, Piece, Pieces, quotes};
use crate::error::Context;
use crate::intake::read::faults::{Reading, Stop, problem, unreadable};
use crate::ledger::batches::Problem;

/// A chunk and what is made of it fit a core's own cache.
const CHUNK_BYTES: usize = 256 << 10;
/// A piece has a chunk for each column, within these bounds, which makes it some tens of thousands of rows.
const CHUNKS_IN_PIECE: (usize, usize) = (8, 64);
const MAX_ROW_BYTES: usize = 1 << 20;
/// Text shrinks some tenfold. Past both of these, a file is a decompression bomb.
const MAX_EXPANSION: u64 = 200;
const HARMLESS_BYTES: u64 = 64 << 20;

pub struct Chunk {
    pub bytes: Vec<u8>,
    pub first_line: u64,
    pub newlines: usize,
    pub quotes: usize,
    was_decoded: bool,
}

impl Chunk {
    pub fn line_at(&self, offset: usize) -> u64 {
        self.first_line + newlines(self.bytes.get(..offset).unwrap_or_default()) as u64
    }

    /// A decoder leaves a replacement character where it met bytes that it could not read.
    fn check_encoding(&self) -> Reading<()> {
        let invalid = simdutf8::compat::from_utf8(&self.bytes).err().map(|error| error.valid_up_to());
        let replaced = || memchr::memmem::find(&self.bytes, "\u{fffd}".as_bytes());
        let Some(offset) = invalid.or_else(|| self.was_decoded.then(replaced).flatten()) else { return Ok(()) };
        let message = "has bytes that are not text in the file's encoding";
        let advice = "save the file as UTF-8, or set this source's `encoding`";
        Err(problem("unreadable", Some(self.line_at(offset)), message, advice).into())
    }
}

pub struct Chunks {
    input: Box<dyn Read + Send>,
    /// Read, and not yet given out.
    rest: Vec<u8>,
    line: u64,
    bytes_read: u64,
    stored_bytes: u64,
    limit: Limit,
    is_done: bool,
    was_decoded: bool,
    ends_lines_with_cr: bool,
    /// Whether a line break between quotes is part of a cell.
    pub heeds_quotes: bool,
    pub warnings: Vec<Problem>,
}

impl Chunks {
    pub fn open(path: &Path, options: &Options, is_gzip: bool) -> Reading<Self> {
        let file = File::open(path).context(|| path.display())?;
        let stored_bytes = file.metadata().context(|| path.display())?.len();
        let mut raw: Box<dyn Read + Send> =
            if is_gzip { Box::new(flate2::read::MultiGzDecoder::new(file)) } else { Box::new(file) };
        let mut start = Vec::new();
        raw.by_ref().take(MAX_ROW_BYTES as u64).read_to_end(&mut start).map_err(broken)?;
        let stated = Encoding::for_bom(&start).map(|(encoding, _)| encoding).or(options.encoding);
        let encoding = stated.unwrap_or_else(|| detect(&start, options.expects_chinese));
        let input = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding).filter(|encoding| *encoding != UTF_8))
            .utf8_passthru(true)
            .strip_bom(true)
            .build(Cursor::new(start).chain(raw));
        let mut chunks = Self {
            input: Box::new(input),
            rest: Vec::new(),
            line: 1,
            bytes_read: 0,
            stored_bytes,
            limit: options.limit,
            is_done: false,
            was_decoded: encoding != UTF_8,
            ends_lines_with_cr: false,
            heeds_quotes: false,
            warnings: Vec::new(),
        };
        if stated.is_none() && encoding != UTF_8 {
            let message = format!("is not UTF-8, and was read as {}", encoding.name());
            let advice = "set this source's `encoding`, above all if names look wrong";
            chunks.warnings.push(problem("guessed_encoding", None, message, advice));
        }
        chunks.fill()?;
        if memchr_iter(b'\r', &chunks.rest).count()
            > 2 * newlines(&chunks.rest) + usize::from(newlines(&chunks.rest) > 0)
        {
            chunks.ends_lines_with_cr = true;
            unify_line_ends(&mut chunks.rest);
        }
        Ok(chunks)
    }

    /// The start of the text: all of it, or at least a chunk.
    pub fn head(&self) -> &[u8] {
        &self.rest
    }

    pub fn skip_head(&mut self, bytes: usize) {
        self.line += self.rest.drain(..bytes).filter(|byte| *byte == b'\n').count() as u64;
    }

    /// Pieces whose chunks `parse` turns into blocks, on whichever thread takes them.
    pub fn pieces(
        mut self,
        columns: usize,
        parse: impl Fn(Chunk) -> Reading<Block> + Clone + Send + 'static,
    ) -> Pieces {
        let size = columns.clamp(CHUNKS_IN_PIECE.0, CHUNKS_IN_PIECE.1);
        Box::new(std::iter::from_fn(move || {
            let (chunks, parse) = (self.by_ref().take(size).collect::<Vec<_>>(), parse.clone());
            let is_last = chunks.is_empty();
            let blocks = chunks.into_iter().map(move |chunk| {
                let chunk = chunk?;
                chunk.check_encoding()?;
                parse(chunk)
            });
            (!is_last).then(|| Ok(Box::new(blocks) as Piece))
        }))
    }

    fn fill(&mut self) -> Reading<()> {
        let start = self.rest.len();
        self.rest.resize(start + CHUNK_BYTES, 0);
        let mut end = start;
        while end < self.rest.len() && !self.is_done {
            let read = self.input.read(&mut self.rest[end..]).map_err(broken)?;
            self.is_done = read == 0;
            end += read;
        }
        self.rest.truncate(end);
        if self.ends_lines_with_cr {
            unify_line_ends(&mut self.rest[start..]);
        }
        self.bytes_read += (end - start) as u64;
        if self.bytes_read > HARMLESS_BYTES.max(self.stored_bytes.saturating_mul(MAX_EXPANSION)) {
            let message = format!("grows to more than {MAX_EXPANSION} times its size when it is decompressed");
            return Err(problem("too_large", None, message, "if it is the right file, deliver it decompressed").into());
        }
        self.limit.check(self.bytes_read)
    }

    /// Where the last whole row ends, and how many quotes come before.
    fn last_row_end(&self) -> Option<(usize, usize)> {
        let count = |bytes| if self.heeds_quotes { memchr_iter(b'"', bytes).count() } else { 0 };
        let (mut quotes, mut end) = (count(&self.rest), self.rest.len());
        if self.is_done {
            return Some((end, quotes));
        }
        memrchr_iter(b'\n', &self.rest).find_map(|newline| {
            quotes -= count(&self.rest[newline..end]);
            end = newline;
            quotes.is_multiple_of(2).then_some((newline + 1, quotes))
        })
    }

    fn take_chunk(&mut self) -> Reading<Chunk> {
        loop {
            if self.rest.len() < CHUNK_BYTES / 2 {
                self.fill()?;
            }
            if memchr(b'\n', &self.rest).unwrap_or(self.rest.len()) > MAX_ROW_BYTES {
                let message = format!("the line is longer than the limit of {} MB", MAX_ROW_BYTES >> 20);
                return Err(problem("too_large", Some(self.line), message, "check that it is the right file").into());
            }
            if let Some((end, quotes)) = self.last_row_end() {
                let rest = self.rest.split_off(end);
                let (bytes, first_line) = (std::mem::replace(&mut self.rest, rest), self.line);
                let newlines = newlines(&bytes);
                self.line += newlines as u64;
                return Ok(Chunk { bytes, first_line, newlines, quotes, was_decoded: self.was_decoded });
            }
            if self.rest.len() > MAX_ROW_BYTES {
                return Err(quotes::stray(self.line));
            }
            self.fill()?;
        }
    }

    /// All the text at once, for a format that cannot stream.
    pub fn whole(mut self, limit: Limit) -> Reading<Vec<u8>> {
        self.limit = limit;
        while !self.is_done {
            self.fill()?;
        }
        Ok(self.rest)
    }
}

impl Iterator for Chunks {
    type Item = Reading<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_done && self.rest.is_empty() {
            return None;
        }
        let chunk = self.take_chunk();
        if chunk.is_err() {
            (self.is_done, self.rest) = (true, Vec::new());
        }
        Some(chunk)
    }
}

/// The detector is slow, and learns nothing from lines of ASCII.
fn detect(start: &[u8], expects_chinese: bool) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    if !start.is_ascii() {
        let lines = start.split_inclusive(|byte| *byte == b'\n').filter(|line| !line.is_ascii());
        detector.feed(&lines.flatten().copied().take(16 << 10).collect::<Vec<u8>>(), false);
    }
    detector.guess(expects_chinese.then_some(b"cn"), Utf8Detection::Allow)
}

pub fn newlines(bytes: &[u8]) -> usize {
    memchr_iter(b'\n', bytes).count()
}

fn unify_line_ends(bytes: &mut [u8]) {
    bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
}

fn broken(error: std::io::Error) -> Stop {
    match error.kind() {
        ErrorKind::UnexpectedEof => {
            problem("cut_off", None, "the file is cut off: its compressed data ends early", "export it again").into()
        }
        ErrorKind::InvalidInput | ErrorKind::InvalidData => unreadable("gzip", error),
        _ => Stop::Failed(error.into()),
    }
}
