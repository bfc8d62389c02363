//! The game's own build command, with nothing of our environment but `PATH`.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Command;

use crate::error::{Context, Error, Result};

/// Only the end of the output is kept; that is where a build says what went wrong.
const KEPT_BYTES: u64 = 8 << 10;

/// Stops the build and all that it started, when it ends or its time runs out.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        // An error means that they have all ended already.
        let _ = self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

/// Gives the build's output. A build that fails is `Refused`; one that cannot start is `Failed`.
pub(super) async fn run(command: &[String], folder: &Path, home: &Path) -> Result<Vec<String>> {
    let Some((program, arguments)) = command.split_first() else { return Ok(Vec::new()) };
    tokio::fs::create_dir_all(home).await.context(|| home.display())?;
    let mut output = tempfile::tempfile_in(home)?;
    let mut child = Command::new(if program.contains('/') { folder.join(program) } else { program.into() })
        .args(arguments)
        .current_dir(folder)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("HOME", home)
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?)
        .process_group(0)
        .spawn()
        .context(|| format!("the build command {program} could not be run"))?;
    let _group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
    let status = child.wait().await?;

    let mut tail = Vec::new();
    output.seek(SeekFrom::Start(output.metadata()?.len().saturating_sub(KEPT_BYTES)))?;
    output.take(KEPT_BYTES).read_to_end(&mut tail)?;
    let lines: Vec<String> = String::from_utf8_lossy(&tail).lines().map(|line| format!("build: {line}")).collect();
    if status.success() {
        Ok(lines)
    } else {
        Err(Error::refused(format!("the build failed ({status})")).details(lines))
    }
}
