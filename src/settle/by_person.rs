//! What the night may not do by itself: settle without the final snapshot, or settle a second time.

use itertools::Itertools;

use super::snapshots::Snapshots;
use super::{due, judge, versions};
use crate::catalog::Catalog;
use crate::domain::{ExperimentId, add_days};
use crate::error::{Error, Result};
use crate::ledger::settlements::{Standing, Terms};
use crate::ledger::{Effects, State};
use crate::workspace::Workspace;

/// Settles an experiment whose grace period is over on its nearest snapshot, or a settled one again on the
/// same snapshot. Either way it uses the present settings and the listed control and split, which are facts
/// that can be mistyped; the primary metric and the end date are choices, and stay frozen. Every row is
/// labelled with who did it and why.
pub async fn by_person(workspace: &Workspace, id: &ExperimentId, by: &str, reason: &str) -> Result<()> {
    if reason.trim().is_empty() {
        return Err(Error::usage("the reason is empty").hint("it is kept with the result, so say why"));
    }
    let settle = |state| async move { Ok((settle(workspace, &state, id, &format!("{by}: {reason}")).await?, ())) };
    workspace.ledger.update(&format!("{by} settles {id}"), settle).await
}

async fn settle(workspace: &Workspace, state: &State, id: &ExperimentId, label: &str) -> Result<Effects> {
    let stored = state.terms_of(id).await?;
    require_its_turn(workspace, &stored)?;
    let snapshots = Snapshots::read(&Catalog::open(workspace, state).await?, vec![&stored]).await?;
    let series = snapshots.series()?;
    let nothing = || Error::refused(format!("{id} has no snapshot that compares two arms")).hint("publish one first");
    let series = series.get(&**id).ok_or_else(nothing)?;
    let settled_on = stored.basis.as_ref().map(|basis| basis.snapshot_date);
    let date = settled_on.or_else(|| due::nearest(&stored, series)).ok_or_else(nothing)?;

    let mut terms = stored.clone();
    let frozen = terms.frozen.get_or_insert_with(|| stored.listed.clone());
    let is_corrected = (&frozen.control, &frozen.split) != (&stored.listed.control, &stored.listed.split);
    (frozen.control, frozen.split) = (stored.listed.control.clone(), stored.listed.split.clone());
    let mut basis = due::basis(&terms, date, judge::rules(&workspace.config));
    let correction = is_corrected.then(|| "the control or split was corrected after data was published".into());
    let labels = basis.by_people.into_iter().chain([format!("settled by {label}")]).chain(correction);
    basis.by_people = labels.unique().collect();
    (terms.basis, terms.standing) = (Some(basis), Standing::Settled);

    let rows = Some(due::rows(&terms, series)).filter(|rows| !rows.is_empty()).ok_or_else(nothing)?;
    let mut effects = state.effects();
    versions::record(state, workspace.today(), vec![(&mut terms, rows)], &mut effects).await?;
    if terms != stored {
        effects.put(&terms);
    }
    Ok(effects)
}

fn require_its_turn(workspace: &Workspace, terms: &Terms) -> Result<()> {
    let id = &terms.experiment;
    let deadline = add_days(terms.end_date, workspace.config.settlement.grace_days.into());
    match terms.standing {
        Standing::Withdrawn => Err(Error::refused(format!("no published batch lists {id} any more"))),
        Standing::Open if workspace.yesterday() < deadline => {
            Err(Error::refused(format!("{id} ends on {}, and its final snapshot may still come", terms.end_date))
                .hint(format!("it can be settled by hand after {deadline}; to stop it early, change its end_date")))
        }
        _ => Ok(()),
    }
}
