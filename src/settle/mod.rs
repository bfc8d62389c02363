//! Settlement: from an experiment's snapshots to its result, its decision and its history-only forecast.

mod forecaster;

pub use forecaster::Forecaster;
