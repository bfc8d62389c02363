//! The game shell and its sample game, compiled in.

use std::path::Path;

use include_dir::{Dir, include_dir};

use super::Git;
use crate::domain::Time;
use crate::error::{Context, Error, Result};

static SHELL: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/src/deliver/shell");

/// Writes the shell to a new or empty folder, as a git repository with one commit on `main`.
pub async fn write(folder: &Path, now: Time) -> Result<()> {
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::refused(format!("{} is not empty", folder.display())).hint("name a new folder"));
    }
    std::fs::create_dir_all(folder).context(|| folder.display())?;
    // Git goes first, so that without it the folder stays empty and can be named again.
    let git = Git::new(folder, now);
    git.run(&["init", "--quiet", "--initial-branch=main"]).await?;
    SHELL.extract(folder).context(|| folder.display())?;
    git.commit_all("Start from the game shell").await.map(drop)
}
