//! The order of steps, leases, retries, and the reactions that run backwards through the stages.

pub mod backfill;
pub mod backup;
pub mod crontab;
pub mod delivery;
pub mod health;
pub mod nightly;
pub mod outbox;
pub mod patrol;
pub mod pitch;
pub mod runner;
pub mod schedule;

mod chase;
mod owed;
mod retry;
mod steps;

pub use retry::retry;
pub use steps::{react, relearn, retract};
