//! `[sources.<name>]` and `[limits]`.

use std::collections::BTreeMap;
use std::fmt::Write;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Config;
use crate::domain::{Date, Source};

/// Columns that a snapshot file may have in place of `mean` and `variance`.
pub const SNAPSHOT_SUMS: [&str; 4] = ["sum", "sum_squares", "conversions", "sd"];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceConfig {
    /// Where the files are, relative to the workspace. It may hold `{date}`, `{date:%Y%m%d}` and wildcards.
    pub path: Option<String>,
    /// An HTTP address, which may hold the date in the same ways.
    pub url: Option<String>,
    /// The environment variable that holds the address's bearer token.
    pub token_env: Option<String>,
    /// How long the server may stay silent.
    pub timeout_seconds: u64,
    pub retries: usize,
    /// The worksheet to read, where several have the source's columns.
    pub sheet: Option<String>,
    /// A label of the WHATWG Encoding Standard, such as `gbk`.
    pub encoding: Option<String>,
    pub decimal: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
    /// A query over the table `file`, whose result is read in the file's place.
    pub sql: Option<String>,
    /// Our name for a column, and the file's.
    pub columns: BTreeMap<String, String>,
    /// Columns that the file lacks, and their value on every row.
    pub values: BTreeMap<String, String>,
    /// Extra columns that are text however much they look like numbers.
    pub text_columns: Vec<String>,
}

impl Default for SourceConfig {
    fn default() -> Self {
        Self {
            path: None,
            url: None,
            token_env: None,
            timeout_seconds: 60,
            retries: 3,
            sheet: None,
            encoding: None,
            decimal: None,
            date_order: None,
            sql: None,
            columns: BTreeMap::new(),
            values: BTreeMap::new(),
            text_columns: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

/// How to read a date such as `3/4/26`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

/// Each applies to a file both as it is stored and once it is decompressed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// For files that are held in memory.
    pub file_mb: u64,
    /// For per-player files, which stream.
    pub units_file_mb: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_mb: 512, units_file_mb: 32_768 }
    }
}

/// Replaces each `{date}` and `{date:FORMAT}` by what `show` makes of the format. None if a brace is anything else.
pub fn fill_with(pattern: &str, mut show: impl FnMut(&str) -> Option<String>) -> Option<String> {
    let mut parts = pattern.split('{');
    let mut filled = parts.next()?.to_owned();
    for part in parts {
        let (slot, rest) = part.split_once('}')?;
        filled += &show(if slot == "date" { "%Y-%m-%d" } else { slot.strip_prefix("date:")? })?;
        filled += rest;
    }
    Some(filled)
}

pub fn fill(pattern: &str, date: Date) -> Option<String> {
    fill_with(pattern, |format| {
        let mut text = String::new();
        write!(text, "{}", date.format(format)).ok().map(|()| text)
    })
}

pub(super) fn problems(config: &Config) -> Vec<String> {
    let of_source = |(&source, settings): (&Source, &SourceConfig)| {
        let problems = place_problems(settings).into_iter().chain(column_problems(source, settings));
        problems.map(move |problem| format!("sources.{source}.{problem}"))
    };
    let mut problems: Vec<String> = config.sources.iter().flat_map(of_source).collect();
    if config.limits.file_mb == 0 || config.limits.units_file_mb == 0 {
        problems.push("limits.file_mb and limits.units_file_mb must be at least 1".into());
    }
    problems
}

fn place_problems(settings: &SourceConfig) -> Vec<String> {
    const SLOTS: &str = "may hold only {date} or a format such as {date:%Y%m%d} in braces";
    let mut problems = Vec::new();
    let filled = |pattern: &Option<String>| pattern.as_deref().map(|pattern| fill(pattern, Date::default()));
    match filled(&settings.path) {
        Some(_) if settings.url.is_some() => problems.push("path and url are both set; keep one".into()),
        Some(None) => problems.push(format!("path {SLOTS}")),
        Some(Some(path)) => problems.extend(glob::Pattern::new(&path).err().map(|error| format!("path: {error}"))),
        None => {}
    }
    match filled(&settings.url).map(|url| url.map(|url| url::Url::parse(&url))) {
        None if settings.token_env.is_some() => problems.push("token_env needs a url".into()),
        None => {}
        Some(None) => problems.push(format!("url {SLOTS}")),
        Some(Some(Ok(url))) if url.password().is_some() => {
            problems.push("url holds a password; name the secret's variable in token_env".into());
        }
        Some(Some(Ok(url))) if ["http", "https"].contains(&url.scheme()) => {}
        Some(_) => problems.push("url must be an http:// or https:// address".into()),
    }
    if !(1..=3600).contains(&settings.timeout_seconds) || settings.retries > 10 {
        problems.push("timeout_seconds must be from 1 to 3600, and retries at most 10".into());
    }
    let is_known = |label: &&String| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).is_some();
    if let Some(label) = settings.encoding.as_ref().filter(|label| !is_known(label)) {
        problems.push(format!("encoding: {label:?} is not an encoding such as utf-8, gbk or windows-1252"));
    }
    problems
}

fn column_problems(source: Source, settings: &SourceConfig) -> Vec<String> {
    let own = || source.columns().iter().map(|column| column.name);
    let mut problems = Vec::new();
    for (ours, theirs) in &settings.columns {
        if own().contains(theirs.as_str()) && !own().contains(ours.as_str()) && !settings.columns.contains_key(theirs) {
            problems.push(format!("columns: write reckon's name first, as in {theirs} = {ours:?}"));
        }
    }
    for (name, value) in &settings.values {
        if !own().contains(name.as_str()) {
            problems.push(format!("values.{name} is not one of the source's columns: {}", own().join(", ")));
        } else if settings.columns.contains_key(name) {
            problems.push(format!("values.{name} is also in columns; keep one"));
        } else if value.trim().is_empty() {
            problems.push(format!("values.{name} is empty"));
        }
    }
    problems
}
