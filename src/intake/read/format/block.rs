//! Some thousands of rows, column by column, before anything is made of their cells.

use std::borrow::Cow;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, StringArray};
use arrow::buffer::Buffer;
use arrow::compute::{cast, filter};
use arrow::datatypes::{DataType, Float64Type};
use arrow::util::display::{ArrayFormatter, FormatOptions};

use crate::domain::format::counted;
use crate::intake::read::cell::{self, Misread, Style, is_out_of_range};
use crate::intake::read::faults::{Fault, Faults, Reading, problem};

const MAX_ODD_ROWS: usize = 50_000;

/// Where a column's cells are.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Column(usize),
    /// The same on every row.
    Fixed(String),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline(always)]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline(always)]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline(always)]
    pub fn of(self, bytes: &[u8]) -> &[u8] {
        bytes.get(self.range()).unwrap_or_default()
    }

    /// The `N` bytes that begin with the cell, if the text goes on that far.
    #[inline(always)]
    pub fn window<const N: usize>(self, bytes: &[u8]) -> Option<[u8; N]> {
        bytes.get(self.start as usize..)?.first_chunk().copied()
    }
}

/// Cells as ranges of UTF-8 text that the block's columns may share.
#[derive(Clone, Debug)]
pub struct Texts {
    pub bytes: Buffer,
    pub spans: Vec<Span>,
}

impl Texts {
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let bytes = self.bytes.as_slice();
        self.spans.iter().map(move |span| span.of(bytes))
    }

    pub fn cleaned(&self, row: usize) -> Cow<'_, str> {
        let cell = self.spans.get(row).map_or(&[][..], |span| span.of(&self.bytes));
        cell::clean(std::str::from_utf8(cell).unwrap_or_default())
    }

    fn of_strings(strings: &StringArray) -> Self {
        let ends = strings.value_offsets().windows(2).enumerate();
        let span = |(row, ends): (usize, &[i32])| {
            if strings.is_null(row) { Span::default() } else { Span::new(ends[0] as usize, ends[1] as usize) }
        };
        Self { bytes: strings.values().clone(), spans: ends.map(span).collect() }
    }

    /// Any array as it would be written in a CSV file. The id `17.0` of a float column is `17`.
    fn of_array(array: &dyn Array) -> Self {
        // Each value of a dictionary is written once.
        if let Some(coded) = array.as_any_dictionary_opt().filter(|coded| !coded.values().is_empty()) {
            let Self { bytes, spans } = Self::of_array(coded.values());
            let span = |(row, key): (usize, usize)| if array.is_null(row) { Span::default() } else { spans[key] };
            return Self { bytes, spans: coded.normalized_keys().into_iter().enumerate().map(span).collect() };
        }
        let whole = cast(array, &DataType::Utf8).ok().filter(|text| text.null_count() == array.logical_null_count());
        let mut texts = match whole.as_ref().and_then(|text| text.as_string_opt()) {
            Some(strings) => Self::of_strings(strings),
            None => {
                let formatter = ArrayFormatter::try_new(array, &FormatOptions::new()).ok();
                let show = |row| formatter.as_ref()?.value(row).try_to_string().ok();
                Self::of_strings(&(0..array.len()).map(|row| Some(show(row).unwrap_or("?".into()))).collect())
            }
        };
        if array.data_type().is_floating() {
            let Self { bytes, spans } = &mut texts;
            spans.iter_mut().filter(|span| span.of(bytes).ends_with(b".0")).for_each(|span| span.end -= 2);
        }
        texts
    }
}

#[derive(Clone, Debug)]
pub enum Column {
    Text(Texts),
    /// Numbers or booleans that the format stores as such.
    Stored(ArrayRef),
}

impl Column {
    pub fn of_array(array: &ArrayRef) -> Self {
        let is_number = array.data_type().is_numeric() || *array.data_type() == DataType::Boolean;
        if is_number { Self::Stored(array.clone()) } else { Self::Text(Texts::of_array(array)) }
    }

