//! The command line: a thin file for each command. Data goes to stdout, logs and progress to stderr.

mod analyze;
mod backfill;
mod backup;
mod batch;
mod bet;
mod check;
#[cfg(feature = "ballista")]
mod cluster;
mod deliver;
mod demo;
mod experiment;
mod init;
mod kb;
mod mcp;
mod nightly;
mod output;
mod patrol;
mod pitch;
mod restore;
mod review;
mod reviewer;
mod runs;
mod scorecard;
mod serve;
mod sql;
mod start;
mod transcript;
mod verify;

use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};

pub use self::start::main;
use crate::clock::Clock;
use crate::error::Result;
use crate::workspace::Workspace;

const AFTER_HELP: &str = "\
Examples:
  reckon demo                      Try it on a simulated portfolio
  reckon init --from exports/      Start a workspace from your own files
  reckon nightly                   Run last night
  reckon review list               See what waits for a decision

Exit codes: 0 done, 1 could not run, 2 usage, 3 refused, 4 waiting or handed to a person.";

/// Runs a portfolio of live games by night: checks the data, settles experiments, proposes bets.
#[derive(Parser)]
#[command(name = "reckon", version, after_help = AFTER_HELP, max_term_width = 100)]
struct Cli {
    /// The workspace's folder
    #[arg(short = 'C', global = true, value_name = "DIR", default_value = ".", help_heading = "Global options")]
    dir: PathBuf,
    /// Print JSON alone on stdout
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    /// Write logs to stderr as JSON lines
    #[arg(long, global = true, env = "RECKON_LOG_JSON", value_parser = clap::builder::FalseyValueParser::new(), help_heading = "Global options")]
    log_json: bool,
    #[command(subcommand)]
    command: Command,
}

/// Each command's help is the comment on its `Args`.
#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Init(init::Args),
    Check(check::Args),
    Nightly(nightly::Args),
    Patrol(patrol::Args),
    Pitch(pitch::Args),
    Backfill(backfill::Args),
    Analyze(analyze::Args),
    Review(review::Args),
    Bet(bet::Args),
    Scorecard(scorecard::Args),
    Experiment(experiment::Args),
    Deliver(deliver::Args),
    Kb(kb::Args),
    Sql(sql::Args),
    Runs(runs::Args),
    Transcript(transcript::Args),
    Batch(batch::Args),
    Backup(backup::Args),
    Restore(restore::Args),
    Verify(verify::Args),
    Serve(serve::Args),
    Reviewer(reviewer::Args),
    Mcp(mcp::Args),
    #[cfg(feature = "ballista")]
    Cluster(cluster::Args),
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

/// What every command is given.
struct Invocation {
    dir: PathBuf,
    json: bool,
    clock: Clock,
}

impl Invocation {
    async fn workspace(&self) -> Result<Workspace> {
        Workspace::open(&self.dir, self.clock.clone()).await
    }

    /// Prints `data` as JSON under `--json`, and otherwise what `text` writes.
    fn print(&self, data: &impl serde::Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.json { output::json(data) } else { output::text(&text()) }
    }
}

/// Who is acting, for the record.
#[derive(clap::Args)]
struct Actor {
    /// Your name, recorded with the decision [default: your login name]
    #[arg(long, env = "RECKON_USER", value_name = "NAME", global = true)]
    by: Option<String>,
}

impl Actor {
    fn name(&self) -> String {
        let login = || ["USER", "USERNAME", "LOGNAME"].into_iter().find_map(|variable| std::env::var(variable).ok());
        self.by.clone().or_else(login).filter(|name| !name.trim().is_empty()).unwrap_or_else(|| "person".into())
    }
}

impl Command {
    async fn run(self, invocation: &Invocation) -> Result<()> {
        match self {
            Self::Demo(args) => Box::pin(demo::run(args, invocation)).await,
            Self::Init(args) => Box::pin(init::run(args, invocation)).await,
            Self::Check(args) => Box::pin(check::run(args, invocation)).await,
            Self::Nightly(args) => Box::pin(nightly::run(args, invocation)).await,
            Self::Patrol(args) => Box::pin(patrol::run(args, invocation)).await,
            Self::Backfill(args) => Box::pin(backfill::run(args, invocation)).await,
            Self::Analyze(args) => Box::pin(analyze::run(args, invocation)).await,
            Self::Review(args) => Box::pin(review::run(args, invocation)).await,
            Self::Bet(args) => Box::pin(bet::run(args, invocation)).await,
            Self::Scorecard(args) => Box::pin(scorecard::run(args, invocation)).await,
            Self::Experiment(args) => Box::pin(experiment::run(args, invocation)).await,
            Self::Deliver(args) => Box::pin(deliver::run(args, invocation)).await,
            Self::Kb(args) => Box::pin(kb::run(args, invocation)).await,
            Self::Sql(args) => Box::pin(sql::run(args, invocation)).await,
            Self::Runs(args) => Box::pin(runs::run(args, invocation)).await,
            Self::Transcript(args) => Box::pin(transcript::run(args, invocation)).await,
            Self::Batch(args) => Box::pin(batch::run(args, invocation)).await,
            Self::Backup(args) => Box::pin(backup::run(args, invocation)).await,
            Self::Pitch(args) => Box::pin(pitch::run(args, invocation)).await,
            Self::Restore(args) => Box::pin(restore::run(args, invocation)).await,
            Self::Verify(args) => Box::pin(verify::run(args, invocation)).await,
            Self::Serve(args) => Box::pin(serve::run(args, invocation)).await,
            Self::Reviewer(args) => Box::pin(reviewer::run(args, invocation)).await,
            Self::Mcp(args) => Box::pin(mcp::run(args, invocation)).await,
            #[cfg(feature = "ballista")]
            Self::Cluster(args) => Box::pin(cluster::run(args, invocation)).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "reckon", &mut script);
                output::text(&String::from_utf8_lossy(&script))
            }
        }
    }
}
