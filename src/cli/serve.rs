//! `reckon serve`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::{Actor, Invocation};
use crate::error::Result;
use crate::jobs;
use crate::web::Server;

const PORT: u16 = 8650;

/// Serve the report and the review queue in a browser, and run the schedule
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  reckon serve                         For you alone, at http://127.0.0.1:8650
  reckon serve --no-schedule           Only the pages; something else runs the nights
  reckon reviewer add designer         Before serving any other address
  reckon serve --listen 0.0.0.0:8650")]
pub struct Args {
    /// An address, a port or both; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value_t = SocketAddr::from((Ipv4Addr::LOCALHOST, PORT)), value_parser = address)]
    listen: SocketAddr,
    /// Don't run nights, patrols or pitches
    #[arg(long)]
    no_schedule: bool,
    #[command(flatten)]
    actor: Actor,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let port_alone = || Some((Ipv4Addr::LOCALHOST, text.trim_start_matches(':').parse().ok()?).into());
    let ip_alone = || Some((text.parse::<IpAddr>().ok()?, PORT).into());
    let both = || text.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6);
    ip_alone().or_else(port_alone).or_else(both).ok_or_else(|| format!("write it as 127.0.0.1:{PORT}"))
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    let workspace = invocation.workspace().await?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let server = Server::bind(workspace.clone(), args.listen, args.actor.name()).await?;
    let url = format!("http://{}", server.address());
    invocation.print(&json!({ "url": url }), || format!("Serving {url}"))?;

    let shutdown = CancellationToken::new();
    let signalled = async {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        tracing::info!("shutting down");
        shutdown.cancel();
        Ok(())
    };
    let schedule =
        async { if args.no_schedule { Ok(()) } else { jobs::schedule::run(workspace, shutdown.clone()).await } };
    tokio::try_join!(server.run(shutdown.clone()), schedule, signalled).map(drop)
}
