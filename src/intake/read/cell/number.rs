//! Numbers: `1234.5`, `1,234.5`, `1.234,5`, `35.2%`, `1.2万`, `$5`, `(5)`, `0:01:46`. Unknown is NaN.

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::{Decimal, clean, is_missing, is_one_of};
use crate::intake::read::faults::{Fault, shown};

/// Sums of squares of anything larger could overflow.
const LARGEST: f64 = 1e100;
const CURRENCIES: [char; 8] = ['$', '€', '£', '¥', '₩', '₹', '元', ' '];
const SCALES: [(&str, i32); 7] = [("%", -2), ("‰", -3), ("万亿", 12), ("万", 4), ("萬", 4), ("亿", 8), ("億", 8)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misread {
    NotANumber,
    NotWhole,
    /// A number, but with the other decimal mark than the column's.
    OtherMark,
    /// Such as `1,234`, where nothing shows which mark is the decimal one.
    Ambiguous,
}

impl Misread {
    pub fn is_numeric(self) -> bool {
        self != Self::NotANumber
    }

    pub fn rule(self) -> &'static str {
        if self == Self::Ambiguous { "ambiguous_number" } else { "bad_value" }
    }

    pub fn fault(self, column: &str, cell: &str, cells: Vec<String>) -> Fault {
        const SET: &str = "write numbers one way, or set this source's `decimal` to \".\" or \",\"";
        let (what, advice) = match self {
            Self::NotANumber => ("is not a number", "correct the cell, or leave it empty if the value is unknown"),
            Self::NotWhole => ("is not a whole number", "correct the cell; this column holds a count"),
            Self::OtherMark => ("has another decimal mark than the rest (setting `decimal`)", SET),
            Self::Ambiguous => ("may have a decimal mark or a thousands separator (setting `decimal`)", SET),
        };
        Fault { message: format!("{column} is {}, which {what}", shown(cell)), advice, cells }
    }
}

/// How a column writes its numbers.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub decimal: Decimal,
    /// Whether `true` and `no` are 1 and 0.
    pub truths: bool,
}

impl Style {
    pub fn loose() -> Self {
        Self { decimal: Decimal::Unsure, truths: false }
    }

    /// The value of a cell of up to eight digits and a decimal mark, given the eight bytes that begin with it.
    /// Most cells are such, and reading them as one word spares a branch on each digit.
    #[inline(always)]
    pub fn read_short(self, bytes: [u8; 8], length: usize) -> Option<f64> {
        const EACH: u64 = 0x0101_0101_0101_0101;
        const POWERS: [f64; 8] = [1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1e0];
        if !(1..=8).contains(&length) {
            return None;
        }
        let digits = (u64::from_le_bytes(bytes) ^ (EACH * 0x30)) << (64 - 8 * length);
        let others = (digits.wrapping_add(EACH * 0x76) | digits) & (EACH * 0x80);
        if others == 0 {
            return Some(eight_digits(digits));
        }
        let shift = others.trailing_zeros() & 56;
        if !others.is_power_of_two() || length == 1 || (digits >> shift) as u8 != self.decimal.mark()? ^ 0x30 {
            return None;
        }
        let before = (1 << shift) - 1;
        // Both operands are exact, so the quotient is correctly rounded.
        Some(eight_digits((digits & before) << 8 | digits & (!before << 8)) / POWERS[shift as usize / 8])
    }

    pub fn read(self, cell: &[u8]) -> Result<f64, Misread> {
        let cell = cell.trim_ascii();
        if cell.is_empty() {
            return Ok(f64::NAN);
        }
        if let Some(value) = self.read_plain(cell).and_then(within_range) {
            return Ok(value);
        }
        let text = clean(std::str::from_utf8(cell).map_err(|_| Misread::NotANumber)?);
        if let Some(truth) = truth(&text).filter(|_| self.truths) {
            return Ok(truth);
        }
        if is_missing(&text) {
            return Ok(f64::NAN);
        }
        match (self.decimal, readings(&text)) {
            (_, [None, None]) => Err(Misread::NotANumber),
            (Decimal::Point, [value, _]) | (Decimal::Comma, [_, value]) => value.ok_or(Misread::OtherMark),
            (Decimal::Unsure, [Some(point), Some(comma)]) if point != comma => Err(Misread::Ambiguous),
            (Decimal::Unsure, [Some(value), _] | [_, Some(value)]) => Ok(value),
        }
    }

