//! `reckon review`.

use std::path::PathBuf;

use itertools::Itertools;
use strum::VariantArray;

use super::output::{self, maybe};
use super::{Actor, Invocation, scorecard};
use crate::bets::{self, Dossier, Draft};
use crate::domain::format::{clip, counted, figure, lift, percent};
use crate::domain::{BetState, Date, GameId, ProposalId, add_days};
use crate::error::{Error, Result};
use crate::ledger::proposals::Proposal;
use crate::workspace::Workspace;

/// See the proposals that wait for a decision, and decide them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reckon review list
  reckon review show bet-1a2b3c4d
  reckon review edit bet-1a2b3c4d --days 14
  reckon review approve bet-1a2b3c4d
  reckon review reject bet-1a2b3c4d --reason 'This level is hard on purpose'")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    actor: Actor,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the pending proposals, the newest first
    List(Filter),
    /// Show all that is needed to judge a proposal
    Show { id: ProposalId },
    /// Approve a proposal, which freezes its prediction
    Approve {
        id: ProposalId,
        #[arg(long, alias = "reason")]
        note: Option<String>,
    },
    /// Change a proposal that is not yet decided; it goes through the gate again
    Edit(Edit),
    /// Reject a proposal; its idea stays out until there is new evidence
    Reject {
        id: ProposalId,
        #[arg(long)]
        reason: Option<String>,
    },
    /// Take a proposal out of the queue for a while
    Snooze {
        id: ProposalId,
        #[arg(long, default_value_t = 7)]
        days: u16,
        /// The day it is back
        #[arg(long, value_name = "DATE", conflicts_with = "days")]
        until: Option<Date>,
    },
    /// Withdraw an approved bet before its results are published
    Cancel {
        id: ProposalId,
        #[arg(long)]
        reason: Option<String>,
    },
}

