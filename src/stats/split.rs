//! Whether the arms' sizes fit the planned split.

use statrs::function::gamma::ln_gamma;

use super::distributions::chi_squared_tail;

/// The weight, in players, of the sequential test's prior on a broken split.
const PRIOR_PLAYERS: f64 = 100.0;

/// One arm's players, and its weight in the plan.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    pub players: u64,
    pub weight: f64,
}

/// Pearson's chi-squared, or with `running` a p-value that stays valid under nightly looks. An arm that was
/// planned to be empty adds no degree of freedom. None without players or without two arms.
pub fn split_p_value(arms: &[Share], running: bool) -> Option<f64> {
    if arms.iter().any(|arm| arm.weight == 0.0 && arm.players > 0) {
        return Some(0.0);
    }
    let weight: f64 = arms.iter().map(|arm| arm.weight).sum();
    let planned = arms.iter().filter(|arm| arm.weight > 0.0);
    let arms: Vec<(f64, f64)> = planned.map(|arm| (arm.players as f64, arm.weight / weight)).collect();
    let total: f64 = arms.iter().map(|(players, _)| players).sum();
    (arms.len() > 1 && total > 0.0).then(|| if running { sequential(&arms, total) } else { pearson(&arms, total) })
}

fn pearson(arms: &[(f64, f64)], total: f64) -> f64 {
    let statistic = arms.iter().map(|(players, share)| (players - total * share).powi(2) / (total * share)).sum();
    chi_squared_tail(statistic, arms.len() - 1)
}

/// The inverse of a Dirichlet-multinomial Bayes factor against the plan, which Ville's inequality bounds.
fn sequential(arms: &[(f64, f64)], total: f64) -> f64 {
    let ln_rising = |start: f64, steps: f64| ln_gamma(start + steps) - ln_gamma(start);
    let each = arms.iter().map(|(players, share)| ln_rising(PRIOR_PLAYERS * share, *players) - players * share.ln());
    (ln_rising(PRIOR_PLAYERS, total) - each.sum::<f64>()).exp().min(1.0)
}
