//! `inbox/<date>/<source>.<ext>`.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use strum::VariantArray;

use super::Delivery;
use crate::config::Config;
use crate::domain::{Date, Source, Word};
use crate::error::{Context, Result};
use crate::intake::read::faults::problem;
use crate::intake::read::names::key;
use crate::ledger::batches::Problem;

const EXTENSIONS: [&str; 11] = ["csv", "tsv", "tab", "txt", "parquet", "pq", "jsonl", "ndjson", "json", "xlsx", "xls"];

#[derive(Default)]
pub struct Listing {
    pub files: Vec<Delivery>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

/// Whether a file is a system's or an editor's own, or a marker such as `_SUCCESS`.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with(['.', '~', '_']) || ["thumbs.db", "desktop.ini"].contains(&name.to_lowercase().as_str())
}

/// A data file's name without its extension, and without `.gz`. None for any other file.
pub fn stem(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit_once('.')?;
    match extension.to_lowercase().as_str() {
        "gz" => Some(self::stem(stem).unwrap_or(stem)),
        extension => EXTENSIONS.contains(&extension).then_some(stem),
    }
}

pub fn source_named(name: &str) -> Option<Source> {
    let name = key(stem(name)?);
    Source::VARIANTS.iter().copied().find(|source| key(source.as_str()) == name)
}

/// The folder's files, but for those that `claimed` holds.
pub fn list(config: &Config, folder: &Path, claimed: &[Delivery]) -> Result<Listing> {
    let (mut listing, mut strangers) = (Listing::default(), Vec::new());
    for (name, path) in entries(folder)?.into_iter().filter(|(_, path)| claimed.iter().all(|file| file.path != *path)) {
        let is_elsewhere =
            |source: &Source| config.sources.get(source).is_some_and(|own| own.path.is_some() || own.url.is_some());
        let Some(source) = source_named(&name).filter(|source| !is_elsewhere(source) && path.is_file()) else {
            strangers.push(name);
            continue;
        };
        match listing.files.iter().find(|file| file.source == source) {
            Some(first) => {
                let problem =
                    problem("two_files", None, format!("{} is also there for {source}", first.name), "keep one");
                listing.problems.push(Problem { source: Some(source), file: Some(name), ..problem });
            }
            None => listing.files.push(Delivery { source, name, path }),
        }
    }
    // Data under another name, with nothing beside it, would otherwise be awaited for ever.
    let is_alone = listing.files.is_empty() && claimed.is_empty();
    for name in strangers {
        let is_fault = is_alone && stem(&name).is_some() && !name.to_lowercase().ends_with(".txt");
        (if is_fault { &mut listing.problems } else { &mut listing.warnings }).push(stranger(name));
    }
    Ok(listing)
}

fn stranger(name: String) -> Problem {
    let (message, advice) = match source_named(&name) {
        Some(source) => {
            (format!("was not read, since sources.{source} names another place"), "remove one or the other".into())
        }
        None => {
            let sources = Source::VARIANTS.iter().join(", ");
            (
                "was not read: no source has this name".into(),
                format!("name it for one of {sources}, or set a source's `path`"),
            )
        }
    };
    Problem { file: Some(name), ..problem("unknown_file", None, message, advice) }
}

pub fn dates(inbox: &Path) -> Result<BTreeSet<Date>> {
    Ok(entries(inbox)?.iter().filter_map(|(name, _)| date_named(name)).collect())
}

pub fn date_named(name: &str) -> Option<Date> {
    name.parse().ok().filter(|date: &Date| date.to_string() == name)
}

/// In order of their names. A folder that is absent has none.
fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let entries = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.and_then(Iterator::collect::<std::io::Result<Vec<_>>>).context(|| folder.display())?,
    };
    let named = entries.iter().map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
    Ok(named.filter(|(name, _)| !is_hidden(name)).sorted().collect())
}
