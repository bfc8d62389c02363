//! The council: decides what to propose, by rule or with a model.
//!
//! With a model, no tool writes anything. What a member hands in is read back from its transcript,
//! and the host's bets pass the gate once more, against the latest state, as the sitting closes.

mod debate;
mod roster;
pub mod rules;
mod session;
mod sitting;
mod slate;
pub mod tools;

use serde::Serialize;

use self::roster::Roster;
use self::session::{Agenda, Decision, Session};
use self::slate::Slate;
use crate::agent::{Replayed, Runtime, servers};
use crate::bets::Admitted;
use crate::catalog::Catalog;
use crate::clock::Clock;
use crate::domain::format::counted;
use crate::domain::{Date, ProposalId, TaskState};
use crate::error::{Error, Kind, Result};
use crate::ledger::leases::Lease;
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::proposals::Proposal;
use crate::ledger::transcripts::Sitting;
use crate::ledger::{Effects, State};
use crate::workspace::Workspace;

const STAND_IN: &str = "The council's model did not finish, so this is the analysts' own proposal.";

#[derive(Debug)]
pub struct Convened {
    pub effects: Effects,
    /// Why a person is needed. The effects still commit.
    pub failure: Option<String>,
    pub note: String,
}

/// The night's proposals. With no model set, the rules make them and nothing touches the network.
pub async fn convene(workspace: &Workspace, state: &State, lease: &Lease, date: Date) -> Result<Convened> {
    if let Some(roster) = Roster::load(workspace)?.filter(|roster| roster.sits(workspace)) {
        return Box::pin(sit(workspace, state, lease, date, Agenda::Night, roster)).await;
    }
    let slate = Slate::read(state, date).await?;
    let admitted = slate.by_rule(&Catalog::open(workspace, state).await?, date).await?;
    let mut effects = state.effects();
    admitted.iter().for_each(|bet| bet.enqueue(&mut effects));
    let note = match admitted.len() {
        0 => slate.nothing().into(),
        count => format!("{}, by rule", counted(count, "proposal")),
    };
    Ok(Convened { effects, failure: None, note })
}

/// The pitch for a new game, as a bet. None without a model.
pub async fn pitch(workspace: &Workspace, state: &State, lease: &Lease, date: Date) -> Result<Option<Convened>> {
    match Roster::load(workspace)?.filter(|_| workspace.config.models.of(roster::PITCH).is_some()) {
        Some(roster) => Box::pin(sit(workspace, state, lease, date, Agenda::Pitch, roster)).await.map(Some),
        None => Ok(None),
    }
}

async fn sit(
    workspace: &Workspace,
    state: &State,
    lease: &Lease,
    date: Date,
    agenda: Agenda,
    roster: Roster,
) -> Result<Convened> {
    let sitting = sitting::open(workspace, state, lease, agenda.job(), date).await?;
    let runtime = Runtime::new(workspace, lease, agenda.job(), date, agenda.task()).await?;
    let offered = servers::connect(workspace).await;
    offered.problems.iter().for_each(|problem| tracing::warn!("{problem}"));
    let session = Session::new(workspace, &sitting, agenda, roster, runtime, offered.tools).await?;
    let decision = session.hold().await;

    let state = workspace.ledger.state().await?;
    let Outcome { admitted, failure, mut notes } =
        conclude(&session, decision, &Catalog::open(workspace, &state).await?).await?;
    notes.extend(offered.problems);
    let mut effects = state.effects();
    admitted.iter().for_each(|bet| bet.enqueue(&mut effects));
    if let Some(failure) = &failure {
        for proposal in admitted.iter().map(Admitted::proposal) {
            let flags = proposal.flags.iter().cloned().chain([STAND_IN.into()]).collect();
            effects.put(&Proposal { flags, ..proposal.clone() });
        }
        effects.put_once(&notice(&sitting, agenda, failure, admitted.len()));
    }
    let ended = if failure.is_some() { TaskState::Failed } else { TaskState::Done };
    effects.put(&Sitting { state: ended, proposals: ids(&admitted), ..sitting });
    session.record_recalls(&mut effects).await;
    Ok(Convened { effects, failure, note: notes.join("; ") })
}

