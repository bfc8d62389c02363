//! `[delivery]` and `[games.<name>.delivery]`.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use super::Config;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Delivery {
    /// The environment variable that holds the team's own webhook's URL.
    pub webhook_env: Option<String>,
    /// The environment variable that holds the secret for signing jobs and checking callbacks.
    pub secret_env: Option<String>,
    /// How long the team's system may be silent before a person is told.
    pub callback_hours: u32,
    /// The built-in runner's ceilings for one bet: the first edit and its repairs, the time its steps
    /// take, and what its model costs.
    pub max_attempts: u32,
    pub max_seconds: u32,
    pub max_cost: f64,
}

impl Default for Delivery {
    fn default() -> Self {
        Self {
            webhook_env: None,
            secret_env: None,
            callback_hours: 48,
            max_attempts: 3,
            max_seconds: 1_800,
            max_cost: 5.0,
        }
    }
}

/// Paths are relative to the game's repository. The defaults fit the game shell.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GameDelivery {
    /// The branch, or other revision, that changes start from.
    pub base: String,
    /// A JSON file.
    pub parameters: String,
    /// The JSON Schema that it must fit.
    pub schema: String,
    /// Patterns of the files that a change may touch.
    pub changeable: Vec<String>,
    /// A program and its arguments; empty if there is nothing to build.
    pub build: Vec<String>,
    /// The folder that holds `index.html` once the game is built.
    pub output: String,
    /// The parameter that each lever moves, for a bet that gives its change in words.
    pub levers: BTreeMap<String, Lever>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lever {
    pub parameter: String,
    /// Whether the parameter rises as the lever goes down, as moves do when difficulty falls.
    #[serde(default)]
    pub inverse: bool,
}

impl Default for GameDelivery {
    fn default() -> Self {
        Self {
            base: "HEAD".into(),
            parameters: "game/levels.json".into(),
            schema: "levels.schema.json".into(),
            changeable: vec!["game/**".into()],
            build: Vec::new(),
            output: ".".into(),
            levers: [("level-difficulty".into(), Lever { parameter: "moves".into(), inverse: true })].into(),
        }
    }
}

pub(super) fn problems(config: &Config) -> Vec<String> {
    let delivery = &config.delivery;
    let rules = [
        (
            delivery.webhook_env.is_some() && delivery.secret_env.is_none(),
            "delivery.webhook_env needs delivery.secret_env, to sign jobs and check callbacks",
        ),
        (delivery.callback_hours == 0, "delivery.callback_hours must be at least 1"),
        (delivery.max_attempts == 0, "delivery.max_attempts must be at least 1"),
        (delivery.max_seconds == 0, "delivery.max_seconds must be at least 1"),
        (!(delivery.max_cost > 0.0 && delivery.max_cost.is_finite()), "delivery.max_cost must be positive"),
    ];
    let mut problems: Vec<String> =
        rules.into_iter().filter(|(broken, _)| *broken).map(|(_, problem)| problem.into()).collect();
    for (name, game) in &config.games {
        let Some(own) = &game.delivery else { continue };
        if game.repo.is_none() {
            problems.push(format!("games.{name}.delivery needs games.{name}.repo"));
        }
        for (key, path) in [("parameters", &own.parameters), ("schema", &own.schema), ("output", &own.output)] {
            if !Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
                problems.push(format!("games.{name}.delivery.{key} must be a path inside the repository"));
            }
        }
        let wrong = own.changeable.iter().filter_map(|pattern| Some((pattern, glob::Pattern::new(pattern).err()?)));
        problems
            .extend(wrong.map(|(pattern, error)| format!("games.{name}.delivery.changeable has {pattern:?}: {error}")));
    }
    problems
}
