//! The boundaries that people set, and the experiments that a new one would disturb.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Deserialize;

use super::draft::gist;
use super::repeats::same_target;
use crate::catalog::Catalog;
use crate::config::{Config, Day};
use crate::domain::{Bet, Change, Date, Experiment, GameId, ParameterChange, Source, add_days, format};
use crate::error::Result;
use crate::ledger::proposals::Proposal;
use crate::metrics::Definition;

/// A game that has reported nothing for this long is known only if the settings or the logs name it.
const RECENT_DAYS: i64 = 35;

/// What the workspace knows of its portfolio, read once for a bet.
pub(super) struct Portfolio {
    pub games: Vec<GameId>,
    pub metrics: Vec<String>,
    experiments: Vec<Experiment>,
    changes: Vec<Change>,
}

impl Portfolio {
    pub async fn read(catalog: &Catalog) -> Result<Self> {
        #[derive(Deserialize)]
        struct Row {
            game: GameId,
        }
        let config = &catalog.workspace().config;
        let (experiments, changes) = (catalog.experiments().await?, catalog.changes().await?);
        let mut games: BTreeSet<GameId> = config.games.keys().cloned().collect();
        games.extend(experiments.iter().map(|row| &row.game).chain(changes.iter().map(|row| &row.game)).cloned());
        let mut metrics: BTreeSet<String> = config.metrics.keys().chain(config.guardrails.keys()).cloned().collect();
        metrics.extend(experiments.iter().map(|row| row.primary_metric.clone()).chain([config.north_star.clone()]));
        for source in Source::TIERS {
            metrics.extend(Definition::all(config, source)?.into_iter().map(|metric| metric.name));
            if let Some((_, last)) = catalog.dates(source) {
                let sql = format!("select distinct game from {source} where date >= $first");
                let rows = catalog.rows::<Row>(&sql, &[("first", add_days(last, -RECENT_DAYS).into())]).await?;
                games.extend(rows.into_iter().map(|row| row.game));
            }
        }
        Ok(Self { games: games.into_iter().collect(), metrics: metrics.into_iter().collect(), experiments, changes })
    }

    /// How the bet, if it began on `start`, would overstep the boundaries.
    pub fn overstepped(&self, config: &Config, bet: &Bet, start: Date) -> Vec<String> {
        let (boundaries, known) = (&config.boundaries, self.games.contains(&bet.game));
        if bet.lever == Bet::NEW_GAME && !known {
            return Vec::new();
        }
        let mut problems = Vec::from_iter(frozen(config, &bet.game, start));
        if !known && !self.games.is_empty() {
            let games = format::clip(&self.games.iter().join(", "), 300);
            problems.push(format!("there is no game {:?}; the games are {games}", &*bet.game));
        }
        if !boundaries.levers.contains(&bet.lever) {
            problems.push(format!(
                "the lever {:?} is not allowed; the levers are {}",
                bet.lever,
                boundaries.levers.join(", ")
            ));
        }
        let moves = ParameterChange::find(&bet.change);
        let in_words = ParameterChange::share_in_words(&bet.change).filter(|_| moves.is_empty());
        let spelled_out = moves.iter().filter(|change| !undoes(&self.changes, &bet.game, change));
        let shares = spelled_out.filter_map(|change| Some((change.to_string(), change.share()?)));
        for (change, share) in shares.chain(in_words.map(|share| (bet.change.clone(), share))) {
            if !boundaries.allows_move(share) {
                let (share, largest) = (format::percent(share), format::percent(boundaries.largest_move));
                problems.push(format!("`{change}` is a move of {share}, and boundaries.largest_move is {largest}"));
            }
        }
        problems
    }

    /// The experiments that are running in a game, as far as the published batches tell.
    pub async fn running(&self, catalog: &Catalog, game: &GameId, start: Date) -> Result<Vec<&Experiment>> {
        let latest = catalog.state().latest_published().await?.map_or(add_days(start, -1), |batch| batch.date);
        let has_begun =
            |row: &Experiment| row.start_date <= latest || (row.start_date < start && start <= row.end_date);
        Ok(self.experiments.iter().filter(|row| row.game == *game && row.end_date > latest && has_begun(row)).collect())
    }

    /// How the bet would crowd or clash with the game's `running` experiments.
    pub async fn clashes(&self, catalog: &Catalog, bet: &Bet, running: &[&Experiment]) -> Result<Vec<String>> {
        let names = running.iter().map(|row| &*row.experiment).collect_vec();
        let mut problems = Vec::from_iter(crowded(&catalog.workspace().config, &bet.game, &names));
        problems.extend(clashes(catalog, &self.changes, bet, running).await?);
        Ok(problems)
    }
}

