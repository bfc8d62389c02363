//! Removing what the lake no longer needs: interim per-player files, and what killed runs left.

use std::collections::HashSet;

use futures::TryStreamExt;
use object_store::ObjectStoreExt;

use super::Lake;
use crate::domain::{Source, add_days};
use crate::error::Result;
use crate::ledger::manifest::{ExpiredFile, LiveFile, StoredFile};
use crate::ledger::{Effects, Ledger, Seq, State};

/// Gives the number of files removed.
pub async fn tidy(lake: &Lake, ledger: &Ledger, keep_interim_days: u32) -> Result<usize> {
    ledger
        .update("expire interim files", |state| async move { Ok((expire(&state, keep_interim_days).await?, ())) })
        .await?;

    // In this order, a listed file's lease is either seen alive, or ended before the manifest is read.
    let listed = unnamed(lake, &[]).await?;
    let alive: HashSet<Seq> = ledger.claims().await?.into_iter().map(|claim| claim.token).collect();
    let state = ledger.state().await?;
    let named: HashSet<String> = state.stored_files().await?.into_iter().map(|file| file.path).collect();
    let id = state.ledger_id().await?;

    let mut removed = remove_dead_drafts(lake);
    for path in listed.iter().filter(|path| !named.contains(*path)) {
        // A file that this ledger did not stage is never removed: the wrong ledger must not empty a lake.
        if staged_under(path, &id).is_some_and(|token| token <= state.seq() && !alive.contains(&token)) {
            match lake.store.delete(&lake.location(path)?).await {
                Ok(()) => removed += 1,
                Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
    Ok(removed)
}

/// The paths of the lake's files that are not among `files`.
pub async fn unnamed(lake: &Lake, files: &[StoredFile]) -> Result<Vec<String>> {
    let (root, named) = (lake.location("")?, files.iter().map(|file| file.path.as_str()).collect::<HashSet<_>>());
    let listed: Vec<_> = lake.store.list(Some(&root)).try_collect().await?;
    let paths = listed.iter().filter_map(|file| {
        Some(itertools::join(file.location.prefix_match(&root)?.map(|part| part.as_ref().to_owned()), "/"))
    });
    Ok(paths.filter(|path| !named.contains(path.as_str())).collect())
}

/// A new file's path: it says which ledger staged it, and under which lease.
pub(super) fn new_path(source: Source, ledger_id: &str, token: Seq) -> String {
    format!("{source}/{ledger_id}-{token}-{}.parquet", uuid::Uuid::new_v4().simple())
}

fn staged_under(path: &str, ledger_id: &str) -> Option<Seq> {
    let name = path.split_once('/')?.1.strip_prefix(ledger_id)?.strip_prefix('-')?;
    name.split_once('-')?.0.parse().ok()
}

/// Per-player files that later ones have wholly replaced, once they are older than the retention.
async fn expire(state: &State, keep_days: u32) -> Result<Effects> {
    let mut effects = state.effects();
    effects.require_unchanged::<LiveFile>();
    let files = state.source_files(Source::AbUnits).await?;
    let Some(oldest_kept) = files.last().map(|latest| add_days(latest.batch, -i64::from(keep_days))) else {
        return Ok(effects);
    };
    let live = state.live_files().await?.into_iter().map(|live| live.path);
    let spared: HashSet<String> =
        live.chain(state.all::<ExpiredFile>().await?.into_iter().map(|file| file.path)).collect();
    for old in files.into_iter().filter(|old| old.batch < oldest_kept && !spared.contains(&old.file.path)) {
        effects.put(&ExpiredFile { path: old.file.path });
    }
    Ok(effects)
}

/// A draft is locked from its creation until its run ends, and is empty only in the instant before.
fn remove_dead_drafts(lake: &Lake) -> usize {
    let is_dead = |path: &std::path::PathBuf| {
        std::fs::File::open(path)
            .is_ok_and(|file| file.metadata().is_ok_and(|file| file.len() > 0) && file.try_lock().is_ok())
    };
    let drafts = lake.drafts.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    drafts.filter(is_dead).filter(|path| std::fs::remove_file(path).is_ok()).count()
}
