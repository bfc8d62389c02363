//! The track record: how often bets came true, and whether their forecasts beat history alone.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use crate::config::Config;
use crate::domain::{Decision, Verdict};
use crate::error::Result;
use crate::ledger::State;
use crate::ledger::proposals::Score;
use crate::ledger::settlements::Settlement;
use crate::workspace::Workspace;

#[derive(Clone, Debug, Serialize)]
pub struct Scorecard {
    pub overall: TrackRecord,
    pub by_author: Vec<TrackRecord>,
    pub by_lever: Vec<TrackRecord>,
    pub by_game: Vec<TrackRecord>,
    pub gains: Vec<Gain>,
}

/// The settled bets of one author, lever or game.
#[derive(Clone, Debug, Serialize)]
pub struct TrackRecord {
    pub name: String,
    pub settled: usize,
    pub confirmed: usize,
    pub falsified: usize,
    pub inconclusive: usize,
    pub void: usize,
    /// The bets whose forecast was scored, and those of them whose interval held the measured lift.
    pub scored: usize,
    pub covered: usize,
    /// Honest 80% intervals give 0.8.
    pub coverage: Option<f64>,
    /// The mean interval score; lower is better.
    pub interval_score: Option<f64>,
    pub history_score: Option<f64>,
    /// One minus the ratio of those two: zero for no better than history, and negative for worse.
    pub skill: Option<f64>,
}

/// What the experiments decided `ship` add to one metric: compounded in each game, and averaged over the
/// games that tested it.
#[derive(Clone, Debug, Serialize)]
pub struct Gain {
    pub metric: String,
    pub shipped: usize,
    pub games: usize,
    pub measured: f64,
    /// The figure to believe, since winners look larger than they are.
    pub shrunk: f64,
}

impl TrackRecord {
    pub(super) fn of(name: &str, bets: &[&Score]) -> Self {
        let with = |verdict| bets.iter().filter(|bet| bet.verdict == Some(verdict)).count();
        let mean = |values: Vec<f64>| (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64);
        let scored: Vec<bool> = bets.iter().filter_map(|bet| bet.covered).collect();
        let covered = scored.iter().filter(|covered| **covered).count();
        let (own, history) = bets.iter().filter_map(|bet| bet.interval_score.zip(bet.history_score)).unzip();
        let (interval_score, history_score) = (mean(own), mean(history));
        Self {
            name: name.into(),
            settled: bets.len(),
            confirmed: with(Verdict::Confirmed),
            falsified: with(Verdict::Falsified),
            inconclusive: with(Verdict::Inconclusive),
            void: with(Verdict::Void),
            scored: scored.len(),
            covered,
            coverage: (!scored.is_empty()).then(|| covered as f64 / scored.len() as f64),
            interval_score,
            history_score,
            skill: interval_score
                .zip(history_score)
                .map(|(own, history)| 1.0 - own / history)
                .filter(|skill| skill.is_finite()),
        }
    }
}

pub async fn scorecard(workspace: &Workspace, state: &State) -> Result<Scorecard> {
    let settled = state.scores(None).await?;
    let by = |name: fn(&Score) -> &str| {
        let groups: BTreeMap<_, _> = settled.iter().into_group_map_by(|bet| name(bet)).into_iter().collect();
        groups.into_iter().map(|(name, bets)| TrackRecord::of(name, &bets)).collect()
    };
    Ok(Scorecard {
        overall: TrackRecord::of("all", &settled.iter().collect_vec()),
        by_author: by(|bet| &bet.author),
        by_lever: by(|bet| &bet.lever),
        by_game: by(|bet| &bet.game),
        gains: gains(&workspace.config, &state.primary_results().await?),
    })
}

fn gains(config: &Config, results: &[Settlement]) -> Vec<Gain> {
    let by_metric: BTreeMap<_, _> = results.iter().into_group_map_by(|row| &row.metric).into_iter().collect();
    let gain = |(metric, rows): (&String, Vec<&Settlement>)| {
        let games = rows.iter().map(|row| &row.game).unique().count();
        let gain_of = |row: &Settlement| row.shrunk_lift.unwrap_or_default() * config.better(metric).sign();
        // Only one arm of an experiment can ship.
        let winners =
            rows.into_iter().filter(|row| row.decision == Some(Decision::Ship)).chunk_by(|row| &row.experiment);
        let shipped = winners
            .into_iter()
            .filter_map(|(_, arms)| arms.max_by(|a, b| gain_of(a).total_cmp(&gain_of(b))))
            .collect_vec();
        let total = |lift: fn(&Settlement) -> Option<f64>| {
            let mut factors = BTreeMap::new();
            for row in &shipped {
                *factors.entry(&row.game).or_insert(1.0) *= 1.0 + lift(row).unwrap_or_default();
            }
            factors.values().fold(0.0, |sum, factor| sum + factor - 1.0) / games as f64
        };
        Gain {
            metric: metric.clone(),
            shipped: shipped.len(),
            games,
            measured: total(|row| row.lift),
            shrunk: total(|row| row.shrunk_lift),
        }
    };
    by_metric.into_iter().map(gain).collect()
}
