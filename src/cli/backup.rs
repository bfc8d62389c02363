//! `reckon backup`.

use std::path::PathBuf;

use super::Invocation;
use crate::domain::format::counted;
use crate::error::Result;
use crate::jobs::backup;

/// Copy the ledger, the lake and your settings consistently, while everything keeps running
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  reckon backup /mnt/backups/2026-03-02\n  reckon -C new-workspace restore /mnt/backups/2026-03-02"
)]
pub struct Args {
    /// A new or empty folder [default: backups/<time> in the workspace]
    folder: Option<PathBuf>,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let workspace = invocation.workspace().await?;
    let by_time = || workspace.root.join(format!("backups/{}", workspace.clock.now().format("%Y-%m-%dT%H%M%SZ")));
    let copied = backup::backup(&workspace, &args.folder.unwrap_or_else(by_time)).await?;
    invocation.print(&copied, || {
        format!(
            "Backed up commit {} and {} to {}.",
            copied.commit,
            counted(copied.files, "file"),
            copied.path.display()
        )
    })
}
