//! From an approved bet to a change in the game, with its experiment.
//!
//! Each bet is one job. The team's own system does it ([`contract`]), or the built-in runner does:
//! worktree, edit, validate, build, play, a bounded number of repairs, a person's acceptance, emit.
//! [`step`] does one of those and returns the next checkpoint; `jobs::delivery` commits it.

pub mod browser;
pub mod contract;
pub mod play;
pub mod shell;
pub mod stage;

mod bench;
mod build;
mod coder;
mod decide;
mod emit;
mod git;
mod parameters;
mod steps;
mod validate;

pub use self::bench::Bench;
pub use self::coder::Changeable;
pub use self::decide::{Evidence, Queued, accept, evidence, queue, reject, retry, watch};
pub use self::git::Git;
pub use self::steps::{JOB, hindrance, step, task_name};
