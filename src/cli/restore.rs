//! `reckon restore`.

use std::path::PathBuf;

use super::Invocation;
use crate::domain::format::counted;
use crate::error::Result;
use crate::jobs::backup;

/// Fill a new workspace from a backup
#[derive(clap::Args)]
#[command(after_help = "\
A reckon.toml that is already in the workspace stays, and says where the stores go.

Example:
  reckon -C new-workspace restore /mnt/backups/2026-03-02")]
pub struct Args {
    /// A folder that `reckon backup` wrote
    backup: PathBuf,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let copied = backup::restore(&args.backup, &invocation.dir, invocation.clock.clone()).await?;
    invocation.print(&copied, || {
        format!("Restored commit {} and {} to {}.", copied.commit, counted(copied.files, "file"), copied.path.display())
    })
}
