//! The order of steps, leases, retries, and the reactions that run backwards through the stages.

pub mod delivery;
pub mod runner;
