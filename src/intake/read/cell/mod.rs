//! One cell as people and spreadsheets write it.

mod date;
mod decimal;
mod guess;
mod number;

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

pub use self::date::{Calendar, is_date};
pub use self::decimal::{Decimal, Marks};
pub use self::guess::Census;
pub use self::number::{Misread, Style, is_out_of_range};

/// Text without the space around it, and with accents stored one way.
pub fn clean(cell: &str) -> Cow<'_, str> {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}' | '\u{200b}'));
    if cell.is_ascii() || unicode_normalization::is_nfc(cell) { cell.into() } else { cell.nfc().collect() }
}

fn is_one_of(cell: &str, words: &[&str]) -> bool {
    words.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Whether a cleaned id is missing. An arm may well be called `none` or `null`.
pub fn is_missing_id(cell: &str) -> bool {
    matches!(cell, "" | "NULL" | "\\N" | "#N/A")
}

/// Whether cleaned free text says "no value". `NA` may be a region, and `none` a choice.
pub fn is_missing_text(cell: &str) -> bool {
    is_missing_id(cell) || is_one_of(cell, &["-", "--", "—", "–", "n/a", "null", "nan", "(null)", "<null>", "<na>"])
}

/// Whether a cleaned cell says "no value" where a figure, a date or a keyword belongs.
pub fn is_missing(cell: &str) -> bool {
    const WORDS: [&str; 13] =
        ["na", "n.a.", "none", "nil", "nat", "---", "——", "－", "(not set)", "#div/0!", "无", "暂无", "空"];
    is_missing_text(cell) || is_one_of(cell, &WORDS)
}

/// Whether a cleaned cell labels a row of totals.
pub fn is_total(cell: &str) -> bool {
    const WORDS: [&str; 11] =
        ["total", "totals", "grand total", "subtotal", "sum", "gesamt", "summe", "合计", "总计", "小计", "汇总"];
    cell.len() <= 14 && is_one_of(cell.trim_end_matches([':', '：']), &WORDS)
}

/// Whether a row has words alone, as a title or a header has and a row of data has not.
pub fn is_wordy(cells: &[String]) -> bool {
    let is_figure =
        |cell: &String| Style::loose().read(cell.as_bytes()).map_or_else(Misread::is_numeric, f64::is_finite);
    !cells.iter().any(|cell| is_figure(cell) || is_date(cell))
}

pub fn filled(cells: &[String]) -> usize {
    cells.iter().filter(|cell| !cell.is_empty()).count()
}
