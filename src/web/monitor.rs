//! What a monitor asks.

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;

use super::{App, Reply, Visit};
use crate::jobs::health;

/// Needs no credentials, since probes have none; it tells nothing about the games.
pub(super) async fn healthz(State(app): State<App>) -> Reply {
    let health = health::check(&app.workspace).await?;
    Ok((if health.ok { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(health)).into_response())
}

pub(super) async fn metrics(visit: Visit) -> Reply {
    let text = health::prometheus(&visit.workspace).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}
