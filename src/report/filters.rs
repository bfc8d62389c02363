//! What templates may call: phrases, figures and dates. An unknown figure shows as a dash.

use std::fmt::Write;
use std::sync::Arc;

use chrono_tz::Tz;
use minijinja::value::Kwargs;
use minijinja::{Environment, Error, ErrorKind, Value};

use super::words::Words;
use super::{chart, markdown};
use crate::domain::{Date, Time, format};

const UNKNOWN: &str = "–";

pub(super) fn add(templates: &mut Environment<'static>, words: Arc<Words>, time_zone: Tz) {
    add_figures(templates);
    templates.add_filter("clip", |text: &str, limit: usize| format::clip(text, limit));
    templates.add_filter("segment", segment);
    templates.add_filter("shell", shell_word);
    templates.add_filter("code", |text: &str| Value::from_safe_string(markdown::code(text)));
    templates.add_filter("markdown", |text: &str| Value::from_safe_string(markdown::to_html(text)));
    templates.add_function("axis", |values: Vec<Value>| chart::axis(values.iter().filter_map(number)).to_vec());
    templates.add_filter("along", |value: f64, axis: Vec<f64>| match axis[..] {
        [low, high] => chart::position(value, [low, high]),
        _ => 0.0,
    });
    templates.add_filter("time", move |time: Option<&str>| {
        let time = time.and_then(|time| time.parse::<Time>().ok());
        time.map_or(UNKNOWN.into(), |time| time.with_timezone(&time_zone).format("%Y-%m-%d %H:%M %Z").to_string())
    });
    let phrases = words.clone();
    templates.add_function("t", move |key: &str, values: Kwargs| phrase(&phrases, key, &values));
    let phrases = words.clone();
    templates.add_filter("word", move |name: Option<&str>, section: &str| {
        name.map_or(UNKNOWN, |name| phrases.get(&format!("{section}.{name}")).unwrap_or(name)).to_owned()
    });
    templates.add_filter("day", move |date: Option<&str>, style: Option<&str>| {
        day(&words, date, style.unwrap_or("short")).unwrap_or(UNKNOWN.into())
    });
}

fn add_figures(templates: &mut Environment<'static>) {
    let mut add = |name, show: fn(f64) -> String| {
        templates.add_filter(name, move |value: &Value| number(value).map_or(UNKNOWN.into(), show));
    };
    add("whole", |value| format::count(value.round() as i64));
    add("figure", |value| format::figure(value, 4));
    add("precise", |value| format::figure(value, 6));
    add("exact", |value| if value.fract() == 0.0 { format::figure(value, 1) } else { value.to_string() });
    add("percent", format::percent);
    add("chance", |fraction| match fraction * 100.0 {
        percent if percent > 99.0 && percent < 100.0 => ">99%".into(),
        percent if percent > 0.0 && percent < 1.0 => "<1%".into(),
        percent => format!("{percent:.0}%"),
    });
    add("lift", format::lift);
    // Adding zero turns a negative zero into a plain one.
    add("swing", |fraction| format!("{:+.1}%", (fraction * 1000.0).round() / 10.0 + 0.0));
    add("signed", |fraction| format!("{:+.0}%", fraction * 100.0));
    add("size", |fraction| format!("{}%", format::figure(fraction.abs() * 100.0, 3)));
    add("p", |p| if p < 0.001 { "<0.001".into() } else { format!("{p:.3}") });
}

fn number(value: &Value) -> Option<f64> {
    f64::try_from(value.clone()).ok()
}

fn phrase(words: &Words, key: &str, values: &Kwargs) -> Result<String, Error> {
    let value = |name: &str| {
        let value: Value = values.get(name).ok()?;
        Some(match value.as_i64() {
            Some(count) if name == "n" => format::count(count),
            _ if value.is_none() => UNKNOWN.into(),
            _ => value.to_string(),
        })
    };
    words.say(key, value).ok_or_else(|| {
        Error::new(
            ErrorKind::InvalidOperation,
            format!("the phrase {key} is missing, or names a value that is not given"),
        )
    })
}

fn day(words: &Words, date: Option<&str>, style: &str) -> Option<String> {
    let date: Date = date?.parse().ok()?;
    let weekday = words.get(&format!("weekday.{}", date.format("%u")))?;
    let pattern = words.say(&format!("date.{style}"), |_| Some(weekday.into()))?;
    let mut text = String::new();
    write!(text, "{}", date.format(&pattern)).ok()?;
    Some(text)
}

/// An id as one segment of a URL's path.
pub fn segment(id: &str) -> String {
    url::form_urlencoded::byte_serialize(id.as_bytes()).collect::<String>().replace('+', "%20")
}

/// An id as one word of a command that a person may paste into a shell.
fn shell_word(id: &str) -> String {
    let is_plain = id.chars().all(|c| c.is_alphanumeric() || "-_.:/".contains(c));
    if is_plain { id.to_owned() } else { format!("'{}'", id.replace('\'', r"'\''")) }
}
