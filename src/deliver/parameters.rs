//! A game's parameter file: what a bet asks of it, and a patch that leaves its layout alone.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::config::delivery::GameDelivery;
use crate::domain::{Bet, Move, ParameterChange};
use crate::error::{Error, Result};
use crate::ledger::proposals::Proposal;

pub(super) struct Parameters {
    text: String,
    pub json: Value,
}

/// One number in the file. `path` holds its keys; in a list, an entry's `id` or `level` stands for its place.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Number {
    pub path: Vec<String>,
    pub value: f64,
    is_whole: bool,
}

impl Number {
    pub fn level(&self) -> Option<&str> {
        match self.path.as_slice() {
            [levels, level, _, ..] if levels == "levels" => Some(level),
            _ => None,
        }
    }

    /// Its name within its level, or within the file.
    pub fn name(&self) -> String {
        self.path[if self.level().is_some() { 2 } else { 0 }..].join(".")
    }

    pub fn describe(&self, new: f64) -> String {
        let level = self.level().map(|level| format!("level {level} ")).unwrap_or_default();
        format!("{level}{}", self.change_to(new))
    }

    pub fn change_to(&self, new: f64) -> ParameterChange {
        ParameterChange { name: self.name(), old: self.value, new }
    }
}

impl Parameters {
    pub fn parse(text: String) -> Result<Self> {
        let json = serde_json::from_str(text.trim_start_matches('\u{feff}'));
        Ok(Self { json: json.map_err(|error| Error::refused(format!("not JSON: {error}")))?, text })
    }

    /// In the order of the text.
    pub fn numbers(&self) -> Vec<Number> {
        let mut numbers = Vec::new();
        collect(&self.json, &mut Vec::new(), &mut numbers);
        numbers
    }

    /// The ids of the levels that a bet's target names: by number, by id, or all of them.
    pub fn levels_named(&self, target: &str) -> Vec<String> {
        let (target, numbered) = (target.to_lowercase(), Bet::levels(target));
        let all = ["all levels", "every level", "所有关卡"].iter().any(|phrase| target.contains(phrase));
        let is_named = |id: &str| all || target == format!("level {}", id.to_lowercase());
        let known =
            self.numbers().into_iter().filter_map(|number| number.level().filter(|id| is_named(id)).map(String::from));
        let by_id: Vec<_> = itertools::Itertools::unique(known).collect();
        if by_id.is_empty() { numbered } else { by_id }
    }

    /// The numbers that the bet moves, each with its new value.
    pub fn plan(&self, bet: &Proposal, settings: &GameDelivery) -> Result<Vec<(Number, f64)>> {
        let (numbers, levels) = (self.numbers(), self.levels_named(&bet.target));
        let places: Vec<Option<&str>> =
            if levels.is_empty() { vec![None] } else { levels.iter().map(|level| Some(&**level)).collect() };
        let find = |level: Option<&str>, name: &str| {
            let found =
                numbers.iter().find(|number| number.level() == level && number.name().eq_ignore_ascii_case(name));
            found.cloned().ok_or_else(|| {
                let place = level.map(|level| format!(" for level {level}")).unwrap_or_default();
                Error::refused(format!("{} has no number {name:?}{place}", settings.parameters))
            })
        };
        let lever = settings.levers.get(&bet.lever).ok_or_else(|| {
            Error::refused(format!(
                "the bet names no parameter, and games.{}.delivery.levers has none for {}",
                bet.game, bet.lever
            ))
        });
        let spelled_out = ParameterChange::find(&bet.change);
        let mut plan = Vec::new();
        for level in places {
            for change in &spelled_out {
                let number =
                    find(level, if change.name.is_empty() { &lever.clone()?.parameter } else { &change.name })?;
                if number.value != change.old {
                    return Err(Error::refused(format!(
                        "the bet says `{change}`, but the game has {} there",
                        number.value
                    )));
                }
                plan.push((number, change.new));
            }
            if spelled_out.is_empty() {
                let share = ParameterChange::share_in_words(&bet.change).ok_or_else(|| {
                    Error::refused("the bet's change gives neither `name: old -> new` nor one percentage")
                })?;
                let lever = lever.clone()?;
                let number = find(level, &lever.parameter)?;
                let rival = numbers
                    .iter()
                    .filter(|other| other.level() == level)
                    .find(|other| is_mentioned(other, &bet.change));
                if let Some(rival) = rival.filter(|_| !is_mentioned(&number, &bet.change)) {
                    let (named, own) = (rival.name(), number.name());
                    return Err(Error::refused(format!(
                        "the bet speaks of {named}, but its lever moves {own}; write it as `{named}: old -> new`"
                    )));
                }
                let size = number.value.abs() * share;
                // A whole number moves by at least one, and otherwise by no more than was asked.
                let size = if number.is_whole { (size + 1e-9).floor().max(1.0) } else { size };
                let new = number.value + if (bet.r#move == Move::Up) != lever.inverse { size } else { -size };
                plan.push((number, (new * 1e9).round() / 1e9));
            }
        }
        Ok(plan)
    }

    /// The text with these numbers replaced, and every other byte as it was.
    pub fn patched(&self, plan: &[(Number, f64)]) -> Result<String> {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#).expect("the pattern is fixed, and valid")
        });
        let numbers = self.numbers();
        let tokens: Vec<_> = TOKEN.find_iter(&self.text).filter(|token| !token.as_str().starts_with('"')).collect();
        if tokens.len() != numbers.len() {
            return Err(Error::refused("the parameter file repeats a key"));
        }
        let mut text = self.text.clone();
        for (token, number) in tokens.iter().zip(&numbers).rev() {
            if let Some((_, new)) = plan.iter().find(|(moved, _)| moved.path == number.path) {
                text.replace_range(token.range(), &if number.is_whole { new.to_string() } else { format!("{new:?}") });
            }
        }
        Ok(text)
    }
}

/// Whether the words name this number. An entry's `id` or `level` is its name, and no parameter.
fn is_mentioned(number: &Number, words: &str) -> bool {
    let key = number.path.last().filter(|key| !matches!(key.as_str(), "id" | "level") && key.parse::<u64>().is_err());
    key.is_some_and(|key| {
        words.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word.eq_ignore_ascii_case(key))
    })
}

fn collect(value: &Value, path: &mut Vec<String>, numbers: &mut Vec<Number>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Number(number) => {
            return numbers.push(Number {
                path: path.clone(),
                value: number.as_f64().unwrap_or_default(),
                is_whole: !number.is_f64(),
            });
        }
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), field)).collect(),
        Value::Array(items) => items
            .iter()
            .zip(1usize..)
            .map(|(item, place)| (entry_name(item).unwrap_or(place.to_string()), item))
            .collect(),
        _ => return,
    };
    for (key, child) in children {
        path.push(key);
        collect(child, path, numbers);
        path.pop();
    }
}

fn entry_name(entry: &Value) -> Option<String> {
    let name = entry.get("id").or(entry.get("level"))?;
    Some(name.as_str().map_or_else(|| name.to_string(), String::from))
}
