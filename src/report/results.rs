//! What a night settled: each experiment's primary result, beside the bet that predicted it.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Card;
use crate::catalog::quote_text;
use crate::domain::{Date, Decision};
use crate::error::Result;
use crate::ledger::State;
use crate::ledger::outbox::Notice;
use crate::ledger::proposals::Proposal;
use crate::ledger::settlements::Settlement;

/// A backfill can settle years of experiments at once.
const SHOWN: usize = 12;

#[derive(Debug, Serialize)]
pub(super) struct Results {
    /// Bets first, then whatever asks for action.
    shown: Vec<Settled>,
    total: usize,
}

#[derive(Debug, Serialize)]
struct Settled {
    settlement: Settlement,
    bet: Option<Proposal>,
    /// Gives this version's figures, even after a restatement.
    query: String,
}

impl Results {
    pub(super) async fn gather(state: &State, night: Date) -> Result<Self> {
        let (mut rows, bets) = (state.settled_on(night).await?, state.verdicts_on(night).await?);
        // A bet that was bound late gets its verdict after its experiment settled.
        for experiment in bets.iter().filter_map(|bet| bet.experiment.as_ref()) {
            if !rows.iter().any(|row| row.experiment == *experiment) {
                rows.extend(state.settlements_of(experiment).await?);
            }
        }
        let with_bet = |settlement: Settlement| {
            let bet = bets.iter().find(|bet| Card::is_result_of(bet, &settlement));
            let (experiment, version) = (quote_text(&settlement.experiment), settlement.version);
            let query =
                format!("select * from settlements_history where experiment = {experiment} and version = {version}");
            Settled { bet: bet.cloned(), settlement, query }
        };
        let mut shown: Vec<Settled> = rows.into_iter().filter(|row| row.is_primary).map(with_bet).collect();
        let total = shown.len();
        shown.sort_by_key(|settled| {
            (settled.bet.is_none(), !matches!(settled.settlement.decision, Some(Decision::Ship | Decision::RollBack)))
        });
        shown.truncate(SHOWN);
        Ok(Self { shown, total })
    }
}

/// How many experiments `notices` of changed results are about. A restatement is told once for the experiment
/// and once for each bet whose verdict it turns, and either can come without the other.
pub(super) async fn count_changed(state: &State, notices: &[Notice]) -> Result<usize> {
    let mut experiments = BTreeSet::new();
    for Notice { event, .. } in notices {
        // An event is `what:id:turn`, and only the id can hold a colon.
        let (what, id) = event.rsplit_once(':').and_then(|(rest, _)| rest.split_once(':')).unwrap_or(("", event));
        let versions = if what == "verdict" { state.history::<Proposal>(id).await? } else { Vec::new() };
        let bound = versions.into_iter().rev().find_map(|version| version.record.experiment);
        experiments.insert(bound.unwrap_or_else(|| id.into()));
    }
    Ok(experiments.len())
}
