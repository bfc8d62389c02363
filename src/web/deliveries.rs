//! The page on which a person accepts a change, and the callback from a team's own system.

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::{App, Failure, Reply, Visit};
use crate::deliver::{self, contract};
use crate::domain::ProposalId;
use crate::error::{Error, Kind};
use crate::jobs::delivery::advance_one;
use crate::jobs::runner::Runner;
use crate::ledger::deliveries::Delivery;

const LISTED: u32 = 100;
/// Steps that take longer go on in the background.
const STEP_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Choice {
    Accept,
    Reject,
    Retry,
}

#[derive(Deserialize)]
struct Remarks {
    /// The commit that the page showed.
    revision: Option<String>,
    note: Option<String>,
}

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/deliveries", get(list))
        .route("/deliveries/{id}", get(show))
        .route("/deliveries/{id}/{choice}", post(decide))
        .route("/deliveries/{id}/screenshots/{name}", get(screenshot))
}

/// These carry a signature instead of a reviewer's token.
pub(super) fn callbacks() -> Router<App> {
    Router::new().route("/callbacks/delivery", post(callback))
}

async fn list(visit: Visit) -> Reply {
    visit.page("pages/deliveries.html", json!({ "deliveries": visit.state.latest_deliveries(LISTED).await? })).await
}

async fn show(visit: Visit, Path(id): Path<ProposalId>) -> Reply {
    visit.find::<Delivery>("delivery", &id).await?;
    visit.page("pages/delivery.html", json!({ "delivery": deliver::evidence(&visit.state, &id).await? })).await
}

async fn screenshot(visit: Visit, Path((id, name)): Path<(String, String)>) -> Reply {
    let screenshot = visit.state.screenshot(&visit.find("delivery", &id).await?, &name).await?;
    let screenshot = screenshot.ok_or_else(|| Failure::missing(format!("screenshot {name}")))?;
    Ok(([(header::CONTENT_TYPE, "image/png")], screenshot.png.0).into_response())
}

async fn decide(visit: Visit, Path((id, choice)): Path<(ProposalId, Choice)>, Form(remarks): Form<Remarks>) -> Reply {
    visit.find::<Delivery>("delivery", &id).await?;
    let (workspace, by) = (&visit.workspace, &visit.reviewer);
    match choice {
        Choice::Accept => deliver::accept(workspace, &id, by, remarks.revision.as_deref()).await?,
        Choice::Reject => deliver::reject(workspace, &id, by, remarks.note.as_deref()).await?,
        Choice::Retry => deliver::retry(workspace, &id).await?,
    };
    let (runner, page) = (Runner::new(workspace), Redirect::to(&format!("/deliveries/{id}")));
    let steps = tokio::spawn(async move {
        if let Err(error) = Box::pin(advance_one(&runner, &id)).await {
            tracing::warn!(%id, "the delivery was left for the patrol: {error}");
        }
    });
    // The page says how far they came, whether or not they finished.
    let _ = tokio::time::timeout(STEP_WAIT, steps).await;
    Ok(page.into_response())
}

async fn callback(State(app): State<App>, headers: HeaderMap, body: Bytes) -> Reply {
    let workspace = &app.workspace;
    if !contract::is_authentic(workspace, |name| headers.get(name)?.to_str().ok(), &body) {
        return Err(Failure::new(
            StatusCode::UNAUTHORIZED,
            Error::refused("the signature is missing, wrong or too old"),
        ));
    }
    match Box::pin(contract::Callback::parse(&body, workspace.today())?.apply(workspace)).await {
        Ok(Delivery { id, state, experiment, .. }) => {
            Ok(Json(json!({ "id": id, "state": state, "experiment": experiment })).into_response())
        }
        Err(error) if error.kind == Kind::Refused => Err(Failure::new(StatusCode::CONFLICT, error)),
        Err(error) => Err(error.into()),
    }
}
