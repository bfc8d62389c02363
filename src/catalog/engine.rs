//! Running read-only SQL within limits.

use std::sync::Arc;

use arrow::datatypes::Date32Type;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::DataFusionError;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan, lit};
use datafusion::prelude::{DataFrame, SQLOptions, SessionConfig, SessionContext};
use datafusion::scalar::ScalarValue;
#[cfg(feature = "ballista")]
use futures::TryFutureExt;
use futures::future::BoxFuture;
use futures::{FutureExt, TryStreamExt};
use serde::de::DeserializeOwned;

use super::{Catalog, Table};
use crate::domain::Date;
use crate::domain::format::count;
use crate::error::{Error, Result};

const MAX_QUERY_BYTES: usize = 64 << 10;

/// The value of a `$name` in a query.
#[derive(Clone, Debug)]
pub struct Param(ScalarValue);

impl From<Date> for Param {
    fn from(date: Date) -> Self {
        Self(ScalarValue::Date32(Some(Date32Type::from_naive_date(date))))
    }
}

impl From<&str> for Param {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<f64> for Param {
    fn from(number: f64) -> Self {
        Self(number.into())
    }
}

impl From<i64> for Param {
    fn from(number: i64) -> Self {
        Self(number.into())
    }
}

/// Text as a SQL literal, for a query that is shown to people and run again. Elsewhere use a [`Param`].
pub fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl Catalog {
    /// Runs one read-only statement. A fault in the query is `Refused`; one in the stores is `Failed`.
    pub async fn query(&self, sql: &str, params: &[(&str, Param)]) -> Result<Table> {
        self.run(self.plan(sql, params).await?).await
    }

    /// Runs a plan from [`Self::plan`], perhaps rewritten.
    pub async fn run(&self, plan: LogicalPlan) -> Result<Table> {
        let time = self.views.limits.time;
        let too_long = |_| Error::refused(format!("the query ran for more than {} seconds", time.as_secs()));
        tokio::time::timeout(time, self.execute(plan)).await.map_err(too_long)?
    }

    pub async fn rows<T: DeserializeOwned>(&self, sql: &str, params: &[(&str, Param)]) -> Result<Vec<T>> {
        self.query(sql, params).await?.deserialize()
    }

    /// What the query says, before it is optimized. It still has any calls to the clock.
    pub fn plan<'a>(&'a self, sql: &'a str, params: &'a [(&'a str, Param)]) -> BoxFuture<'a, Result<LogicalPlan>> {
        async move {
            if sql.len() > MAX_QUERY_BYTES {
                return Err(Error::refused(format!(
                    "the query is longer than {} bytes",
                    count(MAX_QUERY_BYTES as i64)
                )));
            }
            let plan = self.engine()?.state().create_logical_plan(sql).await.map_err(|error| self.explain(error))?;
            let read_only = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
            read_only.verify_plan(&plan).map_err(|_| Error::refused("SQL here is read-only: only queries can run"))?;
            if params.is_empty() {
                return Ok(plan);
            }
            let values: Vec<(&str, ScalarValue)> =
                params.iter().map(|(name, value)| (*name, value.0.clone())).collect();
            plan.with_param_values(values).map_err(|error| self.explain(error))
        }
        .boxed()
    }

    fn execute(&self, plan: LogicalPlan) -> BoxFuture<'_, Result<Table>> {
        async move {
            let plan = self.fix_clock(plan).map_err(|error| self.explain(error))?;
            #[cfg(feature = "ballista")]
            if let Some(address) = &self.views.workspace.config.storage.cluster
                && let Some(frame) = super::cluster::frame(&self.views, address, &plan).await?
            {
                // A job's results die with the executor that holds them, so one that fails is run once more.
                return self.collect(frame.clone()).or_else(|_| self.collect(frame)).await;
            }
            self.collect(DataFrame::new(self.engine()?.state(), plan)).await
        }
        .boxed()
    }

    async fn collect(&self, frame: DataFrame) -> Result<Table> {
        let explain = |error| self.explain(error);
        let mut stream = frame.execute_stream().await.map_err(explain)?;
        let (mut table, mut rows) = (Table { schema: stream.schema(), batches: Vec::new() }, 0);
        while let Some(batch) = stream.try_next().await.map_err(explain)? {
            rows += batch.num_rows();
            if rows > self.views.limits.rows {
                let limit = count(self.views.limits.rows as i64);
                return Err(Error::refused(format!("the query gives more than {limit} rows"))
                    .hint("aggregate, filter, or add a LIMIT"));
            }
            table.batches.push(batch);
        }
        Ok(table)
    }

    fn engine(&self) -> Result<&SessionContext> {
        if let Some(engine) = self.engine.get() {
            return Ok(engine);
        }
        let runtime = RuntimeEnvBuilder::new()
            .with_memory_limit(self.views.limits.memory_bytes, 1.0)
            .with_disk_manager_builder(DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled))
            .build_arc()?;
        let (root, store) = self.views.workspace.lake.store();
        runtime.register_object_store(root, store);
        // Reports are small, and one partition adds their floats in one order, so a figure is the same every time.
        let config = SessionConfig::new()
            .with_information_schema(true)
            .with_default_catalog_and_schema("reckon", "public")
            .with_round_robin_repartition(false)
            .set_bool("datafusion.sql_parser.map_string_types_to_utf8view", false);
        let engine = SessionContext::new_with_config_rt(config, runtime);
        // These make text of any length from a short query, outside the engine's account of its memory.
        if self.views.limits.memory_bytes < super::Limits::default().memory_bytes {
            ["repeat", "lpad", "rpad"].into_iter().for_each(|name| engine.deregister_udf(name));
        }
        if let Some(catalog) = engine.catalog("reckon") {
            catalog.register_schema("public", Arc::new(self.views.clone()))?;
        }
        Ok(self.engine.get_or_init(|| engine))
    }

    /// The engine's `now()` and `current_date` would read the host's clock and UTC, not the workspace's.
    fn fix_clock(&self, plan: LogicalPlan) -> Result<LogicalPlan, DataFusionError> {
        let workspace = &self.views.workspace;
        let (now, today) = (workspace.clock.now().timestamp_nanos_opt(), Param::from(workspace.today()).0);
        let fix = |expr: Expr| {
            Ok(match &expr {
                Expr::ScalarFunction(call) if call.name() == "now" => {
                    Transformed::yes(lit(ScalarValue::TimestampNanosecond(now, None)))
                }
                Expr::ScalarFunction(call) if call.name() == "current_date" => Transformed::yes(lit(today.clone())),
                _ => Transformed::no(expr),
            })
        };
        let fixed = plan.transform_up_with_subqueries(|node| {
            let names = NamePreserver::new(&node);
            node.map_expressions(|expr| {
                let name = names.save(&expr);
                Ok(expr.transform_up(fix)?.update_data(|expr| name.restore(expr)))
            })
        });
        Ok(fixed?.data)
    }

    fn explain(&self, error: DataFusionError) -> Error {
        match error.find_root() {
            DataFusionError::External(inner) => match inner.downcast_ref::<Carried>() {
                Some(carried) => carried.0.clone(),
                None => Error::failed(inner.to_string()),
            },
            DataFusionError::IoError(_) | DataFusionError::ObjectStore(_) | DataFusionError::ParquetError(_) => {
                Error::failed(format!("a file in the lake cannot be read: {}", error.find_root()))
                    .hint("run `reckon verify`")
            }
            DataFusionError::ResourcesExhausted(_) => Error::refused(format!(
                "the query needs more than {} MB of memory",
                self.views.limits.memory_bytes >> 20
            )),
            // The query was planned here, so what the cluster then reports is the cluster's trouble.
            DataFusionError::Execution(cause) if self.views.workspace.config.storage.cluster.is_some() => {
                Error::failed(format!("the query failed on the cluster: {cause}"))
            }
            root => {
                let refusal =
                    Error::refused(format!("the query failed: {}", root.message().replace("reckon.public.", "")));
                if !refusal.message.contains("not found") {
                    return refusal;
                }
                let views = self.view_names().into_iter().filter(|name| !name.ends_with("_history"));
                refusal.hint(format!("the views are {}", itertools::join(views, ", ")))
            }
        }
    }
}

/// One of our errors on its way through the engine, kind and hints intact.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Carried(Error);

pub(super) fn carry(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(Carried(error)))
}
