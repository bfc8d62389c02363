//! Settlements, the terms that experiments are held to, and the nightly looks at running ones.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use chrono::Datelike;
use serde::{Deserialize, Serialize};

use super::deliveries::EmittedExperiment;
use super::manifest::BatchFile;
use super::{Column, Seq, State, Version, View, args, json_column, record};
use crate::domain::{Better, Date, Decision, Experiment, ExperimentId, GameId, Move, Outcome, Source, words};
use crate::error::{Error, Result};
use crate::stats::{Estimate, Interval};

pub const VIEWS: &[View] =
    &[View::of::<Settlement>("settlements"), View::of::<Terms>("experiment_terms"), View::of::<Look>("looks")];

words! {
    /// How an effect was tested.
    pub enum Method { Welch, Exact, Cuped, Ratio }

    /// Which day an experiment settled on. All but `Planned` use the confidence sequence.
    pub enum Horizon { Planned, Shortened, Extended, Nearest }

    pub enum Standing {
        /// Not yet started, running, or waiting for its final snapshot.
        Open,
        /// Its final snapshot did not come within the grace period.
        Overdue,
        Settled,
        /// No published batch lists it any more.
        Withdrawn,
    }
}

json_column!(Basis);

record! {
    /// One row for each experiment's non-control variant and metric.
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
        pub better: Better,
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
        /// The variant's, so the same on each of its rows.
        pub decision: Option<Decision>,
        /// What a `no_call` leaves unproven, or what a `roll_back` rests on.
        pub decision_reason: Option<String>,
        pub warnings: Vec<String>,
        pub forecast_low: Option<f64>,
        pub forecast_high: Option<f64>,
        pub method: Option<Method>,
        pub horizon: Horizon,
        /// The value at which the metric was capped.
        pub cap: Option<f64>,
        /// The `raw_` figures are those before CUPED and capping, where either was used.
        pub raw_effect: Option<f64>,
        pub raw_effect_low: Option<f64>,
        pub raw_effect_high: Option<f64>,
        pub raw_p_value: Option<f64>,
        pub raw_lift: Option<f64>,
        pub segments: Vec<Segmentation>,
        pub snapshot_date: Option<Date>,
        /// Counts the experiment's settlements, from 1.
        pub version: u32,
        /// The night, or the day of the backfill, that settled this version.
        pub settled_on: Option<Date>,
    }

    /// The columns of a valid settlement that the forecast learns from.
    pub struct PastLift in "settlements" keyed by (experiment, variant, metric) {
        pub experiment: ExperimentId,
        pub variant: String,
        pub metric: String,
        pub end_date: Date,
        pub lever: Option<String>,
        pub r#move: Option<Move>,
        pub lift: f64,
        pub lift_error: f64,
    }

    /// An experiment as settlement knows it.
    pub struct Terms in "experiment_terms" keyed by (experiment) {
        pub experiment: ExperimentId,
        pub standing: Standing,
        /// As listed; a settled experiment keeps the one in its `basis`.
        pub end_date: Date,
        /// Its latest row in `experiments`.
        pub listed: Experiment,
        /// Its row when a snapshot was first published.
        pub frozen: Option<Experiment>,
        pub basis: Option<Basis>,
        /// How many times it has been settled.
        pub version: u32,
    }

    /// The confidence sequence of a running experiment's primary metric or guardrail, at its latest snapshot.
    pub struct Look in "looks" keyed by (experiment, variant, metric) {
        pub experiment: ExperimentId,
        pub variant: String,
        pub metric: String,
        pub game: GameId,
        /// The snapshot's.
        pub date: Date,
        pub end_date: Date,
        pub is_primary: bool,
        pub control_n: Option<u64>,
        pub variant_n: Option<u64>,
        pub lift: Option<f64>,
        pub lift_low: Option<f64>,
        pub lift_high: Option<f64>,
        /// Why the variant should be stopped now.
        pub stop: Option<String>,
    }

    /// Settlement has taken in everything published up to this commit.
    pub struct Bookmark in "settlement_bookmarks" keyed by (name) {
        pub name: String,
        pub read_to: Seq,
    }
}