#[derive(clap::Args)]
struct Filter {
    /// pending, snoozed, approved, running, settled, rejected, expired or cancelled; repeatable
    #[arg(long, default_value = "pending")]
    state: Vec<BetState>,
    /// Proposals in every state
    #[arg(long, conflicts_with = "state")]
    all: bool,
    #[arg(long)]
    game: Option<GameId>,
    /// At most this many
    #[arg(long)]
    limit: Option<u32>,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
struct Edit {
    id: ProposalId,
    /// The file of a whole bet to put in its place
    file: Option<PathBuf>,
    #[arg(long)]
    target: Option<String>,
    #[arg(long)]
    change: Option<String>,
    #[arg(long)]
    reason: Option<String>,
    #[arg(long)]
    metric: Option<String>,
    #[arg(long)]
    low: Option<f64>,
    #[arg(long)]
    high: Option<f64>,
    #[arg(long)]
    min_lift: Option<f64>,
    #[arg(long)]
    days: Option<u32>,
    #[arg(long)]
    variant: Option<String>,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let (workspace, by) = (&invocation.workspace().await?, &args.actor.name());
    let proposal = match args.action {
        Action::List(filter) => return list(workspace, filter, invocation).await,
        Action::Show { id } => {
            let dossier = bets::dossier(&workspace.ledger.state().await?, &id).await?;
            return invocation.print(&dossier, || show(&dossier));
        }
        Action::Approve { id, note } => bets::approve(workspace, &id, by, note.as_deref()).await?,
        Action::Edit(changes) => edit(workspace, by, changes).await?,
        Action::Reject { id, reason } => bets::reject(workspace, &id, by, reason.as_deref()).await?,
        Action::Snooze { id, days, until } => {
            bets::snooze(workspace, &id, by, until.unwrap_or(add_days(workspace.today(), days.into()))).await?
        }
        Action::Cancel { id, reason } => bets::cancel(workspace, &id, by, reason.as_deref()).await?,
    };
    invocation.print(&proposal, || outcome(&proposal))
}

async fn list(workspace: &Workspace, filter: Filter, invocation: &Invocation) -> Result<()> {
    let states = if filter.all { BetState::VARIANTS } else { &filter.state };
    let state = workspace.ledger.state().await?;
    let proposals = state.latest_proposals(states, filter.game.as_ref(), filter.limit.unwrap_or(u32::MAX)).await?;
    invocation.print(&proposals, || {
        if proposals.is_empty() {
            return if filter.all {
                "No proposals.".into()
            } else {
                format!("No {} proposals.", states.iter().join(" or "))
            };
        }
        let row = |bet: &Proposal| {
            let state = bet.verdict.map_or(bet.state.to_string(), |verdict| verdict.to_string());
            let (change, predicted) =
                (clip(&format!("{}: {}", bet.target, bet.change), 60), interval(bet.low, bet.high));
            vec![
                bet.id.to_string(),
                bet.date.to_string(),
                state,
                bet.game.to_string(),
                change,
                format!("{} {predicted}", bet.metric),
                bet.author.clone(),
            ]
        };
        output::table(&["id", "date", "state", "game", "change", "predicts", "author"], proposals.iter().map(row))
    })
}

async fn edit(workspace: &Workspace, by: &str, edit: Edit) -> Result<Proposal> {
    let old = bets::find(&workspace.ledger.state().await?, &edit.id).await?;
    bets::editable(&old)?;
    let mut draft = edit.file.as_deref().map_or(Ok(old.bet().into()), Draft::read)?;
    let bet = &mut draft.bet;
    for (field, new) in [
        (&mut bet.target, edit.target),
        (&mut bet.change, edit.change),
        (&mut bet.reason, edit.reason),
        (&mut bet.metric, edit.metric),
    ] {
        *field = new.unwrap_or(field.clone());
    }
    for (field, new) in [(&mut bet.low, edit.low), (&mut bet.high, edit.high), (&mut bet.min_lift, edit.min_lift)] {
        *field = new.unwrap_or(*field);
    }
    bet.days = edit.days.unwrap_or(bet.days);
    bet.variant = edit.variant.or(bet.variant.take());
    if draft.bet == old.bet() {
        return Err(Error::usage(format!("nothing in {} would change", old.id))
            .hint("give a file, or an option such as --days 14"));
    }
    bets::edit(workspace, &edit.id, by, draft).await
}

/// Where a decision left a bet, and what comes next.
pub(super) fn outcome(bet: &Proposal) -> String {
    let id = &bet.id;
    let next = match bet.state {
        BetState::Pending => {
            Some(format!("See it with `reckon review show {id}`; approve it with `reckon review approve {id}`."))
        }
        BetState::Approved => {
            Some(format!("Its prediction is frozen. An `experiments` row whose `proposal` is {id} binds it."))
        }
        BetState::Snoozed => bet.due_on.map(|night| format!("It is back on {}.", add_days(night, 1))),
        BetState::Running => bet.no_credit.as_ref().map(|why| format!("It earns no credit: {why}.")),
        _ => verdict(bet),
    };
    let flags = bet.flags.iter().filter(|_| bet.is_open()).map(|flag| format!("note: {flag}"));
    [format!("{id} is {}: {}, {}, {}", bet.state, bet.game, bet.target, bet.change)]
        .into_iter()
        .chain(flags)
        .chain(next)
        .join("\n")
}

fn show(dossier: &Dossier) -> String {
    let bet = &dossier.proposal;
    let days = |days: u32| counted(days as usize, "day");
    let needed = |needed: Option<u32>| {
        needed.map_or("days needed unknown".into(), |needed| format!("{} for 80% power", days(needed)))
    };
    let raw = bet.raw_low.zip(bet.raw_high).map(|(low, high)| format!(", recalibrated from {}", interval(low, high)));
    let no_answer = bet.inconclusive_chance.map(|chance| format!("; {} chance of no answer", percent(chance)));
    let batch = maybe(bet.batch_date.zip(bet.batch_version), |(date, version)| format!("{date} v{version}"));
    let one = |text: String| vec![text];
    let sections = [
        ("Change", one(format!("{}, {}: {} ({} {})", bet.game, bet.target, bet.change, bet.lever, bet.r#move))),
        ("Reason", one(bet.reason.clone())),
        ("Why first", bet.why_first.iter().cloned().collect()),
        (
            "Evidence",
            bet.evidence
                .iter()
                .flat_map(|item| {
                    [
                        format!("{}: {} (batch {batch})", item.claim, item.value),
                        format!("  {}", item.query.split_whitespace().join(" ")),
                    ]
                })
                .collect(),
        ),
        ("Predicts", one(format!("{} {} (80%){}", bet.metric, interval(bet.low, bet.high), raw.unwrap_or_default()))),
        (
            "History",
            bet.forecast_low.zip(bet.forecast_high).map(|(low, high)| interval(low, high)).into_iter().collect(),
        ),
        (
            "Falsifier",
            one(format!("a gain under {} ({} is better); {}", lift(bet.min_lift), bet.better, needed(bet.days_needed))),
        ),
        ("Mechanism", bet.mechanism.iter().map(|step| format!("{} goes {}", step.metric, step.r#move)).collect()),
        ("Runs for", one(format!("{}{}", days(bet.days), no_answer.unwrap_or_default()))),
        (
            "Guardrails",
            bet.guardrails
                .iter()
                .map(|rail| {
                    format!("{} may lose {}; {}", rail.metric, percent(rail.tolerated_loss), needed(rail.days_needed))
                })
                .collect(),
        ),
        ("Rollback", bet.rollback.iter().cloned().collect()),
        ("Objection", bet.objection.iter().cloned().collect()),
        (
            "Lessons",
            dossier
                .lessons
                .iter()
                .map(|lesson| format!("{} ({}): {}", lesson.id, lesson.status, lesson.claim))
                .collect(),
        ),
        (
            "Earlier",
            dossier
                .earlier_attempts
                .iter()
                .map(|old| {
                    format!(
                        "{} {}: {}, {}",
                        old.id,
                        old.target,
                        old.change,
                        verdict(old).unwrap_or(old.state.to_string())
                    )
                })
                .collect(),
        ),
        (
            "Author",
            one(format!("{} ({}): {}", bet.author, bet.author_kind, scorecard::summary(&dossier.author_record))),
        ),
        (
            "Notes",
            bet.flags
                .iter()
                .cloned()
                .chain(bet.no_credit.iter().map(|why| format!("It earns no credit: {why}.")))
                .collect(),
        ),
        (
            "Reviews",
            bet.reviews
                .iter()
                .map(|review| {
                    format!(
                        "{} {}: {}{}",
                        review.at.format("%Y-%m-%d %H:%M"),
                        review.by,
                        review.state,
                        review.note.as_ref().map(|note| format!(", {note}")).unwrap_or_default()
                    )
                })
                .collect(),
        ),
        ("Experiment", bet.experiment.iter().map(ToString::to_string).collect()),
        ("Verdict", verdict(bet).into_iter().collect()),
        ("Score", score(bet).into_iter().collect()),
    ];
    format!("{}  {}  {}\n\n{}", bet.id, bet.state, bet.date, labelled(sections))
}

/// Each label beside its lines. A label with none is left out.
pub(super) fn labelled<'a>(sections: impl IntoIterator<Item = (&'a str, Vec<String>)>) -> String {
    let lines = sections.into_iter().flat_map(|(label, texts)| {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        texts
            .iter()
            .flat_map(|text| text.lines())
            .zip(labels)
            .map(|(line, label)| format!("{label:<12}{line}"))
            .collect_vec()
    });
    itertools::join(lines, "\n")
}

fn verdict(bet: &Proposal) -> Option<String> {
    Some(format!("{}: {}", bet.verdict?, bet.verdict_note.as_deref()?))
}

fn score(bet: &Proposal) -> Option<String> {
    let place = if bet.covered? { "inside" } else { "outside" };
    let (own, history) = (figure(bet.interval_score?, 3), maybe(bet.history_score, |score| figure(score, 3)));
    Some(format!(
        "measured {}, {place} the interval; score {own} against history's {history} (lower is better)",
        lift(bet.lift?)
    ))
}

fn interval(low: f64, high: f64) -> String {
    format!("{} to {}", lift(low), lift(high))
}
