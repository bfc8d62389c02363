//! What happens to bets without anyone deciding: binding, verdicts, expiry and waking.

use std::collections::BTreeSet;

use super::{binding, verdict};
use crate::catalog::Catalog;
use crate::domain::{Bet, BetState, Date, Experiment, MemoryId, MemoryStatus, add_days};
use crate::error::Result;
use crate::ledger::memories::Memory;
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::proposals::Proposal;
use crate::ledger::{Effects, State};

/// Moves every bet as far as what is published and settled allows.
pub async fn track(catalog: &Catalog, night: Date) -> Result<Effects> {
    let state = catalog.state();
    let mut tracker = Tracker { catalog, night, effects: state.effects() };
    let mut live = state.proposals_in(BetState::Approved).await?;
    live.extend(state.proposals_in(BetState::Running).await?);
    live.extend(state.restated_bets().await?);
    if !live.is_empty() {
        let experiments = catalog.experiments().await?;
        for proposal in live {
            tracker.advance(proposal, &experiments).await?;
        }
    }
    for proposal in state.proposals_due(night).await? {
        let due_on = Some(add_days(night, catalog.workspace().config.bets.expire_days.into()));
        match proposal.state {
            BetState::Pending => tracker.effects.put(&Proposal { state: BetState::Expired, due_on: None, ..proposal }),
            BetState::Snoozed => tracker.effects.put(&Proposal { state: BetState::Pending, due_on, ..proposal }),
            _ => {}
        }
    }
    Ok(tracker.effects)
}

struct Tracker<'a> {
    catalog: &'a Catalog,
    night: Date,
    effects: Effects,
}

impl Tracker<'_> {
    async fn advance(&mut self, before: Proposal, experiments: &[Experiment]) -> Result<()> {
        let bound = self.bind(before.clone(), experiments).await?;
        let mut after = verdict::follow(self.catalog, bound, self.night).await?;
        if after.state == BetState::Running && binding::experiment_of(experiments, &after).is_none() {
            // Its experiment's row was withdrawn. What was seen of it stays seen, so `no_credit` stays too.
            after = Proposal { state: BetState::Approved, experiment: None, due_on: Some(self.night), ..after };
        }
        let id = &after.id;
        if let Some(old) = before.verdict.filter(|old| after.verdict != Some(*old)) {
            let new = after.verdict.map_or("without a verdict".into(), |verdict| verdict.to_string());
            let turn = self.catalog.state().history::<Proposal>(id).await?.len();
            let text = format!(
                "Its experiment's data changed: {}.",
                after.verdict_note.as_deref().unwrap_or("the settlement was withdrawn")
            );
            self.tell(
                NoticeKind::ResultChanged,
                format!("verdict:{id}:{turn}"),
                format!("{id} was {old}, and is now {new}"),
                text,
            );
        }
        if after.state == BetState::Approved
            && after.lever != Bet::NEW_GAME
            && after.due_on.is_some_and(|due| due <= self.night)
        {
            let text = format!(
                "Report its experiment with `proposal` set to {id}, run `reckon bet bind {id} EXPERIMENT`, \
                 or withdraw it with `reckon review cancel {id}`."
            );
            self.tell(
                NoticeKind::NeedsPerson,
                format!("not-started:{id}"),
                format!("{id} ({}, {}) is approved, but has no experiment", after.game, after.target),
                text,
            );
        }
        if after != before {
            self.effects.put(&after);
        }
        Ok(())
    }

    /// Binds the first experiment that names the bet and fits it, and says why any other does not.
    async fn bind(&mut self, mut proposal: Proposal, experiments: &[Experiment]) -> Result<Proposal> {
        for row in binding::naming(experiments, &proposal) {
            let why = match &proposal.experiment {
                Some(bound) if *bound == row.experiment => continue,
                Some(bound) => Some(format!("the bet is already bound to {bound}")),
                None => binding::mismatch(self.catalog.state(), &proposal, row).await?,
            };
            match why {
                None => proposal = binding::attach(self.catalog, proposal, row).await?,
                Some(why) => {
                    let title =
                        format!("The experiment {} names {}, but is not bound to it", row.experiment, proposal.id);
                    let event = format!("unbound:{}:{}", proposal.id, row.experiment);
                    self.tell(NoticeKind::NeedsPerson, event, title, format!("It cannot settle the bet: {why}."));
                }
            }
        }
        Ok(proposal)
    }

    fn tell(&mut self, kind: NoticeKind, event: String, title: String, text: String) {
        self.effects.put_once(&Notice { event, kind, date: self.night, title, text });
    }
}

/// Flags each open bet that cites a retired lesson, and clears the flag if the lesson comes back.
pub async fn flag_retired(state: &State) -> Result<Effects> {
    let flag = |id: &MemoryId| format!("It cites the lesson {id}, which has been retired.");
    let open = state.open_bets_with_citations().await?;
    let cited: BTreeSet<&str> = open.iter().flat_map(|proposal| &proposal.cites).map(|id| &**id).collect();
    let lessons: Vec<Memory> = state.get_many(&Vec::from_iter(cited)).await?;
    let retired: BTreeSet<_> =
        lessons.into_iter().filter(|lesson| lesson.status == MemoryStatus::Retired).map(|lesson| lesson.id).collect();
    let mut effects = state.effects();
    for proposal in open {
        let mut flags = proposal.flags.clone();
        flags.retain(|text| proposal.cites.iter().all(|id| *text != flag(id)));
        flags.extend(proposal.cites.iter().filter(|id| retired.contains(*id)).map(flag));
        if flags != proposal.flags {
            effects.put(&Proposal { flags, ..proposal });
        }
    }
    Ok(effects)
}
