//! `reckon deliver`.

use std::path::PathBuf;

use super::output::{self, maybe};
use super::review::labelled;
use super::{Actor, Invocation};
use crate::agent::Fence;
use crate::catalog::Catalog;
use crate::deliver::stage::Stage;
use crate::deliver::{self, Bench, Evidence, Queued, shell};
use crate::domain::format::clip;
use crate::domain::{Bet, ProposalId};
use crate::error::{Error, Result};
use crate::jobs::runner::Runner;
use crate::jobs::{delivery, outbox};
use crate::ledger::deliveries::{Delivery, DeliveryState};
use crate::workspace::Workspace;

/// Carry approved bets into the game, and accept the changes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reckon deliver shell games/flood
  reckon deliver run
  reckon deliver show bet-1a2b3c4d
  reckon deliver accept bet-1a2b3c4d")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    actor: Actor,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List deliveries, those that wait for a person first
    List {
        /// At most this many
        #[arg(long, default_value_t = 100)]
        limit: u32,
    },
    /// Show a change's diff, gates and logs
    Show { id: ProposalId },
    /// Move every delivery as far as it can go, as the night and the patrol do
    Run,
    /// Accept a change, which leaves its branch and starts its experiment
    Accept { id: ProposalId },
    /// Turn a change down; its bet stays approved
    Reject {
        id: ProposalId,
        #[arg(long)]
        reason: Option<String>,
    },
    /// Start a failed, rejected or unanswered delivery over
    Retry { id: ProposalId },
    /// Serve a change that waits for review, or a game's folder, to play in your browser
    Play {
        #[arg(value_name = "ID|FOLDER")]
        game: String,
    },
    /// Write the game shell and its sample puzzle as a new git repository
    Shell { folder: PathBuf },
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let (by, workspace) = (args.actor.name(), invocation.workspace());
    match args.action {
        Action::Shell { folder } => {
            let folder = invocation.dir.join(folder);
            shell::write(&folder, invocation.clock.now()).await?;
            let next = "name it as a game's `repo`, and add [games.<name>.delivery]";
            invocation.print(&serde_json::json!({ "folder": folder }), || {
                format!("Wrote {}. To deliver to it, {next}.", folder.display())
            })
        }
        Action::Play { game } => play(&game, invocation).await,
        Action::List { limit } => {
            let workspace = workspace.await?;
            list(&workspace, &workspace.ledger.state().await?.latest_deliveries(limit).await?, invocation).await
        }
        Action::Show { id } => show(&workspace.await?, &id, invocation).await.map(drop),
        Action::Run => run_all(&workspace.await?, invocation).await,
        Action::Accept { id } => {
            let workspace = workspace.await?;
            deliver::accept(&workspace, &id, &by, None).await?;
            follow(&workspace, &id, invocation).await
        }
        Action::Reject { id, reason } => {
            let workspace = workspace.await?;
            deliver::reject(&workspace, &id, &by, reason.as_deref()).await?;
            follow(&workspace, &id, invocation).await
        }
        Action::Retry { id } => {
            let workspace = workspace.await?;
            deliver::retry(&workspace, &id).await?;
            follow(&workspace, &id, invocation).await
        }
    }
}

async fn run_all(workspace: &Workspace, invocation: &Invocation) -> Result<()> {
    let before = workspace.ledger.state().await?;
    let advanced = delivery::advance(&Runner::new(workspace)).await;
    outbox::send(workspace).await?;
    advanced?;
    let mut ids: Vec<_> = before.open_deliveries().await?.into_iter().map(|delivery| delivery.id.0).collect();
    ids.extend(before.undelivered_bets().await?.into_iter().map(|bet| bet.id.0));
    let deliveries = workspace.ledger.state().await?.get_many(&ids).await?;
    list(workspace, &deliveries, invocation).await?;
    deliveries.iter().try_for_each(unless_failed)
}

async fn follow(workspace: &Workspace, id: &ProposalId, invocation: &Invocation) -> Result<()> {
    delivery::advance_one(&Runner::new(workspace), id).await?;
    outbox::send(workspace).await?;
    unless_failed(&show(workspace, id, invocation).await?)
}

fn unless_failed(delivery: &Delivery) -> Result<()> {
    if delivery.state != DeliveryState::Failed {
        return Ok(());
    }
    let refusal =
        Error::refused(format!("the change for {} could not be made", delivery.id)).details(&delivery.problems);
    Err(refusal.hint(format!("nothing was emitted; `reckon deliver retry {}` starts over", delivery.id)))
}

