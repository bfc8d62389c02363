//! `reckon pitch`.

use super::Invocation;
use crate::domain::TaskState;
use crate::error::{Error, Result};
use crate::jobs::pitch;
use crate::jobs::runner::Runner;

/// Have the council write this week's pitch for a new game; needs a model
#[derive(clap::Args)]
#[command(after_help = "Example:\n  reckon -C portfolio pitch")]
pub struct Args {}

pub async fn run(_: Args, invocation: &Invocation) -> Result<()> {
    let task = pitch::run(&Runner::new(&invocation.workspace().await?)).await?;
    let outcome =
        format!("The pitch for {} is {}: {}", task.date, task.state, task.note.as_deref().unwrap_or_default());
    if task.state == TaskState::Failed { Err(Error::waiting(outcome)) } else { invocation.print(&task, || outcome) }
}
