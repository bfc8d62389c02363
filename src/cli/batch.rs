//! `reckon batch`.

use super::Invocation;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _invocation: &Invocation) -> Result<()> {
    Err(Error::failed("not built yet"))
}
