//! The gate, and the metrics and baselines that it shares with the analysts.

mod commands;
mod excuses;
mod files;
mod metrics;
mod refusals;
mod sound;
mod versions;
