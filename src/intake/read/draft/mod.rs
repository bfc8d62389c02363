//! Drafting `[sources]` from a folder of the user's own exports. What only they can decide is marked, never guessed.

mod preview;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::Regex;
use serde::Serialize;
use strum::VariantArray;

use super::faults::Stop;
use super::format;
use super::inbox::{is_hidden, source_named, stem};
use super::layout::{Layout, lookalike};
use super::names::key;
use super::reader::Reader;
use crate::config::Config;
use crate::config::sources::SourceConfig;
use crate::domain::format::{counted, figure};
use crate::domain::{Date, Source, Word};
use crate::error::{Context, Error, Result};

const MAX_DEPTH: usize = 5;
const MAX_FILES: usize = 100_000;

/// One export, or a series of them that differ only in their date.
#[derive(Debug, Default, Serialize)]
pub struct Draft {
    /// As `path` in the settings.
    pub path: String,
    /// None where it is like no source, or where another file is more like the same one.
    pub source: Option<Source>,
    /// Our name and the file's, where they differ.
    pub columns: BTreeMap<String, String>,
    /// The required columns that nothing in the file stands for.
    pub lacking: Vec<String>,
    /// Whether the date comes from the file's name.
    pub is_dated_by_name: bool,
    pub rows: u64,
    /// The last day that the export has rows for, or else the date in its name.
    pub last_date: Option<Date>,
    pub totals: BTreeMap<String, f64>,
    /// What only the user can decide.
    pub questions: Vec<String>,
    #[serde(skip)]
    score: usize,
}

/// Blocks while it reads the latest file of each series. Paths are written relative to `workspace` where they are in it.
pub fn draft(folder: &Path, workspace: &Path) -> Result<Vec<Draft>> {
    let folder = folder.canonicalize().context(|| folder.display())?;
    let series = series(&folder, workspace)?;
    if series.is_empty() {
        return Err(Error::failed(format!("{} has no CSV, TSV, Parquet, JSON Lines or xlsx file", folder.display())));
    }
    let mut drafts: Vec<Draft> =
        series.into_iter().map(|(path, (date, file))| examine(path, &file, date)).try_collect()?;
    drafts.sort_by_key(|draft| (draft.source.is_none(), draft.source, std::cmp::Reverse(draft.score)));
    let mut chosen: BTreeMap<Source, String> = BTreeMap::new();
    for draft in &mut drafts {
        let Some(source) = draft.source else { continue };
        let first = chosen.entry(source).or_insert_with(|| draft.path.clone());
        if *first != draft.path {
            let question = format!("it looks like {source} too; to use it in place of {first}, change that `path`");
            *draft = Draft { path: draft.path.clone(), questions: vec![question], ..Draft::default() };
        }
    }
    Ok(drafts)
}

/// Each path pattern, with its latest file.
fn series(folder: &Path, workspace: &Path) -> Result<BTreeMap<String, (Option<Date>, PathBuf)>> {
    let stamp = Regex::new(r"20[0-9]{2}([-_./]?)[01][0-9]([-_./]?)[0-3][0-9]")?;
    let is_shown = |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_hidden(&entry.file_name().to_string_lossy());
    let walk =
        walkdir::WalkDir::new(folder).max_depth(MAX_DEPTH).sort_by_file_name().into_iter().filter_entry(is_shown);
    let prefix = glob::Pattern::escape(&folder.strip_prefix(workspace).unwrap_or(folder).to_string_lossy());
    let mut series: BTreeMap<String, (Option<Date>, PathBuf)> = BTreeMap::new();
    for (count, entry) in walk.enumerate() {
        let path = entry?.into_path();
        if count == MAX_FILES {
            return Err(Error::failed(format!("{} has more than {}", folder.display(), counted(MAX_FILES, "file"))));
        }
        let inside = glob::Pattern::escape(&path.strip_prefix(folder)?.to_string_lossy());
        if !path.is_file() || stem(&inside).is_none() {
            continue;
        }
        let dated = stamp.captures(&inside).and_then(|found| {
            let format = format!("%Y{}%m{}%d", &found[1], &found[2]);
            let slot = if format == "%Y-%m-%d" { "{date}".into() } else { format!("{{date:{format}}}") };
            Some((Date::parse_from_str(&found[0], &format).ok()?, inside.replace(&found[0], &slot)))
        });
        let (date, pattern) = dated.map_or((None, inside.clone()), |(date, pattern)| (Some(date), pattern));
        let latest = series.entry(Path::new(&prefix).join(pattern).to_string_lossy().into_owned()).or_default();
        *latest = (date, path).max(latest.clone());
    }
    Ok(series)
}