    pub fn texts(&self) -> Cow<'_, Texts> {
        match self {
            Self::Text(texts) => Cow::Borrowed(texts),
            Self::Stored(array) => Cow::Owned(Texts::of_array(array)),
        }
    }

    pub fn cell(&self, row: usize) -> String {
        match self {
            Self::Text(texts) => texts.cleaned(row).into_owned(),
            Self::Stored(array) => Texts::of_array(&array.slice(row, 1)).cleaned(0).into_owned(),
        }
    }

    /// Appends each cell's number, or NaN, and gives the rows that could not be read.
    pub fn numbers(&self, style: Style, out: &mut Vec<f64>) -> Reading<Vec<(usize, Misread)>> {
        let mut misreads = Vec::new();
        let mut unknown = |row, misread| {
            misreads.push((row, misread));
            f64::NAN
        };
        match self {
            Self::Text(Texts { bytes, spans }) => {
                let bytes = bytes.as_slice();
                out.extend(spans.iter().enumerate().map(|(row, span)| {
                    let short = span.window(bytes).and_then(|word| style.read_short(word, span.range().len()));
                    short.unwrap_or_else(|| style.read(span.of(bytes)).unwrap_or_else(|misread| unknown(row, misread)))
                }));
            }
            Self::Stored(array) => {
                let floats = cast(array, &DataType::Float64)?;
                let (floats, start) = (floats.as_primitive::<Float64Type>(), out.len());
                out.extend_from_slice(floats.values());
                let values = &mut out[start..];
                if let Some(nulls) = floats.nulls() {
                    (!nulls.inner()).set_indices().for_each(|row| values[row] = f64::NAN);
                }
                if values.iter().fold(false, |any, value| any | is_out_of_range(*value)) {
                    for (row, value) in values.iter_mut().enumerate().filter(|(_, value)| is_out_of_range(**value)) {
                        *value = unknown(row, Misread::NotANumber);
                    }
                }
            }
        }
        Ok(misreads)
    }
}

/// A row with more or fewer cells than the header.
#[derive(Clone, Debug)]
pub struct OddRow {
    pub line: u64,
    pub cells: Vec<String>,
    /// Whether the file ends inside it.
    pub is_cut_off: bool,
}

