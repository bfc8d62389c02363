//! What the lake would hold if one date's batch were published, replaced or retracted.

use std::collections::{BTreeMap, BTreeSet};

use arrow::array::RecordBatch;
use chrono::Datelike;
use itertools::Itertools;
use strum::VariantArray;

use super::rows::{self, Columns};
use super::{Draft, Lake};
use crate::domain::{Date, ExperimentId, Source};
use crate::error::Result;
use crate::ledger::manifest::{BatchFile, ExpiredFile, LiveFile, UnitSummary};
use crate::ledger::{Effects, Seq, State};
use crate::stats::ExperimentSummary;

/// A month's live files are merged once there are this many.
const MERGE_AT: usize = 8;

/// All that one batch delivers. With no tables and no units, it retracts the date.
#[derive(Debug)]
pub struct Candidate {
    pub date: Date,
    /// Every source but `ab_units`, with the columns that its file had, in the types of `CellKind`.
    pub tables: BTreeMap<Source, RecordBatch>,
    pub units: Option<Units>,
}

/// Per-player rows, already written as Parquet while they streamed by.
#[derive(Debug)]
pub struct Units {
    pub draft: Draft,
    pub rows: u64,
    pub columns: Columns,
    pub summaries: BTreeMap<ExperimentId, ExperimentSummary>,
}

/// Some of a source's current rows.
#[derive(Clone, Debug)]
pub enum Part {
    Stored(LiveFile),
    /// Rows not yet written. `whole` says that they are the candidate's own table, all of it.
    Memory {
        rows: RecordBatch,
        whole: bool,
    },
    /// These experiments' rows in the candidate's per-player file.
    Draft {
        path: std::path::PathBuf,
        columns: Columns,
        experiments: Vec<ExperimentId>,
    },
}

impl Part {
    pub fn columns(&self) -> Columns {
        match self {
            Self::Stored(live) => live.file.columns.clone(),
            Self::Memory { rows, .. } => rows::columns(rows),
            Self::Draft { columns, .. } => columns.clone(),
        }
    }

    pub fn dates(&self, source: Source) -> Option<(Date, Date)> {
        match self {
            Self::Stored(live) => live.file.dates,
            Self::Memory { rows, .. } => rows::dates(source, rows),
            Self::Draft { .. } => None,
        }
    }

    /// Whether it may have rows dated from `first` to `last`.
    pub fn overlaps(&self, source: Source, (first, last): (Date, Date)) -> bool {
        self.dates(source).is_none_or(|dates| dates.0 <= last && first <= dates.1)
    }

    pub async fn read(&self, lake: &Lake) -> Result<RecordBatch> {
        match self {
            Self::Stored(live) => lake.read(&live.file).await,
            Self::Memory { rows, .. } => Ok(rows.clone()),
            Self::Draft { .. } => Err(crate::error::Error::failed("per-player rows are read through SQL")),
        }
    }
}

/// Nothing is durable until [`Revision::stage`], and nothing is visible until its effects commit.
#[derive(Debug)]
pub struct Revision {
    state: State,
    candidate: Candidate,
    /// What the date's present version delivered.
    replaced: Vec<BatchFile>,
    before: Vec<LiveFile>,
    after: BTreeMap<Source, Vec<Part>>,
}

impl Revision {
    pub async fn plan(lake: &Lake, state: &State, mut candidate: Candidate) -> Result<Self> {
        candidate.tables.retain(|_, table| table.num_rows() > 0);
        for table in candidate.tables.values_mut() {
            *table = rows::stamp(table, candidate.date)?;
        }
        let (replaced, before) = (state.batch_files(candidate.date).await?, state.live_files().await?);
        let mut revision = Self { state: state.clone(), candidate, replaced, before, after: BTreeMap::new() };
        for &source in Source::VARIANTS {
            let parts = if source == Source::AbUnits {
                revision.revise_units().await?
            } else {
                revision.revise(lake, source).await?
            };
            revision.after.insert(source, parts);
        }
        Ok(revision)
    }

