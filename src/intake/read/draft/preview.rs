//! Reading an export as it was drafted, for its rows, its totals and what stands in the way.

use std::collections::BTreeMap;
use std::path::Path;

use arrow::array::AsArray;
use arrow::compute::{cast, sum};
use arrow::datatypes::{DataType, Float64Type};
use itertools::Itertools;

use super::Draft;
use crate::config::Config;
use crate::config::sources::SourceConfig;
use crate::domain::{Date, Source};
use crate::error::Result;
use crate::intake::read::batch::read_tables;
use crate::intake::read::faults::Faults;
use crate::intake::read::reader::Reader;
use crate::intake::read::table::Table;
use crate::intake::read::units;

impl Draft {
    fn settings(&self) -> SourceConfig {
        let dated = self.is_dated_by_name.then(|| ("date".to_owned(), "{date}".to_owned()));
        SourceConfig { columns: self.columns.clone(), values: dated.into_iter().collect(), ..SourceConfig::default() }
    }

    /// Reads the file as drafted, without the columns that it lacks.
    pub(super) fn preview(&mut self, file: &Path, name: &str, date: Option<Date>) -> Result<()> {
        let Some(source) = self.source else { return Ok(()) };
        let mut reader =
            Reader::new(&Config { sources: [(source, self.settings())].into(), ..Config::default() }, source, date);
        for wanted in reader.layout.wanted.iter_mut().filter(|wanted| self.lacking.contains(&wanted.name)) {
            wanted.required = false;
            wanted.value = (source == Source::AbUnits).then(|| "?".into());
        }
        let (mut faults, names) = (Faults::default(), vec![name.to_owned()]);
        if source == Source::AbUnits {
            let request = units::Request { metrics: &[], definitions: &BTreeMap::new() };
            let read = units::read(
                &units::Input { names, open: &|_| reader.open(file) },
                &reader,
                &request,
                None,
                &mut faults,
            );
            if let Some(read) = faults.absorb(read)?.flatten() {
                self.rows = read.rows.iter().sum();
                for (name, metric) in
                    read.experiments.values().flat_map(|all| all.arms.values()).flat_map(|arm| &arm.metrics)
                {
                    *self.totals.entry(name.clone()).or_default() += metric.moments.mean * metric.moments.n as f64;
                }
            }
        } else if let Some(table) =
            read_tables(&names, |_| reader.open(file), &reader, &mut faults)?.and_then(|mut all| all.pop())
        {
            self.describe(source, &table)?;
        }
        self.questions.extend(faults.finish().0.iter().map(|problem| format!("{problem}: {}", problem.advice)));
        Ok(())
    }

    fn describe(&mut self, source: Source, Table { batch, .. }: &Table) -> Result<()> {
        self.rows = batch.num_rows() as u64;
        self.last_date = self.last_date.or(crate::lake::rows::dates(source, batch).map(|(_, last)| last));
        for spec in
            source.columns().iter().filter(|spec| Source::TIERS.contains(&source) && spec.kind.data_type().is_numeric())
        {
            if let Some(column) = batch.column_by_name(spec.name) {
                let total = sum(cast(column, &DataType::Float64)?.as_primitive::<Float64Type>());
                self.totals.insert(spec.name.into(), total.unwrap_or(0.0));
            }
        }
        let keys = source.key().iter().filter_map(|name| batch.column_by_name(name)).cloned().collect_vec();
        let fields = keys.iter().map(|column| arrow::row::SortField::new(column.data_type().clone())).collect();
        let rows = arrow::row::RowConverter::new(fields)?.convert_columns(&keys)?;
        if !keys.is_empty() && !rows.iter().all_unique() {
            let key = source.key().join(", ");
            self.questions
                .push(format!("it has several rows for one {key}: set `sql` to a query over `file` that groups them"));
        }
        Ok(())
    }
}
