//! Ceilings on turns, tokens and cost. A call is made only if its worst case fits under all of them.

use std::collections::HashMap;
use std::sync::Mutex;

use serde::Deserialize;

use super::lock;
use super::reply::Tokens;
use crate::config::models::{Budgets, Price};
use crate::ledger::transcripts::ModelCall;

/// One conversation's own limits, within those of `[budgets]`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// Model calls, not counting retries.
    pub turns: u32,
    pub cost: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Charge {
    pub tokens: u64,
    pub cost: f64,
}

impl Charge {
    pub fn of(tokens: Tokens, price: Option<Price>) -> Self {
        let cost = price.map_or(0.0, |price| {
            let fresh = tokens.input.saturating_sub(tokens.cache_read + tokens.cache_write);
            let parts = [
                (fresh, price.input),
                (tokens.cache_read, price.cache_read.unwrap_or(price.input)),
                (tokens.cache_write, price.cache_write.unwrap_or(price.input)),
                (tokens.output, price.output),
            ];
            parts.iter().map(|(count, price)| *count as f64 * price).sum::<f64>() / 1e6
        });
        Self { tokens: tokens.input + tokens.output, cost }
    }

    fn plus(self, other: Self) -> Self {
        Self { tokens: self.tokens + other.tokens, cost: self.cost + other.cost }
    }
}

#[derive(Default)]
struct Account {
    spent: Charge,
    /// The worst case of the call in flight.
    held: Charge,
}

/// What each of a night's conversations has spent.
pub(super) struct Purse {
    ceilings: Budgets,
    accounts: Mutex<HashMap<String, Account>>,
}

impl Purse {
    pub fn new(ceilings: &Budgets, calls: &[ModelCall]) -> Self {
        let purse = Self { ceilings: ceilings.clone(), accounts: Mutex::default() };
        for call in calls {
            purse.settle(&call.transcript, Charge { tokens: call.charged_tokens, cost: call.charged_cost });
        }
        purse
    }

    /// Sets `worst` aside until [`Self::settle`], or says which ceiling it would pass.
    pub fn hold(&self, transcript: &str, budget: Budget, worst: Charge) -> Result<(), String> {
        let mut accounts = lock(&self.accounts);
        let night = accounts.values().fold(worst, |sum, account| sum.plus(account.spent).plus(account.held));
        let account = accounts.entry(transcript.to_owned()).or_default();
        let task = account.spent.plus(worst);
        let Budgets { cost_per_task, cost_per_night, tokens_per_task, tokens_per_night } = self.ceilings;
        let ceilings = [
            ("its own cost", task.cost, budget.cost.unwrap_or(f64::INFINITY)),
            ("budgets.cost_per_task", task.cost, cost_per_task),
            ("budgets.cost_per_night", night.cost, cost_per_night),
            ("budgets.tokens_per_task", task.tokens as f64, tokens_per_task as f64),
            ("budgets.tokens_per_night", night.tokens as f64, tokens_per_night as f64),
        ];
        if let Some((name, _, ceiling)) = ceilings.iter().find(|(_, wanted, ceiling)| wanted > ceiling) {
            return Err(format!("its budget is spent: another call could pass {name} ({ceiling})"));
        }
        account.held = worst;
        Ok(())
    }

    pub fn settle(&self, transcript: &str, charge: Charge) {
        let mut accounts = lock(&self.accounts);
        let account = accounts.entry(transcript.to_owned()).or_default();
        *account = Account { spent: account.spent.plus(charge), held: Charge::default() };
    }
}
