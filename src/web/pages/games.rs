//! One game: its trends with changes marked, its level curve, and what the analysts saw.

use axum::Router;
use axum::extract::Path;
use axum::routing::get;
use itertools::Itertools;
use serde_json::json;

use crate::domain::{GameId, Source, Tier};
use crate::metrics::Definition;
use crate::report::{GameTrend, LevelCurve};
use crate::web::{App, Failure, Reply, Visit};

pub(super) fn routes() -> Router<App> {
    Router::new().route("/games/{game}", get(show))
}

async fn show(visit: Visit, Path(game): Path<GameId>) -> Reply {
    let missing = || Failure::missing(format!("recent figure for the game {game}"));
    let (catalog, config) = (visit.catalog().await?, &visit.workspace.config);
    let date = visit.state.latest_published().await?.ok_or_else(missing)?.date;
    let mut findings = visit.state.findings_on(date).await?;
    findings.retain(|finding| finding.game == game);

    let changes = catalog.changes().await?;
    let metrics = Definition::all(config, Source::Games)?.into_iter().map(|metric| metric.name);
    let mut trends = Vec::new();
    for metric in [config.north_star.clone()].into_iter().chain(metrics).unique().collect_vec() {
        trends.extend(GameTrend::gather(&catalog, &game, &metric, date, &changes).await?);
    }
    let walls = findings.iter().filter(|finding| finding.tier == Tier::Level);
    let walls: Vec<&String> = walls.filter_map(|finding| finding.subject.as_ref()).collect();
    let levels = LevelCurve::gather(&catalog, &game, date, &walls).await?;
    if trends.is_empty() && levels.is_none() {
        return Err(missing());
    }
    let data = json!({ "game": game, "date": date, "findings": findings, "trends": trends, "levels": levels });
    visit.page("pages/game.html", data).await
}
