//! A consistent copy of a workspace's state, its restoration, and the check of lake against ledger.
//!
//! The ledger is copied as it stood at one commit, and the files that commit names never change, so
//! a backup needs no pause in the work. It is always SQLite and a folder, whatever it was taken from.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::config::FILE_NAME;
use crate::error::{Context, Error, Result};
use crate::lake::{self, Lake};
use crate::ledger::{Ledger, Seq, State};
use crate::workspace::Workspace;

/// What people write in a workspace, beside its state.
const OWN_FILES: [&str; 5] = [FILE_NAME, "jobs", "queries", "knowledge", "reports"];

#[derive(Debug, Serialize)]
pub struct Copied {
    pub path: PathBuf,
    pub commit: Seq,
    pub files: usize,
    pub bytes: u64,
}

#[derive(Debug, Serialize)]
pub struct Verified {
    pub files: usize,
    pub bytes: u64,
    /// Files in the lake that the ledger does not name. They are never read.
    pub unnamed: Vec<String>,
    pub problems: Vec<String>,
}

/// Writes a backup to `target`, which appears whole or not at all.
pub async fn backup(workspace: &Workspace, target: &Path) -> Result<Copied> {
    let target = std::path::absolute(target)?;
    if target.is_file() || target.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::failed(format!("{} is not empty", target.display()))
            .hint("name a new folder; a backup overwrites nothing"));
    }
    if OWN_FILES.iter().any(|name| target.starts_with(workspace.root.join(name))) {
        return Err(Error::failed(format!("{} is inside a folder that is backed up", target.display())));
    }
    let parent = target.parent().unwrap_or(&target);
    let copy = async {
        std::fs::create_dir_all(parent)?;
        let folder = tempfile::Builder::new().prefix(".reckon-backup-").tempdir_in(parent)?;
        copy_own_files(&workspace.root, folder.path())?;
        let (ledger, lake) = open_backup(folder.path(), workspace).await?;
        let copied = copy_state(&workspace.ledger.state().await?, &workspace.lake, &ledger, &lake).await;
        ledger.close().await;
        let copied = Copied { path: target.clone(), ..copied? };
        std::fs::rename(folder.path(), &target)?;
        std::fs::File::open(parent)?.sync_all()?;
        Ok::<_, Error>(copied)
    };
    copy.await.context(|| format!("could not back up to {}", target.display()))
}

/// Fills a workspace that has no state yet from a backup. Its own `reckon.toml` says where the
/// stores are, so this also moves a workspace to PostgreSQL or an object store.
pub async fn restore(source: &Path, root: &Path, clock: crate::clock::Clock) -> Result<Copied> {
    let source = source.canonicalize().context(|| source.display())?;
    if !Workspace::ledger_path(&source).is_file() {
        return Err(Error::failed(format!("{} is not a backup: it has no ledger", source.display())));
    }
    if Workspace::ledger_path(root).is_file() || root.join(FILE_NAME).is_file() {
        require_empty(&Workspace::open_to_restore(root, clock.clone()).await?).await?;
    }
    copy_own_files(&source, root)?;
    let workspace = Workspace::open_to_restore(root, clock).await?;
    require_empty(&workspace).await?;
    let (ledger, lake) = open_backup(&source, &workspace).await?;
    let copied = copy_state(&ledger.state().await?, &lake, &workspace.ledger, &workspace.lake).await?;
    Ok(Copied { path: workspace.root, ..copied })
}

async fn require_empty(workspace: &Workspace) -> Result<()> {
    if workspace.ledger.state().await?.seq() == 0 {
        return Ok(());
    }
    Err(Error::failed(format!("{} already has a ledger with data", workspace.root.display()))
        .hint("restore into a new folder, or with an empty database; nothing was changed"))
}

/// Reads every byte of every file that the ledger names.
pub async fn verify(workspace: &Workspace) -> Result<Verified> {
    let state = workspace.ledger.state().await?;
    let files = state.stored_files().await?;
    let mut problems = workspace.ledger.damage().await?;
    for file in &files {
        problems.extend(workspace.lake.verify(file).await.err().map(|error| error.message));
    }
    let unnamed = lake::unnamed(&workspace.lake, &files).await?;
    Ok(Verified { files: files.len(), bytes: files.iter().map(|file| file.bytes).sum(), unnamed, problems })
}

async fn open_backup(root: &Path, like: &Workspace) -> Result<(Ledger, Lake)> {
    let path = Workspace::ledger_path(root);
    let folder = path.parent().unwrap_or(root);
    std::fs::create_dir_all(folder)?;
    Ok((Ledger::open_sqlite(&path, like.clock.clone()).await?, Lake::open(folder, None)?))
}

/// Files first, so that the ledger never names one that is not there.
async fn copy_state(state: &State, from: &Lake, ledger: &Ledger, lake: &Lake) -> Result<Copied> {
    let files = state.stored_files().await?;
    for file in &files {
        from.copy(file, lake).await?;
    }
    state.copy_to(ledger).await?;
    Ok(Copied {
        path: PathBuf::new(),
        commit: state.seq(),
        files: files.len(),
        bytes: files.iter().map(|file| file.bytes).sum(),
    })
}

/// A file that is already at the target stays as it is.
fn copy_own_files(from: &Path, to: &Path) -> Result<()> {
    for folder in OWN_FILES.map(|name| from.join(name)).into_iter().filter(|path| path.exists()) {
        for entry in walkdir::WalkDir::new(folder).follow_links(true) {
            let entry = entry?;
            let target = to.join(entry.path().strip_prefix(from)?);
            if entry.file_type().is_file() && !target.exists() {
                std::fs::create_dir_all(target.parent().unwrap_or(to))?;
                std::fs::copy(entry.path(), &target).context(|| entry.path().display())?;
            }
        }
    }
    Ok(())
}