/// What an experiment was settled on. A restatement uses the same again, so only the data can change a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    pub end_date: Date,
    pub snapshot_date: Date,
    pub rules: Rules,
    /// The changes to frozen terms that were ignored. Like `by_people`, they are among every row's warnings.
    pub ignored: Vec<String>,
    /// Who settled it by hand, and why.
    pub by_people: Vec<String>,
}

/// The settings that decide a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub alpha: f64,
    pub lower_is_better: BTreeSet<String>,
    /// Each guardrail's tolerated loss.
    pub guardrails: BTreeMap<String, f64>,
}

/// One variant's effect on one metric, by the values of one segment column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Segmentation {
    pub column: String,
    /// For whether the effect differs between the segments.
    pub p_value: Option<f64>,
    pub p_adjusted: Option<f64>,
    pub segments: Vec<Segment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    pub value: String,
    pub control_n: u64,
    pub variant_n: u64,
    pub effect: f64,
    pub effect_low: f64,
    pub effect_high: f64,
    pub lift: Option<f64>,
}

impl Settlement {
    /// A void row with no figures yet.
    pub fn blank(experiment: ExperimentId, control: &str, variant: &str, metric: &str) -> Self {
        Self {
            experiment,
            variant: variant.into(),
            metric: metric.into(),
            control: control.into(),
            game: None,
            start_date: None,
            end_date: None,
            lever: None,
            r#move: None,
            is_primary: false,
            better: Better::default(),
            control_n: None,
            control_mean: None,
            variant_n: None,
            variant_mean: None,
            effect: None,
            effect_low: None,
            effect_high: None,
            p_value: None,
            lift: None,
            lift_low: None,
            lift_high: None,
            lift_error: None,
            shrunk_lift: None,
            p_adjusted: None,
            srm_p: None,
            result: Outcome::Void,
            reason: None,
            decision: None,
            decision_reason: None,
            warnings: Vec::new(),
            forecast_low: None,
            forecast_high: None,
            method: None,
            horizon: Horizon::Planned,
            cap: None,
            raw_effect: None,
            raw_effect_low: None,
            raw_effect_high: None,
            raw_p_value: None,
            raw_lift: None,
            segments: Vec::new(),
            snapshot_date: None,
            version: 1,
            settled_on: None,
        }
    }

    /// The lift and its standard error, if the result is valid and has them.
    pub fn estimate(&self) -> Option<Estimate> {
        let estimate = Estimate { lift: self.lift?, error: self.lift_error? };
        (self.result != Outcome::Void && estimate.is_usable()).then_some(estimate)
    }

    pub fn lift_interval(&self) -> Option<Interval> {
        Some(Interval { low: self.lift_low?, high: self.lift_high? })
    }
}

impl Terms {
    /// The listed row, with what is frozen as it was frozen, and a settled experiment's end as it was settled.
    pub fn in_force(&self) -> Experiment {
        let Experiment { control, primary_metric, split, .. } = self.plan().clone();
        let end_date = self.basis.as_ref().map_or(self.end_date, |basis| basis.end_date);
        Experiment { end_date, control, primary_metric, split, ..self.listed.clone() }
    }

    /// The experiment as it was planned before any data was seen.
    pub fn plan(&self) -> &Experiment {
        self.frozen.as_ref().unwrap_or(&self.listed)
    }
}

const VALID_LIFT: &str =
    "metric = $1 and result <> 'void' and lift is not null and lift_error is not null and end_date is not null";

impl State {
    pub async fn settlements_of(&self, experiment: &ExperimentId) -> Result<Vec<Settlement>> {
        self.settlements_of_all(std::slice::from_ref(experiment)).await
    }

    /// By experiment, variant and metric.
    pub async fn settlements_of_all(&self, experiments: &[ExperimentId]) -> Result<Vec<Settlement>> {
        Ok(in_order(self.select_in("experiment", experiments.iter().map(Column::to_value).collect()).await?))
    }

    pub async fn settled_on(&self, date: Date) -> Result<Vec<Settlement>> {
        Ok(in_order(self.select("where settled_on = $1", args![date]).await?))
    }

