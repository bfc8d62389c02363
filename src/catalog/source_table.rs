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

/// `ab_units` streams from stock Parquet tables, each filtered to the experiments it is the latest of.
pub(super) async fn units(views: &Views) -> Result<Arc<dyn TableProvider>> {
    let (lake, schema) = (&views.workspace.lake, views.schema(Source::AbUnits));
    let mut union: Option<LogicalPlanBuilder> = None;
    for part in views.parts(Source::AbUnits) {
        let (url, experiments) = match part {
            Part::Stored(live) => {
                lake.require(&live.file).await?;
                (lake.url(&live.path)?, &live.experiments)
            }
            Part::Draft { path, experiments, .. } => (
                url::Url::from_file_path(path).map_err(|()| Error::failed("a draft's path is not absolute"))?,
                experiments,
            ),
            Part::Memory { .. } => continue,
        };
        let table = ListingTableConfig::new(ListingTableUrl::try_new(url, None)?)
            .with_listing_options(ListingOptions::new(Arc::new(ParquetFormat::new())))
            .with_schema(schema.clone());
        let current = col("experiment").in_list(experiments.iter().map(|id| lit(&**id)).collect(), false);
        let scan =
            LogicalPlanBuilder::scan("ab_units", provider_as_source(Arc::new(ListingTable::try_new(table)?)), None)?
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
