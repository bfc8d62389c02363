//! What each analyst would do about its findings, and what the portfolio's lessons suggest elsewhere.

use itertools::Itertools;

use super::idea::{Idea, ROLLBACK};
use super::wording::{self, Action};
use crate::catalog::Catalog;
use crate::config::Config;
use crate::domain::{Change, Date, Mechanism, MemoryStatus, Move, ParameterChange, Tier, add_days};
use crate::error::Result;
use crate::ledger::findings::{Finding, FindingKind};
use crate::ledger::memories::{Direction, Memory, PORTFOLIO};
use crate::{analysis, memory, metrics};

const LEVELS: &str = "level-difficulty";
const ADS: &str = "ad-load";
const PLACEMENT: &str = "placement";
const REWARD: &str = "reward";
/// How far a lever is moved when no logged change says where it was.
const USUAL_MOVE: f64 = 0.2;
/// The share of a loss that a remedy is expected to win back, and the doubt about that.
const MENDED: (f64, f64) = (0.8, 0.35);
const EASED: (f64, f64) = (0.7, 1.0);
/// The same for a move that leaves the cause in place.
const OFFSET: (f64, f64) = (0.2, 0.3);
/// A second remedy for one finding comes after the first.
const FALLBACK: f64 = 0.9;
/// What held in other games is expected to do this share as well in the next.
const CARRIED_OVER: f64 = 0.5;