struct Outcome {
    admitted: Vec<Admitted>,
    failure: Option<String>,
    notes: Vec<String>,
}

/// The bets that stand in `catalog`: the model's, or the analysts' own if it failed.
async fn conclude(session: &Session, decision: Result<Decision>, catalog: &Catalog) -> Result<Outcome> {
    let (mut admitted, mut notes) = (Vec::new(), Vec::new());
    let slate = Slate::read(catalog.state(), session.desk.date).await?;
    match decision {
        Ok(Decision::Pass(reason)) => notes.push(format!("{}: {reason}", slate.nothing())),
        Ok(Decision::Propose { author, bets }) => {
            for bet in bets {
                match bet.admit(catalog, &author, session.desk.date, &admitted).await {
                    Ok(bet) => admitted.push(bet),
                    Err(error) if error.kind == Kind::Refused => {
                        notes.push(format!("a bet was overtaken while the council sat: {}", error.details.join(", ")));
                    }
                    Err(error) => return Err(error),
                }
            }
            notes.insert(0, format!("{}, by {author}", counted(admitted.len(), "proposal")));
        }
        Err(error) if error.kind == Kind::Refused => {
            if session.agenda == Agenda::Night {
                admitted = slate.by_rule(catalog, session.desk.date).await?;
            }
            return Ok(Outcome { admitted, failure: Some(error.to_string()), notes });
        }
        Err(error) => return Err(error),
    }
    Ok(Outcome { admitted, failure: None, notes })
}

fn notice(sitting: &Sitting, agenda: Agenda, failure: &str, standing: usize) -> Notice {
    let (date, job, task) = (sitting.date, agenda.job(), agenda.task());
    let standing = if standing == 0 { "" } else { " The analysts' own proposals stand in its place." };
    Notice {
        event: format!("council-failed:{}", sitting.id),
        kind: NoticeKind::NeedsPerson,
        date,
        title: format!("The {task} for {date} did not finish"),
        text: format!(
            "{failure}.{standing}\nRead it with `reckon transcript list --date {date}`, \
             and hold it again with `reckon runs retry {date} {task} --job {job}`."
        ),
    }
}

fn ids(admitted: &[Admitted]) -> Vec<ProposalId> {
    admitted.iter().map(|bet| bet.proposal().id.clone()).collect()
}

/// A sitting, held again from its transcripts.
#[derive(Debug, Serialize)]
pub struct Replay {
    pub sitting: String,
    pub failure: Option<String>,
    pub proposals: Vec<Proposal>,
    /// Its `differences` also say if the proposals are not the recorded ones.
    #[serde(flatten)]
    pub found: Replayed,
}

/// Holds the date's latest sittings again, on the data they had, with no model call and no write.
pub async fn replay(workspace: &Workspace, date: Date) -> Result<Vec<Replay>> {
    let state = workspace.ledger.state().await?;
    let mut replays = Vec::new();
    for agenda in [Agenda::Night, Agenda::Pitch] {
        let Some(sitting) = state.sitting(agenda.job(), date).await? else { continue };
        let then = Workspace { clock: Clock::starting_at(sitting.opened_at), ..workspace.clone() };
        let session =
            Session::new(&then, &sitting, agenda, Roster::read(&then)?, Runtime::replaying(&then), Vec::new()).await?;
        let Outcome { admitted, failure, .. } = conclude(&session, session.hold().await, &session.desk.catalog).await?;
        let mut found = session.runtime.replayed();
        if ids(&admitted) != sitting.proposals {
            found
                .differences
                .push(format!("the recorded proposals are [{}]", itertools::join(&sitting.proposals, ", ")));
        }
        if failure.is_some() != (sitting.state == TaskState::Failed) {
            found.differences.push(format!("the recorded sitting is {}", sitting.state));
        }
        let proposals = admitted.iter().map(|bet| bet.proposal().clone()).collect();
        replays.push(Replay { sitting: sitting.id, failure, proposals, found });
    }
    if replays.is_empty() {
        return Err(
            Error::failed(format!("no model sat on {date}")).hint("`reckon transcript list` shows the latest that did")
        );
    }
    Ok(replays)
}
