//! `reckon check`.

use itertools::Itertools;

use super::{Invocation, output};
use crate::domain::format::{count, counted, figure};
use crate::domain::{BatchState, Date};
use crate::error::{Error, Result};
use crate::intake::{self, Preview, SourcePreview};

/// Validate a batch and preview its rows and totals; publish nothing
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reckon check
  reckon check --date 2026-03-01 --json

Exit codes: 0 the batch is sound, 3 it would be refused, 4 it has no files yet.")]
pub struct Args {
    /// The batch's date [default: yesterday in the workspace's time zone]
    #[arg(long)]
    date: Option<Date>,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let workspace = invocation.workspace().await?;
    let (date, state) = (args.date.unwrap_or_else(|| workspace.yesterday()), workspace.ledger.state().await?);
    let Some(offer) = intake::offer(&workspace, &state, date).await? else {
        let folder = workspace.root.join(format!("inbox/{date}"));
        return Err(Error::waiting(format!("there are no files for {date} yet"))
            .hint(format!("by default they go in {}; `--date` picks another day", folder.display())));
    };
    let preview = intake::preview(&workspace, &state, &offer.reread_if_remapped(&state).await?).await?;
    let Preview { version, standing, sources } = &preview;
    let is_sound = version.state == BatchState::Published;
    let data = serde_json::json!({
        "date": date,
        "sound": is_sound,
        "same_as_version": standing.as_ref().map(|standing| standing.version),
        "sources": sources,
        "problems": version.problems,
        "warnings": version.warnings,
    });
    invocation.print(&data, || text(&preview))?;
    if is_sound { Ok(()) } else { Err(intake::refusal_error(version)) }
}

fn text(Preview { version, standing, sources }: &Preview) -> String {
    let date = version.date;
    let mut parts = sources.iter().map(|source| describe(source, date)).collect_vec();
    if !version.warnings.is_empty() {
        let lines = intake::problem_lines(&version.warnings).join("\n  ");
        parts.push(format!("{}:\n  {lines}", counted(version.warnings.len(), "warning")));
    }
    match (standing, version.state) {
        (Some(same), _) => {
            parts.push(format!("These files are version {} of batch {date}, which is {}.", same.version, same.state))
        }
        (None, BatchState::Published) => {
            parts.push(format!("Batch {date} is sound. `reckon nightly --date {date}` publishes it."));
        }
        (None, _) => {}
    }
    parts.join("\n\n")
}

fn describe(source: &SourcePreview, date: Date) -> String {
    let mut facts = vec![counted(source.rows as usize, "row")];
    facts.extend(source.games.map(|games| counted(games, "game")));
    facts.extend(
        source.dates.map(|(first, last)| if first == last { first.to_string() } else { format!("{first} to {last}") }),
    );
    let mut lines = vec![format!("{} ({}): {}", source.source, source.files.join(", "), facts.join(", "))];
    if let Some(first) = source.first_rows.first() {
        let rows = source.first_rows.iter().map(|row| row.values().map(output::cell).collect());
        lines.push(output::table(&first.keys().map(String::as_str).collect_vec(), rows));
    }
    let show = |total: f64| if total.fract() == 0.0 { count(total as i64) } else { figure(total, 8) };
    let totals =
        source.source.columns().iter().filter_map(|column| Some((column.name, *source.totals.get(column.name)?)));
    let totals = totals.map(|(name, total)| format!("{name} {}", show(total))).join("; ");
    lines.extend((!totals.is_empty()).then(|| format!("Totals for {date}: {totals}")));
    lines.join("\n")
}
