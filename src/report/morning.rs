//! Everything that one morning's report says, in the order it says it.

use futures::future::try_join_all;
use serde::Serialize;

use super::card::Card;
use super::games::Games;
use super::results::{Results, count_changed};
use super::trust::Trust;
use crate::catalog::Catalog;
use crate::domain::{BetState, Date, TaskState};
use crate::error::Result;
use crate::ledger::State;
use crate::ledger::findings::Unchecked;
use crate::ledger::memories::Memory;
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::proposals::Proposal;
use crate::ledger::settlements::Look;
use crate::workspace::Workspace;

const DECISIONS: u32 = 3;
const LESSONS: usize = 12;

#[derive(Debug, Serialize)]
pub struct Morning {
    date: Date,
    trust: Trust,
    /// Whether running experiments were looked at, so that having none to stop means something.
    watched: bool,
    stops: Vec<Look>,
    council: Council,
    decisions: Vec<Card>,
    /// How many proposals wait for a decision, those above included.
    waiting: u64,
    chores: Vec<Notice>,
    results: Results,
    changed: Vec<Notice>,
    experiments_changed: usize,
    lessons: Vec<Memory>,
    games: Games,
    unchecked: Vec<Unchecked>,
}

/// Why there may be nothing to decide.
#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Council {
    Unfinished,
    FoundNothing,
    Proposed,
}

impl Morning {
    /// Fails only if the ledger cannot be read. A lake that cannot be read is news for the report.
    pub async fn gather(workspace: &Workspace, state: &State, date: Date) -> Result<Self> {
        let catalog = Catalog::open(workspace, state).await?;
        let (notices, tasks) = (state.notices_on(date).await?, state.tasks_on(date).await?);
        let told = |kind| notices.iter().filter(|notice| notice.kind == kind).cloned().collect::<Vec<_>>();
        let is_done = |name| tasks.iter().any(|task| task.task == name && task.state == TaskState::Done);
        let mut trust = Trust::gather(state, date, &tasks).await?;
        let games = Games::gather(&catalog, date).await.unwrap_or_else(|error| {
            trust.distrust(error);
            Games::default()
        });
        let tonights = state.proposed_on(date, DECISIONS).await?;
        let council = match (is_done("council"), tonights.is_empty()) {
            (false, _) => Council::Unfinished,
            (true, true) => Council::FoundNothing,
            (true, false) => Council::Proposed,
        };
        // What still waits, and what should be stopped, is for the latest report to say.
        let is_latest = state.night_after(date).await?.is_none();
        let (proposals, waiting) = if is_latest { queue(state).await? } else { with_count(tonights) };
        let changed = told(NoticeKind::ResultChanged);
        Ok(Self {
            date,
            trust,
            watched: is_latest && is_done("watch"),
            stops: if is_latest { stops(state).await? } else { Vec::new() },
            council,
            decisions: try_join_all(proposals.into_iter().map(|proposal| Card::gather(&catalog, proposal))).await?,
            waiting,
            chores: told(NoticeKind::NeedsPerson),
            results: Results::gather(state, date).await?,
            experiments_changed: count_changed(state, &changed).await?,
            changed,
            lessons: state.lessons_changed_on(date).await?.into_iter().take(LESSONS).collect(),
            games,
            unchecked: state.unchecked_on(date).await?,
        })
    }
}

async fn queue(state: &State) -> Result<(Vec<Proposal>, u64)> {
    Ok((state.newest_pending(DECISIONS).await?, state.count_proposals_in(BetState::Pending).await?))
}

fn with_count(proposals: Vec<Proposal>) -> (Vec<Proposal>, u64) {
    let waiting = proposals.iter().filter(|proposal| proposal.state == BetState::Pending).count();
    (proposals, waiting as u64)
}

/// A broken split stops every variant for one reason, which is given once.
async fn stops(state: &State) -> Result<Vec<Look>> {
    let mut looks = state.looks().await?;
    looks.retain(|look| look.stop.is_some());
    looks.dedup_by(|a, b| (&a.experiment, &a.stop) == (&b.experiment, &b.stop));
    Ok(looks)
}
