//! From the process's arguments to its exit code.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

use super::{Cli, Invocation, output};
use crate::clock::Clock;
use crate::error::{Error, Result};

/// Planning a query recurses deeply, most of all in a build without optimization.
const STACK_BYTES: usize = 32 << 20;

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let (json, log_json) = (cli.json, cli.log_json);
    start_logs(log_json);
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| run(cli));
    let result = thread
        .map_err(Error::from)
        .and_then(|thread| thread.join().map_err(|_| Error::failed("reckon met a bug of its own"))?);
    let Err(error) = result else { return ExitCode::SUCCESS };
    if log_json {
        tracing::error!(details = ?error.details, hints = ?error.hints, "{}", error.message);
    } else {
        let _ = writeln!(
            std::io::stderr(),
            "{}: {}",
            if error.kind.exit_code() == 4 { "waiting" } else { "error" },
            output::plain(&error.to_string())
        );
    }
    if json && !output::has_printed() {
        let _ = output::json(&serde_json::json!({ "error": error }));
    }
    ExitCode::from(error.kind.exit_code())
}

fn run(cli: Cli) -> Result<()> {
    let invocation = Invocation { dir: cli.dir, json: cli.json, clock: Clock::from_env()? };
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build()?;
    let result = runtime.block_on(cli.command.run(&invocation));
    runtime.shutdown_background();
    result
}

fn start_logs(json: bool) {
    let filter = EnvFilter::try_from_env("RECKON_LOG").unwrap_or_else(|_| EnvFilter::new("reckon=info"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    if json {
        logs.json().flatten_event(true).init();
    } else {
        logs.without_time().with_ansi(std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()).init();
    }
}