impl OddRow {
    pub fn report(&self, width: usize, faults: &mut Faults) {
        let sizes = format!("has {} where the header has {width}", counted(self.cells.len(), "cell"));
        let (rule, message, advice) = match self.cells.len() {
            _ if self.is_cut_off => {
                ("cut_off", format!("the file is cut off: its last row {sizes}"), "export it again")
            }
            cells if cells > width => {
                ("ragged_row", format!("the row {sizes}"), "quote any cell that holds the separator")
            }
            _ => ("ragged_row", format!("the row {sizes}"), "give each row every column, or start a note with #"),
        };
        faults.add(rule, "", self.line, || Fault { message, advice, cells: self.cells.clone() });
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub columns: Vec<Column>,
    /// Each row's line, or its number where the format has no lines.
    pub lines: Vec<u64>,
    pub odd: Vec<OddRow>,
}

impl Block {
    /// From rows of text. Short ones are padded.
    pub fn of_rows<'a>(width: usize, rows: impl Iterator<Item = (u64, &'a [String])>) -> Self {
        let (mut bytes, mut spans, mut lines) = (Vec::new(), vec![Vec::new(); width], Vec::new());
        for (line, cells) in rows {
            lines.push(line);
            for (index, column) in spans.iter_mut().enumerate() {
                let start = bytes.len();
                bytes.extend(cells.get(index).map_or(&[][..], |cell| cell.as_bytes()));
                column.push(Span::new(start, bytes.len()));
            }
        }
        Self::of_spans(bytes, spans, lines)
    }

    pub fn of_spans(bytes: Vec<u8>, spans: Vec<Vec<Span>>, lines: Vec<u64>) -> Self {
        let bytes = Buffer::from_vec(bytes);
        let columns = spans.into_iter().map(|spans| Column::Text(Texts { bytes: bytes.clone(), spans }));
        Self { columns: columns.collect(), lines, odd: Vec::new() }
    }

    pub fn column(&self, place: &Place) -> Cow<'_, Column> {
        let value = match place {
            Place::Column(index) if *index < self.columns.len() => return Cow::Borrowed(&self.columns[*index]),
            Place::Column(_) => "",
            Place::Fixed(value) => value,
        };
        let spans = vec![Span::new(0, value.len()); self.lines.len()];
        // The padding lets readers that take sixteen bytes at a time take these.
        let bytes = Buffer::from_vec([value.as_bytes(), &[0; 16]].concat());
        Cow::Owned(Column::Text(Texts { bytes, spans }))
    }

    pub fn row(&self, row: usize) -> Vec<String> {
        self.columns.iter().map(|column| column.cell(row)).collect()
    }

    /// Adds this block's odd rows to a file's count, and gives up on a file that is full of them.
    pub fn check_odd_rows(&self, width: usize, count: &mut usize) -> Reading<()> {
        *count += self.odd.len();
        let Some(row) = self.odd.first().filter(|_| *count > MAX_ODD_ROWS) else { return Ok(()) };
        let message = format!("more than {} lack the header's {width} cells", counted(MAX_ODD_ROWS, "row"));
        Err(problem("ragged_row", Some(row.line), message, "export one table to a file").into())
    }

    /// Takes out these rows.
    pub fn remove(&mut self, rows: &[usize]) -> Reading<()> {
        fn retain<T>(items: &mut Vec<T>, keep: &[bool]) {
            let mut keep = keep.iter();
            items.retain(|_| keep.next() == Some(&true));
        }
        if rows.is_empty() {
            return Ok(());
        }
        let mut keep = vec![true; self.lines.len()];
        rows.iter().for_each(|&row| keep[row] = false);
        retain(&mut self.lines, &keep);
        for column in &mut self.columns {
            match column {
                Column::Text(texts) => retain(&mut texts.spans, &keep),
                Column::Stored(array) => *array = filter(array, &BooleanArray::from(keep.clone()))?,
            }
        }
        Ok(())
    }

    /// Without blank rows, comments and repeats of the header. An id such as `#12` opens no comment.
    pub(super) fn sifted(mut self, headers: &[String]) -> Reading<Self> {
        let is_remark = |cell: &str| cell.starts_with('#') || cell.starts_with("```") || cell == "\u{1a}";
        self.odd.retain(|row| {
            let is_comment = row.cells.first().is_some_and(|cell| is_remark(cell)) && !is_tag(&row.cells[0]);
            cell::filled(&row.cells) > 0 && !is_comment && !row.cells.starts_with(headers)
        });
        let (Some(Column::Text(first)), Some(header)) = (self.columns.first(), headers.first()) else {
            return Ok(self);
        };
        let is_suspect = |cell: &[u8]| {
            cell.first().is_none_or(|byte| *byte <= b'#' || *byte == 0xef)
                || (cell.len() == header.len() && cell.first() == header.as_bytes().first())
        };
        let is_noise = |&row: &usize| {
            let cell = first.cleaned(row);
            let rest = || self.columns.iter().skip(1).map(|column| column.cell(row));
            let stands_alone = || rest().all(|cell| cell.is_empty());
            cell.starts_with("# ")
                || ((cell.is_empty() || (is_remark(&cell) && !is_tag(&cell))) && stands_alone())
                || (cell == **header && rest().eq(headers.iter().skip(1).cloned()))
        };
        let suspects = first.iter().enumerate().filter(|(_, cell)| is_suspect(cell)).map(|(row, _)| row);
        let noise: Vec<usize> = suspects.filter(is_noise).collect();
        self.remove(&noise)?;
        Ok(self)
    }
}

fn is_tag(cell: &str) -> bool {
    cell.strip_prefix('#').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}
