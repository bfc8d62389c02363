//! The games and days that a tool may be asked about. An empty answer about any other would read as "all is well".

use serde::Deserialize;

use super::Desk;
use crate::domain::format::clip;
use crate::domain::{Date, GameId, Source, add_days};
use crate::error::{Error, Result};

/// A game with no report for this long is known only by its settings, changes or experiments.
const RECENT_DAYS: i64 = 60;

impl Desk {
    /// The games with a report from `first` to the latest published day.
    pub(super) async fn games_since(&self, first: Date) -> Result<Vec<GameId>> {
        #[derive(Deserialize)]
        struct Row {
            game: GameId,
        }
        let select = |tier| format!("select game from {tier} where date between $first and $last");
        let sql = Source::TIERS.map(select).join(" union ") + " order by game";
        let rows: Vec<Row> = self.catalog.rows(&sql, &[("first", first.into()), ("last", self.latest.into())]).await?;
        Ok(rows.into_iter().map(|row| row.game).collect())
    }

    pub(super) async fn require_game(&self, game: Option<&GameId>) -> Result<()> {
        let config = &self.catalog.workspace().config;
        let Some(game) = game.filter(|game| !config.games.contains_key(*game)) else { return Ok(()) };
        let games = self.games_since(add_days(self.latest, -RECENT_DAYS)).await?;
        if games.is_empty()
            || games.contains(game)
            || self.catalog.changes().await?.iter().any(|change| change.game == *game)
            || self.catalog.experiments().await?.iter().any(|experiment| experiment.game == *game)
        {
            return Ok(());
        }
        Err(Error::refused(format!("there is no recent report of a game called {:?}", clip(game, 80)))
            .hint(format!("the games are {}", clip(&itertools::join(games, ", "), 2_000))))
    }

    /// The day asked for, or else the latest, if the reports reach it.
    pub(super) fn reported_day(&self, asked: Option<Date>) -> Result<Date> {
        let spans = Source::TIERS.into_iter().filter_map(|tier| self.catalog.dates(tier));
        let (first, last) = (spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))))
            .ok_or_else(|| Error::refused("no daily report has been published, so there is nothing to examine"))?;
        match asked {
            Some(date) if date < first || date > last.max(self.latest) => {
                Err(Error::refused(format!("the reports run from {first} to {last}, so {date} cannot be examined")))
            }
            _ => Ok(asked.unwrap_or(self.latest)),
        }
    }
}
