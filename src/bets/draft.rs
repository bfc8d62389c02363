//! A bet on its way to the gate: read from a file, tidied, and checked for sense.

use std::io::Read;
use std::path::Path;

use itertools::Itertools;
use toml::de::{DeTable, DeValue};
use unicode_normalization::UnicodeNormalization;

use crate::config::Config;
use crate::domain::{Bet, GameId};
use crate::error::{Context, Error, Kind, Result};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_NAME_CHARS: usize = 200;
const MAX_TEXT_CHARS: usize = 8_000;
const MAX_EVIDENCE: usize = 20;
const MAX_CITES: usize = 50;
const MAX_DAYS: u32 = 365;
/// A hundredfold. Far beyond any real lift, and it keeps the scores finite.
const MAX_LIFT: f64 = 100.0;

#[derive(Clone, Debug)]
pub struct Draft {
    pub bet: Bet,
    /// Each figure as it was typed, where that is known: `0.40` claims more than the number 0.4 does.
    pub(super) typed: Vec<String>,
}

impl From<Bet> for Draft {
    fn from(bet: Bet) -> Self {
        Self { bet, typed: Vec::new() }
    }
}

impl Draft {
    pub fn read(path: &Path) -> Result<Self> {
        let file = std::fs::File::open(path).context(|| path.display())?;
        let mut text = String::new();
        let mut decoded =
            encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(file).take(MAX_FILE_BYTES + 1);
        let draft = match decoded.read_to_string(&mut text) {
            Ok(size) if size as u64 > MAX_FILE_BYTES => Err(Error::refused("a bet's file may hold 1 MiB at most")),
            Ok(_) => Self::parse(&text),
            Err(error) => Err(Error::from(error).with_kind(Kind::Refused)),
        };
        draft.context(|| path.display())
    }

    pub fn parse(text: &str) -> Result<Self> {
        let refuse = |error: toml::de::Error| {
            Error::refused(error.to_string().trim_end()).hint("`reckon bet place --help` shows a whole bet")
        };
        let mut document = DeTable::parse(text).map_err(refuse)?;
        if let Some(DeValue::String(direction)) = document.get_mut().get_mut("move").map(|value| value.get_mut()) {
            *direction = direction.trim().to_lowercase().into();
        }
        let items = document.get_ref().get("evidence").and_then(|items| items.get_ref().as_array());
        let typed =
            |item: &toml::Spanned<DeValue<'_>>| Some(text.get(item.get_ref().get("value")?.span())?.replace('_', ""));
        let typed = items.into_iter().flatten().map(|item| typed(item).unwrap_or_default()).collect();
        let document = toml::de::Deserializer::from(document);
        let bet = serde::Deserialize::deserialize(document).map_err(|mut error: toml::de::Error| {
            error.set_input(Some(text));
            refuse(error)
        })?;
        Ok(Self { bet, typed })
    }
}

/// Text without its case, spacing or punctuation, for telling whether two people mean one thing.
pub(super) fn gist(text: &str) -> String {
    let gist: String = text.nfkc().flat_map(char::to_lowercase).filter(|c| c.is_alphanumeric()).collect();
    if gist.is_empty() { text.trim().into() } else { gist }
}

/// `name` as the one of `known` that it means.
pub(super) fn spelled<'a>(name: &str, known: impl IntoIterator<Item = &'a str> + Clone) -> Option<&'a str> {
    let (name, wanted) = (name.trim(), gist(name));
    let exact = known.clone().into_iter().find(|known| *known == name);
    exact.or_else(|| known.into_iter().filter(|known| gist(known) == wanted).exactly_one().ok())
}

