//! `[games.<name>]` and `[calendar]`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Config, Day};
use crate::domain::{Date, GameId};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Game {
    /// Other names that exports use for this game.
    pub aliases: Vec<String>,
    pub launched: Option<Day>,
    /// The last day on which the game is expected to report.
    pub closed: Option<Day>,
    /// Levels that are hard on purpose.
    #[serde(deserialize_with = "levels")]
    pub hard_levels: Vec<String>,
    /// The game's git repository, relative to the workspace.
    pub repo: Option<std::path::PathBuf>,
    /// How the built-in runner changes and builds the game.
    pub delivery: Option<super::delivery::GameDelivery>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Calendar {
    pub holidays: Vec<Day>,
}

impl Config {
    pub fn is_holiday(&self, date: Date) -> bool {
        self.calendar.holidays.contains(&Day(date))
    }

    /// Whether `date` is within the game's launch and closing dates, where it has any.
    pub fn is_open(&self, game: &GameId, date: Date) -> bool {
        self.games.get(game).is_none_or(|game| {
            game.launched.is_none_or(|day| day.0 <= date) && game.closed.is_none_or(|day| date <= day.0)
        })
    }
}

/// Levels are ids, but people write `[10, 20]`.
fn levels<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let text = |level| match level {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    Ok(Vec::<toml::Value>::deserialize(input)?.into_iter().map(text).collect())
}

pub(super) fn problems(config: &Config) -> Vec<String> {
    let mut owners: BTreeMap<&str, &GameId> = config.games.keys().map(|name| (&**name, name)).collect();
    let mut problems = Vec::new();
    for (name, game) in &config.games {
        if game.launched.zip(game.closed).is_some_and(|(launched, closed)| closed < launched) {
            problems.push(format!("games.{name}: `closed` is before `launched`"));
        }
        for alias in &game.aliases {
            if let Some(other) = owners.insert(alias, name).filter(|other| *other != name) {
                problems.push(format!("games.{name}: the alias {alias:?} already names {other}"));
            }
        }
    }
    problems
}
