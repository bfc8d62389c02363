//! One per-player or snapshot file, with no workspace.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;
use itertools::Itertools;

use super::batch::read_tables;
use super::faults::{Fault, Faults, problem, shown};
use super::inbox::stem;
use super::names::{Spellings, key, synonyms};
use super::reader::Reader;
use super::{format, units};
use crate::config::Config;
use crate::config::metrics::Metric;
use crate::config::sources::SourceConfig;
use crate::domain::format::counted;
use crate::domain::{Date, ExperimentId, Snapshot, Source};
use crate::error::{Context, Error, Result};
use crate::stats::ExperimentSummary;

#[derive(Clone, Debug, Default)]
pub struct FileOptions {
    /// The headers of these three columns, if not their own names.
    pub unit: Option<String>,
    pub variant: Option<String>,
    pub experiment: Option<String>,
    /// With none, every number or true/false column but ids and `pre_` ones.
    pub metrics: Vec<String>,
    /// Caps and ratios.
    pub definitions: BTreeMap<String, Metric>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Figures {
    Units(BTreeMap<ExperimentId, ExperimentSummary>),
    Snapshots(Vec<Snapshot>),
}

/// Blocks while it reads. A metric is named as its definition spells it, else as it was asked for, else by its
/// [`super::column_name`].
pub fn figures(path: &Path, options: &FileOptions) -> Result<Figures> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let copy = spool(path)?;
    let path = copy.as_ref().map_or(path, |copy| copy.path());
    let [players, snapshots] = [Source::AbUnits, Source::AbSnapshots].map(|source| reader(source, &name, options));
    let mut faults = Faults::default();
    let fit = |headers: &[String]| players.layout.fit(headers).max(snapshots.layout.fit(headers));
    let sheet = format::open(path, &players.options, &fit).map_err(|stop| stop.in_file(&name));
    let figures = match faults.absorb(sheet)? {
        Some(sheet) if is_summary(&sheet.headers, &players) => {
            read_snapshots(path, &name, &snapshots, options, &mut faults)?.map(Figures::Snapshots)
        }
        Some(_) => read_units(path, &name, &players, options, &mut faults)?.map(Figures::Units),
        None => None,
    };
    let (problems, warnings) = faults.finish();
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    match figures {
        _ if !problems.is_empty() => {
            let refusal =
                Error::refused(format!("{name} refused: {}", counted(problems.len(), "problem"))).details(&problems);
            Err(problems.iter().map(advice).unique().fold(refusal, Error::hint))
        }
        Some(Figures::Units(rows)) if !rows.is_empty() => Ok(Figures::Units(rows)),
        Some(Figures::Snapshots(rows)) if !rows.is_empty() => Ok(Figures::Snapshots(rows)),
        _ => Err(Error::refused(format!("{name} has a header and no rows")).hint("export it again")),
    }
}

/// A file that names its players is read as players, whatever else it has.
fn is_summary(headers: &[String], players: &Reader) -> bool {
    let names_metrics = |header: &String| key(header) == "metric" || synonyms("metric").contains(&header.as_str());
    headers.iter().any(names_metrics) && !players.layout.fit(headers).complete
}

/// There is no `reckon.toml` here, so advice names flags and edits instead of settings.
fn advice(problem: &crate::ledger::batches::Problem) -> String {
    match problem.rule.as_str() {
        "missing_column" => "name the file's columns with --unit, --variant and --metric; \
            a snapshot file needs variant, metric, n, and mean or sum"
            .into(),
        _ if problem.advice.contains("`text_columns`") => {
            "correct or empty the cell, or choose metrics with --metric".into()
        }
        _ => problem.advice.split(", or set ").next().unwrap_or_default().into(),
    }
}

/// A pipe can be read only once, and some files take two passes.
fn spool(path: &Path) -> Result<Option<tempfile::NamedTempFile>> {
    let copy = || {
        let (mut input, mut copy) = (std::fs::File::open(path)?, tempfile::NamedTempFile::new()?);
        std::io::copy(&mut input, &mut copy).map(|_| copy)
    };
    (!path.is_file()).then(copy).transpose().context(|| path.display())
}

