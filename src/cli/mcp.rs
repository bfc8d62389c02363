//! `reckon mcp`.

use super::{Actor, Invocation};
use crate::error::Result;

/// Serve the council's tools and gate to your own assistant, over MCP on stdin and stdout
#[derive(clap::Args)]
#[command(after_help = "\
The assistant can query, search and submit bets, which are recorded as `assistant:<your name>`.
It cannot approve one.

Example, in the assistant's settings:
  {\"mcpServers\": {\"reckon\": {\"command\": \"reckon\", \"args\": [\"-C\", \"/path/to/workspace\", \"mcp\"]}}}")]
pub struct Args {
    #[command(flatten)]
    actor: Actor,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    crate::mcp::serve(invocation.workspace().await?, format!("assistant:{}", args.actor.name())).await
}
