//! `reckon batch`.

use itertools::Itertools;

use super::{Actor, Invocation, output};
use crate::catalog::Catalog;
use crate::domain::format::{count, counted};
use crate::domain::{Date, GameId};
use crate::error::{Error, Result};
use crate::intake;
use crate::ledger::State;
use crate::ledger::batches::{Batch, BatchVersion, Waiver};

/// List and inspect batches, withdraw one, or accept a known fault
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reckon batch list
  reckon batch show 2026-03-01
  reckon batch report games 2026-03-01
  reckon batch waive 2026-03-01 --rule all_zeros --game zuma --reason 'ads were switched off'
  reckon batch retract 2026-03-01 --reason 'exported from the test warehouse'")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    actor: Actor,
}

#[derive(clap::Subcommand)]
enum Action {
    /// The latest batches, and how each stands
    List {
        #[arg(long, default_value_t = 30)]
        limit: usize,
    },
    /// Every version of a date's batch, with its files, problems, warnings and waivers
    Show(Day),
    /// One of the core reports in queries/reports/, for a date
    Report {
        name: String,
        #[command(flatten)]
        day: Day,
    },
    /// Withdraw a published batch; the rows it replaced come back
    Retract {
        #[command(flatten)]
        day: Day,
        #[arg(long)]
        reason: String,
    },
    /// Accept one rule's faults in one batch; a lasting change also resets its baseline
    Waive {
        #[command(flatten)]
        day: Day,
        /// The rule, as the refusal names it in brackets
        #[arg(long)]
        rule: String,
        /// Only this game's faults
        #[arg(long)]
        game: Option<String>,
        #[arg(long)]
        reason: String,
    },
}

/// Other commands take `--date`, so these do too.
#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Day {
    /// The batch's date
    date: Option<Date>,
    #[arg(long = "date", value_name = "DATE", hide = true)]
    flag: Option<Date>,
}

impl Day {
    fn get(&self) -> Date {
        self.date.or(self.flag).unwrap_or_default()
    }
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let workspace = invocation.workspace().await?;
    let (state, by) = (workspace.ledger.state().await?, args.actor.name());
    match args.action {
        Action::List { limit } => list(&state, limit, invocation).await,
        Action::Show(day) => show(&state, day.get(), invocation).await,
        Action::Report { name, day } => {
            let table = intake::core_report(&Catalog::open(&workspace, &state).await?, &name, day.get()).await?;
            let rows = table.cells()?.into_iter().map(|row| row.iter().map(output::cell).collect());
            invocation.print(&table.deserialize::<serde_json::Value>()?, || output::table(&table.column_names(), rows))
        }
        Action::Retract { day, reason } => {
            if reason.trim().is_empty() {
                return Err(Error::usage("a retraction needs a reason"));
            }
            crate::jobs::retract(&workspace, day.get(), &by, &reason).await?;
            let batch = workspace.ledger.state().await?.batch(day.get()).await?;
            invocation.print(&batch, || format!("Batch {} is retracted. Its rows stay in history.", day.get()))
        }
        Action::Waive { day, rule, game, reason } => {
            let waiver = Waiver { date: day.get(), rule, game: game.map(GameId), author: by, reason };
            intake::waive(&workspace, &waiver).await?;
            let Waiver { date, rule, .. } = &waiver;
            invocation
                .print(&waiver, || format!("Waived {rule}. `reckon nightly --date {date}` judges the batch again."))
        }
    }
}

async fn list(state: &State, limit: usize, invocation: &Invocation) -> Result<()> {
    let batches = state.all::<Batch>().await?.into_iter().tail(limit).collect_vec();
    let mut rows = Vec::new();
    for Batch { date, version, state: standing } in &batches {
        let versions = state.batch_versions(*date).await?;
        let own = versions.iter().find(|own| own.version == *version);
        let counts = own
            .map(|own| [own.files.iter().map(|file| file.rows as usize).sum(), own.problems.len(), own.warnings.len()]);
        let is_stale = versions.last().is_some_and(|last| last.version != *version);
        let standing = format!("{standing}{}", if is_stale { " (a correction was refused)" } else { "" });
        let counts = counts.unwrap_or_default().map(|number| count(number as i64));
        rows.push([date.to_string(), version.to_string(), standing].into_iter().chain(counts).collect());
    }
    invocation.print(&batches, || {
        if batches.is_empty() {
            return "No batch has been judged yet.".into();
        }
        output::table(&["date", "version", "state", "rows", "problems", "warnings"], rows)
    })
}

async fn show(state: &State, date: Date, invocation: &Invocation) -> Result<()> {
    let unknown =
        || Error::waiting(format!("no batch has been judged for {date}")).hint("`reckon batch list` shows them");
    let batch = state.batch(date).await?.ok_or_else(unknown)?;
    let (versions, waivers) = (state.batch_versions(date).await?, state.waivers_on(date).await?);
    let data = serde_json::json!({ "date": date, "version": batch.version, "state": batch.state, "versions": versions, "waivers": waivers });
    invocation.print(&data, || {
        let waivers = waivers.iter().map(|Waiver { rule, game, author, reason, .. }| {
            format!("{author} waived {rule} in {}: {reason}", game.as_deref().unwrap_or("every game"))
        });
        versions.iter().map(|version| describe(version, &batch)).chain(waivers).join("\n\n")
    })
}

fn describe(version: &BatchVersion, batch: &Batch) -> String {
    let current = if version.version == batch.version { " (current)" } else { "" };
    let mut lines = vec![format!("Version {}: {}{current}", version.version, version.state)];
    lines.extend(
        version
            .files
            .iter()
            .map(|file| format!("  {}: {} of {}", file.file, counted(file.rows as usize, "row"), file.source)),
    );
    for (noun, problems) in [("problem", &version.problems), ("warning", &version.warnings)] {
        if !problems.is_empty() {
            lines.push(format!("  {}:", counted(problems.len(), noun)));
            lines.extend(intake::problem_lines(problems).iter().map(|line| format!("    {line}")));
        }
    }
    lines.join("\n")
}
