//! `reckon cluster`.

use std::net::{IpAddr, SocketAddr};

use super::Invocation;
use crate::catalog::cluster;
use crate::config::Config;
use crate::error::Result;

/// Run one node of the Ballista cluster that `storage.cluster` names
#[derive(clap::Args)]
#[command(after_help = "\
A node reads only reckon.toml. Ballista has no authentication: keep it on a private network.

Examples:
  reckon cluster scheduler --bind 10.0.0.5
  reckon cluster executor --listen 10.0.0.6:50051")]
pub struct Args {
    #[command(subcommand)]
    node: Node,
}

#[derive(clap::Subcommand)]
enum Node {
    /// Plan queries and hand their tasks to the executors
    Scheduler {
        /// The interface to listen on
        #[arg(long, default_value = "127.0.0.1")]
        bind: IpAddr,
    },
    /// Run tasks
    Executor {
        /// It listens on the next port too
        #[arg(long, default_value = "127.0.0.1:50051")]
        listen: SocketAddr,
        /// The host name by which the other nodes reach it [default: the address it listens on]
        #[arg(long, value_name = "HOST")]
        advertise: Option<String>,
    },
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let storage = Config::load(&invocation.dir)?.storage;
    match args.node {
        Node::Scheduler { bind } => cluster::run_scheduler(&storage, bind).await,
        Node::Executor { listen, advertise } => cluster::run_executor(&storage, listen, advertise).await,
    }
}
