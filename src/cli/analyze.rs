//! `reckon analyze`.

use std::path::PathBuf;

use super::{Invocation, experiment, output};
use crate::config::{self, Config};
use crate::error::Result;
use crate::intake::read::{Figures, FileOptions, column_name, figures};
use crate::ledger::settlements::Settlement;
use crate::settle::{self, Question};

/// Settle one per-player or snapshot file, with no workspace
///
/// A per-player file has a row for each player: an id, an arm, and a column for each metric. A column
/// `pre_<metric>` reduces that metric's noise, and text columns are segments. A snapshot file has the
/// columns of `ab_snapshots`, and is read on each experiment's last day.
///
/// The test assumes that the end was fixed in advance. In a workspace's folder, its metrics,
/// guardrails and confidence apply.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reckon analyze players.csv --unit userid --variant version --control gate_30
  reckon analyze players.parquet --primary retained --lower crashes --split 'control:90|big:10'
  reckon analyze ab_snapshots.csv --json")]
pub struct Args {
    file: PathBuf,
    /// The column of player ids [default: unit]
    #[arg(long, value_name = "COLUMN")]
    unit: Option<String>,
    /// The column of arms [default: variant]
    #[arg(long, value_name = "COLUMN")]
    variant: Option<String>,
    /// The column of experiment ids [default: experiment, if there is one]
    #[arg(long, value_name = "COLUMN")]
    experiment: Option<String>,
    /// The arm that the others are compared with [default: control]
    #[arg(long, value_name = "ARM")]
    control: Option<String>,
    /// A metric to test; repeat for more [default: every numeric or true/false column but ids and pre_ ones]
    #[arg(long, value_name = "NAME")]
    metric: Vec<String>,
    /// The metric that decides; without one, all metrics are adjusted together and there is no decision
    #[arg(long, value_name = "NAME")]
    primary: Option<String>,
    /// A metric for which lower is better; repeat for more
    #[arg(long, value_name = "NAME")]
    lower: Vec<String>,
    /// The planned split, such as 'control:90|big:10' [default: equal]
    #[arg(long)]
    split: Option<String>,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let in_workspace = invocation.dir.join(config::FILE_NAME).is_file();
    let config = if in_workspace { Config::load(&invocation.dir)? } else { Config::default() };
    let confidence = config.settlement.confidence;
    let rows = tokio::task::spawn_blocking(move || analyze(args, &config)).await??;
    if invocation.json {
        return output::json(&rows.iter().map(as_in_the_view).collect::<Result<Vec<_>>>()?);
    }
    output::text(&experiment::describe(&rows, confidence))
}

fn analyze(args: Args, config: &Config) -> Result<Vec<Settlement>> {
    let Args { file, unit, variant, experiment, control, metric: mut metrics, primary, lower, split } = args;
    if !metrics.is_empty() {
        metrics.extend(primary.clone().filter(|primary| !metrics.iter().any(|name| is_same(name, primary))));
    }
    let options = FileOptions { unit, variant, experiment, metrics, definitions: config.metrics.clone() };
    let mut question = Question { control, primary, split, lower };
    match figures(&file, &options)? {
        Figures::Units(experiments) => {
            // People type a header as the file has it, and the reader may have tidied it.
            let arms = experiments.values().flat_map(|experiment| experiment.arms.values());
            let read = arms.flat_map(|arm| arm.metrics.keys());
            for name in question.primary.iter_mut().chain(&mut question.lower) {
                *name = read.clone().find(|metric| is_same(metric, name)).unwrap_or(name).clone();
            }
            settle::analyze_units(&experiments, &question, config)
        }
        Figures::Snapshots(snapshots) => settle::analyze_snapshots(&snapshots, &options.metrics, &question, config),
    }
}

fn is_same(header: &str, other: &str) -> bool {
    column_name(header) == column_name(other)
}

/// The `settlements` view holds lists as JSON text.
fn as_in_the_view(row: &Settlement) -> Result<serde_json::Value> {
    let mut json = serde_json::to_value(row)?;
    (json["warnings"], json["segments"]) =
        (serde_json::to_string(&row.warnings)?.into(), serde_json::to_string(&row.segments)?.into());
    Ok(json)
}
