//! A bet as its author writes it, before the gate has seen it.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{GameId, MemoryId, Move};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bet {
    pub game: GameId,
    /// One of the allowed levers.
    pub lever: String,
    /// Which way the lever goes.
    pub r#move: Move,
    /// What is changed, such as "level 17".
    pub target: String,
    /// The exact change, such as "moves: 22 -> 26".
    pub change: String,
    pub reason: String,
    pub metric: String,
    /// Low end of the 80% interval for the measured lift, as a fraction with its own sign.
    pub low: f64,
    /// High end of that interval.
    pub high: f64,
    /// The falsifier: the smallest gain worth having, as a fraction. Always positive.
    pub min_lift: f64,
    /// How many days the experiment runs.
    pub days: u32,
    /// Ids of the lessons relied on.
    #[serde(default)]
    pub cites: Vec<MemoryId>,
    /// The arm that carries the change, where the experiment has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// How to undo the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollback: Option<String>,
    /// The strongest objection to this bet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub objection: Option<String>,
    /// Why this comes before the runner-up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why_first: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mechanism: Option<Mechanism>,
    #[serde(default)]
    pub evidence: Vec<Evidence>,
}

impl Bet {
    /// The lever of a pitch for a game that does not exist yet.
    pub const NEW_GAME: &str = "new-game";

    /// The levels that a target such as "level 17", "levels 3, 4 and 9-12" or "第17关" names.
    pub fn levels(target: &str) -> Vec<String> {
        const LONGEST_RANGE: u64 = 1_000;
        static LIST: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?i)(?:^|\b(?:levels?|lvl?|l)|第|关卡)[\s_.#:-]*([0-9]+(?:\s*(?:,\s*and|[,、&–-]|and|to)\s*[0-9]+)*)",
            )
        });
        static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)([0-9]+)(?:\s*(?:[–-]|to)\s*([0-9]+))?"));
        let lists = LIST.captures_iter(target).filter_map(|list| list.get(1));
        let items = lists.flat_map(|list| ITEM.captures_iter(list.as_str()));
        let levels = items.flat_map(|item| {
            let number = |index| item.get(index)?.as_str().parse::<u64>().ok();
            match number(1).zip(number(2)) {
                Some((first, last)) if first <= last && last - first <= LONGEST_RANGE => {
                    (first..=last).map(|level| level.to_string()).collect()
                }
                _ => vec![item[0].to_owned()],
            }
        });
        itertools::Itertools::unique(levels).collect()
    }
}

/// One parameter's move, written `moves: 22 -> 26` or `moves from 22 to 26`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ParameterChange {
    /// The word before the figures; empty if there is none.
    pub name: String,
    pub old: f64,
    pub new: f64,
}

impl ParameterChange {
    /// Every move that a bet's `change`, or a change log's summary, spells out.
    pub fn find(text: &str) -> Vec<Self> {
        static MOVE: LazyLock<Regex> = LazyLock::new(|| {
            let number = r"-?(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)*";
            let (old, name) = (format!(r"[$€£¥]?({number})\s*(?:%|\p{{L}}+)??"), r"([\p{L}_][\w.-]*)[\s:：=]+");
            pattern(&format!(r"(?i)(?:{name})??(?:from\s+{old}\s+to|{old}\s*(?:--?>|=>|→))\s*[$€£¥]?({number})"))
        });
        let change = |found: regex::Captures<'_>| {
            let number = |index| found.get(index)?.as_str().replace(',', "").parse().ok();
            let name = found.get(1).map(|name| name.as_str().to_owned()).unwrap_or_default();
            Some(Self { name, old: number(2).or(number(3))?, new: number(4)? })
        };
        MOVE.captures_iter(text).filter_map(change).collect()
    }

    /// The size of a move given in words, as in "about 20% easier", as a fraction.
    pub fn share_in_words(text: &str) -> Option<f64> {
        static SHARE: LazyLock<Regex> = LazyLock::new(|| pattern(r"([0-9]+(?:\.[0-9]+)?)\s*[%％]"));
        let share = itertools::Itertools::exactly_one(SHARE.captures_iter(text)).ok()?;
        share[1].parse::<f64>().ok().map(|percent| percent / 100.0)
    }

    /// How far it moves, as a fraction of the old value. A move from zero has no such size.
    pub fn share(&self) -> Option<f64> {
        (self.old != 0.0).then(|| ((self.new - self.old) / self.old).abs())
    }
}

impl std::fmt::Display for ParameterChange {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}{}{} -> {}", self.name, if self.name.is_empty() { "" } else { ": " }, self.old, self.new)
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed, and valid")
}

/// A figure, and the query that gives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// What the figure is, in words.
    pub claim: String,
    /// SQL over published data that returns one row with one number.
    pub query: String,
    /// The query's result; it is compared at the precision written here.
    pub value: f64,
}

/// An intermediate metric that should move if the bet works for the reason it gives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mechanism {
    pub metric: String,
    pub r#move: Move,
}
