//! Writing to the terminal: aligned tables, sensible precision, and no control characters from data.

use std::io::{ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use comfy_table::{CellAlignment, ContentArrangement, Table, presets};

use crate::domain::format;
use crate::error::Result;

static PRINTED: AtomicBool = AtomicBool::new(false);

/// Stands for a value that is unknown.
pub const UNKNOWN: &str = "-";

pub fn has_printed() -> bool {
    PRINTED.load(Ordering::Relaxed)
}

/// Writes to stdout. A reader that has gone away, as `head` does, is no error.
pub fn bytes(bytes: &[u8]) -> Result<()> {
    PRINTED.store(true, Ordering::Relaxed);
    let mut out = std::io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.write_all(b"\n")).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn json(data: &impl serde::Serialize) -> Result<()> {
    bytes(&serde_json::to_vec_pretty(data)?)
}

pub fn text(text: &str) -> Result<()> {
    bytes(plain(text.trim_end()).as_bytes())
}

/// Text without the control characters that would let data drive a terminal.
pub fn plain(text: &str) -> String {
    text.replace('\r', "").replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

/// Columns that hold only figures are aligned right. On a terminal, long cells wrap to its width.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    let is_figure = |cell: &String| cell.chars().all(|c| c.is_ascii_digit() || "+-.,%e$".contains(c));
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic).set_header(header);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if !rows.is_empty() && rows.iter().filter_map(|row| row.get(index)).all(is_figure) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.add_rows(rows).trim_fmt()
}

/// A query's cell. Whole numbers get no separators, since they may be ids or years.
pub fn cell(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::Null => UNKNOWN.into(),
        serde_json::Value::String(text) => text.clone(),
        serde_json::Value::Number(number) if number.is_f64() => {
            format::figure(number.as_f64().unwrap_or_default(), 6).replace(',', "")
        }
        other => other.to_string(),
    }
}

/// `show(value)`, or the mark for unknown.
pub fn maybe<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| UNKNOWN.into(), show)
}

/// A progress bar on stderr, drawn only on a terminal.
pub fn progress(length: u64) -> indicatif::ProgressBar {
    let style = indicatif::ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}")
        .unwrap_or_else(|_| indicatif::ProgressStyle::default_bar());
    indicatif::ProgressBar::new(length).with_style(style)
}
