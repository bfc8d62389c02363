//! Ranked search over all four layers.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde::Serialize;
use unicode_segmentation::UnicodeSegmentation;

use super::index::{self, terms};
use super::mirror::Unrecorded;
use crate::config::Config;
use crate::domain::{EvidenceLevel, GameId, Layer, MemoryId, MemoryStatus, Move, format};
use crate::error::{Error, Result};
use crate::ledger::State;
use crate::ledger::memories::{ArchiveKind, Facet, Memory, PORTFOLIO};
use crate::workspace::Workspace;

const QUERY_BYTES: usize = 64 << 10;
const PASSAGE_CHARACTERS: usize = 500;

#[derive(Clone, Debug)]
pub struct Query {
    /// Plain words. There is no syntax, so no punctuation has a meaning.
    pub text: String,
    /// Keeps what is about this game, and the portfolio's lessons.
    pub game: Option<GameId>,
    pub layer: Option<Layer>,
    pub lever: Option<String>,
    pub status: Option<MemoryStatus>,
    /// Whether retired memories are found when no status is asked for.
    pub with_retired: bool,
    /// Keeps earlier bets, whatever became of them, and experiments: "have we tried this?"
    pub tried: bool,
    pub limit: usize,
}

impl Default for Query {
    fn default() -> Self {
        let text = String::new();
        Self { text, game: None, layer: None, lever: None, status: None, with_retired: false, tried: false, limit: 10 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    pub id: MemoryId,
    pub layer: Layer,
    pub claim: String,
    /// Of a long text, the passage that matches best.
    pub basis: String,
    pub scope: Option<String>,
    pub lever: Option<String>,
    pub r#move: Option<Move>,
    pub metric: Option<String>,
    pub evidence: Option<EvidenceLevel>,
    pub confidence: Option<f64>,
    pub status: MemoryStatus,
    pub score: f64,
}

/// Best first. It writes nothing, and sees files and bets that no night has recorded yet.
pub async fn search(workspace: &Workspace, state: &State, query: &Query) -> Result<Vec<Hit>> {
    if query.text.len() > QUERY_BYTES {
        return Err(Error::refused(format!("the query is over {} KiB", QUERY_BYTES >> 10)));
    }
    let terms = terms::of_query(&query.text);
    let game = query.game.as_ref().map(|game| canonical_game(&workspace.config, game));
    let unrecorded = Unrecorded::find(workspace, state).await?;
    let ranked = index::rank(state, &unrecorded, &terms, |facet| query.admits(game, facet), query.limit).await?;

    let stored = state.get_many::<Memory>(&ranked.iter().map(|(id, _)| &**id).collect_vec()).await?;
    let mut memories: HashMap<MemoryId, Memory> =
        stored.into_iter().chain(unrecorded.written).map(|memory| (memory.id.clone(), memory)).collect();
    let hits = ranked.into_iter().filter_map(|(id, score)| {
        let Memory { layer, claim, basis, scope, lever, r#move, metric, evidence, confidence, status, .. } =
            memories.remove(&id)?;
        let basis = passage(basis, &terms);
        Some(Hit { id, layer, claim, basis, scope, lever, r#move, metric, evidence, confidence, status, score })
    });
    Ok(hits.collect())
}

impl Query {
    fn admits(&self, game: Option<&str>, facet: &Facet) -> bool {
        let same =
            |wanted: &str, name: &Option<String>| name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(wanted));
        game.is_none_or(|game| same(game, &facet.scope) || same(PORTFOLIO, &facet.scope))
            && self.layer.is_none_or(|layer| layer == facet.layer)
            && self.lever.as_ref().is_none_or(|lever| same(lever, &facet.lever))
            && self
                .status
                .map_or(self.with_retired || facet.status != MemoryStatus::Retired, |status| status == facet.status)
            && (!self.tried || matches!(facet.kind, Some(ArchiveKind::Bet | ArchiveKind::Settlement)))
    }
}

/// The game in the settings that `name` is a name or an alias of, or else `name`.
pub(super) fn canonical_game<'a>(config: &'a Config, name: &'a str) -> &'a str {
    let names = config.games.iter().flat_map(|(id, game)| {
        game.aliases.iter().chain([&id.0]).map(move |spelling| (spelling.as_str(), id.0.as_str()))
    });
    meant(name, names)
}

/// What `name` stands for among pairs of a spelling and its meaning, or else `name`.
/// Letter case only decides between spellings that differ in nothing else.
pub(super) fn meant<'a>(name: &'a str, known: impl Iterator<Item = (&'a str, &'a str)>) -> &'a str {
    let lower = name.to_lowercase();
    let alike = known.filter(|(spelling, _)| spelling.to_lowercase() == lower);
    alike.min_by_key(|(spelling, _)| *spelling != name).map_or(name, |(_, meaning)| meaning)
}

/// The text from the first of the sentences that have the most of `terms`.
fn passage(text: String, terms: &BTreeMap<String, u32>) -> String {
    if text.chars().nth(PASSAGE_CHARACTERS).is_none() {
        return text;
    }
    let best = text.split_sentence_bound_indices().min_by_key(|(_, sentence)| Reverse(terms::matches(sentence, terms)));
    let start = best.map_or(0, |(start, _)| start);
    format!("{}{}", if start > 0 { "…" } else { "" }, format::clip(&text[start..], PASSAGE_CHARACTERS))
}