fn examine(path: String, file: &Path, date: Option<Date>) -> Result<Draft> {
    let layouts =
        Source::VARIANTS.iter().map(|source| Layout::of(*source, &SourceConfig::default(), None)).collect_vec();
    let fit = |headers: &[String]| layouts.iter().map(|layout| layout.fit(headers)).max().unwrap_or_default();
    let headers = match format::open(file, &Reader::new(&Config::default(), Source::AbUnits, None).options, &fit) {
        Ok(sheet) => sheet.headers,
        Err(Stop::Bad(problem)) => return Ok(Draft { path, questions: vec![problem.message], ..Draft::default() }),
        Err(Stop::Failed(error)) => return Err(error),
    };
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let candidates =
        Source::VARIANTS.iter().zip(&layouts).map(|(source, layout)| as_source(*source, layout, &headers, &name, date));
    let Some(best) = candidates.flatten().max_by_key(|draft| draft.score) else {
        let question = format!("it is like no source; its columns are {}", headers.join(", "));
        return Ok(Draft { path, questions: vec![question], ..Draft::default() });
    };
    let mut draft = Draft { path, last_date: date, ..best };
    draft.preview(file, &name, date)?;
    Ok(draft)
}

/// The file as one source, if it has the column that marks that source and at least one more.
fn as_source(source: Source, layout: &Layout, headers: &[String], name: &str, date: Option<Date>) -> Option<Draft> {
    let (mut draft, mut found) = (Draft { source: Some(source), ..Draft::default() }, Vec::new());
    let (candidates, lacking) = layout.survey(headers);
    let mut free = headers
        .iter()
        .enumerate()
        .filter(|(index, _)| !candidates.iter().flatten().contains(index))
        .map(|(_, header)| header.clone())
        .collect_vec();
    for (wanted, candidates) in layout.wanted.iter().zip(&candidates) {
        if !candidates.is_empty() {
            found.push(wanted.name.as_str());
            draft.score += if wanted.required { 4 } else { 2 };
        } else if let Some(theirs) = lookalike(&wanted.name, &free).cloned() {
            found.push(wanted.name.as_str());
            draft.score += if wanted.required { 3 } else { 1 };
            free.retain(|header| *header != theirs);
            draft.columns.insert(wanted.name.clone(), theirs);
        } else if wanted.name == "date" && date.is_some() {
            draft.is_dated_by_name = true;
        } else if lacking.contains(&wanted.name.as_str()) {
            draft.lacking.push(wanted.name.clone());
        }
    }
    let mark = match source {
        Source::Games => "players",
        Source::Changes => "summary",
        Source::Experiments => "start_date",
        _ => source.key().last()?,
    };
    let is_named =
        source_named(name) == Some(source) || key(name).contains(&key(source.as_str().trim_end_matches('s')));
    let is_marked = found.contains(&mark) && (source != Source::AbUnits || found.contains(&"variant"));
    draft.score = (draft.score + 20 * usize::from(source_named(name) == Some(source)) + usize::from(is_named) + 10)
        .saturating_sub(draft.lacking.len());
    if (is_marked || is_named) && found.len() + usize::from(draft.is_dated_by_name) > 1 {
        return Some(draft);
    }
    // Any other figures by day may be a game's, if the user can say which column counts its players.
    (source == Source::Games && found.contains(&"date") && !free.is_empty()).then_some(Draft { score: 0, ..draft })
}

impl Draft {
    /// What is open, with the columns that it lacks first.
    pub fn open_questions(&self) -> Vec<String> {
        let ask = |name: &String| {
            format!("no column stands for {name}: set `columns.{name}`, or `values.{name}` if every row has the same")
        };
        self.lacking.iter().map(ask).chain(self.questions.iter().cloned()).collect()
    }

    pub fn why_unused(&self) -> String {
        format!("Not used: {}: {}", self.path, self.questions.join("; "))
    }

    pub fn totals_text(&self) -> String {
        self.totals
            .iter()
            .map(|(name, total)| format!("{name} {}", figure(*total, if total.fract() == 0.0 { 1 } else { 6 })))
            .join(", ")
    }

    /// A section of `reckon.toml`. Anything taken from the files is a quoted string or a one-line comment.
    pub fn toml(&self) -> String {
        let quoted = |text: &str| toml::Value::from(text).to_string();
        let comment = |text: String| format!("# {}\n", text.replace(char::is_control, " "));
        let Some(source) = self.source else { return comment(self.why_unused()) };
        let mut text = format!("[sources.{source}]\npath = {}\n", quoted(&self.path));
        text.extend(
            self.columns
                .iter()
                .map(|(ours, theirs)| format!("columns.{ours} = {}  # a guess from its name\n", quoted(theirs))),
        );
        if self.is_dated_by_name {
            text += "values.date = \"{date}\"\n";
        }
        text.extend(self.open_questions().iter().map(|question| comment(format!("TODO: {question}"))));
        text.extend(self.lacking.iter().map(|name| format!("# values.{name} = \"\"\n")));
        text
    }
}
