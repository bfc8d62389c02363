//! From a view's name to its table.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::SchemaRef;
use datafusion::catalog::{SchemaProvider, TableProvider};
use datafusion::datasource::MemTable;
use datafusion::error::DataFusionError;
use strum::VariantArray;

use super::source_table::{self, SourceTable};
use super::{Limits, Table, ledger_table};
use crate::domain::{Date, Source, Word};
use crate::error::{Error, Result};
use crate::lake::{Part, rows};
use crate::ledger::deliveries::{EmittedChange, EmittedExperiment};
use crate::ledger::{self, State};
use crate::workspace::Workspace;

#[derive(Clone, Debug)]
pub(super) struct Views {
    pub workspace: Workspace,
    pub state: State,
    pub parts: Arc<BTreeMap<Source, Vec<Part>>>,
    pub extra: BTreeMap<String, RecordBatch>,
    pub limits: Limits,
}

impl Views {
    pub fn new(workspace: &Workspace, state: &State, parts: BTreeMap<Source, Vec<Part>>) -> Self {
        let (workspace, state) = (workspace.clone(), state.clone());
        Self { workspace, state, parts: Arc::new(parts), extra: BTreeMap::new(), limits: Limits::default() }
    }

    pub fn parts(&self, source: Source) -> &[Part] {
        self.parts.get(&source).map_or(&[], Vec::as_slice)
    }

    pub fn schema(&self, source: Source) -> SchemaRef {
        rows::schema(source, self.parts(source).iter().map(Part::columns))
    }

    pub fn names(&self) -> Vec<String> {
        let sources = Source::VARIANTS.iter().filter(|source| self.limits.per_player || **source != Source::AbUnits);
        let ledger = ledger::views().flat_map(|view| [view.name.to_owned(), format!("{}_history", view.name)]);
        sources.map(Source::to_string).chain(self.extra.keys().cloned()).chain(ledger).collect()
    }

    pub async fn read(&self, source: Source, dates: RangeInclusive<Date>) -> Result<Table> {
        let schema = self.schema(source);
        let mut batches = Vec::new();
        for part in self.parts(source).iter().filter(|part| part.overlaps(source, (*dates.start(), *dates.end()))) {
            let mut batch = part.read(&self.workspace.lake).await?;
            if part.dates(source).is_some_and(|(first, last)| !dates.contains(&first) || !dates.contains(&last)) {
                batch = rows::dated(&batch, &dates, true)?;
            }
            batches.push(rows::conform(&batch, &schema)?);
        }
        let emitted = self.emitted(source, &schema, &batches).await?;
        batches.extend(emitted);
        Ok(Table { schema, batches })
    }

    /// The changes or experiments that delivery emitted and that no batch has reported yet.
    async fn emitted(
        &self,
        source: Source,
        schema: &SchemaRef,
        reported: &[RecordBatch],
    ) -> Result<Option<RecordBatch>> {
        if source.is_daily() {
            return Ok(None);
        }
        let ids =
            reported.iter().filter_map(|batch| batch.column_by_name(source.replaced_by())?.as_string_opt::<i32>());
        let known: HashSet<&str> = ids.flatten().flatten().collect();
        let mut decoder = arrow::json::ReaderBuilder::new(schema.clone()).build_decoder()?;
        if source == Source::Changes {
            let rows = self.state.all::<EmittedChange>().await?.into_iter().filter(|row| !known.contains(&*row.id));
            decoder.serialize(&rows.map(|row| row.change).collect::<Vec<_>>())?;
        } else {
            let rows = self.state.all::<EmittedExperiment>().await?.into_iter().filter(|row| !known.contains(&*row.id));
            decoder.serialize(&rows.map(|row| row.experiment).collect::<Vec<_>>())?;
        }
        Ok(decoder.flush()?)
    }

    async fn resolve(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        let rows = match (self.extra.get(name), Source::from_word(name)) {
            (Some(rows), _) => rows.clone(),
            (None, Some(Source::AbUnits)) if !self.limits.per_player => {
                return Err(Error::refused("ab_units has a row for each player, and those are not shared here"));
            }
            (None, Some(Source::AbUnits)) => return source_table::units(self).await.map(Some),
            (None, Some(source)) => return Ok(Some(Arc::new(SourceTable::new(self, source)))),
            (None, None) => {
                let (name, history) = name.strip_suffix("_history").map_or((name, false), |name| (name, true));
                let Some(view) = ledger::views().find(|view| view.name == name) else { return Ok(None) };
                ledger_table::load(&self.state, view, history).await?
            }
        };
        Ok(Some(Arc::new(MemTable::try_new(rows.schema(), vec![vec![rows]])?)))
    }
}

#[async_trait::async_trait]
impl SchemaProvider for Views {
    fn table_names(&self) -> Vec<String> {
        self.names()
    }

    async fn table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>, DataFusionError> {
        self.resolve(name).await.map_err(super::engine::carry)
    }

    fn table_exist(&self, name: &str) -> bool {
        self.names().iter().any(|known| known == name)
    }
}
