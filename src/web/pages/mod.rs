//! A file for each subject's pages. Their templates are in `reports/templates/pages/`.

mod batches;
mod bet_form;
mod experiments;
mod figures;
mod games;
mod knowledge;
mod morning;
mod proposal;
mod queue;
mod runs;

use axum::Router;

pub(super) use self::knowledge::{Search, entry};
use super::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .merge(morning::routes())
        .merge(games::routes())
        .merge(queue::routes())
        .merge(proposal::routes())
        .merge(bet_form::routes())
        .merge(figures::routes())
        .merge(experiments::routes())
        .merge(knowledge::routes())
        .merge(batches::routes())
        .merge(runs::routes())
}
