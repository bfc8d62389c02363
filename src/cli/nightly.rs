//! `reckon nightly`.

use super::Invocation;
use crate::domain::Date;
use crate::error::Result;
use crate::jobs::nightly;
use crate::jobs::runner::Runner;

/// Run one night: check and publish the batch, settle, learn, propose, report
#[derive(clap::Args)]
#[command(after_help = "\
Safe to run again: it does only what is left, or what changed files call for.

Examples:
  reckon nightly
  reckon -C portfolio nightly --date 2026-03-01")]
pub struct Args {
    /// The batch's date [default: yesterday in the workspace's time zone]
    #[arg(long)]
    date: Option<Date>,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let workspace = invocation.workspace().await?;
    let night = nightly::run(&Runner::new(&workspace), args.date.unwrap_or(workspace.yesterday())).await?;
    let summary = &night.summary;
    invocation.print(&night, || {
        format!("{}\n{}\n\nReport: {}", summary.title, summary.text.trim_end(), summary.path.display())
    })
}
