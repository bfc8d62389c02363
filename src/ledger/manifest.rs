//! The lake's manifest. A file that is not named here is not data.

use serde::{Deserialize, Serialize};

use super::{State, Value, View, args, json_column, record};
use crate::domain::schema::CellKind;
use crate::domain::{Date, ExperimentId, Source};
use crate::error::Result;
use crate::stats::ExperimentSummary;

pub const VIEWS: &[View] = &[View::of::<LiveFile>("lake_files")];

/// An immutable Parquet file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredFile {
    /// Relative to the lake's root.
    pub path: String,
    pub bytes: u64,
    pub checksum: String,
    pub rows: u64,
    /// The first and last day of its rows, for a source that is replaced by day.
    pub dates: Option<(Date, Date)>,
    pub columns: Vec<(String, CellKind)>,
}

json_column!(StoredFile, ExperimentSummary);

record! {
    /// What a published batch delivered for one source, whole.
    pub struct BatchFile in "batch_files" keyed by (batch, source) {
        pub batch: Date,
        pub source: Source,
        pub file: StoredFile,
        /// The experiments in a per-player file.
        pub experiments: Vec<ExperimentId>,
    }

    /// A source's current rows are the rows of its live files, with nothing to resolve on reading.
    pub struct LiveFile in "live_files" keyed by (path) {
        pub path: String,
        pub source: Source,
        /// The latest batch that has rows in it.
        pub batch: Date,
        pub file: StoredFile,
        /// Of a per-player file, only these experiments' rows are current.
        pub experiments: Vec<ExperimentId>,
    }

    /// An interim per-player file that was deleted; its summaries remain.
    pub struct ExpiredFile in "expired_files" keyed by (path) {
        pub path: String,
    }

    /// One experiment's per-player rows in one batch, as moments.
    pub struct UnitSummary in "unit_summaries" keyed by (experiment, date) {
        pub experiment: ExperimentId,
        /// The batch's date.
        pub date: Date,
        pub summary: ExperimentSummary,
    }
}

impl State {
    pub async fn live_files(&self) -> Result<Vec<LiveFile>> {
        self.select("where superseded is null or superseded > $1 order by batch, seq, key", args![self.seq]).await
    }

    pub async fn batch_files(&self, batch: Date) -> Result<Vec<BatchFile>> {
        self.select("where batch = $1 order by key", args![batch]).await
    }

    pub async fn source_files(&self, source: Source) -> Result<Vec<BatchFile>> {
        self.select("where source = $1 order by batch", args![source]).await
    }

    /// What the latest batch before `date` that had this source delivered for it.
    pub async fn source_file_before(&self, source: Source, date: Date) -> Result<Option<BatchFile>> {
        Ok(self
            .select("where source = $1 and batch < $2 order by batch desc limit 1", args![source, date])
            .await?
            .pop())
    }

    /// Every file that any version of the manifest names and that has not expired.
    pub async fn stored_files(&self) -> Result<Vec<StoredFile>> {
        let sql = format!(
            "select file from batch_files where seq <= {0} union select file from live_files where seq <= {0}",
            self.seq
        );
        let mut files: Vec<StoredFile> = self.values(sql, Vec::new()).await?;
        let expired: std::collections::HashSet<_> =
            self.all::<ExpiredFile>().await?.into_iter().map(|file| file.path).collect();
        files.retain(|file| !expired.contains(&file.path));
        Ok(files)
    }

    pub async fn unit_summary(&self, experiment: &ExperimentId, date: Date) -> Result<Option<UnitSummary>> {
        self.get(&Value::key(&args![experiment, date])).await
    }

    pub async fn unit_summaries_on(&self, date: Date) -> Result<Vec<UnitSummary>> {
        self.select("where date = $1 order by key", args![date]).await
    }

    /// Every summary of these experiments, by experiment and date.
    pub async fn unit_summaries(&self, experiments: &[ExperimentId]) -> Result<Vec<UnitSummary>> {
        let ids = experiments.iter().map(super::Column::to_value).collect();
        let mut summaries: Vec<UnitSummary> = self.select_in("experiment", ids).await?;
        summaries.sort_by(|a, b| (&a.experiment, a.date).cmp(&(&b.experiment, b.date)));
        Ok(summaries)
    }
}
