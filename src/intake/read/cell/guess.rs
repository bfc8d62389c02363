//! What an extra column holds, by its cells.

use super::number::truth;
use super::{Decimal, Style, clean, is_date};

/// Whole numbers longer than this lose digits as floats, so they are ids.
const EXACT_DIGITS: usize = 15;
/// A column that opens with so many words, and few numbers, is text.
const ENOUGH_WORDS: usize = 500;

#[derive(Clone, Copy, Debug, Default)]
pub struct Census {
    numbers: usize,
    fractions: usize,
    /// `true` and `false`; and the shorter words, which may as well be codes.
    truths: usize,
    short_truths: usize,
    dates: usize,
    words: usize,
    /// Digits that would not survive as a number, such as `058875`.
    codes: usize,
}

impl Census {
    pub fn of<'a>(cells: impl Iterator<Item = &'a [u8]>, decimal: Decimal) -> Self {
        let (mut census, style) = (Self::default(), Style { decimal, truths: false });
        for cell in cells.map(<[u8]>::trim_ascii) {
            if census.words > ENOUGH_WORDS.max(2 * (census.numbers + census.truths + census.short_truths)) {
                break;
            }
            let is_code = cell.len() > EXACT_DIGITS || (cell.len() > 1 && cell.starts_with(b"0"));
            match style.read(cell) {
                _ if is_code && cell.iter().all(u8::is_ascii_digit) => census.codes += 1,
                Ok(value) if value.is_nan() => {}
                Ok(value) => {
                    census.numbers += 1;
                    census.fractions += usize::from(value.fract() != 0.0 || value.abs() > 1e15);
                }
                Err(misread) if misread.is_numeric() => {
                    census.numbers += 1;
                    census.fractions += 1;
                }
                Err(_) => census.count_word(&clean(&String::from_utf8_lossy(cell))),
            }
        }
        census
    }

    fn count_word(&mut self, word: &str) {
        match truth(word) {
            Some(_) if word.len() > 3 => self.truths += 1,
            Some(_) => self.short_truths += 1,
            // A time of day would be lost in a date.
            None if self.words == 0 && !word.contains(':') && is_date(word) => self.dates += 1,
            None => self.words += 1,
        }
    }

    fn texts(&self) -> usize {
        self.words + self.dates
    }

    pub fn is_all_numbers(&self) -> bool {
        self.texts() + self.codes == 0
    }

    /// Whether the cells that are no numbers are few enough to be mistakes.
    pub fn is_mostly_numbers(&self) -> bool {
        let numbers = self.numbers + self.truths;
        let is_padded = self.codes * 20 > numbers;
        let is_yes_or_no = self.short_truths > 20 * self.texts();
        !is_padded && (numbers >= self.texts() || is_yes_or_no)
    }

    pub fn is_whole(&self) -> bool {
        self.fractions == 0
    }

    pub fn has_words(&self) -> bool {
        self.texts() > 0
    }

    pub fn is_all_dates(&self) -> bool {
        self.dates > 0 && self.numbers + self.truths + self.short_truths + self.words + self.codes == 0
    }
}
