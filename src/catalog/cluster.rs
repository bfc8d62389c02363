//! Queries on an Apache DataFusion Ballista cluster, and that cluster's two kinds of process.
//!
//! A query goes to the cluster when all it reads is stored in the lake, since those tables are stock
//! Parquet tables that any node can open. One that touches the ledger, or a candidate batch, runs here.

use std::net::SocketAddr;
use std::sync::Arc;

use ballista::prelude::{SessionConfigExt, SessionContextExt};
use ballista_core::config::TaskSchedulingPolicy;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::datasource::listing::ListingTable;
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::error::DataFusionError;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::logical_expr::{LogicalPlan, TableScan};
use datafusion::prelude::{DataFrame, SessionConfig, SessionContext};
use object_store::ObjectStore;
use url::Url;

use super::engine::carry;
use super::source_table::{SourceTable, parquet_table};
use super::views::Views;
use crate::config::storage::Storage;
use crate::error::{Context, Error, Result};
use crate::lake::Lake;

/// An executor that is silent this long is taken for dead, and its tasks go to the others.
const EXECUTOR_TIMEOUT_SECONDS: u64 = 15;

/// When it pushes tasks, the scheduler can lose count of the free slots as an executor dies, and never run another job.
const SCHEDULING: TaskSchedulingPolicy = TaskSchedulingPolicy::PullStaged;

/// The query as the cluster at `address` would run it, if it can.
pub(super) async fn frame(views: &Views, address: &str, plan: &LogicalPlan) -> Result<Option<DataFrame>> {
    let (mut files, mut scans, mut all_stored) = (Vec::new(), 0, true);
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            let provider = source_as_provider(&scan.source)?;
            match provider.downcast_ref::<SourceTable>().and_then(SourceTable::stored_files) {
                Some(stored) => files.extend(stored),
                None => all_stored &= provider.downcast_ref::<ListingTable>().is_some_and(is_shared),
            }
            scans += 1;
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    if scans == 0 || !all_stored || matches!(plan, LogicalPlan::Explain(_) | LogicalPlan::Analyze(_)) {
        return Ok(None);
    }
    let lake = &views.workspace.lake;
    futures::future::try_join_all(files.iter().map(|file| lake.require(file))).await?;

    let stock = plan.clone().transform_up_with_subqueries(|node| {
        let LogicalPlan::TableScan(scan) = node else { return Ok(Transformed::no(node)) };
        let provider = source_as_provider(&scan.source)?;
        let Some(files) = provider.downcast_ref::<SourceTable>().and_then(SourceTable::stored_files) else {
            return Ok(Transformed::no(LogicalPlan::TableScan(scan)));
        };
        let urls = files.iter().map(|file| lake.url(&file.path)).collect::<Result<_>>().map_err(carry)?;
        let source = provider_as_source(parquet_table(urls, provider.schema()).map_err(carry)?);
        Ok(Transformed::yes(LogicalPlan::TableScan(TableScan { source, ..scan })))
    })?;
    let runtime = runtime(&buckets(&views.workspace.config.storage)?);
    // Recovery from the loss of an executor is tested with the static planner.
    let config = SessionConfig::new_with_ballista().with_ballista_adaptive_query_planner(false);
    let session = SessionStateBuilder::new().with_default_features().with_config(config);
    let cluster = SessionContext::remote_with_state(address, session.with_runtime_env(runtime).build()).await?;
    Ok(Some(DataFrame::new(cluster.state(), stock.data)))
}

/// Whether other machines can open the table's files.
fn is_shared(table: &ListingTable) -> bool {
    table.table_paths().iter().all(|path| path.scheme() != "file")
}

type Buckets = Vec<(Arc<dyn ObjectStore>, Url)>;

/// Each node opens the buckets with its own credentials, so none travel with a query.
fn buckets(storage: &Storage) -> Result<Buckets> {
    [&storage.lake, &storage.inbox].into_iter().flatten().map(|url| Lake::bucket(url)).collect()
}

fn runtime(buckets: &Buckets) -> Arc<RuntimeEnv> {
    let runtime = RuntimeEnv::default();
    for (store, url) in buckets {
        runtime.register_object_store(url, store.clone());
    }
    Arc::new(runtime)
}

fn scheduler_address(storage: &Storage) -> Result<(String, u16)> {
    let url = storage.cluster.as_deref().ok_or_else(|| Error::failed("`storage.cluster` is not set in reckon.toml"))?;
    let url = Url::parse(url)?;
    Ok((url.host_str().unwrap_or("localhost").to_owned(), url.port().unwrap_or(50050)))
}

/// Runs the scheduler that `storage.cluster` names, listening on the interface `bind`.
pub async fn run_scheduler(storage: &Storage, bind: std::net::IpAddr) -> Result<()> {
    let ((external_host, bind_port), buckets) = (scheduler_address(storage)?, buckets(storage)?);
    let session = move |config| -> Result<_, DataFusionError> {
        let state = ballista_core::utils::default_session_builder(config)?;
        Ok(SessionStateBuilder::new_from_existing(state).with_runtime_env(runtime(&buckets)).build())
    };
    let config = SchedulerConfig {
        external_host,
        bind_port,
        scheduling_policy: SCHEDULING,
        bind_host: bind.to_string(),
        executor_timeout_seconds: EXECUTOR_TIMEOUT_SECONDS,
        expire_dead_executor_interval_seconds: 2,
        override_session_builder: Some(Arc::new(session)),
        ..SchedulerConfig::default()
    };
    let cluster = BallistaCluster::new_from_config(&config).await?;
    let address = SocketAddr::new(bind, bind_port);
    ballista_scheduler::scheduler_process::start_server(cluster, address, Arc::new(config))
        .await
        .context(|| "the scheduler stopped")
}

/// Runs an executor on `listen`'s port and the next. Other nodes reach it as `advertise`.
pub async fn run_executor(storage: &Storage, listen: SocketAddr, advertise: Option<String>) -> Result<()> {
    let ((scheduler_host, scheduler_port), buckets) = (scheduler_address(storage)?, buckets(storage)?);
    let work = tempfile::Builder::new().prefix("reckon-executor-").tempdir()?;
    let config = ExecutorProcessConfig {
        bind_host: listen.ip().to_string(),
        external_host: advertise.or_else(|| Some(listen.ip().to_string())),
        port: listen.port(),
        grpc_port: listen
            .port()
            .checked_add(1)
            .ok_or_else(|| Error::usage("an executor needs the port after its own too"))?,
        task_scheduling_policy: SCHEDULING,
        scheduler_host,
        scheduler_port,
        scheduler_connect_timeout_seconds: 60,
        executor_heartbeat_interval_seconds: EXECUTOR_TIMEOUT_SECONDS / 5,
        work_dir: Some(work.path().display().to_string()),
        override_runtime_producer: Some(Arc::new(move |_| Ok(runtime(&buckets)))),
        ..ExecutorProcessConfig::default()
    };
    start_executor_process(Arc::new(config)).await.context(|| "the executor stopped")
}
