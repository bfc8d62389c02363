//! Dates: `2026-03-01`, `1/3/26`, `20260301`, `1 Mar 2026`, `2026年3月1日`, serial numbers and timestamps.

use std::sync::LazyLock;

use chrono::{DateTime, FixedOffset, NaiveTime, Weekday};
use chrono_tz::Tz;
use itertools::Itertools;
use regex::{Captures, Regex};
use unicode_normalization::UnicodeNormalization;

use crate::config::sources::DateOrder;
use crate::domain::{Date, add_days};

static TIME_OF_DAY: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let time = r"(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::[0-9]{2}(?:[.,][0-9]+)?)? ?(?<half>am|pm)?";
    let zone = r" ?(?<utc>z|utc|gmt)? ?(?:(?<sign>[+-])(?<hours>[0-9]{1,2}):?(?<minutes>[0-9]{2})?)?";
    Regex::new(&format!("[t ]{time}{zone}$")).ok()
});

/// How one file's dates are read.
#[derive(Clone, Copy, Debug)]
pub struct Calendar {
    pub order: DateOrder,
    pub zone: Tz,
    /// Whether a timestamp at midnight names that day, as in a daily report, and not a moment.
    pub midnight_is_a_day: bool,
}

/// Whether the text is a date in some order. Bare digits do not count.
pub fn is_date(text: &str) -> bool {
    let reads = |order| Calendar { order, zone: Tz::UTC, midnight_is_a_day: false }.read(text).is_some();
    text.bytes().any(|byte| byte.is_ascii_digit())
        && text.parse::<f64>().is_err()
        && (reads(DateOrder::Dmy) || reads(DateOrder::Mdy))
}

impl Calendar {
    pub fn read(&self, cell: &str) -> Option<Date> {
        if let Some(date) = Some(cell).filter(|cell| cell.len() == 10).and_then(|cell| cell.parse().ok()) {
            return Some(date).filter(is_plausible);
        }
        if cell.len() > 60 {
            return None;
        }
        let text: String = cell.nfkc().flat_map(char::to_lowercase).collect();
        let date = match text.contains(':').then(|| TIME_OF_DAY.as_ref()?.captures(&text)) {
            Some(time) => {
                let time = time?;
                self.in_zone(self.day(text.get(..time.get(0)?.start())?)?, &time)
            }
            None => self.counted(&text).or_else(|| self.day(&text)),
        };
        date.filter(is_plausible)
    }

    /// With the order that `cells` show, that makes one of them the batch's date, or that alone keeps them from
    /// passing `latest`. Else a cell that could be either.
    pub fn ordered<'a>(self, cells: &[&'a str], batch: Option<Date>, latest: Option<Date>) -> Result<Self, &'a str> {
        let [dmy, mdy] = [DateOrder::Dmy, DateOrder::Mdy].map(|order| Self { order, ..self });
        let readings = cells.iter().map(|cell| (*cell, dmy.read(cell), mdy.read(cell)));
        let differing = readings.filter(|(_, dmy, mdy)| dmy != mdy).collect_vec();
        let Some(&(example, ..)) = differing.first() else { return Ok(dmy) };
        let lead = |counts: &dyn Fn(Option<Date>) -> bool| {
            differing.iter().map(|&(_, dmy, mdy)| i64::from(counts(dmy)) - i64::from(counts(mdy))).sum::<i64>()
        };
        // Nobody puts the month first between dots.
        let dotted = i64::from(example.split_whitespace().next().is_some_and(|day| day.contains('.')));
        let is_past = |date: Option<Date>| date <= latest;
        let past = i64::from(differing.iter().all(|cell| is_past(cell.1)))
            - i64::from(differing.iter().all(|cell| is_past(cell.2)));
        let leads = [lead(&|date| date.is_some()), lead(&|date| date.is_some() && date == batch), dotted, past];
        leads.into_iter().find(|lead| *lead != 0).map(|lead| if lead > 0 { dmy } else { mdy }).ok_or(example)
    }

    /// `20260301`, a spreadsheet's serial number, or Unix time in seconds or milliseconds.
    fn counted(&self, text: &str) -> Option<Date> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        let (number, _): (i64, u64) = (whole.parse().ok()?, fraction.parse().ok()?);
        let moment = |seconds: i64| {
            let zone = if self.midnight_is_a_day && seconds % 86_400 == 0 { Tz::UTC } else { self.zone };
            Some(DateTime::from_timestamp(seconds, 0)?.with_timezone(&zone).date_naive())
        };
        match whole.len() {
            5 if number > 30_000 => Some(add_days(Date::from_ymd_opt(1899, 12, 30)?, number)),
            8 => Date::parse_from_str(whole, "%Y%m%d").ok(),
            10 => moment(number),
            13 => moment(number / 1000),
            _ => None,
        }
    }

    fn day(&self, text: &str) -> Option<Date> {
        let runs = text.chars().chunk_by(|c| (c.is_ascii_digit(), c.is_alphabetic()));
        let runs = runs.into_iter().filter(|((digit, letter), _)| *digit || *letter);
        let parts = runs.map(|(_, run)| run.collect::<String>()).filter(|part| !is_filler(part)).collect_vec();
        let [first, second, third] = parts.as_slice() else {
            return Date::parse_from_str(text.trim(), "%Y%m%d").ok().filter(|_| text.trim().len() == 8);
        };
        let named = |part: &str| (if part == "sept" { "sep" } else { part }).parse::<chrono::Month>().ok();
        let (year, month, day) = match self.order {
            _ if first.len() == 4 && named(first).is_none() || text.contains('年') => (first, second, third),
            _ if named(first).is_some() => (third, first, second),
            _ if named(second).is_some() => (third, second, first),
            DateOrder::Dmy => (third, second, first),
            DateOrder::Mdy => (third, first, second),
            DateOrder::Ymd => (first, second, third),
        };
        let month = month.parse().ok().or_else(|| named(month).map(|month| month.number_from_month()))?;
        let year = match (year.len(), year.parse::<i32>().ok()?) {
            (2, year) => year + if year < 70 { 2000 } else { 1900 },
            (_, year) => year,
        };
        Date::from_ymd_opt(year, month, day.parse().ok()?)
    }

    /// A time with no zone is already local; one with a zone falls on a day of the workspace's.
    fn in_zone(&self, day: Date, time: &Captures) -> Option<Date> {
        let number = |name| time.name(name).and_then(|digits| digits.as_str().parse::<u32>().ok()).unwrap_or(0);
        let hour = match time.name("half").map(|half| half.as_str()) {
            Some(half) => number("hour") % 12 + if half == "pm" { 12 } else { 0 },
            None => number("hour"),
        };
        let clock = NaiveTime::from_hms_opt(hour, number("minute"), 0)?;
        let sign = time.name("sign").map(|sign| if sign.as_str() == "-" { -1 } else { 1 });
        if (sign.is_none() && time.name("utc").is_none()) || (self.midnight_is_a_day && clock == NaiveTime::MIN) {
            return Some(day);
        }
        let offset =
            FixedOffset::east_opt(sign.unwrap_or(0) * (number("hours") * 3600 + number("minutes") * 60) as i32)?;
        Some(day.and_time(clock).and_local_timezone(offset).single()?.with_timezone(&self.zone).date_naive())
    }
}

fn is_filler(word: &str) -> bool {
    ["st", "nd", "rd", "th", "of", "at"].contains(&word)
        || word.starts_with(['年', '月', '日', '号', '周', '星'])
        || word.parse::<Weekday>().is_ok()
}

fn is_plausible(date: &Date) -> bool {
    (1900..=9999).contains(&chrono::Datelike::year(date))
}
