//! One proposal, and the decision on it.

use axum::extract::Path;
use axum::response::{IntoResponse, Redirect};
use axum::routing::{get, post};
use axum::{Form, Router};
use serde_json::{Value, json};

use crate::bets;
use crate::domain::{ProposalId, add_days};
use crate::ledger::deliveries::Delivery;
use crate::ledger::proposals::Proposal;
use crate::report::{Card, segment};
use crate::web::actions::{Choice, Remarks, SNOOZE_DAYS};
use crate::web::{App, Failure, Reply, Visit};

pub(super) fn routes() -> Router<App> {
    Router::new().route("/proposals/{id}", get(show)).route("/proposals/{id}/{choice}", post(decide))
}

pub(super) fn go_to(id: &ProposalId) -> Reply {
    Ok(Redirect::to(&format!("/proposals/{}", segment(id))).into_response())
}

async fn show(visit: Visit, Path(id): Path<ProposalId>) -> Reply {
    visit.page("pages/proposal.html", gather(&visit, &id).await?).await
}

async fn decide(
    mut visit: Visit,
    Path((id, choice)): Path<(ProposalId, Choice)>,
    Form(remarks): Form<Remarks>,
) -> Reply {
    let Err(failure) = visit.decide(&id, choice, &remarks).await else { return go_to(&id) };
    // The loser of a race sees what the winner decided.
    visit.state = visit.workspace.ledger.state().await?;
    visit.page_with(failure, "pages/proposal.html", gather(&visit, &id).await?).await
}

async fn gather(visit: &Visit, id: &ProposalId) -> Result<Value, Failure> {
    visit.find::<Proposal>("proposal", id).await?;
    let dossier = bets::dossier(&visit.state, id).await?;
    let pending = visit.state.newest_pending(2).await?;
    let today = visit.workspace.today();
    Ok(json!({
        "record": dossier.author_record,
        "result": dossier.settlements.iter().find(|row| Card::is_result_of(&dossier.proposal, row)),
        "next": pending.iter().map(|next| &next.id).find(|next| *next != id),
        "has_delivery": visit.state.get::<Delivery>(id).await?.is_some(),
        "tomorrow": add_days(today, 1),
        "wake": add_days(today, SNOOZE_DAYS),
        "card": Card::gather(&visit.catalog().await?, dossier.proposal).await?,
    }))
}
