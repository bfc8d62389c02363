//! The morning report: the latest as things now stand, and each earlier one as it stood that morning.

use axum::Router;
use axum::extract::Path;
use axum::routing::get;
use serde_json::json;

use crate::domain::Date;
use crate::error::Error;
use crate::report::Morning;
use crate::web::{App, Reply, Visit};

pub(super) fn routes() -> Router<App> {
    Router::new().route("/", get(latest)).route("/reports/{date}", get(dated))
}

async fn latest(visit: Visit) -> Reply {
    match visit.state.latest_night().await? {
        Some(date) => dated(visit, Path(date)).await,
        None => visit.page("pages/welcome.html", json!({ "date": visit.workspace.yesterday() })).await,
    }
}

async fn dated(visit: Visit, Path(date): Path<Date>) -> Reply {
    let later = visit.state.night_after(date).await?;
    let then = visit.state.when_reported(date).await?.filter(|_| later.is_some());
    let morning = Morning::gather(&visit.workspace, then.as_ref().unwrap_or(&visit.state), date).await?;
    let mut data = serde_json::to_value(morning).map_err(Error::from)?;
    data["is_behind"] = json!(later.is_none() && (visit.workspace.yesterday() - date).num_days() > 1);
    data["earlier"] = json!(visit.state.night_before(date).await?);
    data["later"] = json!(later);
    visit.page("pages/morning.html", data).await
}
