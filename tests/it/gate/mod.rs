//! The gate, and the metrics and baselines that it shares with the analysts.

mod metrics;
