//! A person's decisions on a proposal.

use super::{Draft, Origin, binding, boundaries, gate, verdict};
use crate::catalog::Catalog;
use crate::domain::{AuthorKind, BetState, Date, ProposalId, add_days};
use crate::error::{Error, Result};
use crate::ledger::State;
use crate::ledger::proposals::{Proposal, Review};
use crate::workspace::Workspace;

const UNDECIDED: [BetState; 2] = [BetState::Pending, BetState::Snoozed];
const MAX_NOTE_CHARS: usize = 8_000;

pub async fn find(state: &State, id: &ProposalId) -> Result<Proposal> {
    let missing =
        || Error::failed(format!("there is no proposal {id}")).hint("`reckon review list --all` shows their ids");
    state.get(id.trim()).await?.ok_or_else(missing)
}

/// Freezes the prediction, the metric and the method.
pub async fn approve(workspace: &Workspace, id: &ProposalId, by: &str, note: Option<&str>) -> Result<Proposal> {
    approve_seen(workspace, id, by, note, None).await
}

/// The same, unless the proposal no longer has the `seen` reviews that it had when the person read it.
pub async fn approve_seen(
    workspace: &Workspace,
    id: &ProposalId,
    by: &str,
    note: Option<&str>,
    seen: Option<usize>,
) -> Result<Proposal> {
    decide(workspace, id, by, note, "approve", |state, mut proposal| async move {
        require(&proposal, &UNDECIDED, "approved")?;
        require_seen(&proposal, seen)?;
        let (config, today) = (&workspace.config, workspace.today());
        if let Some(frozen) = boundaries::frozen_game(config, &proposal.game) {
            return Err(Error::refused(format!("{id} cannot be approved: {frozen}")));
        }
        // Approval freezes a prediction and starts nothing, so a bet may be approved to wait its turn.
        let ahead = state.latest_proposals(&[BetState::Approved], Some(&proposal.game), u32::MAX).await?;
        let holdup = boundaries::holdup(&Catalog::open(workspace, &state).await?, &proposal, today, &ahead).await?;
        proposal.flags.extend(holdup.map(|why| format!("When approved on {today}, it had to wait its turn: {why}.")));
        Ok(Proposal {
            state: BetState::Approved,
            approved_on: Some(today),
            frozen_seq: Some(state.seq()),
            better: config.better(&proposal.metric),
            method: Some(verdict::method(config, &proposal.metric)),
            due_on: Some(add_days(today, config.bets.start_days.into())),
            ..proposal
        })
    })
    .await
}

pub async fn reject(workspace: &Workspace, id: &ProposalId, by: &str, reason: Option<&str>) -> Result<Proposal> {
    decide(workspace, id, by, reason, "reject", |_, proposal| async move {
        require(&proposal, &UNDECIDED, "rejected")?;
        Ok(Proposal { state: BetState::Rejected, due_on: None, ..proposal })
    })
    .await
}

/// Takes a proposal out of the queue; it is back on the morning of `until`.
pub async fn snooze(workspace: &Workspace, id: &ProposalId, by: &str, until: Date) -> Result<Proposal> {
    decide(workspace, id, by, Some(&format!("until {until}")), "snooze", |_, proposal| async move {
        require(&proposal, &UNDECIDED, "snoozed")?;
        let (today, furthest) = (workspace.today(), add_days(workspace.today(), 366));
        if until <= today || until > furthest {
            return Err(Error::usage(format!("a snooze must end after today, {today}, and by {furthest}")));
        }
        Ok(Proposal { state: BetState::Snoozed, due_on: Some(add_days(until, -1)), ..proposal })
    })
    .await
}

/// Withdraws an approved bet. Once its outcome can be seen it must be settled, or losers could be hidden;
/// so it can then be cancelled only if its experiment has ended without a settlement.
pub async fn cancel(workspace: &Workspace, id: &ProposalId, by: &str, reason: Option<&str>) -> Result<Proposal> {
    decide(workspace, id, by, reason, "cancel", |state, proposal| async move {
        require(&proposal, &[BetState::Approved, BetState::Running], "cancelled")?;
        let catalog = Catalog::open(workspace, &state).await?;
        let experiments = catalog.experiments().await?;
        if let Some(experiment) = binding::experiment_of(&experiments, &proposal) {
            let is_over = state.latest_published().await?.is_some_and(|batch| batch.date > experiment.end_date);
            let is_abandoned = is_over && state.settlements_of(&experiment.experiment).await?.is_empty();
            if !is_abandoned && binding::outcome_is_published(&catalog, experiment).await? {
                return Err(Error::refused(format!(
                    "{id} cannot be cancelled: results of {} are published",
                    experiment.experiment
                ))
                .hint("to stop the experiment early, report it with an earlier end_date; the bet settles with it"));
            }
        }
        Ok(Proposal { state: BetState::Cancelled, due_on: None, ..proposal })
    })
    .await
}

