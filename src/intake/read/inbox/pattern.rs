//! A source's `path`: a date and wildcards.

use std::path::{Path, PathBuf};

use glob::Pattern;
use itertools::Itertools;

use super::{Delivery, FOLDER, is_hidden};
use crate::config::sources::{fill, fill_with};
use crate::domain::{Date, Source};
use crate::error::{Context, Result};

pub fn is_dated(pattern: &str) -> bool {
    pattern.contains("{date")
}

/// `folder` stands for `inbox/<date>`, which may be a bucket's download.
pub fn files(source: Source, pattern: &str, root: &Path, folder: &Path, date: Date) -> Result<Vec<Delivery>> {
    let filled = fill(pattern, date).unwrap_or_default();
    let (base, rest) = match filled.strip_prefix(&format!("{FOLDER}/{date}/")) {
        Some(rest) => (folder, rest),
        None => (root, filled.as_str()),
    };
    let paths = if base.join(rest).is_file() { vec![base.join(rest)] } else { matches(base, rest)? };
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let names_differ = paths.iter().map(|path| name(path)).all_unique();
    let deliver = |path: PathBuf| {
        let name =
            if names_differ { name(&path) } else { path.strip_prefix(base).unwrap_or(&path).display().to_string() };
        Delivery { source, name, path }
    };
    Ok(paths.into_iter().map(deliver).collect())
}

/// Those of `days` that have a file, by one walk of the folders.
pub fn dates(pattern: &str, root: &Path, days: impl Iterator<Item = Date>) -> Result<Vec<Date>> {
    let any_day = fill_with(pattern, |format| Some(format.split('/').map(|_| "\0").join("/"))).unwrap_or_default();
    let runs = any_day.chars().chunk_by(|c| matches!(c, '\0' | '*'));
    let star = |run: String| if run.contains('\0') { "*".to_owned() } else { run };
    let any_day: String = runs.into_iter().map(|(_, run)| star(run.collect())).collect();
    let paths = matches(root, &any_day)?.iter().map(|path| path.to_string_lossy().into_owned()).collect_vec();
    let slot = pattern.split_once("{date").and_then(|(_, rest)| rest.split_once('}')).map_or("", |(slot, _)| slot);
    let has_file = |day: &Date| {
        let [filled, stamp] = [pattern, &format!("{{date{slot}}}")].map(|text| fill(text, *day).unwrap_or_default());
        let is_match = |path: &String| Pattern::new(&anchored(root, &filled)).is_ok_and(|whole| whole.matches(path));
        paths.iter().any(|path| path.contains(&stamp) && is_match(path))
    };
    Ok(if paths.is_empty() { Vec::new() } else { days.filter(has_file).collect() })
}

fn anchored(base: &Path, pattern: &str) -> String {
    Path::new(&Pattern::escape(&base.to_string_lossy()))
        .join(pattern.trim_start_matches("./"))
        .to_string_lossy()
        .into_owned()
}

fn matches(base: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let paths: Vec<PathBuf> = glob::glob(&anchored(base, pattern))?.try_collect().context(|| pattern)?;
    let is_data =
        |path: &PathBuf| path.is_file() && path.file_name().is_some_and(|name| !is_hidden(&name.to_string_lossy()));
    Ok(paths.into_iter().filter(is_data).collect())
}
