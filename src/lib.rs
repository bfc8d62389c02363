//! reckon runs a portfolio of live games by night: it admits yesterday's reports whole or not at
//! all, settles expired experiments, learns from them, and proposes the next falsifiable bet.
//!
//! Imports go down these floors, never up and never in a circle.
//!
//! | Floor | Modules |
//! |---|---|
//! | Faces | [`cli`], [`web`], [`mcp`] |
//! | Jobs | [`jobs`] |
//! | Agents' work | [`council`], [`deliver`] |
//! | Stages | [`intake`], [`report`], [`agent`]; and, each above the one before, [`settle`], [`memory`], [`bets`], [`analysis`] |
//! | Shared reading | [`metrics`], [`catalog`] |
//! | Stores | [`workspace`], which opens [`lake`] and [`ledger`] |
//! | Ground | [`config`], [`stats`], [`domain`], [`clock`], [`error`] |
//!
//! [`sim`] writes an inbox as a warehouse would; only the demo, tests and benchmarks use it.
//!
//! A stage reads one [`ledger::State`] and returns [`ledger::Effects`]. It never commits: the task
//! runner, or [`ledger::Ledger::update`] for a person's action, commits them whole or not at all.

pub mod agent;
pub mod analysis;
pub mod bets;
pub mod catalog;
pub mod cli;
pub mod clock;
pub mod config;
pub mod council;
pub mod deliver;
pub mod domain;
pub mod error;
pub mod intake;
pub mod jobs;
pub mod lake;
pub mod ledger;
pub mod mcp;
pub mod memory;
pub mod metrics;
pub mod report;
pub mod settle;
pub mod sim;
pub mod stats;
pub mod web;
pub mod workspace;