    /// The experiments whose settlement was written, restated or withdrawn after the commit `seq`.
    pub async fn settlements_changed_since(&self, seq: Seq) -> Result<Vec<ExperimentId>> {
        let sql = "select experiment from settlements where seq > $1 and seq <= $2 \
                   union select experiment from settlements where superseded > $1 and superseded <= $2";
        let mut experiments: Vec<ExperimentId> = self.values(sql.into(), args![seq, self.seq]).await?;
        experiments.sort();
        Ok(experiments)
    }

    /// Every metric that any settlement has had.
    pub async fn settled_metrics(&self) -> Result<Vec<String>> {
        self.values("select distinct metric from settlements".into(), Vec::new()).await
    }

    /// A metric's valid lifts that ended before `last`: all from `first` on, and at least `earlier` before that.
    pub async fn past_lifts(&self, metric: &str, first: Date, last: Date, earlier: usize) -> Result<Vec<PastLift>> {
        let table = self.table::<Settlement>();
        let sql = format!(
            "select end_date from {table} where {VALID_LIFT} and end_date < $2 \
             order by end_date desc limit 1 offset {earlier}"
        );
        let from: Option<String> = self.value(sql, args![metric, first]).await?;
        let tail = format!("where {VALID_LIFT} and end_date >= $2 and end_date < $3");
        self.select(&tail, args![metric, from.unwrap_or_default(), last]).await
    }

    pub async fn terms_of(&self, id: &ExperimentId) -> Result<Terms> {
        let unknown =
            || Error::refused(format!("there is no experiment {id}")).hint("`reckon experiment list` shows them");
        self.get(id).await?.ok_or_else(unknown)
    }

    /// The open experiments whose end date is in this range.
    pub async fn terms_due(&self, ended: &RangeInclusive<Date>) -> Result<Vec<Terms>> {
        // Dates are stored as text, which sorts as dates do only for years of four digits.
        let within = |date: &Date| date.year().clamp(0, 9999);
        let [first, last] = [ended.start(), ended.end()].map(|date| date.with_year(within(date)).unwrap_or(*date));
        let due = "standing = 'open' and end_date >= $1 and end_date <= $2";
        let tail = format!("where ({due} and superseded is null) or ({due} and superseded > $3)");
        self.select(&tail, args![first, last, self.seq]).await
    }

    /// The experiments in this standing, by end date.
    pub async fn terms_in(&self, standing: Standing) -> Result<Vec<Terms>> {
        // Naming `superseded` in both branches lets the index skip past versions.
        let tail = "where (standing = $1 and superseded is null) or (standing = $1 and superseded > $2)";
        let mut terms: Vec<Terms> = self.select(tail, args![standing, self.seq]).await?;
        terms.sort_by(|a, b| (a.end_date, &a.experiment).cmp(&(b.end_date, &b.experiment)));
        Ok(terms)
    }

    /// By experiment, variant and metric.
    pub async fn looks(&self) -> Result<Vec<Look>> {
        let mut looks: Vec<Look> = self.select("where superseded is null or superseded > $1", args![self.seq]).await?;
        looks.sort_by(|a, b| (&a.experiment, &a.variant, &a.metric).cmp(&(&b.experiment, &b.variant, &b.metric)));
        Ok(looks)
    }

    /// The batches' files about experiments that were published, replaced or retracted after the commit `seq`.
    pub async fn experiment_files_since(&self, seq: Seq) -> Result<Vec<Version<BatchFile>>> {
        let condition = "source in ($1, $2, $3) and (seq > $4 or superseded > $4)";
        self.versions(condition, args![Source::Experiments, Source::AbSnapshots, Source::AbUnits, seq]).await
    }

    /// The experiments that delivery emitted or took back after the commit `seq`.
    pub async fn experiments_emitted_since(&self, seq: Seq) -> Result<Vec<ExperimentId>> {
        let versions = self.versions::<EmittedExperiment>("seq > $1 or superseded > $1", args![seq]).await?;
        Ok(versions.into_iter().map(|version| version.record.experiment.experiment).collect())
    }
}

/// Sorted here, since the two databases order text differently.
fn in_order(mut rows: Vec<Settlement>) -> Vec<Settlement> {
    rows.sort_by(|a, b| (&a.experiment, &a.variant, &a.metric).cmp(&(&b.experiment, &b.variant, &b.metric)));
    rows
}
