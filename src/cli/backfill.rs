//! `reckon backfill`.

use super::{Invocation, output};
use crate::domain::Date;
use crate::domain::format::counted;
use crate::error::{Error, Result};
use crate::jobs::backfill::{self, Backfill};

/// Publish past batches in order, and settle and learn from the experiments that ended then
#[derive(clap::Args)]
#[command(after_help = "\
Holds no council and sends no notifications. Safe to interrupt and run again.

Examples:
  reckon backfill --from 2025-01-01 --to 2025-12-31 --dry-run
  reckon backfill --from 2025-01-01 --to 2025-12-31")]
pub struct Args {
    #[arg(long, value_name = "DATE")]
    from: Date,
    #[arg(long, value_name = "DATE")]
    to: Date,
    /// Judge each batch against what is published now, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let workspace = invocation.workspace().await?;
    let bar = output::progress(0);
    let show = |date: Date, done: usize, all: usize| {
        bar.set_length(all as u64);
        bar.set_position(done as u64);
        bar.set_message(date.to_string());
    };
    let backfill = backfill::run(&workspace, args.from, args.to, args.dry_run, &show).await;
    bar.finish_and_clear();
    let backfill = backfill?;
    invocation.print(&backfill, || describe(&backfill))?;
    if backfill.refused.is_empty() {
        return Ok(());
    }
    let causes =
        backfill.refused.iter().flat_map(|refused| [&refused.error.message].into_iter().chain(&refused.error.details));
    Err(Error::refused(format!("{} refused", batches(backfill.refused.len())))
        .details(causes)
        .hint("fix the files and run the same backfill again; it does only what is left"))
}

fn batches(number: usize) -> String {
    format!("{number} {}", if number == 1 { "batch" } else { "batches" })
}

fn describe(backfill: &Backfill) -> String {
    let Backfill { wins, losses, inconclusive, void, already_published, .. } = backfill;
    let (published, refused) = (batches(backfill.published.len()), backfill.refused.len());
    if backfill.dry_run {
        return format!(
            "Would publish {published} and refuse {refused}; {already_published} already published. Nothing was changed.\n\
             Each was judged against what is published now, and not against the ones before it."
        );
    }
    format!(
        "Published {published} and refused {refused}; {already_published} already published.\n\
         Settled in this range: {}, with {} (wins {wins}, losses {losses}, inconclusive {inconclusive}, void {void}).\n\
         The knowledge base holds {}.",
        counted(backfill.experiments, "experiment"),
        counted(backfill.settlements, "result"),
        counted(backfill.lessons, "lesson"),
    )
}
