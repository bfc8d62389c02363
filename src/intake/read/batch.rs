//! Reading all of a date's files.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch, StringArray};
use arrow::compute::concat_batches;
use arrow::datatypes::{Field, Schema};
use itertools::Itertools;
use tokio::runtime::Handle;

use super::faults::{Faults, Reading, problem};
use super::format::{self, Sheet};
use super::inbox::Delivery;
use super::reader::Reader;
use super::table::{self, Table};
use super::{Contents, Inbox, Rows, units};
use crate::catalog::{self, Catalog};
use crate::domain::Source;
use crate::domain::schema::CellKind;
use crate::error::{Kind, Result};
use crate::lake::{self, Units};
use crate::ledger::batches::{FileRead, Problem};
use crate::workspace::Workspace;

/// The name of the file in a source's query.
const QUERIED: &str = "file";

/// Reads every file. What is wrong with one is a problem in the result, never an `Err`.
pub async fn contents(workspace: &Workspace, inbox: &Inbox) -> Result<Contents> {
    let (workspace, inbox, runtime) = (workspace.clone(), inbox.clone(), Handle::current());
    let read = move || {
        let mut contents =
            Contents { problems: inbox.problems.clone(), warnings: inbox.warnings.clone(), ..Contents::default() };
        for (source, files) in &inbox.files.iter().chunk_by(|file| file.source) {
            let reader = Reader::new(&workspace.config, source, Some(inbox.date));
            let job = Job {
                workspace: &workspace,
                runtime: &runtime,
                reader,
                files: files.collect(),
                faults: Faults::default(),
            };
            job.read_into(&mut contents)?;
        }
        inbox.require_unchanged().map(|()| contents)
    };
    tokio::task::spawn_blocking(read).await?
}

/// The reading of one source.
struct Job<'a> {
    workspace: &'a Workspace,
    runtime: &'a Handle,
    reader: Reader,
    files: Vec<&'a Delivery>,
    faults: Faults,
}

impl Job<'_> {
    fn read_into(mut self, contents: &mut Contents) -> Result<()> {
        let (source, mut rows) = (self.reader.source, Vec::new());
        let mut names = self.files.iter().map(|file| file.name.clone()).collect_vec();
        let result = match self.reader.settings.sql.clone() {
            Some(sql) => {
                names = vec![format!("{} (reshaped)", names.join(", "))];
                let result = self.reshape(&sql, &names[0])?;
                // The query has read the file's numbers, and gives them as numbers.
                self.reader.settings.decimal = None;
                result.map(Some)
            }
            None => Some(None),
        };
        if let Some(result) = result {
            let (reader, files) = (&self.reader, &self.files);
            let open = |index: usize| match &result {
                Some(table) => Ok(format::of_batches(&table.schema, &table.batches)),
                None => reader.open(&files[index].path),
            };
            if source == Source::AbUnits {
                let input = units::Input { names: names.clone(), open: &open };
                (contents.units, rows) = read_units(self.workspace, &input, reader, &mut self.faults)?;
            } else if let Some(tables) = read_tables(&names, open, reader, &mut self.faults)? {
                rows = tables.iter().map(|table| table.lines.len() as u64).collect();
                contents.tables.insert(source, join(&names, &tables)?);
            }
        }
        let counts = rows.into_iter().chain(std::iter::repeat(0));
        contents.files.extend(names.into_iter().zip(counts).map(|(file, rows)| FileRead { source, file, rows }));
        let (problems, warnings) = self.faults.finish();
        let own = |problem| Problem { source: Some(source), ..problem };
        contents.problems.extend(problems.into_iter().map(own));
        contents.warnings.extend(warnings.into_iter().map(own));
        Ok(())
    }

    /// The result of the source's query on its files. It sees no published data, so it gives the same on any night.
    fn reshape(&mut self, sql: &str, name: &str) -> Result<Option<catalog::Table>> {
        let (reader, names) = (self.reader.for_query(), self.files.iter().map(|file| file.name.clone()).collect_vec());
        let open = |index: usize| reader.open(&self.files[index].path);
        let tables = read_tables(&names, open, &reader, &mut self.faults)?;
        let Some(tables) = tables.filter(|_| self.faults.is_sound()) else { return Ok(None) };
        let rows = join(&names, &tables)?.batch;
        let columns = rows.schema_ref().fields().iter().map(|field| field.name()).join(", ");
        let (workspace, sql) = (self.workspace.clone(), sql.to_owned());
        let params = reader.date.iter().map(|date| ("date", catalog::Param::from(*date))).collect_vec();
        // Planning recurses deeply, so it runs where the runtime has made room for that.
        let query = self.runtime.spawn(async move {
            let catalog = Catalog::open(&workspace, &workspace.ledger.state().await?.at(0)).await?;
            catalog.with_table(QUERIED, rows).query(&sql, &params).await
        });
        match self.runtime.block_on(query)? {
            Err(error) if error.kind == Kind::Refused => {
                let advice = format!("correct `sources.{}.sql`; the table `{QUERIED}` has {columns}", reader.source);
                self.faults
                    .push(Problem { file: Some(name.into()), ..problem("reshape", None, error.message, advice) });
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

/// A table for each file, or none if any of them cannot be read.
pub fn read_tables(
    names: &[String],
    open: impl Fn(usize) -> Reading<Sheet>,
    reader: &Reader,
    faults: &mut Faults,
) -> Result<Option<Vec<Table>>> {
    let mut tables = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let mut own = Faults::default();
        let table = open(index).and_then(|sheet| table::read(sheet, reader, &mut own));
        tables.push(own.absorb(table)?.flatten());
        faults.merge(own, name);
    }
    Ok(tables.into_iter().collect())
}

fn read_units(
    workspace: &Workspace,
    input: &units::Input,
    reader: &Reader,
    faults: &mut Faults,
) -> Result<(Option<Units>, Vec<u64>)> {
    let (draft, request) =
        (workspace.lake.draft()?, units::Request { metrics: &[], definitions: &workspace.config.metrics });
    let read = units::read(input, reader, &request, Some(draft.file()), faults);
    let Some(units::Summaries { experiments, rows, columns }) = faults.absorb(read)?.flatten() else {
        return Ok((None, Vec::new()));
    };
    let units = Units { draft, rows: rows.iter().sum(), columns, summaries: experiments };
    Ok((Some(units).filter(|units| units.rows > 0), rows))
}

/// The files' rows end to end, under every column that any of them has.
fn join(names: &[String], tables: &[Table]) -> Result<Rows> {
    let mut kinds: BTreeMap<String, (usize, CellKind)> = BTreeMap::new();
    for (place, (name, kind)) in tables.iter().flat_map(|table| lake::rows::columns(&table.batch)).enumerate() {
        kinds.entry(name).and_modify(|(_, known)| *known = known.widen(kind)).or_insert((place, kind));
    }
    let fields = kinds.into_iter().sorted_by_key(|(_, (place, _))| *place);
    let schema =
        Arc::new(Schema::new(fields.map(|(name, (_, kind))| Field::new(name, kind.data_type(), true)).collect_vec()));
    let batches: Vec<RecordBatch> =
        tables.iter().map(|table| lake::rows::conform(&table.batch, &schema)).try_collect()?;
    let files = names.iter().zip(tables).flat_map(|(name, table)| std::iter::repeat_n(name, table.lines.len()));
    Ok(Rows {
        batch: concat_batches(&schema, &batches)?,
        file: StringArray::from_iter_values(files.collect_vec()),
        line: Int64Array::from_iter_values(tables.iter().flat_map(|table| &table.lines).map(|line| *line as i64)),
    })
}
