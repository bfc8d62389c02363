//! Batches: each day's standing, and why a version was refused.

use axum::Router;
use axum::extract::{Path, Query};
use axum::routing::get;
use serde_json::json;

use crate::domain::Date;
use crate::ledger::batches::Waiver;
use crate::ledger::pages::PageNumber;
use crate::web::{App, Failure, Reply, Visit};

pub(super) fn routes() -> Router<App> {
    Router::new().route("/batches", get(list)).route("/batches/{date}", get(show))
}

async fn list(visit: Visit, Query(page): Query<PageNumber>) -> Reply {
    visit.page("pages/batches.html", json!({ "page": visit.state.batch_page(page).await? })).await
}

async fn show(visit: Visit, Path(date): Path<Date>) -> Reply {
    let batch = visit.state.batch(date).await?.ok_or_else(|| Failure::missing(format!("batch for {date}")))?;
    let (versions, mut waivers) = (visit.state.batch_versions(date).await?, visit.state.all::<Waiver>().await?);
    waivers.retain(|waiver| waiver.date == date);
    visit.page("pages/batch.html", json!({ "batch": batch, "versions": versions, "waivers": waivers })).await
}
