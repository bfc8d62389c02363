//! A query's result.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::json::writer::{JsonArray, WriterBuilder};
use serde::de::DeserializeOwned;

use crate::error::{Context, Result};

#[derive(Clone, Debug)]
pub struct Table {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

impl Table {
    pub fn column_names(&self) -> Vec<&str> {
        self.schema.fields().iter().map(|field| field.name().as_str()).collect()
    }

    pub fn row_count(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    pub fn concat(&self) -> Result<RecordBatch> {
        Ok(arrow::compute::concat_batches(&self.schema, &self.batches)?)
    }

    /// An array of row objects, with dates as `YYYY-MM-DD` and unknowns as `null`.
    pub fn write_json(&self, out: impl std::io::Write) -> Result<()> {
        let mut writer = WriterBuilder::new().with_explicit_nulls(true).build::<_, JsonArray>(out);
        self.batches.iter().try_for_each(|batch| writer.write(batch))?;
        Ok(writer.finish()?)
    }

    /// Each row as a struct whose fields are named for the columns.
    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let mut json = Vec::new();
        self.write_json(&mut json)?;
        serde_json::from_slice(&json).context(|| format!("unexpected rows of {}", self.column_names().join(", ")))
    }

    /// Each row's cells, in the columns' order.
    pub fn cells(&self) -> Result<Vec<Vec<serde_json::Value>>> {
        let rows: Vec<serde_json::Map<_, _>> = self.deserialize()?;
        let names = self.column_names();
        Ok(rows
            .iter()
            .map(|row| names.iter().map(|name| row.get(*name).cloned().unwrap_or_default()).collect())
            .collect())
    }
}
