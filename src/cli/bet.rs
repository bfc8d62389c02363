//! `reckon bet`.

use std::path::PathBuf;

use super::{Actor, Invocation, review};
use crate::bets::{self, Draft, Origin};
use crate::domain::{AuthorKind, ExperimentId, ProposalId};
use crate::error::Result;

const PLACE_HELP: &str = r#"A bet's file:

  game = "zuma"
  lever = "level-difficulty"  # one of boundaries.levers
  move = "down"               # which way the lever goes
  target = "level 17"
  change = "moves: 22 -> 26"
  reason = "Level 17 has been a wall since the last release."
  metric = "retention"
  low = 0.002                 # your 80% interval for the measured lift
  high = 0.030
  min_lift = 0.01             # the smallest gain worth having
  days = 7
  cites = []                  # ids of the lessons you rely on

  [[evidence]]
  claim = "Clear rate at level 17"
  query = "select sum(cleared) * 1.0 / sum(players) from levels where game = 'zuma' and level = '17'"
  value = 0.41"#;

/// Place a bet of your own, or tie one to an experiment
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reckon bet place level-17.toml
  reckon bet bind bet-1a2b3c4d exp-42 --variant easier")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    actor: Actor,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Send a bet through the gate and into the review queue
    #[command(after_help = PLACE_HELP)]
    Place { file: PathBuf },
    /// Tie an approved bet to an experiment whose row does not name it
    Bind {
        id: ProposalId,
        experiment: ExperimentId,
        /// The arm that carries the change, where there are several
        #[arg(long)]
        variant: Option<String>,
    },
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let (workspace, by) = (invocation.workspace().await?, args.actor.name());
    let proposal = match args.action {
        Action::Place { file } => {
            // A relative path is looked for where the command was typed, and then in the workspace.
            let file =
                [file.clone(), invocation.dir.join(&file)].into_iter().find(|path| path.exists()).unwrap_or(file);
            let origin = Origin { author: by, kind: AuthorKind::Person, date: workspace.today(), finding: None };
            bets::place(&workspace, Draft::read(&file)?, origin).await?
        }
        Action::Bind { id, experiment, variant } => {
            bets::bind(&workspace, &id, &by, &experiment, variant.as_deref()).await?
        }
    };
    invocation.print(&proposal, || review::outcome(&proposal))
}
