//! A person accepts a known fault.

use itertools::Itertools;

use super::fault::Nature;
use super::gate::{examine, offer};
use super::judgement::RETRACTED;
use crate::domain::BatchState;
use crate::error::{Error, Result};
use crate::ledger::State;
use crate::ledger::batches::Waiver;
use crate::workspace::Workspace;

/// Records the waiver, provided that the date's files break its rule now. It takes effect when they are next judged.
pub async fn waive(workspace: &Workspace, waiver: &Waiver) -> Result<()> {
    if waiver.reason.trim().is_empty() {
        return Err(Error::usage("a waiver needs a reason"));
    }
    let record = |state: State| async move {
        require_fault(workspace, &state, waiver).await?;
        let mut effects = state.effects();
        effects.put(waiver);
        Ok((effects, ()))
    };
    workspace.ledger.update(&format!("waive {} for {}", waiver.rule, waiver.date), record).await
}

async fn require_fault(workspace: &Workspace, state: &State, waiver: &Waiver) -> Result<()> {
    let Waiver { date, rule, .. } = waiver;
    let offer = offer(workspace, state, *date).await?;
    let offer = offer.ok_or_else(|| Error::waiting(format!("there are no files for {date}, so nothing to waive")))?;
    let is_retracted = state.batch(*date).await?.is_some_and(|batch| batch.state == BatchState::Retracted);
    if (rule == RETRACTED && is_retracted) || state.waivers_on(*date).await?.contains(waiver) {
        return Ok(());
    }
    let triage = Box::pin(examine(workspace, state, &offer)).await?.triage;
    let faults = triage.blocking.iter().chain(&triage.quarantine_causes).collect_vec();
    if faults.iter().any(|fault| fault.is_waived_by(waiver)) {
        return Ok(());
    }
    if faults.iter().any(|fault| fault.problem.rule == *rule && fault.nature == Nature::Broken) {
        return Err(Error::refused(format!("{rule} cannot be waived, since what could not be read or run is unknown"))
            .hint(format!("`reckon check --date {date}` says what to fix")));
    }
    let place = waiver.game.as_ref().map(|game| format!(" in {game}")).unwrap_or_default();
    let error = Error::refused(format!("batch {date} does not break {rule}{place}"));
    let rules = faults.iter().map(|fault| &fault.problem.rule).unique().join(", ");
    Err(if rules.is_empty() { error } else { error.hint(format!("it breaks {rules}")) })
}
