//! Moves each approved bet's delivery as far as it can go. Every step is a task, so a kill loses one at most.

use super::runner::{Attempt, Finish, Runner, Work};
use crate::catalog::Catalog;
use crate::deliver::{self, JOB};
use crate::domain::{ProposalId, TaskState};
use crate::error::{Kind, Result};
use crate::ledger::deliveries::{Delivery, DeliveryState};

/// One delivery's error stops no other; the first is returned at the end.
pub async fn advance(runner: &Runner) -> Result<()> {
    let workspace = &runner.workspace;
    deliver::watch(workspace).await?;
    let mut outcome = Ok(());
    let open = workspace.ledger.state().await?.open_deliveries().await?;
    for delivery in open.iter().filter(|delivery| delivery.state == DeliveryState::Working) {
        outcome = outcome.and(advance_one(runner, &delivery.id).await);
    }
    outcome
}

/// Does one delivery's steps until it ends, needs a person, or has to wait.
pub async fn advance_one(runner: &Runner, id: &ProposalId) -> Result<()> {
    let workspace = &runner.workspace;
    loop {
        let state = workspace.ledger.state().await?;
        let Some(delivery) =
            state.get::<Delivery>(id).await?.filter(|delivery| delivery.state == DeliveryState::Working)
        else {
            return deliver::watch(workspace).await;
        };
        if let Some(why) = deliver::hindrance(&Catalog::open(workspace, &state).await?, &delivery).await? {
            let (mut effects, note) = (state.effects(), Some(format!("waiting: {why}")));
            if delivery.note != note {
                effects.put(&Delivery { note, ..delivery });
            }
            return match workspace.ledger.commit("hold a delivery", effects).await {
                Err(error) if error.kind != Kind::Conflict => Err(error),
                _ => Ok(()),
            };
        }
        let input = format!("{}.{}", delivery.run, delivery.attempt);
        let work = Work { job: JOB, date: delivery.date, task: deliver::task_name(&delivery), input };
        let ran = runner.once(work, |attempt| step(attempt, &delivery)).await?;
        if ran.task.state == TaskState::Failed || !ran.fresh {
            return deliver::watch(workspace).await;
        }
    }
}

async fn step(Attempt { workspace, state, lease }: Attempt, planned: &Delivery) -> Result<Finish> {
    let place = |delivery: &Delivery| (delivery.state, delivery.run, delivery.attempt, delivery.step);
    let Some(delivery) = state.get::<Delivery>(&planned.id).await?.filter(|now| place(now) == place(planned)) else {
        return Ok(Finish::skipped(state.effects(), "the delivery has moved on"));
    };
    let (effects, next) = deliver::step(&Catalog::open(&workspace, &state).await?, &lease, &delivery).await?;
    Ok(match (next.state, next.problems.first()) {
        (DeliveryState::Failed, Some(problem)) => Finish::failed(effects, problem),
        (_, Some(problem)) if next.attempt > delivery.attempt => {
            Finish::done(effects).noting(format!("to be repaired: {problem}"))
        }
        _ => Finish::done(effects),
    })
}