fn reader(source: Source, file: &str, options: &FileOptions) -> Reader {
    let named = [("unit", &options.unit), ("variant", &options.variant), ("experiment", &options.experiment)];
    let is_own = |ours: &str, theirs: &str| source.key().contains(&ours) && (ours != theirs || ours == "experiment");
    let columns = named.into_iter().filter_map(|(ours, theirs)| Some((ours.to_owned(), theirs.clone()?)));
    let stem =
        stem(file).or(file.rsplit_once('.').map(|(stem, _)| stem)).filter(|stem| !stem.is_empty()).unwrap_or(file);
    let settings = SourceConfig {
        columns: columns.filter(|(ours, theirs)| is_own(ours, theirs)).collect(),
        values: [("experiment".into(), stem.into()), ("date".into(), Date::default().to_string())].into(),
        ..SourceConfig::default()
    };
    let config = Config { sources: [(source, settings)].into(), ..Config::default() };
    let spellings = Spellings::of_metrics(options.metrics.iter().chain(options.definitions.keys()));
    Reader { spellings, ..Reader::new(&config, source, None) }
}

fn read_units(
    path: &Path,
    name: &str,
    reader: &Reader,
    options: &FileOptions,
    faults: &mut Faults,
) -> Result<Option<BTreeMap<ExperimentId, ExperimentSummary>>> {
    let input = units::Input { names: vec![name.to_owned()], open: &|_| reader.open(path) };
    let request = units::Request { metrics: &options.metrics, definitions: &options.definitions };
    let read = units::read(&input, reader, &request, None, faults);
    Ok(faults.absorb(read)?.flatten().map(|summaries| summaries.experiments))
}

fn read_snapshots(
    path: &Path,
    name: &str,
    reader: &Reader,
    options: &FileOptions,
    faults: &mut Faults,
) -> Result<Option<Vec<Snapshot>>> {
    let tables = read_tables(&[name.to_owned()], |_| reader.open(path), reader, faults)?;
    let Some(table) = tables.and_then(|mut tables| tables.pop()).filter(|_| faults.is_sound()) else { return Ok(None) };
    let result = crate::catalog::Table { schema: table.batch.schema(), batches: vec![table.batch] };
    let (mut rows, mut own): (Vec<Snapshot>, _) = (result.deserialize()?, Faults::default());
    check_snapshots(&rows, &table.lines, &mut own);
    for metric in options.metrics.iter().filter(|metric| !rows.iter().any(|row| key(&row.metric) == key(metric))) {
        let message = format!("has no rows for the metric {}", shown(metric));
        own.push(problem(
            "missing_metric",
            None,
            message,
            format!("it has {}", rows.iter().map(|row| &row.metric).unique().join(", ")),
        ));
    }
    faults.merge(own, name);
    let asked = options.metrics.iter().map(|metric| reader.spellings.metric(metric)).collect_vec();
    rows.retain(|row| asked.is_empty() || asked.contains(&row.metric));
    Ok(Some(rows))
}

/// The rules on snapshot rows that a batch meets at the gate.
fn check_snapshots(rows: &[Snapshot], lines: &[u64], faults: &mut Faults) {
    let mut seen = HashMap::default();
    for (row, &line) in rows.iter().zip(lines) {
        let cells = || vec![row.experiment.to_string(), row.variant.clone(), row.metric.clone()];
        if let Some(first) = seen.insert((row.date, &row.experiment, &row.variant, &row.metric), line) {
            let advice = "keep one row for each date, experiment, variant and metric";
            let message = || format!("duplicate key: {} repeats line {first}", cells().join(", "));
            faults.add("duplicate_key", "", line, || Fault { message: message(), advice, cells: cells() });
        }
        for (column, _) in [("n", row.n < 0), ("variance", row.variance.is_some_and(|variance| variance < 0.0))]
            .into_iter()
            .filter(|rule| rule.1)
        {
            let advice = "correct the query that wrote the row";
            faults.add("impossible_row", column, line, || Fault {
                message: format!("{column} is negative"),
                advice,
                cells: cells(),
            });
        }
    }
}
