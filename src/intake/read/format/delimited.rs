//! CSV, TSV and their kin.

use itertools::Itertools;

use super::block::Span;
use super::header::{self, FIRST_ROWS, Fit, SEARCHED_ROWS};
use super::text::{Chunk, Chunks, newlines};
use super::{Block, Judge, OddRow, Sheet, check_width, empty_file, quotes};
use crate::intake::read::cell::{clean, filled};
use crate::intake::read::faults::{Reading, problem, unreadable};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// The first rows of the file under one separator, and which of them is the header.
struct Head {
    separator: u8,
    rows: Vec<Vec<String>>,
    /// Where each row ends.
    ends: Vec<usize>,
    header: usize,
    fit: Fit,
}

#[derive(Clone, Copy)]
struct Shape {
    separator: u8,
    width: usize,
    /// The width of rows that end in separators. Allowing any other would hide a cell split in two.
    padded_width: usize,
}

pub fn open(mut chunks: Chunks, judge: Judge) -> Reading<Sheet> {
    let text = chunks.head();
    let best = |rows| {
        let heads = SEPARATORS.iter().rev().filter_map(|&separator| Head::read(text, separator, rows, judge));
        heads.max_by_key(|head| (head.fit, filled(&head.rows[head.header])))
    };
    let first = best(FIRST_ROWS);
    let head = match first {
        Some(head) if head.fit.complete => head,
        _ => best(SEARCHED_ROWS).filter(|head| head.fit.complete).or(first).ok_or_else(empty_file)?,
    };
    if !head.fit.complete {
        check_is_table(text)?;
    }
    let (start, end) = (head.header.checked_sub(1).map_or(0, |above| head.ends[above]), head.ends[head.header]);
    let written = text[start..end].trim_ascii();
    let line = 1 + newlines(&text[..end - text[start..end].trim_ascii_start().len()]) as u64;
    let mut headers = head.rows[head.header].clone();
    // NumPy writes its header as a comment.
    headers.iter_mut().take(1).for_each(|first| *first = first.trim_start_matches("# ").to_owned());
    let hides_rows = |header: &String| header.contains('\n') && header.contains(char::from(head.separator));
    if memchr::memchr_iter(b'"', written).count() % 2 == 1 || headers.iter().any(hides_rows) {
        return Err(quotes::stray(line));
    }
    header::check_above(&head.rows[..head.header], &headers, line)?;

    let widths = head.rows[head.header + 1..].iter().take(FIRST_ROWS).map(Vec::len).counts();
    let usual = widths.into_iter().max_by_key(|&(width, rows)| (rows, std::cmp::Reverse(width)));
    let padded_width = usual.map_or(0, |(width, _)| width).max(headers.len());
    headers.truncate(headers.iter().rposition(|header| !header.is_empty()).map_or(0, |last| last + 1));
    check_width(headers.len())?;
    let shape = Shape { separator: head.separator, width: headers.len(), padded_width };
    let line_end = [&b"\r\n"[..], b"\n"].into_iter().find(|line_end| text[end - 1..].starts_with(line_end));
    chunks.skip_head(end - 1 + line_end.map_or(1, <[u8]>::len));
    chunks.heeds_quotes = true;
    let warnings = std::mem::take(&mut chunks.warnings);
    let pieces = chunks.pieces(shape.width, move |chunk| parse(chunk, shape));
    Ok(Sheet { headers, header_line: Some(line), separator: Some(shape.separator), warnings, pieces })
}

fn check_is_table(text: &[u8]) -> Reading<()> {
    let (message, advice) = match text.trim_ascii_start() {
        start if start.iter().take(1000).any(|byte| *byte == 0) => {
            ("is not a table in any known format", "export it as CSV; for UTF-16 with no mark, set `encoding`")
        }
        [b'<', b'!' | b'?' | b'h' | b'H', ..] => ("is a web page or XML, not a table", "export it as CSV"),
        _ => return Ok(()),
    };
    Err(problem("unreadable", None, message, advice).into())
}

