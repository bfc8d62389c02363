//! The gate's SQL files: checks in `queries/checks/` and core reports in `queries/reports/`.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use arrow::array::RecordBatch;
use datafusion::sql::sqlparser::ast::visit_relations;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;
use itertools::Itertools;

use super::fault::{Fault, Nature};
use super::offered::Offered;
use crate::catalog::{Catalog, Table};
use crate::domain::{Date, Source, Word};
use crate::error::{Error, Kind, Result};
use crate::lake::rows;
use crate::workspace::Workspace;

pub(super) const CHECKS: &str = "queries/checks";
const REPORTS: &str = "queries/reports";
/// Before a source's name, it names the view of the batch's own rows.
const OWN: &str = "batch_";

pub(super) struct Query {
    pub path: String,
    /// The file's name without `.sql`.
    pub name: String,
    pub sql: String,
    /// The sources that it reads, in order, and for each whether it reads only the batch's own rows.
    reads: Vec<(Source, bool)>,
}

impl Query {
    pub fn load(workspace: &Workspace, folder: &str) -> Result<Vec<Self>> {
        let load = |path: String| {
            let sql = workspace.defaults.read(&path)?.into_owned();
            let name = path.trim_start_matches(folder).trim_start_matches('/').trim_end_matches(".sql").to_owned();
            Ok(Self { reads: reads(&sql), path, name, sql })
        };
        workspace.defaults.list(folder, ".sql")?.into_iter().map(load).collect()
    }

    /// The value of a `-- key: value` comment.
    pub fn note(&self, key: &str) -> Option<&str> {
        let notes = self.sql.lines().filter_map(|line| line.trim().strip_prefix("--")?.split_once(':'));
        notes.filter(|(name, _)| name.trim().eq_ignore_ascii_case(key)).map(|(_, value)| value.trim()).next()
    }

    /// The sources that it reads and that the batch has rows for.
    pub fn sources(&self, offered: &Offered) -> Vec<Source> {
        self.reads.iter().map(|(source, _)| *source).filter(|source| offered.has_rows(*source)).unique().collect()
    }

    /// Whether this batch can change its answer. A file of nothing but comments is switched off.
    pub fn concerns(&self, preview: &Catalog, offered: &Offered) -> bool {
        let mut needs = self.note("needs").into_iter().flat_map(|names| names.split(','));
        self.sql.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with("--"))
            && needs.all(|name| Source::from_word(name.trim()).is_none_or(|source| preview.has_rows(source)))
            && self.reads.iter().all(|&(source, own)| !own || offered.has_rows(source))
            && (self.reads.is_empty() || !self.sources(offered).is_empty())
    }

    /// Its rows, or the fault that it cannot run. A failure of the stores is no fault of the batch.
    pub async fn attempt(&self, preview: &Catalog, offered: &Offered, rule: &str) -> Result<Result<Table, Fault>> {
        let spans = self.sources(offered).into_iter().filter_map(|source| rows::dates(source, offered.table(source)?));
        let first = spans.map(|(first, _)| first).fold(offered.date, Date::min);
        match self.run(preview, first, offered.date).await {
            Err(error) if error.kind == Kind::Refused => {
                let mut fault =
                    Fault::new(Nature::Broken, rule, error.message, "fix the query, or the data it stumbles on");
                fault.problem.file = Some(self.path.clone());
                Ok(Err(fault))
            }
            result => result.map(Ok),
        }
    }

    async fn run(&self, catalog: &Catalog, first: Date, date: Date) -> Result<Table> {
        let checks = &catalog.workspace().config.checks;
        let params = [
            ("date", date.into()),
            ("first", first.into()),
            ("within", checks.reconcile_within.into()),
            ("overlap", i64::from(checks.placements_overlap).into()),
        ];
        catalog.query(&self.sql, if self.sql.contains('$') { &params } else { &[] }).await
    }
}

/// SQL that does not parse reads nothing, so it is always run, and the engine says what is wrong.
fn reads(sql: &str) -> Vec<(Source, bool)> {
    let mut reads = Vec::new();
    let _ = visit_relations(&Parser::parse_sql(&GenericDialect, sql).unwrap_or_default(), |relation| {
        let name = relation.0.last().and_then(|part| part.as_ident()).map(|name| name.value.to_lowercase());
        let name = name.unwrap_or_default();
        let own = name.strip_prefix(OWN);
        reads.extend(Source::from_word(own.unwrap_or(&name)).map(|source| (source, own.is_some())));
        ControlFlow::<()>::Continue(())
    });
    reads
}

/// The name and text of every check and core report.
pub(super) fn texts(workspace: &Workspace) -> Result<Vec<(String, String)>> {
    let paths = [workspace.defaults.list(CHECKS, ".sql")?, workspace.defaults.list(REPORTS, ".sql")?].concat();
    paths.into_iter().map(|path| workspace.defaults.read(&path).map(|sql| (path, sql.into_owned()))).collect()
}

pub(super) fn with_batch_tables(preview: Catalog, tables: &BTreeMap<Source, RecordBatch>) -> Result<Catalog> {
    tables.iter().try_fold(preview, |catalog, (&source, table)| {
        let table = rows::conform(table, &rows::schema(source, [rows::columns(table)]))?;
        Ok(catalog.with_table(&format!("{OWN}{source}"), table))
    })
}

/// Builds each core report that the batch feeds, and gives the faults of those that fail.
pub(super) async fn build_core_reports(preview: &Catalog, offered: &Offered) -> Result<Vec<Fault>> {
    let mut faults = Vec::new();
    for report in Query::load(preview.workspace(), REPORTS)?.iter().filter(|report| report.concerns(preview, offered)) {
        faults.extend(report.attempt(preview, offered, "core_report").await?.err());
    }
    Ok(faults)
}

/// One core report for one date, from the published rows.
pub async fn core_report(catalog: &Catalog, name: &str, date: Date) -> Result<Table> {
    let reports = Query::load(catalog.workspace(), REPORTS)?;
    let names = reports.iter().map(|report| &report.name).join(", ");
    let unknown = || Error::usage(format!("there is no core report {name:?}")).hint(format!("the reports are {names}"));
    reports.iter().find(|report| report.name == name).ok_or_else(unknown)?.run(catalog, date, date).await
}
