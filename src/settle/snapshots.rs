//! Reads some experiments' snapshots from the lake, as Arrow columns, and their summaries from the ledger.

use arrow::array::{Array, ArrowPrimitiveType, AsArray, Date32Array, PrimitiveArray, RecordBatch, StringArray};
use arrow::datatypes::{Date32Type, Float64Type, Int64Type};
use foldhash::HashMap;

use super::series::{Row, Series};
use crate::catalog::Catalog;
use crate::domain::{Date, ExperimentId, Source};
use crate::error::{Error, Result};
use crate::ledger::manifest::UnitSummary;
use crate::ledger::settlements::Terms;

pub(super) struct Snapshots {
    /// The first day that belongs to each experiment.
    starts: HashMap<ExperimentId, Date>,
    batches: Vec<RecordBatch>,
    summaries: Vec<UnitSummary>,
}

impl Snapshots {
    /// Opens only the files dated from the earliest of these experiments' starts.
    pub async fn read(catalog: &Catalog, experiments: Vec<&Terms>) -> Result<Self> {
        let start = |terms: &Terms| terms.listed.start_date.min(terms.plan().start_date);
        let starts: HashMap<_, _> =
            experiments.into_iter().map(|terms| (terms.experiment.clone(), start(terms))).collect();
        let batches = match starts.values().min() {
            Some(first) => catalog.read(Source::AbSnapshots, *first..=Date::MAX).await?.batches,
            None => Vec::new(),
        };
        let summaries = catalog.state().unit_summaries(&starts.keys().cloned().collect::<Vec<_>>()).await?;
        Ok(Self { starts, batches, summaries })
    }

    /// A series for each of the experiments, even one with no snapshot.
    pub fn series(&self) -> Result<HashMap<&str, Series<'_>>> {
        let mut found: HashMap<&str, _> =
            self.starts.iter().map(|(id, start)| (&**id, (*start, Vec::new(), Vec::new()))).collect();
        for batch in &self.batches {
            let (ids, arms, metrics) = (texts(batch, "experiment")?, texts(batch, "variant")?, texts(batch, "metric")?);
            let (days, counts) = (column::<Date32Type>(batch, "date")?, column::<Int64Type>(batch, "n")?);
            let (means, variances) = (column::<Float64Type>(batch, "mean")?, column::<Float64Type>(batch, "variance")?);
            for at in 0..batch.num_rows() {
                let Some((start, rows, _)) = found.get_mut(ids.value(at)) else { continue };
                let Some(date) = date_at(days, at).filter(|date| date >= start) else { continue };
                let n = cell(counts, at).and_then(|n| n.try_into().ok()).unwrap_or(0);
                let (arm, metric) = (arms.value(at), metrics.value(at));
                rows.push(Row { date, arm, metric, n, mean: cell(means, at), variance: cell(variances, at) });
            }
        }
        for UnitSummary { experiment, date, summary } in &self.summaries {
            if let Some((_, _, units)) = found.get_mut(&**experiment).filter(|(start, ..)| date >= start) {
                units.push((*date, summary));
            }
        }
        Ok(found.into_iter().map(|(id, (_, rows, units))| (id, Series::new(rows, units))).collect())
    }
}

pub(super) fn texts<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a StringArray> {
    batch.column_by_name(name).and_then(AsArray::as_string_opt).ok_or_else(|| lacks(name))
}

pub(super) fn column<'a, T: ArrowPrimitiveType>(batch: &'a RecordBatch, name: &str) -> Result<&'a PrimitiveArray<T>> {
    batch.column_by_name(name).and_then(AsArray::as_primitive_opt).ok_or_else(|| lacks(name))
}

pub(super) fn date_at(days: &Date32Array, row: usize) -> Option<Date> {
    cell(days, row).and_then(Date::from_epoch_days)
}

fn cell<T: ArrowPrimitiveType>(column: &PrimitiveArray<T>, row: usize) -> Option<T::Native> {
    column.is_valid(row).then(|| column.value(row))
}

fn lacks(name: &str) -> Error {
    Error::failed(format!("a published file about experiments lacks its `{name}` column")).hint("run `reckon verify`")
}