    /// Each source's rows once this revision commits.
    pub fn parts(&self) -> &BTreeMap<Source, Vec<Part>> {
        &self.after
    }

    /// Gives the per-player file back, for planning again with other rows.
    pub fn into_units(self) -> Option<Units> {
        self.candidate.units
    }

    async fn revise(&self, lake: &Lake, source: Source) -> Result<Vec<Part>> {
        let live = self.before.iter().filter(|live| live.source == source).cloned().map(Part::Stored);
        let new = self.candidate.tables.get(&source);
        let old = self.replaced.iter().find(|file| file.source == source);
        if new.is_none() && old.is_none() {
            return Ok(live.collect());
        }
        let spans = [new.and_then(|table| rows::dates(source, table)), old.and_then(|old| old.file.dates)];
        let span =
            spans.into_iter().flatten().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((Date::MIN, Date::MAX));
        let (touched, mut parts): (Vec<_>, Vec<_>) = live.partition(|part| part.overlaps(source, span));
        let range = span.0..=span.1;
        let inside = |batch: RecordBatch| if source.is_daily() { rows::dated(&batch, &range, true) } else { Ok(batch) };

        // Rows that the replaced version had hidden must come back, and only the batches' own files have them.
        let (mut rivals, mut outside) = (Vec::new(), Vec::new());
        for part in &touched {
            let batch = part.read(lake).await?;
            if source.is_daily() {
                outside.push(rows::dated(&batch, &range, false)?);
            }
            if old.is_none() {
                rivals.push(inside(batch)?);
            }
        }
        if old.is_some() {
            for other in self.state.source_files(source).await? {
                if other.batch != self.candidate.date
                    && other.file.dates.is_none_or(|dates| dates.0 <= span.1 && span.0 <= dates.1)
                {
                    rivals.push(inside(lake.read(&other.file).await?)?);
                }
            }
        }
        rivals.retain(|batch| batch.num_rows() > 0);
        if let (Some(new), true) = (new, rivals.is_empty()) {
            parts.push(Part::Memory { rows: new.clone(), whole: true });
        } else if !rivals.is_empty() {
            rivals.extend(new.cloned());
            parts.push(Part::Memory { rows: rows::current(source, &rows::concat(&rivals)?)?, whole: false });
        }
        parts.extend(
            outside.into_iter().filter(|rows| rows.num_rows() > 0).map(|rows| Part::Memory { rows, whole: false }),
        );
        merge_months(lake, source, parts).await
    }

    /// Per-player files are too large to rewrite, so each is live for the experiments it is the latest of.
    async fn revise_units(&self) -> Result<Vec<Part>> {
        let source = Source::AbUnits;
        let mut files: Vec<LiveFile> = self.before.iter().filter(|live| live.source == source).cloned().collect();
        let mut expired = BTreeSet::new();
        if self.replaced.iter().any(|file| file.source == source) {
            expired.extend(self.state.all::<ExpiredFile>().await?.into_iter().map(|file| file.path));
            let others = self.state.source_files(source).await?.into_iter();
            files = others.filter(|other| other.batch != self.candidate.date).map(live_file).collect();
        }
        let mut parts: Vec<_> = files.into_iter().map(|live| (live.batch, Part::Stored(live))).collect();
        if let Some(units) = &self.candidate.units {
            let (path, columns, experiments) =
                (units.draft.path().to_owned(), units.columns.clone(), units.summaries.keys().cloned().collect());
            parts.push((self.candidate.date, Part::Draft { path, columns, experiments }));
        }
        parts.sort_by_key(|(batch, _)| std::cmp::Reverse(*batch));
        let mut seen = BTreeSet::new();
        parts.retain_mut(|(_, part)| match part {
            Part::Stored(LiveFile { experiments, .. }) | Part::Draft { experiments, .. } => {
                experiments.retain(|experiment| seen.insert(experiment.clone()));
                !experiments.is_empty()
            }
            Part::Memory { .. } => false,
        });
        // An expired file still outranks older ones: no rows are better than stale ones.
        parts.retain(|(_, part)| !matches!(part, Part::Stored(live) if expired.contains(&live.path)));
        Ok(parts.into_iter().rev().map(|(_, part)| part).collect())
    }

