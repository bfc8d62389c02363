//! A file for each subject's pages. Each one's template has the same name in `reports/templates/pages/`.

mod batches;
mod figures;
mod games;
mod morning;
mod runs;

use axum::Router;

use super::App;

pub(super) fn routes() -> Router<App> {
    [batches::routes(), figures::routes(), games::routes(), morning::routes(), runs::routes()]
        .into_iter()
        .fold(Router::new(), Router::merge)
}