    fn read_plain(self, cell: &[u8]) -> Option<f64> {
        if self.decimal == Decimal::Point {
            return fast_float2::parse(cell).ok();
        }
        let mut buffer = [0; 32];
        let copy = buffer.get_mut(..cell.len())?;
        for (to, &from) in copy.iter_mut().zip(cell) {
            *to = match from {
                b',' if self.decimal == Decimal::Comma => b'.',
                b'.' => return None,
                other => other,
            };
        }
        fast_float2::parse(copy).ok()
    }
}

/// Eight digits, one to a byte with the first in the lowest, by Lemire's three multiplications.
#[inline(always)]
fn eight_digits(digits: u64) -> f64 {
    let pairs = digits.wrapping_mul(2561) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(6_553_601) >> 16 & 0x0000_ffff_0000_ffff;
    f64::from((fours.wrapping_mul(42_949_672_960_001) >> 32) as u32)
}

pub fn is_out_of_range(value: f64) -> bool {
    value.abs() > LARGEST
}

fn within_range(value: f64) -> Option<f64> {
    (value.abs() <= LARGEST).then_some(value)
}

pub(super) fn truth(cell: &str) -> Option<f64> {
    if is_one_of(cell, &["false", "no", "f", "n", "否"]) {
        return Some(0.0);
    }
    is_one_of(cell, &["true", "yes", "t", "y", "是"]).then_some(1.0)
}

/// What the text means with a decimal point, and with a decimal comma.
pub(super) fn readings(text: &str) -> [Option<f64>; 2] {
    if text.len() > 400 {
        return [None, None];
    }
    let text: String = text.nfkc().map(|c| if c == '−' { '-' } else { c }).collect();
    if text.contains(':') {
        return [seconds(&text); 2];
    }
    let bracketed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let text = bracketed.unwrap_or(&text).trim_matches(CURRENCIES);
    let sign = if bracketed.is_some() || text.starts_with('-') { "-" } else { "" };
    let text = text.strip_prefix(['-', '+']).unwrap_or(text).trim_matches(CURRENCIES);
    let scaled = SCALES.iter().find_map(|(suffix, power)| Some((text.strip_suffix(suffix)?.trim_end(), *power)));
    let (text, scale) = scaled.unwrap_or((text, 0));
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    [('.', ','), (',', '.')].map(|(mark, separator)| {
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
        let (whole, power) = (ungrouped(whole, separator)?, i32::from(exponent.parse::<i16>().ok()?) + scale);
        let plain = is_digits(fraction).then(|| format!("{sign}{whole}.{fraction}e{power}"))?;
        plain.parse().ok().and_then(within_range)
    })
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The digits, if any separators stand between thousands (or lakhs).
fn ungrouped(whole: &str, separator: char) -> Option<String> {
    let groups = whole.split([separator, ' ', '\'', '’']).collect_vec();
    let is_regular = match groups.as_slice() {
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| group.len() == 3 || (group.len() == 2 && separator == ','))
                && last.len() == 3
        }
        _ => true,
    };
    Some(groups.concat()).filter(|digits| is_regular && is_digits(digits))
}

/// Hours, minutes and seconds. `1:46` could be either pair, so it is not a number.
fn seconds(text: &str) -> Option<f64> {
    let (hours, minutes, seconds) = text.split(':').collect_tuple()?;
    let (hours, minutes, seconds): (u32, u8, f64) = (hours.parse().ok()?, minutes.parse().ok()?, seconds.parse().ok()?);
    (minutes < 60 && (0.0..60.0).contains(&seconds))
        .then(|| f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0 + seconds)
}