    /// Writes and syncs the new files under a lease's `token`, and gives the manifest's changes.
    pub async fn stage(self, lake: &Lake, token: Seq) -> Result<Effects> {
        let Candidate { date, tables, units } = self.candidate;
        let mut effects = self.state.effects();
        effects.require_unchanged::<LiveFile>();
        effects.require_unchanged::<BatchFile>();
        effects.require_unchanged::<ExpiredFile>();
        self.replaced.iter().for_each(|file| effects.remove(file));
        self.state.unit_summaries_on(date).await?.iter().for_each(|summary| effects.remove(summary));

        let ledger_id = self.state.ledger_id().await?;
        let path = |source| super::tidy::new_path(source, &ledger_id, token);
        let mut delivered = BTreeMap::new();
        for (source, table) in tables {
            let file = lake.write(source, &table, path(source)).await?;
            delivered.insert(source, BatchFile { batch: date, source, file, experiments: Vec::new() });
        }
        if let Some(Units { draft, rows, columns, summaries }) = units {
            let (source, experiments) = (Source::AbUnits, summaries.keys().cloned().collect());
            let file = lake.keep(draft, rows, columns, path(source)).await?;
            delivered.insert(source, BatchFile { batch: date, source, file, experiments });
            summaries
                .into_iter()
                .for_each(|(experiment, summary)| effects.put(&UnitSummary { experiment, date, summary }));
        }
        delivered.values().for_each(|file| effects.put(file));

        let mut gone: BTreeMap<_, _> = self.before.into_iter().map(|live| (live.path.clone(), live)).collect();
        for (source, parts) in self.after {
            for part in parts {
                let own = || delivered.get(&source).cloned().map(live_file);
                let live = match part {
                    Part::Stored(live) => Some(live),
                    Part::Memory { whole: true, .. } => own(),
                    Part::Draft { experiments, .. } => own().map(|live| LiveFile { experiments, ..live }),
                    Part::Memory { rows, .. } => {
                        let (batch, file) =
                            (rows::latest_batch(&rows).unwrap_or(date), lake.write(source, &rows, path(source)).await?);
                        Some(live_file(BatchFile { batch, source, file, experiments: Vec::new() }))
                    }
                };
                if let Some(live) = live.filter(|live| gone.remove(&live.path).as_ref() != Some(live)) {
                    effects.put(&live);
                }
            }
        }
        gone.values().for_each(|live| effects.remove(live));
        Ok(effects)
    }
}

fn live_file(BatchFile { batch, source, file, experiments }: BatchFile) -> LiveFile {
    LiveFile { path: file.path.clone(), source, batch, file, experiments }
}

/// Merges the parts that lie within one month when there are many, or when the month is over.
async fn merge_months(lake: &Lake, source: Source, parts: Vec<Part>) -> Result<Vec<Part>> {
    let month = |date: Date| (date.year(), date.month());
    let within =
        |part: &Part| part.dates(source).map(|(first, last)| (month(first), month(last))).filter(|(a, b)| a == b);
    let months: BTreeMap<_, _> = parts.into_iter().into_group_map_by(within).into_iter().collect();
    let latest = months.keys().next_back().copied().flatten();
    let mut merged = Vec::new();
    for (month, parts) in months {
        if month.is_none() || parts.len() < if month == latest { MERGE_AT } else { 2 } {
            merged.extend(parts);
            continue;
        }
        let mut batches = Vec::new();
        for part in &parts {
            batches.push(part.read(lake).await?);
        }
        merged.push(Part::Memory { rows: rows::concat(&batches)?, whole: false });
    }
    Ok(merged)
}
