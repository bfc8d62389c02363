//! Fitting a model's intervals to its record.

use crate::domain::AuthorKind;
use crate::error::Result;
use crate::ledger::State;
use crate::ledger::proposals::Proposal;

const FEWEST_BETS: usize = 20;
/// Only the latest bets count, so that the fit follows a model or a prompt that changes.
const MOST_BETS: u32 = 200;
/// An interval never collapses to a point, however lucky the record.
const NARROWEST: f64 = 0.1;

/// Scales a model's interval about its middle by what would have made 80% of its earlier ones cover.
/// A model with too short a record of its own is judged by that of all models.
pub(super) async fn recalibrate(state: &State, proposal: &mut Proposal) -> Result<()> {
    if proposal.author_kind != AuthorKind::Model {
        return Ok(());
    }
    for author in [Some(proposal.author.as_str()), None] {
        if let Some(scale) = scale(&state.scored_bets(AuthorKind::Model, author, MOST_BETS).await?) {
            let (middle, half) = halves(proposal.low, proposal.high);
            (proposal.raw_low, proposal.raw_high) = (Some(proposal.low), Some(proposal.high));
            (proposal.low, proposal.high) = (middle - half * scale, middle + half * scale);
            break;
        }
    }
    Ok(())
}

/// The split-conformal quantile: the ⌈0.8 (n + 1)⌉-th smallest miss, in half-widths of the raw intervals.
fn scale(record: &[Proposal]) -> Option<f64> {
    let miss = |bet: &Proposal| {
        let (middle, half) = halves(bet.raw_low.unwrap_or(bet.low), bet.raw_high.unwrap_or(bet.high));
        Some((bet.lift? - middle).abs() / half).filter(|miss| miss.is_finite())
    };
    let mut misses: Vec<f64> = record.iter().filter_map(miss).collect();
    misses.sort_by(f64::total_cmp);
    let rank = ((misses.len() + 1) * 4).div_ceil(5);
    misses.get(rank - 1).filter(|_| misses.len() >= FEWEST_BETS).map(|scale| scale.max(NARROWEST))
}

fn halves(low: f64, high: f64) -> (f64, f64) {
    (low.midpoint(high), (high - low) / 2.0)
}
