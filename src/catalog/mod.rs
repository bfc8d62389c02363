//! The SQL views. People, agents, checks and the evidence gate all query the same ones.
//!
//! A [`Catalog`] reads one [`State`], so its answers never change. Tables resolve when a query
//! names them, and the query engine starts only when there is a query.

#[cfg(feature = "ballista")]
pub mod cluster;
mod engine;
mod ledger_table;
mod source_table;
mod table;
mod views;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arrow::array::RecordBatch;
use datafusion::prelude::SessionContext;

pub use self::engine::{Param, quote_name, quote_text};
pub use self::table::Table;
use self::views::Views;
use crate::domain::{Change, Date, Experiment, Source};
use crate::error::Result;
use crate::lake::{Part, Revision};
use crate::ledger::State;
use crate::workspace::Workspace;

/// What one query may use. A query that needs more fails; its rows are never silently cut.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    pub rows: usize,
    pub memory_bytes: usize,
    /// Whether `ab_units`, which has a row for each player, can be read.
    pub per_player: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(600), rows: 50_000_000, memory_bytes: 4 << 30, per_player: true }
    }
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Catalog {
    views: Views,
    engine: Arc<OnceLock<SessionContext>>,
}

impl Catalog {
    pub async fn open(workspace: &Workspace, state: &State) -> Result<Self> {
        let mut parts: BTreeMap<Source, Vec<Part>> = BTreeMap::new();
        for live in state.live_files().await? {
            parts.entry(live.source).or_default().push(Part::Stored(live));
        }
        Ok(Self::of(Views::new(workspace, state, parts)))
    }

    /// The views as they would be once `revision` commits: history plus the candidate.
    pub fn preview(workspace: &Workspace, state: &State, revision: &Revision) -> Self {
        Self::of(Views::new(workspace, state, revision.parts().clone()))
    }

    fn of(views: Views) -> Self {
        Self { views, engine: Arc::default() }
    }

    pub fn with_limits(&self, limits: Limits) -> Self {
        Self::of(Views { limits, ..self.views.clone() })
    }

    /// The same views and one more, such as a candidate's rows with their line numbers.
    pub fn with_table(&self, name: &str, rows: RecordBatch) -> Self {
        let mut views = self.views.clone();
        views.extra.insert(name.to_owned(), rows);
        Self::of(views)
    }

    pub fn workspace(&self) -> &Workspace {
        &self.views.workspace
    }

    pub fn state(&self) -> &State {
        &self.views.state
    }

    pub fn view_names(&self) -> Vec<String> {
        self.views.names()
    }

    /// Whether any published file of the source has the column. One that none has reads as unknown.
    pub fn has_column(&self, source: Source, column: &str) -> bool {
        self.views.parts(source).iter().any(|part| part.columns().iter().any(|(name, _)| name == column))
    }

    pub fn has_rows(&self, source: Source) -> bool {
        !self.views.parts(source).is_empty()
    }

    /// The first and last day that a daily source has rows for.
    pub fn dates(&self, source: Source) -> Option<(Date, Date)> {
        let spans = self.views.parts(source).iter().filter_map(|part| part.dates(source));
        spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// A source's rows, without the query engine; `dates` narrows a daily source. Not for `ab_units`.
    pub async fn read(&self, source: Source, dates: RangeInclusive<Date>) -> Result<Table> {
        self.views.read(source, dates).await
    }

    pub async fn experiments(&self) -> Result<Vec<Experiment>> {
        self.read(Source::Experiments, Date::MIN..=Date::MAX).await?.deserialize()
    }

    pub async fn changes(&self) -> Result<Vec<Change>> {
        self.read(Source::Changes, Date::MIN..=Date::MAX).await?.deserialize()
    }
}
