//! The one chart that shows what a proposal is about.

use itertools::Itertools;
use serde::Serialize;

use super::games::GameTrend;
use crate::catalog::Catalog;
use crate::domain::{Date, GameId, Source, Tier};
use crate::error::Result;
use crate::ledger::findings::Finding;
use crate::ledger::proposals::Proposal;
use crate::metrics::{self, Definition};

/// As many bars as a phone can show apart.
const LEVELS_SHOWN: usize = 40;

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Picture {
    Levels(LevelCurve),
    Trend(GameTrend),
}

impl Picture {
    pub(super) async fn of(catalog: &Catalog, proposal: &Proposal) -> Result<Option<Self>> {
        let Some(date) = proposal.batch_date else { return Ok(None) };
        let findings = catalog.state().findings_on(proposal.date).await?;
        let finding = findings.iter().find(|finding| Some(&finding.id) == proposal.finding.as_ref());
        if let Some(Finding { tier: Tier::Level, subject: Some(level), .. }) = finding
            && let Some(curve) = LevelCurve::gather(catalog, &proposal.game, date, &[level]).await?
        {
            return Ok(Some(Self::Levels(curve)));
        }
        let metric =
            finding.filter(|finding| finding.tier == Tier::Game).map_or(&proposal.metric, |finding| &finding.metric);
        let changes = catalog.changes().await?;
        Ok(GameTrend::gather(catalog, &proposal.game, metric, date, &changes).await?.map(Self::Trend))
    }
}

/// How many of its players pass each level on one day.
#[derive(Debug, Serialize)]
pub struct LevelCurve {
    metric: String,
    date: Date,
    levels: Vec<Level>,
}

#[derive(Debug, Serialize)]
struct Level {
    name: String,
    value: f64,
    is_wall: bool,
}

impl LevelCurve {
    /// The levels around the first of `walls`, or the game's first levels.
    pub async fn gather(catalog: &Catalog, game: &GameId, date: Date, walls: &[&String]) -> Result<Option<Self>> {
        let mut rates =
            ["clear_rate", "win_rate"].into_iter().filter_map(|name| Definition::built_in(name, Source::Levels));
        let Some(definition) = rates.find(|rate| rate.is_available(catalog)) else { return Ok(None) };
        let panel = metrics::panel(catalog, &definition, date..=date).await?;
        let mut levels: Vec<Level> = (panel.series.into_iter().filter(|series| series.game == *game))
            .filter_map(|series| Some((series.points.first()?.value, series.subject?)))
            .map(|(value, name)| Level { is_wall: walls.contains(&&name), name, value })
            .sorted_by_cached_key(|level| numbers_in(&level.name))
            .collect();
        let wall = levels.iter().position(|level| walls.first() == Some(&&level.name)).unwrap_or_default();
        levels.drain(..wall.saturating_sub(LEVELS_SHOWN / 2).min(levels.len().saturating_sub(LEVELS_SHOWN)));
        levels.truncate(LEVELS_SHOWN);
        Ok((levels.len() > 1).then_some(Self { metric: definition.name, date, levels }))
    }
}

/// Levels are text, and `2-10` comes after `2-9`.
fn numbers_in(name: &str) -> Vec<u64> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}
