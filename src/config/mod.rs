//! `reckon.toml`, a file for each section, and the defaults that a workspace may override.

pub mod analysis;
pub mod bets;
pub mod checks;
mod defaults;
pub mod delivery;
pub mod memory;
pub mod metrics;
pub mod models;
pub mod notify;
pub mod portfolio;
pub mod settlement;
pub mod sources;
pub mod storage;
pub mod web;

use std::collections::BTreeMap;
use std::path::Path;

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

pub use self::defaults::Defaults;
use crate::domain::{Date, GameId, Language, Source, Time};
use crate::error::{Context, Error, Result};

pub const FILE_NAME: &str = "reckon.toml";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub time_zone: Tz,
    pub language: Language,
    /// The metric that bets should raise.
    pub north_star: String,
    pub metrics: BTreeMap<String, metrics::Metric>,
    /// Each guardrail metric's tolerated loss, as a fraction of its value.
    pub guardrails: BTreeMap<String, f64>,
    pub boundaries: bets::Boundaries,
    pub bets: bets::Bets,
    pub games: BTreeMap<GameId, portfolio::Game>,
    pub calendar: portfolio::Calendar,
    pub sources: BTreeMap<Source, sources::SourceConfig>,
    pub limits: sources::Limits,
    pub checks: checks::Checks,
    pub settlement: settlement::Settlement,
    pub memory: memory::Memory,
    pub analysis: analysis::Analysis,
    pub models: models::Models,
    pub budgets: models::Budgets,
    pub delivery: delivery::Delivery,
    pub notify: notify::Notify,
    pub storage: storage::Storage,
    pub web: web::Web,
    /// A digest of the file's settings, recorded with what they produced.
    #[serde(skip)]
    pub version: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            time_zone: Tz::UTC,
            language: Language::default(),
            north_star: "retention".into(),
            metrics: BTreeMap::new(),
            guardrails: BTreeMap::new(),
            boundaries: Default::default(),
            bets: Default::default(),
            games: BTreeMap::new(),
            calendar: Default::default(),
            sources: BTreeMap::new(),
            limits: Default::default(),
            checks: Default::default(),
            settlement: Default::default(),
            memory: Default::default(),
            analysis: Default::default(),
            models: Default::default(),
            budgets: Default::default(),
            delivery: Default::default(),
            notify: Default::default(),
            storage: Default::default(),
            web: Default::default(),
            version: String::new(),
        }
    }
}

impl Config {
    pub fn load(workspace: &Path) -> Result<Self> {
        let path = workspace.join(FILE_NAME);
        if !path.is_file() {
            return Err(Error::failed(format!("{} is not a workspace: it has no {FILE_NAME}", workspace.display()))
                .hint("name a workspace with `-C DIR`, make one with `reckon init`, or try `reckon demo`"));
        }
        let text = std::fs::read_to_string(&path).context(|| path.display())?;
        Self::parse(&text).context(|| path.display())
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut config: Self = toml::from_str(text)?;
        config.version = crate::domain::digest(text.parse::<toml::Table>()?.to_string());
        let problems = config.problems();
        if problems.is_empty() {
            Ok(config)
        } else {
            Err(Error::failed("some settings cannot be used").details(problems))
        }
    }

    /// Each section names the values that parse but make no sense.
    fn problems(&self) -> Vec<String> {
        [
            metrics::problems,
            bets::problems,
            portfolio::problems,
            sources::problems,
            checks::problems,
            settlement::problems,
            memory::problems,
            analysis::problems,
            models::problems,
            delivery::problems,
            notify::problems,
            storage::problems,
            web::problems,
        ]
        .iter()
        .flat_map(|problems: &fn(&Self) -> Vec<String>| problems(self))
        .collect()
    }

    /// The day that `time` falls on in the workspace's time zone.
    pub fn date_at(&self, time: Time) -> Date {
        time.with_timezone(&self.time_zone).date_naive()
    }
}

/// Reads the secret in the environment variable that `setting` names.
pub fn secret(variable: &str, setting: &str) -> Result<String> {
    std::env::var(variable).ok().filter(|value| !value.is_empty()).ok_or_else(|| {
        Error::failed(format!("the environment variable {variable} is not set"))
            .hint(format!("`{setting}` in {FILE_NAME} names it"))
    })
}

/// A date in the config: TOML's own `2026-03-01`, or the same in quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Day(pub Date);

impl<'de> Deserialize<'de> for Day {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(input)? {
            toml::Value::String(text) => text,
            other => other.to_string(),
        };
        let wrong = |_| serde::de::Error::custom(format!("{text} is not a date such as 2026-03-01"));
        text.parse().map(Self).map_err(wrong)
    }
}
