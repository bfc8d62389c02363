//! What a finished delivery leaves: a branch, a `changes` row and an `experiments` row bound to the bet.

use super::Bench;
use crate::bets;
use crate::catalog::Catalog;
use crate::domain::{Bet, Change, Date, Experiment, ExperimentId, ProposalId, add_days};
use crate::error::{Error, Result};
use crate::ledger::Effects;
use crate::ledger::deliveries::{Delivery, DeliveryState, EmittedChange, EmittedExperiment};
use crate::ledger::proposals::Proposal;
use crate::workspace::Workspace;

pub(super) const CONTROL: &str = "control";

/// How the change goes out.
pub(super) struct Release {
    pub experiment: ExperimentId,
    pub start_date: Date,
    pub control: String,
    pub split: Option<String>,
    pub version: Option<String>,
    pub summary: String,
}

impl Release {
    /// The experiment starts tomorrow, its first whole day. A batch that reports its row replaces ours.
    pub fn usual(workspace: &Workspace, bet: &Proposal) -> Self {
        Self {
            experiment: experiment_id(&bet.id),
            start_date: add_days(workspace.today(), 1),
            control: CONTROL.into(),
            split: None,
            version: None,
            summary: format!("{}: {}", bet.target, bet.change),
        }
    }

    pub fn of_runner(workspace: &Workspace, delivery: &Delivery, bet: &Proposal) -> Self {
        let usual = Self::usual(workspace, bet);
        let version = delivery.revision.as_ref().map(|revision| format!("{revision:.12}"));
        Self { version, summary: delivery.summary.clone().unwrap_or(usual.summary), ..usual }
    }
}

pub(super) fn experiment_id(bet: &ProposalId) -> ExperimentId {
    format!("exp-{bet}").into()
}

/// Creates the branch unless it is already there. One that holds anything else is never moved.
pub(super) async fn branch(bench: &Bench<'_>) -> Result<()> {
    let (name, revision) = (format!("refs/heads/{}", bench.delivery.branch()), bench.revision()?);
    match bench.git.run(&["for-each-ref", "--format=%(objectname)", &name]).await?.as_str() {
        "" => bench.git.run(&["update-ref", &name, revision, ""]).await.map(drop),
        found if found == revision => Ok(()),
        _ => Err(Error::refused(format!("the branch {} exists, and holds another change", bench.delivery.branch()))),
    }
}

/// Writes the two rows and binds the bet, all in one commit with the delivery's end.
pub(super) async fn record(
    catalog: &Catalog,
    delivery: &mut Delivery,
    bet: Proposal,
    release: Release,
    effects: &mut Effects,
) -> Result<()> {
    let Release { experiment: id, start_date, control, split, version, summary } = release;
    let ours = Experiment {
        experiment: id.clone(),
        game: bet.game.clone(),
        start_date,
        end_date: add_days(start_date, i64::from(bet.days) - 1),
        control,
        primary_metric: bet.metric.clone(),
        split,
        lever: Some(bet.lever.clone()),
        r#move: Some(bet.r#move),
        proposal: Some(bet.id.clone()),
    };
    let experiment = catalog.experiments().await?.into_iter().find(|row| row.experiment == id).unwrap_or(ours);
    if let Some(why) = bets::mismatch(catalog.state(), &bet, &experiment).await? {
        return Err(Error::refused(format!("{id} cannot be the experiment of {}: {why}", bet.id)));
    }
    let change = Change {
        change_id: format!("change-{}", bet.id).into(),
        date: experiment.start_date,
        game: bet.game.clone(),
        summary,
        version,
        lever: Some(bet.lever.clone()),
        r#move: Some(bet.r#move),
        level: itertools::Itertools::exactly_one(Bet::levels(&bet.target).into_iter()).ok(),
        experiment: Some(id.clone()),
    };
    if bet.experiment.is_none() {
        effects.put(&bets::attach(catalog, bet, &experiment).await?);
    }
    effects.require_unchanged::<Proposal>();
    effects.require_unchanged::<EmittedExperiment>();
    effects.put_once(&EmittedChange { id: change.change_id.clone(), change });
    effects.put_once(&EmittedExperiment { id: id.clone(), experiment });
    (delivery.state, delivery.experiment, delivery.due_at) = (DeliveryState::Emitted, Some(id), None);
    Ok(())
}
