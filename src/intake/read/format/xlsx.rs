//! Excel workbooks. A row's line is its number in the worksheet.

use std::io::Cursor;
use std::path::Path;

use calamine::{DataRef, Reader, Xlsx};
use itertools::Itertools;

use super::header::{self, Fit, SEARCHED_ROWS};
use super::{Block, Judge, Options, Sheet, check_width, empty_file};
use crate::error::Context;
use crate::intake::read::cell::clean;
use crate::intake::read::faults::{Reading, Stop, problem, shown, unreadable};
use crate::intake::read::names::key;

const ROWS_IN_BLOCK: usize = 8192;

type Workbook = Xlsx<Cursor<Vec<u8>>>;

#[derive(Default)]
struct Grid {
    lines: Vec<u64>,
    rows: Vec<Vec<String>>,
}

pub fn open(path: &Path, options: &Options, judge: Judge) -> Reading<Sheet> {
    options.held_limit.check(path.metadata().context(|| path.display())?.len())?;
    let bytes = std::fs::read(path).context(|| path.display())?;
    options.held_limit.check(unpacked_size(&bytes))?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let (name, header) = choose(&mut workbook, options, judge)?;
    let Grid { lines, rows } = Grid::read(&mut workbook, &name, usize::MAX, options)?;
    let (mut headers, line) = (rows[header].clone(), lines[header]);
    header::check_above(&rows[..header], &headers, line)?;
    let width = rows[header..].iter().map(Vec::len).max().unwrap_or(0);
    options.held_limit.check((width * rows.len()) as u64)?;
    headers.resize(width, String::new());
    let body = lines.into_iter().zip(rows.iter().map(Vec::as_slice)).skip(header + 1).chunks(ROWS_IN_BLOCK);
    Ok(Sheet::of_blocks(headers, Some(line), body.into_iter().map(|rows| Block::of_rows(width, rows)).collect()))
}

/// The sum of the sizes in a ZIP archive's directory, which ends the file.
fn unpacked_size(archive: &[u8]) -> u64 {
    let number = |at: usize| Some(u64::from(u32::from_le_bytes(*archive.get(at..)?.first_chunk()?)));
    let start = memchr::memmem::rfind(archive, b"PK\x05\x06").and_then(|end| number(end + 16)).unwrap_or(0) as usize;
    let entries = memchr::memmem::find_iter(archive.get(start..).unwrap_or_default(), b"PK\x01\x02");
    entries.filter_map(|entry| number(start + entry + 24)).sum()
}

/// The worksheet to read, and which of its filled rows is the header.
fn choose(workbook: &mut Workbook, options: &Options, judge: Judge) -> Reading<(String, usize)> {
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == calamine::SheetType::WorkSheet);
    let all = sheets.map(|sheet| sheet.name.clone()).collect_vec();
    let names = all.iter().filter(|name| options.sheet.as_ref().is_none_or(|sheet| key(sheet) == key(name)));
    let mut found: Vec<(&String, usize, Fit)> = Vec::new();
    for name in names {
        let head = Grid::read(workbook, name, SEARCHED_ROWS, options)?;
        found.extend(header::find(&head.rows, judge).map(|(row, fit)| (name, row, fit)));
    }
    let ask = |message| Err(problem("ambiguous_sheet", None, message, "name one in this source's `sheet`").into());
    if let Some(sheet) = options.sheet.as_ref().filter(|_| found.is_empty()) {
        return ask(format!("has no worksheet {} with rows; it has {}", shown(sheet), all.join(", ")));
    }
    let best = found.iter().map(|(.., fit)| *fit).max().ok_or_else(empty_file)?;
    found.retain(|(.., fit)| if best.complete { fit.complete } else { *fit == best });
    match (found.iter().find(|(name, ..)| key(name) == key(&options.usual_sheet)), found.as_slice()) {
        (Some((name, row, _)), _) | (None, [(name, row, _)]) => Ok(((*name).clone(), *row)),
        _ => ask(format!(
            "has several worksheets to choose from (setting `sheet`): {}",
            found.iter().map(|sheet| sheet.0).join(", ")
        )),
    }
}

impl Grid {
    /// The first `limit` rows that have any cell. Cells stream by, since a far corner would make a range huge.
    fn read(workbook: &mut Workbook, name: &str, limit: usize, options: &Options) -> Reading<Self> {
        let (mut cells, mut grid, mut bytes) =
            (workbook.worksheet_cells_reader(name).map_err(damaged)?, Self::default(), 0);
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            let text = text(cell.get_value(), options.decimal_comma);
            let (line, column) = (u64::from(cell.get_position().0) + 1, cell.get_position().1 as usize);
            if text.is_empty() {
                continue;
            }
            if grid.lines.last() != Some(&line) {
                if grid.rows.len() == limit {
                    break;
                }
                grid.lines.push(line);
                grid.rows.push(Vec::new());
            }
            let Some(row) = grid.rows.last_mut() else { continue };
            check_width(column + 1)?;
            bytes += text.len() + size_of::<String>() * (column + 1).saturating_sub(row.len());
            options.held_limit.check(bytes as u64)?;
            row.resize(row.len().max(column + 1), String::new());
            row[column] = text;
        }
        Ok(grid)
    }
}

fn text(value: &DataRef, decimal_comma: bool) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(whole) => whole.to_string(),
        DataRef::Float(number) => spell(*number, decimal_comma),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::SharedString(text) => clean(text).into_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => clean(text).into_owned(),
        DataRef::Error(error) => error.to_string(),
        // A time of day with no date is a length of time too.
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            spell((time.as_f64() * 86_400_000.0).round() / 1000.0, decimal_comma)
        }
        DataRef::DateTime(time) => match time.as_datetime() {
            Some(time) if time.time() == chrono::NaiveTime::MIN => time.date().to_string(),
            Some(time) => time.to_string(),
            None => time.as_f64().to_string(),
        },
    }
}

/// A stored number as text that reads back exactly.
pub fn spell(number: f64, decimal_comma: bool) -> String {
    if decimal_comma { number.to_string().replace('.', ",") } else { number.to_string() }
}

fn damaged(error: calamine::XlsxError) -> Stop {
    unreadable("an xlsx workbook", error)
}
