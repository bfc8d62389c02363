//! Experiments: those running, with their latest look, and those settled, with segments and versions.

use axum::Router;
use axum::extract::{Path, Query};
use axum::routing::get;
use serde_json::json;

use crate::domain::ExperimentId;
use crate::ledger::pages::PageNumber;
use crate::ledger::settlements::{Standing, Terms};
use crate::web::{App, Reply, Visit};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/experiments", get(running))
        .route("/results", get(settled))
        .route("/experiments/{id}", get(show))
}

async fn running(visit: Visit, Query(page): Query<PageNumber>) -> Reply {
    let looks = visit.state.looks().await?;
    let looks_at = |terms: &Terms| looks.iter().filter(|look| look.experiment == terms.experiment).collect::<Vec<_>>();
    let mut open =
        [visit.state.terms_in(Standing::Overdue).await?, visit.state.terms_in(Standing::Open).await?].concat();
    open.sort_by_cached_key(|terms| looks_at(terms).iter().all(|look| look.stop.is_none()));
    let page = page
        .of(open)
        .map(|terms| json!({ "standing": terms.standing, "plan": terms.in_force(), "looks": looks_at(&terms) }));
    visit.page("pages/running.html", json!({ "page": page })).await
}

async fn settled(visit: Visit, Query(page): Query<PageNumber>) -> Reply {
    visit.page("pages/results.html", json!({ "page": visit.state.result_page(page).await? })).await
}

async fn show(visit: Visit, Path(id): Path<ExperimentId>) -> Reply {
    let (terms, state) = (visit.find::<Terms>("experiment", &id).await?, &visit.state);
    let mut looks = state.looks().await?;
    looks.retain(|look| look.experiment == id);
    let data = json!({
        "standing": terms.standing,
        "plan": terms.in_force(),
        "looks": looks,
        "rows": state.settlements_of(&id).await?,
        "versions": state.result_versions(&id).await?,
        "bet": state.bet_bound_to(&id).await?,
    });
    visit.page("pages/experiment.html", data).await
}
