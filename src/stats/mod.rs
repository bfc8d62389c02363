//! Pure statistics on mergeable moments. No I/O.

mod moments;
mod summary;

pub use moments::{Joint, Moments};
pub use summary::{ArmSummary, Capped, ExperimentSummary, MetricSummary};
