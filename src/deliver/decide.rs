//! Opening, watching and closing deliveries, and a person's decisions on them.

use serde::Serialize;

use super::steps::holdup;
use super::{Bench, JOB, contract, task_name};
use crate::bets;
use crate::catalog::Catalog;
use crate::domain::{Bet, BetState, ProposalId, TaskState};
use crate::error::{Error, Result};
use crate::ledger::deliveries::{Delivery, DeliveryState, Route, Step};
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::proposals::Proposal;
use crate::ledger::{Effects, State};
use crate::workspace::Workspace;

/// What a person sees before accepting a change.
#[derive(Debug, Serialize)]
pub struct Evidence {
    #[serde(flatten)]
    pub delivery: Delivery,
    pub branch: String,
    pub bet: Proposal,
    pub screenshots: Vec<String>,
    /// Why its next step could not run, if it could not.
    pub error: Option<String>,
}

pub async fn evidence(state: &State, id: &ProposalId) -> Result<Evidence> {
    let delivery = find(state, id).await?;
    let task = state.task(JOB, delivery.date, &task_name(&delivery)).await?;
    let stuck = task.filter(|task| task.state == TaskState::Failed && delivery.state == DeliveryState::Working);
    Ok(Evidence {
        branch: delivery.branch(),
        bet: bets::find(state, id).await?,
        screenshots: state.screenshot_names(&delivery).await?,
        error: stuck.and_then(|task| task.note),
        delivery,
    })
}

/// An approved bet that has somewhere to go, and no job yet.
pub struct Queued {
    pub bet: Proposal,
    /// Why its job cannot be opened now, if it cannot.
    pub holdup: Option<String>,
    delivery: Delivery,
}

/// The earliest approved first.
pub async fn queue(catalog: &Catalog) -> Result<Vec<Queued>> {
    let (mut ahead, mut queue) = (sent_bets(catalog.state()).await?, Vec::new());
    for bet in catalog.state().undelivered_bets().await? {
        let Some(delivery) = begin(catalog.workspace(), &bet, 1) else { continue };
        let holdup = holdup(catalog, &bet, &ahead).await?;
        if holdup.is_none() && delivery.state == DeliveryState::Sent {
            ahead.push(bet.clone());
        }
        queue.push(Queued { bet, holdup, delivery });
    }
    Ok(queue)
}

/// A job that was sent cannot be held back as the runner's can, so it takes its place in the game at once.
async fn sent_bets(state: &State) -> Result<Vec<Proposal>> {
    let open = state.open_deliveries().await?;
    let ids: Vec<_> = open.iter().filter(|job| job.state == DeliveryState::Sent).map(|job| &*job.id).collect();
    let bets = state.get_many::<Proposal>(&ids).await?;
    Ok(bets.into_iter().filter(|bet| bet.state == BetState::Approved).collect())
}

/// Opens a job for each approved bet that has somewhere to go, closes those whose bet has moved on,
/// speaks up about a silent system, and removes the worktrees of those that have ended.
pub async fn watch(workspace: &Workspace) -> Result<()> {
    let review = |state: State| async move {
        let (catalog, mut effects) = (Catalog::open(workspace, &state).await?, state.effects());
        for Queued { bet, delivery, .. } in queue(&catalog).await?.iter().filter(|next| next.holdup.is_none()) {
            open(workspace, delivery, bet, &mut effects)?;
        }
        for delivery in state.open_deliveries().await? {
            let bet = bets::find(&state, &delivery.id).await?;
            if bet.state != BetState::Approved {
                let note = Some(format!("its bet is {}", bet.state));
                effects.put(&Delivery { state: DeliveryState::Closed, note, due_at: None, ..delivery });
            } else if let Some(due) = delivery.due_at.filter(|due| *due <= workspace.clock.now()) {
                let (id, hours) = (&delivery.id, workspace.config.delivery.callback_hours);
                effects.put_once(&Notice {
                    event: format!("delivery:{id}:silent:{}", due.timestamp()),
                    kind: NoticeKind::NeedsPerson,
                    date: workspace.today(),
                    title: format!("No callback for {id} ({}, {}) in {hours} hours", bet.game, bet.target),
                    text: format!("A late one is still taken. To send the job again, run `reckon deliver retry {id}`."),
                });
            }
        }
        Ok((effects, ()))
    };
    workspace.ledger.update("watch deliveries", review).await?;
    sweep(workspace).await
}

async fn sweep(workspace: &Workspace) -> Result<()> {
    let folders = workspace.scratch("worktrees").read_dir().into_iter().flatten().flatten();
    let ids: Vec<_> = folders.filter_map(|folder| folder.file_name().into_string().ok()).collect();
    for delivery in workspace.ledger.state().await?.get_many::<Delivery>(&ids).await? {
        if !matches!(delivery.state, DeliveryState::Working | DeliveryState::Review)
            && let Ok(bench) = Bench::new(workspace, &delivery)
        {
            bench.clear().await?;
        }
    }
    Ok(())
}