async fn clashes(catalog: &Catalog, log: &[Change], bet: &Bet, running: &[&Experiment]) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    for row in running {
        let logged = log.iter().filter(|change| change.experiment.as_ref() == Some(&row.experiment));
        let mut targets: Vec<_> =
            logged.clone().filter_map(|change| Some(format!("level {}", change.level.as_ref()?))).collect();
        targets.extend(catalog.state().bet_bound_to(&row.experiment).await?.map(|bound| bound.target));
        let levers = row.lever.iter().chain(logged.filter_map(|change| change.lever.as_ref()));
        if let Some(subject) = shared_subject(bet, levers, &targets) {
            problems.push(format!(
                "it clashes with the experiment {}, which is testing {subject} in {} until {}",
                row.experiment, row.game, row.end_date
            ));
        }
    }
    Ok(problems)
}

/// The level or lever on which a bet would disturb a test of these levers and targets, if it would.
fn shared_subject<'a, 'b>(
    bet: &'a Bet,
    levers: impl IntoIterator<Item = &'b String>,
    targets: &[String],
) -> Option<&'a str> {
    let same_lever = levers.into_iter().any(|lever| gist(lever) == gist(&bet.lever));
    let on_target = targets.iter().any(|target| same_target(target, &bet.target));
    let on_level = on_target && !Bet::levels(&bet.target).is_empty();
    (on_level || (same_lever && (on_target || targets.is_empty()))).then_some(if on_target {
        &bet.target
    } else {
        &bet.lever
    })
}

/// Whether a move only takes back one that the change log records. The game has been there, so no size is too large.
pub fn undoes(log: &[Change], game: &GameId, change: &ParameterChange) -> bool {
    let logged =
        log.iter().filter(|logged| logged.game == *game).flat_map(|logged| ParameterChange::find(&logged.summary));
    logged.into_iter().any(|logged| logged.old == change.new && logged.new == change.old)
}

/// Why no experiment may start in a game on `start`, if none may.
pub async fn obstacle(catalog: &Catalog, game: &GameId, start: Date) -> Result<Option<String>> {
    let (config, experiments) = (&catalog.workspace().config, catalog.experiments().await?);
    let running = experiments.iter().filter(|row| row.game == *game && row.end_date >= start);
    Ok(frozen(config, game, start)
        .or_else(|| crowded(config, game, &running.map(|row| &*row.experiment).collect_vec())))
}

/// Why this bet's experiment may not start on `start`, if it may not. The gate saw only what ran when the
/// bet was placed. `ahead` are the bets that will start before it, and have no experiment yet.
pub async fn holdup(catalog: &Catalog, proposal: &Proposal, start: Date, ahead: &[Proposal]) -> Result<Option<String>> {
    let (config, experiments, bet) = (&catalog.workspace().config, catalog.experiments().await?, proposal.bet());
    let (end, id) = (add_days(start, i64::from(bet.days) - 1), &proposal.id);
    let overlaps = |row: &&Experiment| row.game == bet.game && row.end_date >= start && row.start_date <= end;
    let running = experiments.iter().filter(overlaps).filter(|row| row.proposal.as_ref() != Some(id)).collect_vec();
    let has_row = |other: &Proposal| experiments.iter().any(|row| row.proposal.as_ref() == Some(&other.id));
    let ahead = ahead.iter().filter(|other| other.game == bet.game && other.id != *id && !has_row(other)).collect_vec();

    let names = running.iter().map(|row| &*row.experiment).chain(ahead.iter().map(|other| &*other.id)).collect_vec();
    let rival = ahead.iter().find_map(|other| {
        let subject = shared_subject(&bet, [&other.lever], std::slice::from_ref(&other.target))?;
        Some(format!("it clashes with {}, which is about to test {subject}", other.id))
    });
    let clash = clashes(catalog, &catalog.changes().await?, &bet, &running).await?.into_iter().next();
    Ok(frozen(config, &bet.game, start).or_else(|| crowded(config, &bet.game, &names)).or(clash).or(rival))
}

pub(super) fn frozen_game(config: &Config, game: &GameId) -> Option<String> {
    config.boundaries.frozen_games.contains(game).then(|| format!("{game} is frozen (boundaries.frozen_games)"))
}

fn frozen(config: &Config, game: &GameId, start: Date) -> Option<String> {
    let closed = config.games.get(game).and_then(|game| game.closed).filter(|closed| closed.0 < start);
    frozen_game(config, game).or(closed.map(|closed| format!("{game} closed on {}", closed.0))).or_else(|| {
        let frozen = config.boundaries.frozen_dates.contains(&Day(start));
        frozen.then(|| format!("no change may start on {start} (boundaries.frozen_dates)"))
    })
}

fn crowded(config: &Config, game: &GameId, experiments: &[&str]) -> Option<String> {
    (experiments.len() >= config.boundaries.experiments_per_game).then(|| {
        let names = format::clip(&experiments.join(", "), 300);
        format!("{game} has as many experiments as boundaries.experiments_per_game allows: {names}")
    })
}
