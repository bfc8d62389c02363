//! `reckon verify`.

use super::Invocation;
use crate::domain::format::counted;
use crate::error::{Error, Result};
use crate::jobs::backup;

/// Check every byte of the lake against the ledger
#[derive(clap::Args)]
#[command(after_help = "Example:\n  reckon -C portfolio verify")]
pub struct Args {}

pub async fn run(_: Args, invocation: &Invocation) -> Result<()> {
    let verified = backup::verify(&invocation.workspace().await?).await?;
    invocation.print(&verified, || {
        let mut text =
            format!("Checked {}: {}.", counted(verified.files, "file"), counted(verified.problems.len(), "problem"));
        if !verified.unnamed.is_empty() {
            text += &format!("\nNot in the ledger, and never read: {}.", counted(verified.unnamed.len(), "file"));
        }
        text
    })?;
    if verified.problems.is_empty() {
        return Ok(());
    }
    Err(Error::failed("the workspace is damaged")
        .details(verified.problems)
        .hint("a lake's file can be copied back from any backup that has it; for the ledger, use `reckon restore`"))
}
