//! The JSON API: the same reads and actions as the pages.

use axum::body::Bytes;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::actions::{Choice, Ruling};
use super::pages::Search;
use super::{App, Reply, Visit};
use crate::domain::{Bet, BetState, Date, MemoryId, ProposalId};
use crate::error::{Error, Result};
use crate::ledger::pages::PageNumber;
use crate::ledger::proposals::Proposal;
use crate::{bets, memory};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/api/proposals", get(proposals).post(place))
        .route("/api/proposals/{id}", get(proposal).put(edit))
        .route("/api/proposals/{id}/{choice}", post(decide))
        .route("/api/scorecard", get(scorecard))
        .route("/api/knowledge", get(search))
        .route("/api/knowledge/{id}", get(entry))
        .route("/api/knowledge/{id}/{ruling}", post(rule))
        .route("/api/governance", get(governance))
        .route("/api/runs/{date}", get(tasks))
        .route("/api/runs/{date}/retry", post(retry))
}

fn ok(data: impl Serialize) -> Reply {
    Ok(Json(data).into_response())
}

/// No body is an empty object, so an action without remarks needs none.
fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(if body.is_empty() { b"{}" } else { body })
        .map_err(|error| Error::usage(format!("the request's JSON cannot be used: {error}")))
}

#[derive(Deserialize)]
struct Filter {
    state: Option<BetState>,
}

async fn proposals(visit: Visit, Query(filter): Query<Filter>, Query(page): Query<PageNumber>) -> Reply {
    ok(visit.state.proposal_page(filter.state, page).await?)
}

async fn proposal(visit: Visit, Path(id): Path<ProposalId>) -> Reply {
    visit.find::<Proposal>("proposal", &id).await?;
    ok(bets::dossier(&visit.state, &id).await?)
}

async fn place(visit: Visit, body: Bytes) -> Reply {
    Ok((StatusCode::CREATED, Json(visit.place(parse(&body)?).await?)).into_response())
}

async fn edit(visit: Visit, Path(id): Path<ProposalId>, body: Bytes) -> Reply {
    visit.find::<Proposal>("proposal", &id).await?;
    ok(Box::pin(bets::edit(&visit.workspace, &id, &visit.reviewer, parse::<Bet>(&body)?)).await?)
}

async fn decide(visit: Visit, Path((id, choice)): Path<(ProposalId, Choice)>, body: Bytes) -> Reply {
    ok(visit.decide(&id, choice, &parse(&body)?).await?)
}

async fn scorecard(visit: Visit) -> Reply {
    ok(bets::scorecard(&visit.workspace, &visit.state).await?)
}

async fn search(visit: Visit, Query(search): Query<Search>) -> Reply {
    ok(search.hits(&visit).await?)
}

async fn entry(visit: Visit, Path(id): Path<MemoryId>) -> Reply {
    ok(super::pages::entry(&visit, &id).await?)
}

async fn rule(visit: Visit, Path((id, ruling)): Path<(MemoryId, Ruling)>, body: Bytes) -> Reply {
    ok(visit.rule(&id, ruling, &parse(&body)?).await?)
}

async fn governance(visit: Visit) -> Reply {
    ok(memory::governance_queue(&visit.workspace, &visit.state).await?)
}

async fn tasks(visit: Visit, Path(date): Path<Date>) -> Reply {
    ok(visit.state.tasks_on(date).await?)
}

async fn retry(visit: Visit, Path(date): Path<Date>, body: Bytes) -> Reply {
    let finished = visit.retry(date, parse(&body)?).await?;
    let status = if finished { StatusCode::OK } else { StatusCode::ACCEPTED };
    Ok((status, Json(json!({ "finished": finished }))).into_response())
}
