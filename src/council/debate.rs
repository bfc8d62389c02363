//! A night with models: triage, the experts alone, the challenge round, then the host.

use futures::future::join_all;
use serde::Serialize;

use super::roster::{Expert, HOST, SCEPTIC};
use super::rules;
use super::session::{Decision, Seat, Session, data};
use super::slate::Slate;
use super::tools::handing_in::{self, CHALLENGE, Challenge, Objection, PASS, PICK_GAME, Pass, Pick, SUBMIT_BET};
use super::tools::{Outlook, Submission, Terms};
use crate::agent::Log;
use crate::bets::Admitted;
use crate::domain::format::clip;
use crate::domain::{Bet, FindingId, GameId};
use crate::error::{Error, Kind, Result};
use crate::ledger::findings::Finding;
use crate::ledger::proposals::Proposal;

/// A brief holds this many findings; the `findings` tool has the rest.
const FINDINGS_IN_BRIEF: usize = 12;

/// A bet that passed the gate and is up for debate.
#[derive(Serialize)]
struct Draft {
    draft: usize,
    by: String,
    finding: Option<FindingId>,
    bet: Bet,
    outlook: Outlook,
}

#[derive(Serialize)]
struct Said<'a, T> {
    by: &'a str,
    #[serde(flatten)]
    what: T,
}

pub(super) async fn hold(session: &Session) -> Result<Decision> {
    let (catalog, date) = (&session.desk.catalog, session.desk.date);
    let findings = catalog.state().findings_on(date).await?;
    let slate = Slate::read(catalog.state(), date).await?;
    let own = slate.by_rule(catalog, date).await?;
    let pick = match triage(session, &findings, !own.is_empty()).await? {
        Ok(pick) => pick,
        Err(pass) => return Ok(Decision::Pass(clip(&pass.reason, 300))),
    };

    let experts = &session.roster.experts;
    let logs = all(experts.iter().map(|expert| examine(session, expert, &pick, &findings))).await?;
    let (mut drafts, mut passes) = (Vec::new(), Vec::new());
    for (Expert { name, .. }, log) in experts.iter().zip(logs) {
        for bet in log.accepted::<Submission>(SUBMIT_BET) {
            let admitted = bet.admit(catalog, &session.author(name).await?, date, &[]).await?;
            drafts.push(Draft::new(drafts.len(), name, &admitted));
        }
        passes.extend(log.accepted::<Pass>(PASS).into_iter().map(|what| Said { by: name, what }));
    }
    for admitted in &own {
        drafts.push(Draft::new(drafts.len(), rules::AUTHOR, admitted));
    }
    if drafts.is_empty() {
        return Ok(Decision::Pass(format!("no expert found anything in {}", pick.game)));
    }

    let roles = experts.iter().map(|expert| expert.name.as_str()).chain([SCEPTIC]);
    let objections = all(roles.map(|role| challenge(session, role, &pick.game, &drafts))).await?;
    let material =
        data("drafts", &drafts)? + &data("objections", objections.iter().flatten())? + &data("passes", passes)?;
    converge(session, &pick.game, &slate, material).await
}

/// Runs them at once, and lets each finish, so that one's failure leaves no other's transcript open.
async fn all<T>(members: impl Iterator<Item = impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
    let mut results = join_all(members).await;
    // An error of our own comes before a member's failure, so that the task is tried again.
    results.sort_by_key(|result| !result.as_ref().is_err_and(|error| error.kind != Kind::Refused));
    results.into_iter().collect()
}

async fn triage(session: &Session, findings: &[Finding], analysts_propose: bool) -> Result<Result<Pick, Pass>> {
    let bar =
        analysts_propose.then_some("the analysts have a bet to propose, so the council must look at it; pick a game");
    let seat = Seat {
        role: HOST,
        step: "triage",
        playbook: "triage",
        game: None,
        budget: session.roster.budgets.triage,
        material: data("tonight's leading findings", findings.iter().take(FINDINGS_IN_BRIEF))?,
        deliverables: vec![handing_in::pick_game(&session.desk), handing_in::pass(bar)],
    };
    let log = session.seat(seat).await?;
    match log.accepted(PICK_GAME).pop() {
        Some(pick) => Ok(Ok(pick)),
        None => passed(&log).map(Err),
    }
}

async fn examine(session: &Session, expert: &Expert, pick: &Pick, findings: &[Finding]) -> Result<Log> {
    let author = session.author(&expert.name).await?;
    let findings = findings.iter().filter(|finding| finding.game == pick.game).take(FINDINGS_IN_BRIEF);
    let seat = Seat {
        role: &expert.name,
        step: "expert",
        playbook: &expert.name,
        game: Some(&pick.game),
        budget: session.roster.budgets.expert,
        material: format!("\nYour remit is {}.\n", expert.remit)
            + &data("the host's pick", [pick])?
            + &data("its findings", findings)?,
        deliverables: vec![
            handing_in::submit_draft(&session.desk, &author, Terms::Expert(pick.game.clone())).concluding(),
            handing_in::pass(None),
        ],
    };
    session.seat(seat).await
}

async fn challenge<'a>(
    session: &Session,
    role: &'a str,
    game: &GameId,
    drafts: &[Draft],
) -> Result<Vec<Said<'a, Objection>>> {
    let others: Vec<&Draft> = drafts.iter().filter(|draft| draft.by != role).collect();
    if others.is_empty() {
        return Ok(Vec::new());
    }
    let numbers = others.iter().map(|draft| draft.draft).collect();
    let seat = Seat {
        role,
        step: if role == SCEPTIC { SCEPTIC } else { "challenge" },
        playbook: role,
        game: Some(game),
        budget: session.roster.budgets.challenge,
        material: data("drafts", others)?,
        deliverables: vec![handing_in::challenge(&session.desk, numbers, role == SCEPTIC)],
    };
    let challenges = session.seat(seat).await?.accepted::<Challenge>(CHALLENGE);
    Ok(challenges.into_iter().flat_map(|challenge| challenge.objections).map(|what| Said { by: role, what }).collect())
}

async fn converge(session: &Session, game: &GameId, slate: &Slate, mut material: String) -> Result<Decision> {
    let room = slate.room();
    if !slate.0.is_empty() {
        let heading = format!("already proposed tonight, which leaves room for {room}");
        material += &data(&heading, slate.0.iter().map(Proposal::bet))?;
    }
    let author = session.author(HOST).await?;
    let deliverables =
        vec![handing_in::submit_draft(&session.desk, &author, Terms::Host { room }), handing_in::pass(None)];
    let budget = session.roster.budgets.host;
    let log = session
        .seat(Seat { role: HOST, step: HOST, playbook: HOST, game: Some(game), budget, material, deliverables })
        .await?;
    let bets = log.accepted(SUBMIT_BET);
    Ok(if bets.is_empty() {
        Decision::Pass(clip(&passed(&log)?.reason, 300))
    } else {
        Decision::Propose { author, bets }
    })
}

fn passed(log: &Log) -> Result<Pass> {
    log.accepted(PASS).pop().ok_or_else(|| Error::refused("the transcript holds no decision"))
}

impl Draft {
    fn new(earlier: usize, by: &str, admitted: &Admitted) -> Self {
        let proposal = admitted.proposal();
        let (finding, outlook) = (proposal.finding.clone(), Outlook::of(proposal));
        Self { draft: earlier + 1, by: by.into(), finding, bet: proposal.bet(), outlook }
    }
}
