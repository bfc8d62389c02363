//! `reckon sql`.

use super::{Invocation, output};
use crate::catalog::Catalog;
use crate::domain::Date;
use crate::error::Result;

/// Run read-only SQL over the views
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reckon sql \"select game, players from games where date = '2026-03-01' order by players desc\"
  reckon sql 'select * from settlements' --as-of 2026-03-01 --json
  reckon sql 'show tables'")]
pub struct Args {
    query: String,
    /// Show what had been published by this date
    #[arg(long, value_name = "DATE")]
    as_of: Option<Date>,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let workspace = invocation.workspace().await?;
    if args.as_of.is_none() && args.query.to_lowercase().contains("memories") {
        // The charter and the playbooks are files, which a person may have edited since the last night.
        crate::memory::refresh(&workspace).await?;
    }
    let mut state = workspace.ledger.state().await?;
    if let Some(date) = args.as_of {
        state = state.as_of_in(date, workspace.config.time_zone).await?;
    }
    let table = Catalog::open(&workspace, &state).await?.query(&args.query, &[]).await?;
    if invocation.json {
        let mut json = Vec::new();
        table.write_json(&mut json)?;
        return output::bytes(&json);
    }
    let rows = table.cells()?.into_iter().map(|row| row.iter().map(output::cell).collect());
    output::text(&output::table(&table.column_names(), rows))
}
