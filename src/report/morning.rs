//! Everything that one morning's report says, in the order it says it.

use serde::Serialize;

use super::card::Card;
use super::games::Games;
use super::results::Results;
use super::trust::Trust;
use crate::catalog::Catalog;
use crate::domain::{BetState, Date};
use crate::error::Result;
use crate::ledger::State;
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::workspace::Workspace;

const DECISIONS: u32 = 3;

#[derive(Debug, Serialize)]
pub struct Morning {
    date: Date,
    trust: Trust,
    stops: Vec<Notice>,
    decisions: Vec<Card>,
    /// How many proposals wait for a decision, those above included.
    waiting: u64,
    /// Whether the night's analysis ran, so that having no proposal means something.
    analysed: bool,
    chores: Vec<Notice>,
    results: Results,
    changed: Vec<Notice>,
    games: Games,
}

impl Morning {
    /// Fails only if the ledger cannot be read. A lake that cannot be read is news for the report.
    pub async fn gather(workspace: &Workspace, state: &State, date: Date) -> Result<Self> {
        let catalog = Catalog::open(workspace, state).await?;
        let notices = state.notices_on(date).await?;
        let told = |kind| notices.iter().filter(|notice| notice.kind == kind).cloned().collect();
        let mut trust = Trust::gather(state, date).await?;
        let games = Games::gather(&catalog, date).await.unwrap_or_else(|error| {
            trust.distrust(error);
            Games::default()
        });
        let (proposals, waiting) = match state.night_after(date).await? {
            None => (state.newest_pending(DECISIONS).await?, state.count_proposals(BetState::Pending).await?),
            Some(_) => {
                let proposals = state.proposed_on(date, DECISIONS).await?;
                let waiting = proposals.iter().filter(|proposal| proposal.state == BetState::Pending).count();
                (proposals, waiting as u64)
            }
        };
        let mut decisions = Vec::new();
        for proposal in proposals {
            decisions.push(Card::gather(&catalog, proposal).await?);
        }
        Ok(Self {
            date,
            analysed: trust.is_complete(),
            trust,
            stops: told(NoticeKind::StopNow),
            decisions,
            waiting,
            chores: told(NoticeKind::NeedsPerson),
            results: Results::gather(state, date).await?,
            changed: told(NoticeKind::ResultChanged),
            games,
        })
    }
}
