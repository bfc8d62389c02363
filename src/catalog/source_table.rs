//! A source's view: only the files that a query's dates need are read.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::datatypes::{Date32Type, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::{ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl};
use datafusion::datasource::{MemTable, ViewTable, provider_as_source};
use datafusion::error::DataFusionError;
use datafusion::logical_expr::{
    BinaryExpr, Expr, LogicalPlanBuilder, Operator, TableProviderFilterPushDown, TableType, col, lit,
};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::scalar::ScalarValue;

use super::views::Views;
use crate::domain::{Date, Source};
use crate::error::{Error, Result};
use crate::lake::Part;
use crate::ledger::manifest::ExpiredFile;

#[derive(Debug)]
pub(super) struct SourceTable {
    views: Views,
    source: Source,
    schema: SchemaRef,
}

impl SourceTable {
    pub fn new(views: &Views, source: Source) -> Self {
        Self { views: views.clone(), source, schema: views.schema(source) }
    }

    /// The files that hold all its rows; none if some are in the ledger or in memory, or there are no rows.
    #[cfg(feature = "ballista")]
    pub fn stored_files(&self) -> Option<Vec<crate::ledger::manifest::StoredFile>> {
        let file = |part: &Part| if let Part::Stored(live) = part { Some(live.file.clone()) } else { None };
        let files: Vec<_> = self.views.parts(self.source).iter().map(file).collect::<Option<_>>()?;
        (self.source.is_daily() && !files.is_empty()).then_some(files)
    }
}

#[async_trait::async_trait]
impl TableProvider for SourceTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>, DataFusionError> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>, DataFusionError> {
        let table = self.views.read(self.source, dates_needed(filters)).await.map_err(super::engine::carry)?;
        MemTable::try_new(table.schema, vec![table.batches])?.scan(session, projection, &[], limit).await
    }
}

/// A range that holds every row that can pass `filters`. The optimizer has already put constants on the right.
fn dates_needed(filters: &[Expr]) -> RangeInclusive<Date> {
    let (mut first, mut last) = (Date::MIN, Date::MAX);
    for filter in filters {
        if let Expr::BinaryExpr(BinaryExpr { left, op, right }) = filter
            && let (Expr::Column(column), Expr::Literal(ScalarValue::Date32(Some(day)), _)) = (&**left, &**right)
            && column.name == "date"
            && let Some(date) = Date32Type::to_naive_date_opt(*day)
        {
            if matches!(op, Operator::Eq | Operator::Gt | Operator::GtEq) {
                first = first.max(date);
            }
            if matches!(op, Operator::Eq | Operator::Lt | Operator::LtEq) {
                last = last.min(date);
            }
        }
    }
    first..=last
}

pub(super) fn parquet_table(files: Vec<url::Url>, schema: SchemaRef) -> Result<Arc<dyn TableProvider>> {
    let files = files.into_iter().map(|url| ListingTableUrl::try_new(url, None)).collect::<Result<_, _>>()?;
    let options = ListingOptions::new(Arc::new(ParquetFormat::new()));
    let config = ListingTableConfig::new_with_multi_paths(files).with_listing_options(options).with_schema(schema);
    Ok(Arc::new(ListingTable::try_new(config)?))
}

/// `ab_units` streams from stock Parquet tables, each filtered to the experiments it is the latest of.
pub(super) async fn units(views: &Views) -> Result<Arc<dyn TableProvider>> {
    let (lake, schema) = (&views.workspace.lake, views.schema(Source::AbUnits));
    let mut union: Option<LogicalPlanBuilder> = None;
    for part in views.parts(Source::AbUnits) {
        let (url, experiments) = match part {
            Part::Stored(live) => {
                if let Err(error) = lake.require(&live.file).await {
                    let expired = views.workspace.ledger.state().await?.get::<ExpiredFile>(&live.path).await?;
                    let gone = format!(
                        "the per-player rows of {} were interim, and only their summaries are kept",
                        live.batch
                    );
                    return Err(expired.map_or(error, |_| Error::refused(gone).hint("see `storage.keep_interim_days`")));
                }
                (lake.url(&live.path)?, &live.experiments)
            }
            Part::Draft { path, experiments, .. } => (
                url::Url::from_file_path(path).map_err(|()| Error::failed("a draft's path is not absolute"))?,
                experiments,
            ),
            Part::Memory { .. } => continue,
        };
        let current = col("experiment").in_list(experiments.iter().map(|id| lit(&**id)).collect(), false);
        let scan =
            LogicalPlanBuilder::scan("ab_units", provider_as_source(parquet_table(vec![url], schema.clone())?), None)?
                .filter(current)?;
        union = Some(match union {
            Some(union) => union.union(scan.build()?)?,
            None => scan,
        });
    }
    Ok(match union {
        Some(union) => Arc::new(ViewTable::new(union.build()?, None)),
        None => Arc::new(MemTable::try_new(schema, vec![Vec::new()])?),
    })
}