async fn list(workspace: &Workspace, deliveries: &[Delivery], invocation: &Invocation) -> Result<()> {
    let queue = deliver::queue(&Catalog::open(workspace, &workspace.ledger.state().await?).await?).await?;
    invocation.print(&deliveries, || {
        if deliveries.is_empty() && queue.is_empty() {
            return "No delivery to show. An approved bet gets one if its game has [games.<name>.delivery], or delivery.webhook_env is set.".into();
        }
        let row = |delivery: &Delivery| {
            let Delivery { id, date, game, route, state, note, summary, .. } = delivery;
            let about = maybe(note.as_ref().or(summary.as_ref()), |text| clip(text, 70));
            vec![id.to_string(), date.to_string(), game.to_string(), route.to_string(), state.to_string(), about]
        };
        let table = (!deliveries.is_empty())
            .then(|| output::table(&["id", "date", "game", "route", "state", "note"], deliveries.iter().map(row)));
        let waiting = queue.iter().map(|Queued { bet, holdup, .. }| {
            format!("{} has no job yet: {}", bet.id, holdup.as_deref().unwrap_or("`reckon deliver run` opens it"))
        });
        itertools::join(table.into_iter().chain(waiting), "\n")
    })
}

async fn show(workspace: &Workspace, id: &ProposalId, invocation: &Invocation) -> Result<Delivery> {
    let evidence = deliver::evidence(&workspace.ledger.state().await?, id).await?;
    invocation.print(&evidence, || describe(&evidence))?;
    Ok(evidence.delivery)
}

fn describe(Evidence { delivery, branch, bet, error, .. }: &Evidence) -> String {
    let id = &delivery.id;
    let gates = delivery.gates.iter().map(|gate| {
        format!("{}  {:<10} {}", if gate.passed { "pass" } else { "FAIL" }, gate.gate.to_string(), gate.detail)
    });
    let next = format!("`reckon deliver play {id}` to try it; `reckon deliver accept {id}` or `reject`");
    let step = delivery.step.filter(|_| matches!(delivery.state, DeliveryState::Working | DeliveryState::Failed));
    let sections = [
        ("Bet", vec![format!("{}, {}: {}", bet.game, bet.target, bet.change)]),
        ("Moved", delivery.summary.iter().cloned().collect()),
        ("Step", step.iter().map(|step| format!("{step}, attempt {}", delivery.attempt)).collect()),
        ("Note", delivery.note.iter().filter(|note| !delivery.problems.contains(note)).chain(error).cloned().collect()),
        ("Problems", delivery.problems.clone()),
        ("Gates", gates.collect()),
        ("Log", delivery.log.clone()),
        ("Decided by", delivery.decided_by.iter().cloned().collect()),
        ("Branch", delivery.experiment.iter().zip(&delivery.revision).map(|_| branch.clone()).collect()),
        ("Experiment", delivery.experiment.iter().map(ToString::to_string).collect()),
        ("Next", (delivery.state == DeliveryState::Review).then_some(next).into_iter().collect()),
    ];
    format!(
        "{id}  {}  {}\n\n{}\n\n{}",
        delivery.state,
        delivery.route,
        labelled(sections),
        delivery.diff.as_deref().unwrap_or_default()
    )
}

async fn play(game: &str, invocation: &Invocation) -> Result<()> {
    let folder = invocation.dir.join(game);
    let (builds, levels) = if folder.is_dir() {
        ([Fence::new(&folder)?, Fence::new(&folder)?], Vec::new())
    } else {
        let workspace = invocation.workspace().await?;
        let Evidence { delivery, bet, .. } = deliver::evidence(&workspace.ledger.state().await?, &game.into()).await?;
        if delivery.state != DeliveryState::Review {
            return Err(Error::refused(format!(
                "the change for {game} is {}, and only one in review can be played",
                delivery.state
            )));
        }
        (Bench::new(&workspace, &delivery)?.built().await?.0, Bet::levels(&bet.target))
    };
    let stage = Stage::open(builds).await?;
    let page = format!("{}/{}", stage.after, levels.first().map(|level| format!("?level={level}")).unwrap_or_default());
    let blueprint = if folder.is_dir() { format!("{}/blueprint.html", stage.after) } else { stage.blueprint(&levels) };
    let links = serde_json::json!({ "game": page, "blueprint": blueprint });
    invocation.print(&links, || format!("Game:       {page}\nBlueprint:  {blueprint}\nStop with Ctrl-C."))?;
    Ok(tokio::signal::ctrl_c().await?)
}