/// A run's first checkpoint, unless the bet is left to people.
fn begin(workspace: &Workspace, bet: &Proposal, run: u32) -> Option<Delivery> {
    let config = &workspace.config;
    let (route, state, step, due_at) = if config.games.get(&bet.game).is_some_and(|game| game.delivery.is_some()) {
        (Route::Runner, DeliveryState::Working, Some(Step::Worktree), None)
    } else if config.delivery.webhook_env.is_some() && bet.lever != Bet::NEW_GAME {
        (Route::Webhook, DeliveryState::Sent, None, Some(contract::deadline(workspace)))
    } else {
        return None;
    };
    Some(Delivery {
        id: bet.id.clone(),
        game: bet.game.clone(),
        route,
        state,
        run,
        date: workspace.today(),
        opened_at: workspace.clock.now(),
        step,
        attempt: 1,
        seconds: 0.0,
        base: None,
        revision: None,
        summary: None,
        diff: None,
        gates: Vec::new(),
        log: Vec::new(),
        problems: Vec::new(),
        note: None,
        due_at,
        decided_by: None,
        callback: None,
        experiment: None,
    })
}

fn open(workspace: &Workspace, delivery: &Delivery, bet: &Proposal, effects: &mut Effects) -> Result<()> {
    effects.put(delivery);
    if delivery.route == Route::Webhook { contract::send(workspace, delivery, bet, effects) } else { Ok(()) }
}

/// Lets a change that passed every gate be emitted. `seen` is the revision that the person looked at.
pub async fn accept(workspace: &Workspace, id: &ProposalId, by: &str, seen: Option<&str>) -> Result<Delivery> {
    decide(workspace, id, "accepted", &[DeliveryState::Review], |delivery, _, effects| {
        if seen.is_some_and(|seen| delivery.revision.as_deref() != Some(seen)) {
            return Err(
                Error::refused(format!("the change for {id} is no longer the one you saw")).hint("look at it again")
            );
        }
        let accepted = Delivery { state: DeliveryState::Working, decided_by: Some(by.into()), ..delivery };
        effects.put(&accepted);
        Ok(accepted)
    })
    .await
}

/// Turns down a change. The bet stays approved, so it can be tried again or made by hand.
pub async fn reject(workspace: &Workspace, id: &ProposalId, by: &str, reason: Option<&str>) -> Result<Delivery> {
    decide(workspace, id, "rejected", &[DeliveryState::Review], |delivery, _, effects| {
        let note =
            reason.filter(|reason| !reason.trim().is_empty()).map(|reason| crate::domain::format::clip(reason, 2_000));
        let rejected = Delivery { state: DeliveryState::Rejected, decided_by: Some(by.into()), note, ..delivery };
        effects.put(&rejected);
        Ok(rejected)
    })
    .await
}

/// Starts over from the game as it now is, with fresh ceilings. A coder is told why the last run was rejected.
pub async fn retry(workspace: &Workspace, id: &ProposalId) -> Result<Delivery> {
    let state = workspace.ledger.state().await?;
    let (catalog, ahead) = (Catalog::open(workspace, &state).await?, sent_bets(&state).await?);
    if let Some(why) = holdup(&catalog, &bets::find(&state, id).await?, &ahead).await? {
        return Err(Error::refused(format!("the change for {id} cannot be retried yet: {why}")));
    }
    let ended = [DeliveryState::Failed, DeliveryState::Rejected, DeliveryState::Sent, DeliveryState::Closed];
    decide(workspace, id, "retried", &ended, |old, bet, effects| {
        let fresh = begin(workspace, bet, old.run + 1);
        let fresh = fresh.ok_or_else(|| {
            Error::refused(format!("{} has neither a runner nor a webhook in the settings", bet.game))
        })?;
        let objection = old.note.filter(|_| old.state == DeliveryState::Rejected);
        let fresh = Delivery {
            problems: objection.map(|why| format!("a reviewer rejected it: {why}")).into_iter().collect(),
            ..fresh
        };
        open(workspace, &fresh, bet, effects)?;
        Ok(fresh)
    })
    .await
}

async fn find(state: &State, id: &ProposalId) -> Result<Delivery> {
    let missing = || {
        Error::failed(format!("there is no delivery for {id}"))
            .hint("`reckon deliver run` opens one for each approved bet")
    };
    state.get(id).await?.ok_or_else(missing)
}

async fn decide(
    workspace: &Workspace,
    id: &ProposalId,
    done: &str,
    allowed: &[DeliveryState],
    change: impl Fn(Delivery, &Proposal, &mut Effects) -> Result<Delivery>,
) -> Result<Delivery> {
    let change = &change;
    let compute = |state: State| async move {
        let (delivery, bet) = (find(&state, id).await?, bets::find(&state, id).await?);
        if !allowed.contains(&delivery.state) || bet.state != BetState::Approved {
            let by = delivery.decided_by.map(|by| format!(" (decided by {by})")).unwrap_or_default();
            return Err(Error::refused(format!(
                "the change for {id} cannot be {done}: it is {}{by}, and its bet is {}",
                delivery.state, bet.state
            )));
        }
        let mut effects = state.effects();
        let delivery = change(delivery, &bet, &mut effects)?;
        Ok((effects, delivery))
    };
    workspace.ledger.update(&format!("delivery {id} {done}"), compute).await
}
