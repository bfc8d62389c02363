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
use crate::ledger::findings::Unchecked;
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::settlements::Look;
use crate::workspace::Workspace;

const DECISIONS: u32 = 3;

#[derive(Debug, Serialize)]
pub struct Morning {
    date: Date,
    trust: Trust,
    stops: Vec<Look>,
    decisions: Vec<Card>,
    /// How many proposals wait for a decision, those above included.
    waiting: u64,
    /// Whether the night's analysis ran, so that having no proposal means something.
    analysed: bool,
    chores: Vec<Notice>,
    results: Results,
    changed: Vec<Notice>,
    games: Games,
    unchecked: Vec<Unchecked>,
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
        // What waits, and what should be stopped, is for the latest report to say.
        let (proposals, waiting, mut stops) = match state.night_after(date).await? {
            None => (
                state.newest_pending(DECISIONS).await?,
                state.count_proposals(BetState::Pending).await?,
                state.looks().await?,
            ),
            Some(_) => {
                let proposals = state.proposed_on(date, DECISIONS).await?;
                let waiting = proposals.iter().filter(|proposal| proposal.state == BetState::Pending).count();
                (proposals, waiting as u64, Vec::new())
            }
        };
        stops.retain(|look| look.stop.is_some());
        stops.dedup_by(|a, b| (&a.experiment, &a.stop) == (&b.experiment, &b.stop));
        let mut decisions = Vec::new();
        for proposal in proposals {
            decisions.push(Card::gather(&catalog, proposal).await?);
        }
        Ok(Self {
            date,
            analysed: trust.is_complete(),
            trust,
            stops,
            decisions,
            waiting,
            chores: told(NoticeKind::NeedsPerson),
            results: Results::gather(state, date).await?,
            changed: told(NoticeKind::ResultChanged),
            games,
            unchecked: state.unchecked_on(date).await?,
        })
    }
}