/// The ways to deal with a finding, the most direct first.
pub(super) fn remedies(config: &Config, finding: &Finding, changes: &[Change]) -> Vec<Idea> {
    let blamed = changes.iter().find(|change| Some(&change.change_id) == finding.change_id.as_ref());
    // An experiment's harm is for its own settlement to judge.
    if blamed.is_some_and(|change| change.experiment.is_some()) {
        return Vec::new();
    }
    if blamed.is_none() && (finding.kind, finding.tier) == (FindingKind::Shift, Tier::Game) {
        return guesses(config, finding, changes);
    }
    let rollback = blamed.map(|change| (ROLLBACK, Move::Down, Action::RollBack(change)));
    let reverse = blamed.and_then(|change| {
        let (lever, way) = (change.lever.as_deref()?, change.r#move?.opposite());
        (lever != ROLLBACK).then_some((lever, way, Action::Turn(lever, way)))
    });
    let moves = match (finding.kind, finding.tier) {
        (FindingKind::Regression | FindingKind::Wall, _) => [Some((LEVELS, Move::Down, Action::Ease)), rollback],
        (FindingKind::AdLoad, _) => [Some((ADS, Move::Down, Action::FewerAds)), rollback],
        (FindingKind::Mix, _) => [Some(rebalance(finding)), rollback],
        (FindingKind::Entry, _) => [rollback, Some((PLACEMENT, Move::Up, Action::Show(Move::Up)))],
        (FindingKind::Shift, Tier::Placement) if finding.metric == "players" => {
            [rollback, Some((PLACEMENT, Move::Up, Action::Show(Move::Up)))]
        }
        (FindingKind::Shift, _) => [rollback, reverse],
    };
    let hope = if finding.kind == FindingKind::Wall { EASED } else { MENDED };
    let ideas = moves.into_iter().flatten().zip([1.0, FALLBACK]).map(|((lever, way, action), order)| {
        let restored = blamed.filter(|change| change.lever.as_deref() == Some(lever)).and_then(restoring);
        let idea = remedy(config, finding, (lever, way), &action, hope);
        Idea { change: restored.unwrap_or(idea.change), priority: idea.stake * order, ..idea }
    });
    ideas.collect()
}

/// For a fall in a whole game that no one change explains: undoing each suspect, which shows whether
/// it was the cause, or with no suspect, rewards to make up for some of the lost retention.
fn guesses(config: &Config, finding: &Finding, changes: &[Change]) -> Vec<Idea> {
    // One bad day is too little to guess on.
    if finding.onset == Some(finding.date) {
        return Vec::new();
    }
    if finding.suspects.is_empty() && finding.metric == "retention" {
        let idea = remedy(config, finding, (REWARD, Move::Up), &Action::Turn(REWARD, Move::Up), OFFSET);
        return vec![Idea { priority: idea.stake * OFFSET.0, ..idea }];
    }
    let suspects = changes.iter().filter(|change| finding.suspects.contains(&change.change_id));
    let undo = |change| {
        // Each is as likely as the next, and mends either all that a rollback does or nothing.
        let chance = (finding.suspects.len() as f64).recip();
        let hope = (chance * MENDED.0, MENDED.1.hypot(MENDED.0 * (chance * (1.0 - chance)).sqrt()));
        let idea = remedy(config, finding, (ROLLBACK, Move::Down), &Action::RollBack(change), hope);
        Idea { priority: idea.stake * chance, ..idea }
    };
    suspects.filter(|change| change.experiment.is_none()).map(undo).collect()
}

/// A mix finding's first two figures are its placement's players after the onset and before it.
fn rebalance(finding: &Finding) -> (&'static str, Move, Action<'static>) {
    let shrank = matches!(&finding.evidence[..], [after, before, ..] if after.value < before.value);
    let way = if shrank { Move::Up } else { Move::Down };
    (PLACEMENT, way, Action::Show(way))
}

/// The reverse of the one parameter move that a change spells out.
fn restoring(change: &Change) -> Option<String> {
    let ParameterChange { name, old, new } = ParameterChange::find(&change.summary).into_iter().exactly_one().ok()?;
    (!name.is_empty() && old != new).then(|| ParameterChange { name, old: new, new: old }.to_string())
}

fn remedy(
    config: &Config,
    finding: &Finding,
    (lever, way): (&str, Move),
    action: &Action<'_>,
    (share, doubt): (f64, f64),
) -> Idea {
    let is_about_arrivals = finding.kind == FindingKind::Entry || finding.metric == "players";
    let (metric, whole_gain) = match finding.north_star_loss.filter(|_| !is_about_arrivals) {
        Some(loss) => (&config.north_star, loss / (1.0 - config.better(&config.north_star).sign() * loss).max(0.1)),
        None => (&finding.metric, (finding.usual / finding.observed - 1.0).abs().min(1.0)),
    };
    let mechanism = match finding.kind {
        FindingKind::AdLoad => Some(Mechanism { metric: "ad_views".into(), r#move: Move::Down }),
        _ if finding.observed < finding.usual => Some(Mechanism { metric: finding.metric.clone(), r#move: Move::Up }),
        _ => None,
    };
    let is_defined = |metric: &str| metrics::Definition::named(config, metric).is_ok_and(|found| found.is_some());
    Idea {
        game: finding.game.clone(),
        finding: Some(finding.clone()),
        lever: lever.into(),
        r#move: way,
        target: wording::target(Some(finding), action, config.language),
        change: wording::change(Some(finding), action, usual_move(config), config.language),
        reason: finding.summary.clone(),
        metric: if is_defined(metric) { metric.clone() } else { config.north_star.clone() },
        gain: share * whole_gain,
        doubt: doubt * whole_gain,
        mechanism: mechanism.filter(|mechanism| is_defined(&mechanism.metric)),
        evidence: finding.evidence.clone(),
        stake: finding.players_at_stake,
        priority: finding.players_at_stake,
        support: None,
        warning: None,
        rejected: None,
    }
}

/// Each active portfolio lesson that a game-wide move helps, for each game that has not tested the move.
pub(super) async fn transfers(catalog: &Catalog, date: Date) -> Result<Vec<Idea>> {
    let (config, state) = (&catalog.workspace().config, catalog.state());
    let mut lessons = memory::lessons_for(state, &PORTFOLIO.into()).await?;
    lessons.retain(|lesson| is_transferable(config, lesson));
    if lessons.is_empty() {
        return Ok(Vec::new());
    }
    let (experiments, week) = (catalog.experiments().await?, add_days(date, -6)..=date);
    let (panel, mut ideas) = (metrics::game_panel(catalog, "players", week.clone()).await?, Vec::new());
    for (lesson, series) in lessons.iter().cartesian_product(panel.iter().flat_map(|panel| &panel.series)).collect_vec()
    {
        let (Some(lever), Some(way), Some(lift)) = (&lesson.lever, lesson.r#move, lesson.lift) else { continue };
        let mut own = experiments.iter().filter(|row| row.game == series.game);
        if own.any(|row| row.lever == lesson.lever && row.r#move == lesson.r#move) {
            continue;
        }
        let Some(figure) = analysis::recent_figure(catalog, &series.game, &config.north_star, date).await? else {
            continue;
        };
        let (gain, action) = (CARRIED_OVER * lift.abs(), Action::Turn(lever, way));
        let stake = series.pooled(week.clone()).unwrap_or_default() * gain * figure.value.clamp(0.0, 1.0);
        ideas.push(Idea {
            game: series.game.clone(),
            finding: None,
            lever: lever.clone(),
            r#move: way,
            target: wording::target(None, &action, config.language),
            change: wording::change(None, &action, usual_move(config), config.language),
            reason: wording::carried_over(lesson, config.language),
            metric: config.north_star.clone(),
            gain,
            doubt: lift.abs(),
            mechanism: None,
            evidence: vec![figure],
            stake,
            priority: stake,
            support: None,
            warning: None,
            rejected: None,
        });
    }
    Ok(ideas)
}

fn is_transferable(config: &Config, lesson: &Memory) -> bool {
    let needs_no_subject = lesson.lever.as_deref().is_some_and(|lever| ![LEVELS, PLACEMENT, ROLLBACK].contains(&lever));
    let helps = lesson.direction == Some(Direction::Helps) && lesson.metric.as_ref() == Some(&config.north_star);
    lesson.status == MemoryStatus::Active && helps && needs_no_subject
}

fn usual_move(config: &Config) -> f64 {
    USUAL_MOVE.min(config.boundaries.largest_move)
}