/// Replaces an undecided bet, through the gate. Whoever changes the prediction is scored on it.
pub async fn edit(workspace: &Workspace, id: &ProposalId, by: &str, bet: impl Into<Draft>) -> Result<Proposal> {
    edit_seen(workspace, id, by, bet, None).await
}

/// The same, unless the proposal no longer has the `seen` reviews that it had when the person read it.
pub async fn edit_seen(
    workspace: &Workspace,
    id: &ProposalId,
    by: &str,
    bet: impl Into<Draft>,
    seen: Option<usize>,
) -> Result<Proposal> {
    let draft = &bet.into();
    let changed = changed_fields(&find(&workspace.ledger.state().await?, id).await?, draft)?;
    decide(workspace, id, by, Some(&format!("edited {changed}")), "edit", |state, old| async move {
        editable(&old)?;
        require_seen(&old, seen)?;
        let origin = Origin {
            author: by.into(),
            kind: AuthorKind::Person,
            date: workspace.today(),
            finding: old.finding.clone(),
        };
        let new =
            gate::examine(&Catalog::open(workspace, &state).await?, draft.clone(), &origin, &[], Some(&old)).await?;
        let same_prediction =
            (new.low, new.high, &new.metric, &new.game) == (old.low, old.high, &old.metric, &old.game);
        let Proposal { id, date, rank, reviews, author, author_kind, raw_low, raw_high, .. } = old;
        let new = Proposal { id, date, rank, reviews, ..new };
        Ok(if same_prediction { Proposal { author, author_kind, raw_low, raw_high, ..new } } else { new })
    })
    .await
}

/// Refuses a bet that approval has frozen, or that has ended.
pub fn editable(proposal: &Proposal) -> Result<()> {
    require(proposal, &UNDECIDED, "edited")
}

fn require_seen(proposal: &Proposal, seen: Option<usize>) -> Result<()> {
    match proposal.reviews.last().filter(|_| seen.is_some_and(|seen| seen != proposal.reviews.len())) {
        Some(last) => {
            Err(Error::refused(format!("{} changed {} after you read it", last.by, proposal.id)).hint("read it again"))
        }
        None => Ok(()),
    }
}

fn changed_fields(old: &Proposal, new: &Draft) -> Result<String> {
    let (old, new) = (serde_json::to_value(old.bet())?, serde_json::to_value(&new.bet)?);
    let names = [&old, &new].into_iter().filter_map(|bet| bet.as_object()).flat_map(|fields| fields.keys());
    let changed: std::collections::BTreeSet<_> = names.filter(|name| old.get(name) != new.get(name)).collect();
    Ok(if changed.is_empty() { "nothing".into() } else { itertools::join(changed, ", ") })
}

/// Applies one decision to the proposal's latest version, and records who took it.
pub(super) async fn decide<F: Future<Output = Result<Proposal>>>(
    workspace: &Workspace,
    id: &ProposalId,
    by: &str,
    note: Option<&str>,
    action: &str,
    change: impl Fn(State, Proposal) -> F,
) -> Result<Proposal> {
    let note = note.map(str::trim).filter(|note| !note.is_empty());
    if note.is_some_and(|note| note.chars().count() > MAX_NOTE_CHARS) {
        return Err(Error::refused(format!("a note may have {MAX_NOTE_CHARS} characters at most")));
    }
    let change = &change;
    let compute = |state: State| async move {
        let mut proposal = change(state.clone(), find(&state, id).await?).await?;
        let at = workspace.clock.now();
        proposal.reviews.push(Review { by: by.into(), at, state: proposal.state, note: note.map(String::from) });
        let mut effects = state.effects();
        effects.require_unchanged::<Proposal>();
        effects.put(&proposal);
        Ok((effects, proposal))
    };
    workspace.ledger.update(&format!("{action} {id}"), compute).await
}

pub(super) fn require(proposal: &Proposal, allowed: &[BetState], done: &str) -> Result<()> {
    let Proposal { id, state, .. } = proposal;
    if allowed.contains(state) {
        return Ok(());
    }
    let decision = proposal.reviews.last().filter(|review| review.state == *state);
    let decided = decision.map(|review| format!(", by {} at {}", review.by, review.at.format("%Y-%m-%d %H:%M UTC")));
    let hint = match state {
        BetState::Pending | BetState::Snoozed => format!("approve it with `reckon review approve {id}`, or reject it"),
        BetState::Approved | BetState::Running => {
            format!("approval froze it; `reckon review cancel {id}` withdraws it")
        }
        _ => "a bet that has ended stays as it is; place a new one".into(),
    };
    Err(Error::refused(format!("{id} cannot be {done}: it is {state}{}", decided.unwrap_or_default())).hint(hint))
}
