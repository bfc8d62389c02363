//! Quotes in delimited text. The splitter lets any quote open a cell, so a stray one swallows the rows after it.

use memchr::{memchr, memchr_iter};

use super::block::Span;
use super::text::Chunk;
use crate::intake::read::faults::{Reading, Stop, problem};

pub fn stray(line: u64) -> Stop {
    let message = "a stray quote (\") opens a cell and never closes it, or the file is cut off inside one";
    let advice = "remove the quote, or put the whole cell in quotes and double those inside it";
    problem("stray_quote", Some(line), message, advice).into()
}

/// Narrows each quoted cell to its text.
pub fn remove(chunk: &mut Chunk, cells: &mut [&mut Vec<Span>], separator: u8) -> Reading<()> {
    let bytes = chunk.bytes.as_slice();
    let is_wrapped = |span: &Span| matches!(span.of(bytes), [b'"', .., b'"']);
    let wrapped: usize = cells.iter().map(|spans| spans.iter().filter(|span| is_wrapped(span)).count()).sum();
    if 2 * wrapped == chunk.quotes {
        for spans in cells {
            for span in spans.iter_mut().filter(|span| is_wrapped(span)) {
                *span = Span { start: span.start + 1, end: span.end - 1 };
            }
        }
        return Ok(());
    }
    let (mut first_stray, mut escaped) = (None::<usize>, Vec::new());
    for span in cells.iter_mut().flat_map(|spans| spans.iter_mut()) {
        let cell = span.of(bytes);
        let Some(offset) = memchr(b'"', cell).map(|offset| span.start as usize + offset) else { continue };
        match inside_quotes(cell) {
            Some(inside) => {
                *span = Span::new(offset + 1, offset + 1 + inside.len());
                escaped.extend(inside.contains(&b'"').then_some(span));
            }
            None if is_quotation(cell, separator) => {}
            None => first_stray = Some(first_stray.map_or(offset, |first| first.min(offset))),
        }
    }
    if let Some(offset) = first_stray {
        return Err(stray(chunk.line_at(offset)));
    }
    for span in escaped {
        let text = simd_csv::unescape(span.of(&chunk.bytes), b'"').into_owned();
        span.end = span.start + text.len() as u32;
        chunk.bytes[span.range()].copy_from_slice(&text);
    }
    Ok(())
}

/// The text of a well-quoted cell, which may have space around it or be Excel's `="007"`.
fn inside_quotes(cell: &[u8]) -> Option<&[u8]> {
    let cell = cell.trim_ascii();
    let inside = cell.strip_prefix(b"=").unwrap_or(cell).strip_prefix(b"\"")?.strip_suffix(b"\"")?;
    let mut quotes = memchr_iter(b'"', inside);
    while let Some(first) = quotes.next() {
        quotes.next().filter(|second| *second == first + 1)?;
    }
    Some(inside)
}

/// Whether the quotes are part of the text, as in `the "big" reward`, and hide nothing.
fn is_quotation(cell: &[u8], separator: u8) -> bool {
    memchr_iter(b'"', cell).count().is_multiple_of(2) && memchr::memchr2(separator, b'\n', cell.trim_ascii()).is_none()
}

/// Whether a row that runs over several lines is really several rows, joined by two stray quotes.
pub fn joins_rows(row: &[u8], separator: u8, width: usize) -> bool {
    let mut lines = row.trim_ascii_end().split(|byte| *byte == b'\n');
    width > 2
        && memchr(b'\n', row.trim_ascii_end()).is_some()
        && lines.all(|line| memchr_iter(separator, line).count() + 1 == width)
}
