//! A night has at most three open proposals, however often its council sits.

use super::rules;
use super::session::Agenda;
use crate::bets::Admitted;
use crate::catalog::Catalog;
use crate::domain::Date;
use crate::error::Result;
use crate::ledger::State;
use crate::ledger::proposals::Proposal;

const MOST_PROPOSALS: usize = 3;

/// What the council has already proposed for a night, and people have not turned down.
pub(super) struct Slate(pub Vec<Proposal>);

impl Slate {
    pub async fn read(state: &State, date: Date) -> Result<Self> {
        let sittings = state.sittings(Agenda::Night.job(), date).await?;
        let is_councils = |bet: &Proposal| {
            bet.author == rules::AUTHOR || sittings.iter().any(|sitting| sitting.proposals.contains(&bet.id))
        };
        let mut open = Vec::new();
        for stage in Proposal::OPEN {
            open.extend(
                state.proposals_in(stage).await?.into_iter().filter(|bet| bet.date == date && is_councils(bet)),
            );
        }
        Ok(Self(open))
    }

    pub fn room(&self) -> usize {
        MOST_PROPOSALS.saturating_sub(self.0.len())
    }

    /// The analysts' own proposals that fit. A game that has one gets no second remedy.
    pub async fn by_rule(&self, catalog: &Catalog, date: Date) -> Result<Vec<Admitted>> {
        let is_new = |bet: &Admitted| self.0.iter().all(|earlier| earlier.game != bet.proposal().game);
        Ok(rules::propose(catalog, date).await?.into_iter().filter(is_new).take(self.room()).collect())
    }

    /// How to say that the council proposes nothing.
    pub fn nothing(&self) -> &'static str {
        if self.0.is_empty() { "nothing worth changing" } else { "nothing to add to the night's earlier proposals" }
    }
}