/// Spells the game, lever and metric as the workspace does.
pub(super) fn tidy(bet: &mut Bet, config: &Config, games: &[GameId], metrics: &[String]) {
    let aliased =
        config.games.iter().find(|(_, game)| spelled(&bet.game, game.aliases.iter().map(String::as_str)).is_some());
    let game = spelled(&bet.game, games.iter().map(|game| &**game)).or(aliased.map(|(name, _)| &**name));
    bet.game = game.unwrap_or(bet.game.trim()).into();
    bet.lever =
        spelled(&bet.lever, config.boundaries.levers.iter().map(String::as_str)).unwrap_or(bet.lever.trim()).into();
    bet.metric = spelled(&bet.metric, metrics.iter().map(String::as_str)).unwrap_or(bet.metric.trim()).into();
    bet.cites = bet.cites.iter().map(|id| id.trim().into()).unique().collect();
    for text in [&mut bet.target, &mut bet.change, &mut bet.reason] {
        *text = text.trim().into();
    }
    for text in [&mut bet.variant, &mut bet.rollback, &mut bet.objection, &mut bet.why_first] {
        *text = text.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(String::from);
    }
}

/// What is too long to be looked at any further.
pub(super) fn oversized(bet: &Bet) -> Vec<String> {
    let mechanism = bet.mechanism.as_ref().map(|mechanism| mechanism.metric.as_str());
    let names = [
        ("game", Some(&*bet.game)),
        ("lever", Some(&bet.lever)),
        ("target", Some(&bet.target)),
        ("metric", Some(&bet.metric)),
        ("variant", bet.variant.as_deref()),
        ("mechanism.metric", mechanism),
    ];
    let texts = [
        ("change", Some(&*bet.change)),
        ("reason", Some(&bet.reason)),
        ("rollback", bet.rollback.as_deref()),
        ("objection", bet.objection.as_deref()),
        ("why_first", bet.why_first.as_deref()),
    ];
    let names = names.into_iter().chain(bet.cites.iter().map(|id| ("cites", Some(&**id))));
    let texts = texts
        .into_iter()
        .chain(bet.evidence.iter().flat_map(|item| [("claim", Some(&*item.claim)), ("query", Some(&*item.query))]));
    let long = names
        .map(|field| (field, MAX_NAME_CHARS))
        .chain(texts.map(|field| (field, MAX_TEXT_CHARS)))
        .filter(|((_, text), limit)| text.is_some_and(|text| text.chars().nth(*limit).is_some()))
        .map(|((name, _), limit)| format!("`{name}` is longer than {limit} characters"));
    let many = [("evidence", bet.evidence.len(), MAX_EVIDENCE), ("cites", bet.cites.len(), MAX_CITES)]
        .into_iter()
        .filter(|(_, count, limit)| count > limit)
        .map(|(name, _, limit)| format!("`{name}` has more than {limit} entries"));
    long.chain(many).unique().collect()
}

/// What keeps the bet from being a prediction that could be wrong.
pub(super) fn senseless(bet: &Bet) -> Vec<String> {
    let texts = [
        ("game", &*bet.game),
        ("target", &bet.target),
        ("change", &bet.change),
        ("reason", &bet.reason),
        ("metric", &bet.metric),
    ];
    let empty = texts.into_iter().filter(|(_, text)| text.is_empty()).map(|(name, _)| format!("`{name}` is empty"));
    let Bet { low, high, min_lift, days, .. } = *bet;
    let sane = low.abs() <= MAX_LIFT && high.abs() <= MAX_LIFT;
    let rules = [
        (sane, "`low` and `high` must be fractions, such as 0.01 for 1%".into()),
        (!sane || low < high, format!("`low` ({low}) must be below `high` ({high}): they are an 80% interval")),
        (
            min_lift > 0.0 && min_lift <= MAX_LIFT,
            format!("`min_lift` ({min_lift}) must be a positive fraction, also where lower is better"),
        ),
        ((1..=MAX_DAYS).contains(&days), format!("`days` ({days}) must be from 1 to {MAX_DAYS}")),
    ];
    empty.chain(rules.into_iter().filter(|(holds, _)| !holds).map(|(_, problem)| problem)).collect()
}
