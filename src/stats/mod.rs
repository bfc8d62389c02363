//! Pure statistics on mergeable moments. No I/O. `docs/statistics.md` gives each method's formula and limits.

mod difference;
mod distributions;
mod forecast;
mod interval;
mod mixture;
mod moments;
mod multiplicity;
mod pool;
mod power;
mod rare;
mod sequence;
mod split;
mod summary;

pub use difference::{Comparison, Difference, heterogeneity};
pub use distributions::{normal_critical, normal_tail, t_critical, t_p_value};
pub use forecast::{Outlook, Precedent, Prior};
pub use interval::{Estimate, Interval};
pub use moments::{Joint, Moments};
pub use multiplicity::{benjamini_hochberg, holm};
pub use pool::{Pooled, pool};
pub use power::Plan;
pub use rare::Counts;
pub use sequence::Stopping;
pub use split::{Share, split_p_value};
pub use summary::{ArmSummary, Capped, ExperimentSummary, MetricSummary};
