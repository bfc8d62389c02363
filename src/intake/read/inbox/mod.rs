//! Finding a date's files: in its folder, by a source's path pattern, over HTTP, or in a bucket.

mod bucket;
mod fingerprint;
mod folder;
mod http;
mod pattern;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use self::fingerprint::Stamp;
pub use self::folder::{is_hidden, source_named, stem};
use super::format::{Limit, is_open_ended};
use crate::config::Config;
use crate::domain::{Date, Source};
use crate::error::{Context, Error, Result};
use crate::ledger::batches::Problem;
use crate::workspace::Workspace;

const FOLDER: &str = "inbox";
/// Downloads this old were left by a run that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

/// A date's files, all on the local disk. Downloads last as long as it does.
#[derive(Clone, Debug)]
pub struct Inbox {
    pub date: Date,
    /// Of the files' names and bytes.
    pub fingerprint: String,
    /// The text files, by name, that end without a line end. Only history can show a cut inside their last cell.
    pub open_ended: BTreeSet<String>,
    pub(super) files: Vec<Delivery>,
    pub(super) problems: Vec<Problem>,
    pub(super) warnings: Vec<Problem>,
    stamps: Vec<Stamp>,
    _downloads: Option<Arc<TempDir>>,
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub source: Source,
    /// What messages call it.
    pub name: String,
    pub path: PathBuf,
}

impl Inbox {
    /// Fails if a file was written to after its fingerprint was taken.
    pub(super) fn require_unchanged(&self) -> Result<()> {
        let is_changed = |(file, stamp): &(&Delivery, &Stamp)| Stamp::of(&file.path).ok().as_ref() != Some(stamp);
        match self.files.iter().zip(&self.stamps).find(is_changed) {
            Some((file, _)) => Err(Error::waiting(format!("{} changed while it was being read", file.name))
                .hint("run again once it is complete; write exports under another name and rename them")),
            None => Ok(()),
        }
    }
}

/// Finds or downloads the date's files. None means that they are still awaited.
pub async fn gather(workspace: &Workspace, date: Date) -> Result<Option<Inbox>> {
    let config = &workspace.config;
    let is_remote = config.storage.inbox.is_some() || config.sources.values().any(|source| source.url.is_some());
    let downloads = is_remote.then(|| scratch(workspace)).transpose()?;
    let (mut folder, mut fetched) = (workspace.root.join(FOLDER).join(date.to_string()), Vec::new());
    if let Some(downloads) = &downloads {
        if let Some(url) = &config.storage.inbox {
            folder = downloads.path().join(FOLDER);
            bucket::download(config, url, date, &folder).await?;
        }
        let fetch =
            |(&source, settings)| http::download(source, settings, date, Limit::of(config, source), downloads.path());
        fetched.extend(futures::future::try_join_all(config.sources.iter().map(fetch)).await?.into_iter().flatten());
    }
    let (config, root) = (config.clone(), workspace.root.clone());
    let assemble = move || {
        let inbox = local(&config, &root, &folder, date, fetched)?;
        Ok(inbox.map(|inbox| Inbox { _downloads: downloads.map(Arc::new), ..inbox }))
    };
    tokio::task::spawn_blocking(assemble).await?
}

fn local(config: &Config, root: &Path, folder: &Path, date: Date, mut files: Vec<Delivery>) -> Result<Option<Inbox>> {
    let url = |file: &Delivery| config.sources.get(&file.source).and_then(|own| own.url.as_deref()).unwrap_or_default();
    let mut has_arrived = files.iter().any(|file| marks_a_day(file.source, url(file)));
    for (&source, pattern) in config.sources.iter().filter_map(|(source, own)| Some((source, own.path.as_ref()?))) {
        let found = pattern::files(source, pattern, root, folder, date)?;
        has_arrived |= !found.is_empty() && marks_a_day(source, pattern);
        files.extend(found);
    }
    let listing = folder::list(config, folder, &files)?;
    if !has_arrived && listing.files.is_empty() && listing.problems.is_empty() {
        return Ok(None);
    }
    files.extend(listing.files);
    files.sort_by(|a, b| (a.source, &a.name).cmp(&(b.source, &b.name)));
    let stamps = files.iter().map(|file| Stamp::of(&file.path)).collect::<Result<_>>()?;
    let fingerprint = fingerprint::of(config, &files, &listing.problems)?;
    let mut open_ended = BTreeSet::new();
    for file in &files {
        open_ended.extend(is_open_ended(&file.path).context(|| &file.name)?.then(|| file.name.clone()));
    }
    let (problems, warnings) = (listing.problems, listing.warnings);
    Ok(Some(Inbox { date, fingerprint, open_ended, files, problems, warnings, stamps, _downloads: None }))
}

/// Whether a file found so means that a day's batch has come. A standing list of experiments or changes does not.
fn marks_a_day(source: Source, pattern: &str) -> bool {
    pattern::is_dated(pattern) || source.is_daily() || source == Source::AbUnits
}

fn scratch(workspace: &Workspace) -> Result<TempDir> {
    let folder = workspace.scratch("downloads");
    let is_abandoned = |entry: &std::fs::DirEntry| {
        entry
            .metadata()
            .and_then(|about| about.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER))
    };
    for entry in std::fs::read_dir(&folder).into_iter().flatten().flatten().filter(is_abandoned) {
        // Another run may be removing it too.
        _ = std::fs::remove_dir_all(entry.path());
    }
    std::fs::create_dir_all(&folder).and_then(|()| tempfile::tempdir_in(&folder)).context(|| folder.display())
}

/// The dates from `from` to `to` that may have a batch, in order. An export with no date in its place is the last's.
pub async fn dates(workspace: &Workspace, from: Date, to: Date) -> Result<Vec<Date>> {
    let mut dates: BTreeSet<Date> = match &workspace.config.storage.inbox {
        Some(url) => bucket::dates(url).await?,
        None => folder::dates(&workspace.root.join(FOLDER))?,
    };
    let days = || from.max(Date::default()).iter_days().take_while(|day| *day <= to.min(workspace.today()));
    for (&source, settings) in &workspace.config.sources {
        match (&settings.path, &settings.url) {
            (Some(path), _) if pattern::is_dated(path) => dates.extend(pattern::dates(path, &workspace.root, days())?),
            (_, Some(url)) if pattern::is_dated(url) => dates.extend(days()),
            (Some(place), _) | (_, Some(place)) if marks_a_day(source, place) => dates.extend(days().last()),
            _ => {}
        }
    }
    Ok(dates.into_iter().filter(|date| (from..=to).contains(date)).collect())
}
