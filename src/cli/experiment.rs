//! `reckon experiment`, and settlements as the terminal shows them.

use itertools::Itertools;
use serde::Serialize;

use super::output::{self, maybe};
use super::{Actor, Invocation};
use crate::domain::format::{count, figure, lift};
use crate::domain::{Better, Experiment, ExperimentId};
use crate::error::Result;
use crate::ledger::settlements::{Look, Method, Settlement, Standing, Terms};
use crate::workspace::Workspace;
use crate::{jobs, settle};

/// List experiments, show one's result, or settle one by hand
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reckon experiment list
  reckon experiment show exp-12
  reckon experiment settle exp-12 --reason 'the last export was lost'")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List every experiment and where it stands, by end date
    List,
    /// Show an experiment's terms, and its result or its latest look
    Show { id: String },
    /// Settle an experiment whose final snapshot never came, on the nearest one
    ///
    /// This is allowed once the grace period is over, and uses the confidence sequence.
    ///
    /// On a settled experiment it makes a new version from the same snapshot, with the present
    /// settings and the control and split as now listed. That corrects a mistake in any of them. The
    /// primary metric and the end date stay frozen. Every row is labelled with your name and reason.
    Settle {
        id: String,
        /// Why; kept with the result
        #[arg(long)]
        reason: String,
        #[command(flatten)]
        actor: Actor,
    },
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    terms: Experiment,
    standing: Standing,
    version: u32,
}

impl From<&Terms> for Listed {
    fn from(terms: &Terms) -> Self {
        Self { terms: terms.in_force(), standing: terms.standing, version: terms.version }
    }
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    listed: Listed,
    settlements: Vec<Settlement>,
    looks: Vec<Look>,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let workspace = invocation.workspace().await?;
    match args.action {
        Action::List => list(&workspace, invocation).await,
        Action::Show { id } => show(&workspace, &id.into(), invocation).await,
        Action::Settle { id, reason, actor } => {
            let id = id.into();
            settle::by_person(&workspace, &id, &actor.name(), &reason).await?;
            jobs::relearn(&workspace).await?;
            show(&workspace, &id, invocation).await
        }
    }
}

async fn list(workspace: &Workspace, invocation: &Invocation) -> Result<()> {
    let all = workspace.ledger.state().await?.all::<Terms>().await?;
    let all = all.iter().map(Listed::from).sorted_by_key(|listed| listed.terms.end_date).collect_vec();
    let row = |Listed { terms, standing, .. }: &Listed| {
        let cells: [&dyn ToString; 6] =
            [&terms.experiment, &terms.game, &terms.start_date, &terms.end_date, &terms.primary_metric, standing];
        cells.map(ToString::to_string).into()
    };
    invocation.print(&all, || match all.len() {
        0 => "No published batch lists an experiment yet.".into(),
        _ => output::table(&["experiment", "game", "start", "end", "primary metric", "standing"], all.iter().map(row)),
    })
}

async fn show(workspace: &Workspace, id: &ExperimentId, invocation: &Invocation) -> Result<()> {
    let state = workspace.ledger.state().await?;
    let terms = state.terms_of(id).await?;
    let confidence =
        terms.basis.as_ref().map_or(workspace.config.settlement.confidence, |basis| 1.0 - basis.rules.alpha);
    let looks = state.looks().await?.into_iter().filter(|look| look.experiment == *id).collect();
    let shown = Shown { listed: Listed::from(&terms), settlements: state.settlements_of(id).await?, looks };
    invocation.print(&shown, || {
        let Experiment { game, start_date, end_date, control, primary_metric, split, .. } = &shown.listed.terms;
        let version = if terms.basis.is_some() { format!(", version {}", terms.version) } else { String::new() };
        let heading = format!(
            "{id} in {game}, {start_date} to {end_date}: {}{version}\n\
             control {control}, primary metric {primary_metric}, split {}",
            terms.standing,
            split.as_deref().unwrap_or("equal"),
        );
        let parts = [heading, describe(&shown.settlements, confidence), describe_looks(&shown.looks)];
        parts.iter().filter(|part| !part.is_empty()).join("\n\n")
    })
}

fn describe_looks(looks: &[Look]) -> String {
    let Some(first) = looks.first() else { return String::new() };
    let row = |look: &Look| {
        vec![
            look.variant.clone(),
            look.metric.clone(),
            maybe(look.lift, lift),
            range(look.lift_low, look.lift_high, lift),
        ]
    };
    let table = output::table(&["variant", "metric", "lift", "confidence sequence"], looks.iter().map(row));
    let stops = looks.iter().filter_map(|look| Some(format!("stop {} now: {}", look.variant, look.stop.as_ref()?)));
    [format!("As of {}:", first.date), table].into_iter().chain(stops).join("\n")
}

