//! Deliveries: an approved bet's way into the game, and the rows it leaves for the next night.

use super::{View, json_column, record};
use crate::domain::{Change, ChangeId, Experiment, ExperimentId};

pub const VIEWS: &[View] = &[];

json_column!(Change, Experiment);

record! {
    /// Appears in `changes` until a batch has a row with the same id.
    pub struct EmittedChange in "emitted_changes" keyed by (id) {
        pub id: ChangeId,
        pub change: Change,
    }

    /// Appears in `experiments` until a batch has a row with the same id.
    pub struct EmittedExperiment in "emitted_experiments" keyed by (id) {
        pub id: ExperimentId,
        pub experiment: Experiment,
    }
}
