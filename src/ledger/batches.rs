//! Batches: each date's standing, and every version that was offered for it.

use std::collections::BTreeMap;

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::{Record, State, Version, View, args, record};
use crate::domain::{BatchState, Date, GameId, Source};
use crate::error::Result;

pub const VIEWS: &[View] =
    &[View::of::<Batch>("batches"), View::of::<BatchVersion>("batch_versions"), View::of::<Waiver>("waivers")];

record! {
    /// A date's current version. A refused correction leaves the published version here.
    pub struct Batch in "batches" keyed by (date) {
        pub date: Date,
        pub version: u32,
        pub state: BatchState,
    }

    /// One set of files offered for a date, and what the gate found.
    pub struct BatchVersion in "batch_versions" keyed by (date, version) {
        pub date: Date,
        pub version: u32,
        pub state: BatchState,
        /// Of the files, and of the settings and waivers that decide how they are judged.
        pub fingerprint: String,
        pub files: Vec<FileRead>,
        /// Why it was refused.
        pub problems: Vec<Problem>,
        pub warnings: Vec<Problem>,
        /// The games that were left out of its reports.
        pub quarantined: Vec<GameId>,
    }

    /// A person's acceptance of one rule's faults in one date's batch.
    pub struct Waiver in "waivers" keyed by (date, rule, game) {
        pub date: Date,
        pub rule: String,
        /// None means every game.
        pub game: Option<GameId>,
        pub author: String,
        pub reason: String,
    }

    /// A lasting change that was waived. From `date` on, a column is not compared with the days before.
    pub struct BaselineReset in "baseline_resets" keyed by (date, source, game, field) {
        pub date: Date,
        pub source: Source,
        pub game: GameId,
        /// The column's name.
        pub field: String,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileRead {
    pub source: Source,
    pub file: String,
    pub rows: u64,
}

/// One rule that some rows, or a file, broke.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    /// The rule's name, such as `duplicate_key`; a waiver or tolerance names it.
    pub rule: String,
    pub source: Option<Source>,
    pub file: Option<String>,
    /// The first line that broke it, counted from 1.
    pub line: Option<u64>,
    /// Set where the fault lies within one game.
    pub game: Option<GameId>,
    pub message: String,
    /// How many rows broke it.
    pub rows: u64,
    /// A few of those rows.
    pub samples: Vec<String>,
    /// What to do.
    pub advice: String,
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(out, "{file}:{line}  ")?,
            (Some(file), None) => write!(out, "{file}  ")?,
            _ => {}
        }
        write!(out, "{}", self.message)?;
        if self.rows > 1 {
            write!(out, ", and {}", crate::domain::format::counted(self.rows as usize - 1, "more row"))?;
        }
        write!(out, " [{}]", self.rule)
    }
}

impl State {
    /// What had been published by `date`: the ledger before any later-dated batch, and before any
    /// correction or retraction recorded after both `date` and the day its latest batch first came.
    pub async fn as_of_in(&self, date: Date, zone: Tz) -> Result<Self> {
        let versions = self.versions::<Batch>("state <> 'refused'", Vec::new()).await?;
        let (visible, later) = versions.split_at(versions.iter().take_while(|row| row.record.date <= date).count());
        let recorded = |row: &Version<Batch>| row.recorded_at.with_timezone(&zone).date_naive();
        let mut first: BTreeMap<Date, &Version<Batch>> = BTreeMap::new();
        for row in visible {
            first.entry(row.record.date).or_insert(row);
        }
        let last_day = first.values().next_back().map_or(date, |row| recorded(row).max(date));
        let is_revision = |row: &Version<Batch>| first.get(&row.record.date).is_some_and(|first| first.seq < row.seq);
        let hidden = visible.iter().find(|row| is_revision(row) && recorded(row) > last_day).or(later.first());
        Ok(hidden.map_or_else(|| self.clone(), |row| self.at(row.seq - 1)))
    }

    pub async fn waivers_on(&self, date: Date) -> Result<Vec<Waiver>> {
        let mut waivers: Vec<Waiver> = self.select("where date = $1", args![date]).await?;
        waivers.sort_by_cached_key(Record::key);
        Ok(waivers)
    }

    pub async fn batch(&self, date: Date) -> Result<Option<Batch>> {
        self.get(&date.to_string()).await
    }

    /// The versions offered for a date, oldest first.
    pub async fn batch_versions(&self, date: Date) -> Result<Vec<BatchVersion>> {
        self.select("where date = $1 order by version", args![date]).await
    }

    pub async fn latest_published(&self) -> Result<Option<Batch>> {
        Ok(self.select("where state = 'published' order by date desc limit 1", Vec::new()).await?.pop())
    }

    pub async fn batches_between(&self, from: Date, to: Date) -> Result<Vec<Batch>> {
        self.select("where date >= $1 and date <= $2 order by date", args![from, to]).await
    }
}
