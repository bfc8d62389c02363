//! An experiment as one piece of evidence, however many variants it had.

use std::collections::HashSet;

use itertools::Itertools;

use super::Family;
use crate::domain::{Date, ExperimentId, GameId, Move, Outcome};
use crate::error::Result;
use crate::ledger::State;
use crate::ledger::memories::Direction;
use crate::ledger::settlements::Settlement;
use crate::stats::Estimate;

pub(in crate::memory) struct Trial {
    pub experiment: ExperimentId,
    pub game: GameId,
    pub end_date: Option<Date>,
    pub version: u32,
    /// None where the lift is undefined, as it is over a control mean of zero.
    pub estimate: Option<Estimate>,
    pub won: bool,
    pub lost: bool,
    /// Whether its bet named an intermediate metric beforehand, and that moved as named.
    pub explained: bool,
}

impl Trial {
    pub fn shows(&self, direction: Direction) -> bool {
        match direction {
            Direction::Helps => self.won,
            Direction::Harms => self.lost,
        }
    }
}

pub(super) async fn load(state: &State, family: &Family) -> Result<Vec<Trial>> {
    let mut rows = state.settlements_about(&family.lever, family.r#move, &family.metric).await?;
    rows.sort_by(|a, b| (a.end_date, &a.experiment, &a.variant).cmp(&(b.end_date, &b.experiment, &b.variant)));
    let explained = explained(state, family).await?;
    let trials = rows.chunk_by(|a, b| a.experiment == b.experiment).filter_map(|variants| {
        let first = variants.first()?;
        Some(Trial {
            experiment: first.experiment.clone(),
            game: first.game.clone()?,
            end_date: first.end_date,
            version: first.version,
            estimate: combine(variants),
            won: variants.iter().any(|row| row.result == Outcome::Win),
            lost: variants.iter().any(|row| row.result == Outcome::Loss),
            explained: explained.contains(&first.experiment),
        })
    });
    Ok(trials.collect())
}

/// The lift of all variants taken as one arm. The control's noise is common to them and does not
/// average out: with like variances per player, it is n / (n + control's n) of a variant's squared error.
fn combine(variants: &[Settlement]) -> Option<Estimate> {
    let size = |n: Option<u64>| n.unwrap_or_default().max(1) as f64;
    let arms = variants.iter().filter_map(|row| Some((row.estimate()?, size(row.variant_n), size(row.control_n))));
    let arms = arms.collect_vec();
    let players: f64 = arms.iter().map(|(_, n, _)| n).sum();
    let (mut lift, mut common, mut own) = (0.0, 0.0, 0.0);
    for (estimate, n, control_n) in &arms {
        let (weight, control_share) = (n / players, n / (n + control_n));
        lift += weight * estimate.lift;
        common += weight * estimate.error * control_share.sqrt();
        own += (weight * estimate.error).powi(2) * (1.0 - control_share);
    }
    (!arms.is_empty()).then(|| Estimate { lift, error: (common * common + own).sqrt() })
}

async fn explained(state: &State, family: &Family) -> Result<HashSet<ExperimentId>> {
    let bets = state.proposals_with_mechanism(&family.lever, family.r#move, &family.metric).await?;
    let experiments = bets.iter().filter_map(|bet| bet.experiment.clone()).collect_vec();
    let rows =
        state.settlements_of_all(&experiments).await?.into_iter().into_group_map_by(|row| row.experiment.clone());
    let moved = bets.iter().filter_map(|bet| {
        let (experiment, mechanism) = (bet.experiment.as_ref()?, bet.mechanism.as_ref()?);
        let as_named = |row: &Settlement| {
            row.metric == mechanism.metric
                && !row.is_primary
                && bet.variant.as_ref().is_none_or(|variant| *variant == row.variant)
                && matches!(row.result, Outcome::Win | Outcome::Loss)
                && row.effect.is_some_and(|effect| (effect > 0.0) == (mechanism.r#move == Move::Up))
        };
        rows.get(experiment)?.iter().any(as_named).then(|| experiment.clone())
    });
    Ok(moved.collect())
}
