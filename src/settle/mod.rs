//! Settlement: from an experiment's snapshots to its result, its decision and its history-only forecast.
//!
//! One path serves the night, a running experiment and `analyze`: a `series` of snapshots gives one
//! day's reading; `measure` tests each pair of arms; `validity` voids what cannot be trusted; and
//! `judge` adjusts the p-values and calls the results, on which `decision` rests.

mod analyze;
mod book;
mod by_person;
mod decision;
mod due;
mod forecaster;
mod judge;
mod measure;
pub mod names;
mod segments;
mod series;
mod snapshots;
mod validity;
mod versions;
mod watch;

pub use analyze::{Question, analyze_snapshots, analyze_units};
pub use by_person::by_person;
pub use due::run;
pub use forecaster::Forecaster;
pub use watch::watch;
