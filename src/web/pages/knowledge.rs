//! The knowledge base: search, one entry with its evidence and versions, and a person's ruling on it.

use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Redirect};
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;
use serde_json::json;

use crate::domain::{Layer, MemoryId};
use crate::error::{Kind, Result};
use crate::ledger::memories::Memory;
use crate::ledger::pages::PageNumber;
use crate::memory::{self, Hit, Shown};
use crate::report::segment;
use crate::web::actions::{Remarks, Ruling};
use crate::web::{App, Failure, Reply, Visit};

const HITS: usize = 25;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/knowledge", get(list))
        .route("/knowledge/{id}", get(show))
        .route("/knowledge/{id}/{ruling}", post(rule))
}

#[derive(Deserialize)]
pub(in crate::web) struct Search {
    #[serde(default)]
    q: String,
    layer: Option<Layer>,
}

impl Search {
    pub(in crate::web) async fn hits(&self, visit: &Visit) -> Result<Vec<Hit>> {
        let query = memory::Query { text: self.q.clone(), layer: self.layer, limit: HITS, ..Default::default() };
        Box::pin(memory::search(&visit.workspace, &visit.state, &query)).await
    }
}

pub(in crate::web) async fn entry(visit: &Visit, id: &MemoryId) -> Result<Shown, Failure> {
    Box::pin(memory::show(&visit.workspace, &visit.state, id)).await.map_err(|error| match error.kind {
        Kind::Refused => Failure::missing(format!("memory {id}")),
        _ => error.into(),
    })
}

async fn list(visit: Visit, Query(search): Query<Search>, Query(page): Query<PageNumber>) -> Reply {
    let data = if search.q.trim().is_empty() {
        let layer = search.layer.unwrap_or(Layer::Lesson);
        json!({ "q": "", "layer": layer, "page": visit.state.memory_page(layer, page).await? })
    } else {
        json!({ "q": search.q, "layer": search.layer, "page": page.of(search.hits(&visit).await?) })
    };
    visit.page("pages/knowledge.html", data).await
}

async fn show(visit: Visit, Path(id): Path<MemoryId>) -> Reply {
    let concerns = memory::governance_queue(&visit.workspace, &visit.state).await?;
    let data = json!({
        "entry": entry(&visit, &id).await?,
        "concern": concerns.iter().find(|item| item.id == id),
        "versions": visit.state.history::<Memory>(&id).await?,
    });
    visit.page("pages/memory.html", data).await
}

async fn rule(visit: Visit, Path((id, ruling)): Path<(MemoryId, Ruling)>, Form(remarks): Form<Remarks>) -> Reply {
    visit.rule(&id, ruling, &remarks).await?;
    Ok(Redirect::to(&format!("/knowledge/{}", segment(&id))).into_response())
}