/// A table for each variant, under a line that names both arms. The rows are in order of experiment and variant.
pub(super) fn describe(rows: &[Settlement], confidence: f64) -> String {
    let variants = rows.chunk_by(|a, b| (&a.experiment, &a.variant) == (&b.experiment, &b.variant));
    variants.filter_map(|rows| describe_variant(rows, confidence)).join("\n\n")
}

fn describe_variant(rows: &[Settlement], confidence: f64) -> Option<String> {
    let Settlement { experiment, control, variant, srm_p, decision, decision_reason, .. } = rows.first()?;
    let players = |n: fn(&Settlement) -> Option<u64>| count(rows.iter().filter_map(n).max().unwrap_or(0) as i64);
    let heading = format!(
        "{experiment}: {variant} against {control}, {} and {} players; split p {}",
        players(|row| row.variant_n),
        players(|row| row.control_n),
        maybe(*srm_p, p_value),
    );
    let interval = format!("{}% interval", figure(confidence * 100.0, 4));
    let header = ["metric", control, variant, "effect", "lift", &interval, "p", "adjusted p", "result"];
    let mut lines = vec![heading, output::table(&header, rows.iter().map(cells))];
    let because = decision_reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    lines.extend(decision.map(|decision| format!("decision: {decision}{because}")));
    lines.extend(remarks("void", rows, |row| row.reason.iter().cloned().collect()));
    lines.extend(remarks("warning", rows, |row| row.warnings.clone()));
    lines.extend(remarks("note", rows, notes));
    Some(lines.join("\n"))
}

fn cells(row: &Settlement) -> Vec<String> {
    let marks = [row.is_primary.then_some(" (primary)"), (row.better == Better::Lower).then_some(" (lower is better)")];
    vec![
        marks.into_iter().flatten().fold(row.metric.clone(), |name, mark| name + mark),
        maybe(row.control_mean, amount),
        maybe(row.variant_mean, amount),
        maybe(row.effect, amount),
        maybe(row.lift, lift),
        range(row.lift_low, row.lift_high, lift),
        maybe(row.p_value, p_value),
        maybe(row.p_adjusted, p_value),
        row.result.to_string(),
    ]
}

/// Each remark once: bare if every row has it, and otherwise after the metrics that do.
fn remarks(label: &str, rows: &[Settlement], of: impl Fn(&Settlement) -> Vec<String>) -> Vec<String> {
    let all = rows.iter().flat_map(|row| of(row).into_iter().map(|text| (text, &row.metric))).collect_vec();
    let line = |text: &String| match all.iter().filter(|(own, _)| own == text).map(|(_, metric)| metric).collect_vec() {
        metrics if metrics.len() == rows.len() => format!("{label}: {text}"),
        metrics => format!("{label}: {}: {text}", metrics.iter().join(", ")),
    };
    all.iter().map(|(text, _)| text).unique().map(line).collect()
}

/// What the table has no column for.
fn notes(row: &Settlement) -> Vec<String> {
    let method = row.method.and_then(|method| match method {
        Method::Welch => None,
        Method::Exact => Some("few events, so the test is exact".into()),
        Method::Cuped => Some(format!("adjusted for pre_{}", row.metric)),
        Method::Ratio => Some("a ratio of sums, by the delta method".into()),
    });
    let cap = row.cap.map(|cap| format!("capped at {}", amount(cap)));
    let raw = row.raw_effect.map(|effect| {
        let interval = range(row.raw_effect_low, row.raw_effect_high, amount);
        format!("the raw effect is {} ({interval}), p {}", amount(effect), maybe(row.raw_p_value, p_value))
    });
    let no_lift = (row.lift_low.is_none() && row.effect_low.is_some())
        .then(|| format!("the effect's interval is {}", range(row.effect_low, row.effect_high, amount)));
    let forecast = row.game.as_ref().filter(|_| row.is_primary && row.forecast_low.is_some()).map(|_| {
        let forecast = range(row.forecast_low, row.forecast_high, lift);
        format!("history forecast {forecast}; the shrunk lift is {}", maybe(row.shrunk_lift, lift))
    });
    let method = Some([method, cap, raw, no_lift].into_iter().flatten().join("; ")).filter(|text| !text.is_empty());
    let segments = row.segments.iter().filter(|_| row.is_primary).map(|by| {
        let effects =
            by.segments.iter().map(|segment| format!("{} {}", segment.value, amount(segment.effect))).join(", ");
        format!("effect by {}: {effects}; adjusted p {} for a difference", by.column, maybe(by.p_adjusted, p_value))
    });
    method.into_iter().chain(forecast).chain(segments).collect()
}

fn range(low: Option<f64>, high: Option<f64>, show: fn(f64) -> String) -> String {
    maybe(low.zip(high), |(low, high)| format!("{} to {}", show(low), show(high)))
}

fn amount(value: f64) -> String {
    figure(value, 4)
}

fn p_value(p: f64) -> String {
    if p == 0.0 { "<1e-300".into() } else { figure(p, 4) }
}
