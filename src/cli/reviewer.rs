//! `reckon reviewer`.

use serde_json::json;

use super::{Actor, Invocation, output};
use crate::error::Result;
use crate::ledger::reviewers::Reviewer;
use crate::web::reviewers;

/// Name the people who may use the pages, and give them tokens
#[derive(clap::Args)]
#[command(after_help = "\
Once there is a reviewer, the pages ask everyone for a token, on this machine too.

Examples:
  reckon reviewer add designer     Print a new token, once
  reckon reviewer list
  reckon reviewer remove designer  The token stops working at once")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    actor: Actor,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a reviewer, and print their token
    Add {
        /// Recorded with each of their decisions
        name: String,
    },
    /// Show who has a token
    List,
    /// Take a reviewer's token away
    Remove { name: String },
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let (workspace, by) = (invocation.workspace().await?, args.actor.name());
    match args.action {
        Action::Add { name } => {
            let token = reviewers::add(&workspace, &name, &by).await?;
            tracing::info!("only a hash of this token is kept, so it cannot be shown again");
            invocation.print(&json!({ "name": name.trim(), "token": token }), || token.clone())
        }
        Action::List => {
            let all: Vec<Reviewer> = workspace.ledger.state().await?.all().await?;
            let row = |reviewer: &Reviewer| {
                let added = workspace.config.date_at(reviewer.added_at);
                vec![reviewer.name.clone(), added.to_string(), reviewer.added_by.clone()]
            };
            invocation.print(&all, || match all[..] {
                [] => "There are no reviewers, so the pages serve only this machine.".into(),
                _ => output::table(&["name", "added", "by"], all.iter().map(row)),
            })
        }
        Action::Remove { name } => {
            let reviewer = reviewers::remove(&workspace, &name, &by).await?;
            invocation.print(&reviewer, || format!("Removed {}.", reviewer.name))
        }
    }
}
