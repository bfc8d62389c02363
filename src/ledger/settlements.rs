//! Settlements: one row for each experiment's non-control variant and metric.

use super::{State, View, args, record};
use crate::domain::{Date, Decision, ExperimentId, GameId, Move, Outcome};
use crate::error::Result;

pub const VIEWS: &[View] = &[View::of::<Settlement>("settlements")];

record! {
    pub struct Settlement in "settlements" keyed by (experiment, variant, metric) {
        pub experiment: ExperimentId,
        pub variant: String,
        pub metric: String,
        pub control: String,
        pub game: Option<GameId>,
        pub start_date: Option<Date>,
        pub end_date: Option<Date>,
        pub lever: Option<String>,
        pub r#move: Option<Move>,
        pub is_primary: bool,
        pub control_n: Option<u64>,
        pub control_mean: Option<f64>,
        pub variant_n: Option<u64>,
        pub variant_mean: Option<f64>,
        pub effect: Option<f64>,
        pub effect_low: Option<f64>,
        pub effect_high: Option<f64>,
        pub p_value: Option<f64>,
        pub lift: Option<f64>,
        pub lift_low: Option<f64>,
        pub lift_high: Option<f64>,
        /// The standard error of `lift`.
        pub lift_error: Option<f64>,
        /// The lift, pulled towards what earlier experiments make likely.
        pub shrunk_lift: Option<f64>,
        pub p_adjusted: Option<f64>,
        pub srm_p: Option<f64>,
        pub result: Outcome,
        /// Why the result is void.
        pub reason: Option<String>,
        pub decision: Option<Decision>,
        /// What a `no_call` leaves unproven, or what a `roll_back` rests on.
        pub decision_reason: Option<String>,
        pub warnings: Vec<String>,
        pub forecast_low: Option<f64>,
        pub forecast_high: Option<f64>,
        /// Counts the experiment's settlements, from 1.
        pub version: u32,
        /// The night, or the last day of the backfill, that settled this version.
        pub settled_on: Option<Date>,
    }
}

impl State {
    pub async fn settlements_of(&self, experiment: &ExperimentId) -> Result<Vec<Settlement>> {
        self.select("where experiment = $1 order by key", args![experiment]).await
    }

    pub async fn settled_on(&self, date: Date) -> Result<Vec<Settlement>> {
        self.select("where settled_on = $1 order by key", args![date]).await
    }
}