impl Head {
    /// Titles are free text, so they are split by a reader that forgives their quotes.
    fn read(text: &[u8], separator: u8, limit: usize, judge: Judge) -> Option<Self> {
        let mut reader =
            csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text);
        let (mut rows, mut ends, mut record) = (Vec::new(), Vec::new(), csv::ByteRecord::new());
        while rows.len() < limit && reader.read_byte_record(&mut record).ok()? {
            rows.push(record.iter().map(|cell| clean(&String::from_utf8_lossy(cell)).into_owned()).collect());
            ends.push(reader.position().byte() as usize);
        }
        // Under the wrong separator a whole line is one cell.
        let (header, fit) = header::find(&rows, &|cells| if cells.len() > 1 { judge(cells) } else { Fit::default() })?;
        Some(Self { separator, rows, ends, header, fit })
    }
}

fn parse(mut chunk: Chunk, shape: Shape) -> Reading<Block> {
    let [mut columns, mut odd] = split(&chunk, shape)?;
    let starts = columns.first().map(Vec::as_slice).unwrap_or_default();
    let is_open = !chunk.bytes.ends_with(b"\n");
    let lines: Vec<u64> = if starts.len() == chunk.newlines + usize::from(is_open) {
        (chunk.first_line..).take(starts.len()).collect()
    } else {
        let lines = lines_of(&chunk, starts.iter());
        let rows = starts
            .iter()
            .zip(columns.last().into_iter().flatten())
            .map(|(first, last)| Span { end: last.end, ..*first });
        let is_joined =
            |row: Span| chunk.quotes > 0 && quotes::joins_rows(row.of(&chunk.bytes), shape.separator, shape.width);
        if let Some((_, line)) = rows.zip(&lines).find(|(row, _)| is_joined(*row)) {
            return Err(quotes::stray(*line));
        }
        lines
    };
    let odd_lines = lines_of(&chunk, odd.iter().filter_map(|cells| cells.first()));
    let ends_file = |cells: &Vec<Span>| cells.last().is_some_and(|last| last.end as usize == chunk.bytes.len());
    let cut_off = odd.iter().position(|cells| is_open && cells.len() < shape.width && ends_file(cells));
    if chunk.quotes > 0 {
        quotes::remove(&mut chunk, &mut columns.iter_mut().chain(&mut odd).collect_vec(), shape.separator)?;
    }
    let text = |span: &Span| clean(&String::from_utf8_lossy(span.of(&chunk.bytes))).into_owned();
    let odd = odd.iter().zip(odd_lines).enumerate().map(|(index, (cells, line))| OddRow {
        line,
        cells: cells.iter().map(text).collect(),
        is_cut_off: cut_off == Some(index),
    });
    let odd = odd.collect();
    Ok(Block { odd, ..Block::of_spans(chunk.bytes, columns, lines) })
}

/// The cells of rows that fit the header, by column; and those of other rows, by row.
fn split(chunk: &Chunk, shape: Shape) -> Reading<[Vec<Vec<Span>>; 2]> {
    let bytes = chunk.bytes.as_slice();
    let mut reader = simd_csv::ZeroCopyReaderBuilder::with_capacity(32 << 10)
        .delimiter(shape.separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(bytes);
    let rows = (chunk.newlines + 1).min(bytes.len() / shape.width.max(1) + 1);
    let (mut columns, mut odd) = ((0..shape.width).map(|_| Vec::with_capacity(rows)).collect_vec(), Vec::new());
    // The reader gives copies, so this follows it through the chunk: past a byte-order mark, and past line ends.
    let mut at = if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    while let Some(record) = reader.read_byte_record().map_err(|error| unreadable("CSV", error))? {
        while matches!(bytes.get(at), Some(b'\n' | b'\r')) {
            at += 1;
        }
        let mut start = at;
        at += record.as_slice().len();
        let spans = record.iter().map(|cell| {
            let span = Span::new(start, start + cell.len());
            start += cell.len() + 1;
            span
        });
        let is_padded = || record.iter().skip(shape.width).all(|cell| matches!(cell.trim_ascii(), b"" | b"\"\""));
        if record.len() == shape.width || (record.len() == shape.padded_width && is_padded()) {
            columns.iter_mut().zip(spans).for_each(|(column, span)| column.push(span));
        } else {
            odd.push(spans.collect());
        }
    }
    Ok([columns, odd])
}

fn lines_of<'a>(chunk: &Chunk, starts: impl Iterator<Item = &'a Span>) -> Vec<u64> {
    let (mut line, mut at) = (chunk.first_line, 0);
    let next = |span: &Span| {
        line += newlines(Span { start: at, end: span.start }.of(&chunk.bytes)) as u64;
        at = span.start;
        line
    };
    starts.map(next).collect()
}
