//! A five-field crontab line, read as cron reads it, that fires once for each wall-clock time.

use std::str::FromStr;

use chrono::{DateTime, TimeDelta, TimeZone, Utc};
use chrono_tz::Tz;
use cron::{Schedule, TimeUnitSpec};
use itertools::Itertools;

use crate::domain::Time;
use crate::error::{Error, Result};

/// More than any clock change.
const MARGIN: TimeDelta = TimeDelta::hours(3);

/// Fires when any of its schedules does. They run on wall-clock times, written as if in UTC.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Crontab(Vec<Schedule>);

impl TryFrom<String> for Crontab {
    type Error = Error;

    fn try_from(line: String) -> Result<Self> {
        let wrong = || Error::failed(format!("{line:?} is not a crontab line of five fields, such as \"30 2 * * *\""));
        let (minute, hour, day, month, weekday) = line.split_whitespace().collect_tuple().ok_or_else(wrong)?;
        let weekdays = weekdays(weekday).ok_or_else(wrong)?;
        // Where both day fields are restricted, cron fires on either; the library wants both.
        let either = !day.starts_with('*') && !weekday.starts_with('*');
        let days = if either { vec![(day, "*"), ("*", &*weekdays)] } else { vec![(day, &*weekdays)] };
        let parse = |(day, weekday)| {
            Schedule::from_str(&format!("0 {minute} {hour} {day} {month} {weekday}")).map_err(|_| wrong())
        };
        Ok(Self(days.into_iter().map(parse).collect::<Result<_>>()?))
    }
}

/// Cron counts Sunday as 0 or 7 and the library as 1. Its hours field expands the same lists and ranges.
fn weekdays(field: &str) -> Option<String> {
    if field.contains(char::is_alphabetic) {
        return Some(field.to_owned());
    }
    let hours = Schedule::from_str(&format!("0 0 {field} * * *")).ok()?;
    let days: Vec<u32> = hours.hours().iter().collect();
    let in_range = field.starts_with('*') || days.iter().all(|day| *day <= 7);
    in_range.then(|| days.iter().filter(|day| **day <= 7).map(|day| day % 7 + 1).join(","))
}

impl Crontab {
    /// The last time it fired, up to and including `now`.
    pub fn latest(&self, now: Time, zone: Tz) -> Option<Time> {
        let from = wall_clock(now, zone) + MARGIN;
        let latest = |schedule: &Schedule| {
            schedule.after(&from).rev().filter_map(|wall| instant(wall, zone)).find(|time| *time <= now)
        };
        self.0.iter().filter_map(latest).max()
    }

    /// The first time it fires after `now`.
    pub fn next(&self, now: Time, zone: Tz) -> Option<Time> {
        let from = wall_clock(now, zone) - MARGIN;
        let next =
            |schedule: &Schedule| schedule.after(&from).filter_map(|wall| instant(wall, zone)).find(|time| *time > now);
        self.0.iter().filter_map(next).min()
    }
}

fn wall_clock(time: Time, zone: Tz) -> DateTime<Utc> {
    time.with_timezone(&zone).naive_local().and_utc()
}

/// A time that the clocks skip fires as they land; one that they repeat fires the first time.
fn instant(wall: DateTime<Utc>, zone: Tz) -> Option<Time> {
    let minutes = (0..=MARGIN.num_minutes()).map(|minute| wall.naive_utc() + TimeDelta::minutes(minute));
    minutes.into_iter().find_map(|wall| zone.from_local_datetime(&wall).earliest()).map(|time| time.to_utc())
}
