//! Tying a bet to its one experiment, and whether the bet came first.

use arrow::array::AsArray;
use itertools::Itertools;

use super::{review, verdict};
use crate::catalog::Catalog;
use crate::domain::{BetState, Date, Experiment, ExperimentId, ProposalId, Source};
use crate::error::{Error, Result};
use crate::ledger::State;
use crate::ledger::proposals::Proposal;
use crate::settle::names;
use crate::workspace::Workspace;

/// Binds an approved bet to an experiment whose row does not name it, or names the arm of one already bound.
pub async fn bind(
    workspace: &Workspace,
    id: &ProposalId,
    by: &str,
    experiment: &ExperimentId,
    variant: Option<&str>,
) -> Result<Proposal> {
    let note = format!("bound to {experiment}{}", variant.map(|arm| format!(", arm {arm}")).unwrap_or_default());
    review::decide(workspace, id, by, Some(&note), "bind", |state, mut proposal| async move {
        let names_arm = proposal.state == BetState::Running && proposal.experiment.as_ref() == Some(experiment);
        if !names_arm {
            review::require(&proposal, &[BetState::Approved], "bound")?;
        }
        let refuse = |why: String| Error::refused(format!("{id} cannot be bound to {experiment}: {why}"));
        let catalog = Catalog::open(workspace, &state).await?;
        let row = catalog.experiments().await?.into_iter().find(|row| row.experiment == *experiment);
        let row = row.ok_or_else(|| refuse("no published `experiments` row has that id".into()))?;
        if let Some(why) = mismatch(&state, &proposal, &row).await? {
            return Err(refuse(why));
        }

        let reported = reported_arms(&catalog, &row).await?;
        let planned =
            row.split.iter().filter_map(|split| Experiment::parse_split(split).ok()).flatten().map(|(arm, _)| arm);
        let planned = planned.map(|arm| spelled(&arm, &reported));
        let mut arms: Vec<_> = planned.chain(reported.iter().cloned()).unique().collect();
        let control = spelled(&row.control, &arms);
        let named = proposal.variant.as_deref().map(|arm| spelled(arm, &arms));
        let chosen = variant.map(|arm| spelled(arm, &arms)).or(named.clone());
        arms.retain(|arm| *arm != control);
        match &chosen {
            None if arms.len() > 1 => {
                return Err(refuse(format!("it has the arms {}", arms.join(", "))).hint("name one with --variant"));
            }
            Some(arm) if *arm == control || !(arms.is_empty() || arms.contains(arm)) => {
                return Err(refuse(format!("{arm:?} is not one of its variants")));
            }
            _ => {}
        }
        let picked_late = chosen != named && arms.len() > 1 && !reported.is_empty();
        proposal.variant = chosen;
        proposal.no_credit =
            picked_late.then(|| "its arm was chosen after results were published".into()).or(proposal.no_credit);
        let bound = attach(&catalog, proposal, &row).await?;
        verdict::follow(&catalog, bound, workspace.today()).await
    })
    .await
}

/// An arm's name as `arms` spell it, if it is one of them.
fn spelled(arm: &str, arms: &[String]) -> String {
    names::find(arm, arms.iter().map(String::as_str)).unwrap_or(arm).into()
}

/// The bet's own experiment: the one it is bound to, or else the first that names it.
pub(super) fn experiment_of<'a>(experiments: &'a [Experiment], proposal: &Proposal) -> Option<&'a Experiment> {
    match &proposal.experiment {
        Some(bound) => experiments.iter().find(|row| row.experiment == *bound),
        None => naming(experiments, proposal).into_iter().find(|row| differs(proposal, row).is_none()),
    }
}

/// The experiments whose `proposal` is this bet, the earliest first.
pub(super) fn naming<'a>(experiments: &'a [Experiment], proposal: &Proposal) -> Vec<&'a Experiment> {
    let rows = experiments.iter().filter(|row| row.proposal.as_ref() == Some(&proposal.id));
    rows.sorted_by_key(|row| (row.start_date, &row.experiment)).collect()
}

/// Why this experiment cannot settle this bet, if it cannot.
pub async fn mismatch(state: &State, proposal: &Proposal, row: &Experiment) -> Result<Option<String>> {
    let bound = state.bet_bound_to(&row.experiment).await?.map(|other| other.id);
    let other = bound.or(row.proposal.clone()).filter(|other| *other != proposal.id);
    Ok(differs(proposal, row).or(other.map(|other| format!("the experiment belongs to {other}"))))
}

fn differs(proposal: &Proposal, row: &Experiment) -> Option<String> {
    if row.game != proposal.game {
        return Some(format!("the experiment is in {}, and the bet is on {}", row.game, proposal.game));
    }
    (row.primary_metric != proposal.metric).then(|| {
        format!("the experiment's primary metric is {}, and the bet's is {}", row.primary_metric, proposal.metric)
    })
}

/// The bet, running as this experiment.
pub async fn attach(catalog: &Catalog, proposal: Proposal, row: &Experiment) -> Result<Proposal> {
    let no_credit = match proposal.no_credit.clone() {
        None => hindsight(catalog, &proposal, row).await?,
        known => known,
    };
    Ok(Proposal {
        state: BetState::Running,
        experiment: Some(row.experiment.clone()),
        due_on: None,
        no_credit,
        ..proposal
    })
}

/// How the outcome could have been seen before the prediction froze. The ledger's order is checked as well
/// as the dates, since a clock can be set back and a start date restated.
async fn hindsight(catalog: &Catalog, proposal: &Proposal, row: &Experiment) -> Result<Option<String>> {
    if let Some(approved) = proposal.approved_on.filter(|approved| *approved > row.start_date) {
        return Ok(Some(format!("it was approved on {approved}, after its experiment began on {}", row.start_date)));
    }
    let then = catalog.state().at(proposal.frozen_seq.unwrap_or(catalog.state().seq()));
    let seen = outcome_is_published(&Catalog::open(catalog.workspace(), &then).await?, row).await?;
    Ok(seen.then(|| "it was approved after results of its experiment were published".into()))
}

pub(super) async fn outcome_is_published(catalog: &Catalog, row: &Experiment) -> Result<bool> {
    Ok(!reported_arms(catalog, row).await?.is_empty())
}

async fn reported_arms(catalog: &Catalog, row: &Experiment) -> Result<Vec<String>> {
    let summaries = catalog.state().unit_summaries(std::slice::from_ref(&row.experiment)).await?;
    let mut arms: Vec<String> = summaries.into_iter().flat_map(|units| units.summary.arms.into_keys()).collect();
    // A start date that was moved later must not hide the snapshots from before it.
    let since = crate::domain::add_days(row.start_date, -90);
    for batch in catalog.read(Source::AbSnapshots, since..=Date::MAX).await?.batches {
        let text = |name| batch.column_by_name(name)?.as_string_opt::<i32>();
        let rows = text("experiment").zip(text("variant")).into_iter().flat_map(|(ids, arms)| ids.iter().zip(arms));
        arms.extend(
            rows.filter(|(id, _)| *id == Some(&*row.experiment)).filter_map(|(_, arm)| arm).unique().map(String::from),
        );
    }
    Ok(arms.into_iter().unique().collect())
}
