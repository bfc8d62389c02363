//! The queue of proposals, and the governance queue beside it.

use axum::Router;
use axum::extract::Query;
use axum::routing::get;
use serde::Deserialize;
use serde_json::json;

use crate::domain::BetState;
use crate::ledger::pages::PageNumber;
use crate::web::{App, Reply, Visit};
use crate::{bets, memory};

/// The rest are one click away.
const CONCERNS_SHOWN: usize = 5;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/queue", get(queue)).route("/governance", get(governance)).route("/scorecard", get(scorecard))
}

#[derive(Deserialize)]
struct Filter {
    state: Option<BetState>,
}

async fn queue(visit: Visit, Query(filter): Query<Filter>, Query(page): Query<PageNumber>) -> Reply {
    let state = filter.state.unwrap_or(BetState::Pending);
    let mut concerns = Vec::new();
    if state == BetState::Pending {
        concerns = memory::governance_queue(&visit.workspace, &visit.state).await?;
    }
    let data = json!({
        "state": state,
        "page": visit.state.proposal_page(Some(state), page).await?,
        "concern_count": concerns.len(),
        "concerns": concerns.iter().take(CONCERNS_SHOWN).collect::<Vec<_>>(),
    });
    visit.page("pages/queue.html", data).await
}

async fn governance(visit: Visit, Query(page): Query<PageNumber>) -> Reply {
    let concerns = memory::governance_queue(&visit.workspace, &visit.state).await?;
    visit.page("pages/governance.html", json!({ "page": page.of(concerns) })).await
}

async fn scorecard(visit: Visit) -> Reply {
    visit.page("pages/scorecard.html", json!({ "card": bets::scorecard(&visit.workspace, &visit.state).await? })).await
}
