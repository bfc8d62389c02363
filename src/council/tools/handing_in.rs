//! The tools by which a member of the council delivers. Each only checks: a call that it accepts
//! stays in the transcript, and that is the record.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::betting::READING;
use super::{Desk, Outlook, Submission, lines};
use crate::agent::{Log, Tool};
use crate::bets::{self, Admitted};
use crate::domain::{Bet, Evidence, GameId};
use crate::error::{Error, Kind, Result};

pub const SUBMIT_BET: &str = "submit_bet";
pub const PICK_GAME: &str = "pick_game";
pub const CHALLENGE: &str = "challenge";
pub const PASS: &str = "pass";

const MOST_OBJECTIONS: usize = 20;
const ACCEPTED: &str = "Accepted.";
const NOT_ACCEPTED: &str = "not accepted";

/// What a seat asks of a bet, beyond the gate.
#[derive(Clone, PartialEq)]
pub enum Terms {
    /// One bet, on this game.
    Expert(GameId),
    /// As many as the night has room for.
    Host {
        room: usize,
    },
    Pitch,
}

pub fn submit_draft(desk: &Desk, author: &str, terms: Terms) -> Tool {
    let (desk, author) = (desk.clone(), author.to_owned());
    let about = format!(
        "Hand in a bet. The gate runs its evidence again and checks it against the boundaries and earlier bets. {READING}"
    );
    Tool::with_log(SUBMIT_BET, &about, move |bet, log| submit(desk.clone(), author.clone(), terms.clone(), bet, log))
        .read_only()
}

async fn submit(desk: Desk, author: String, terms: Terms, submission: Submission, log: Log) -> Result<String> {
    let mut earlier = Vec::new();
    for accepted in log.accepted::<Submission>(SUBMIT_BET) {
        earlier.push(accepted.admit(&desk.catalog, &author, desk.date, &earlier).await?);
    }
    let mut problems = terms.problems(&submission.bet, earlier.len());
    problems.extend(desk.misattribution(&submission).await?);
    let admitted = unless(problems, submission.admit(&desk.catalog, &author, desk.date, &earlier).await)?;
    Ok(format!("{ACCEPTED}\n{}", lines([Outlook::of(admitted.proposal())])?))
}

/// The gate's answer, or one refusal with both its problems and these.
pub(super) fn unless(problems: Vec<String>, answer: Result<Admitted>) -> Result<Admitted> {
    match answer {
        Err(refusal) if refusal.kind == Kind::Refused && !problems.is_empty() => {
            Err(Error::refused(NOT_ACCEPTED).details(refusal.details).details(problems))
        }
        answer => answer.and_then(|admitted| refuse(problems).map(|()| admitted)),
    }
}

impl Terms {
    fn problems(&self, bet: &Bet, earlier: usize) -> Vec<String> {
        let most = if let Self::Host { room } = self { *room } else { 1 };
        let is_pitch = bet.lever.trim().eq_ignore_ascii_case(Bet::NEW_GAME);
        let has_objection = bet.objection.as_ref().is_some_and(|text| !text.trim().is_empty());
        let mut problems = vec![
            (earlier >= most, format!("no more bets can be accepted here; the limit is {most}")),
            (bet.evidence.is_empty(), "it gives no evidence".into()),
            (
                is_pitch != (*self == Self::Pitch),
                format!("the lever {:?} is for the weekly pitch, which takes no other", Bet::NEW_GAME),
            ),
        ];
        problems.push(match self {
            Self::Expert(game) => (bet.game != *game, format!("tonight's game is {game}")),
            Self::Host { .. } | Self::Pitch => {
                (!has_objection, "`objection` must give the strongest objection to it".into())
            }
        });
        problems.into_iter().filter(|(applies, _)| *applies).map(|(_, problem)| problem).collect()
    }
}

fn refuse(problems: impl IntoIterator<Item = String>) -> Result<()> {
    let refusal = Error::refused(NOT_ACCEPTED).details(problems);
    if refusal.details.is_empty() { Ok(()) } else { Err(refusal) }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pass {
    /// What you looked at and ruled out.
    pub reason: String,
}

/// `bar` says why passing is not open to this seat, if it is not.
pub fn pass(bar: Option<&'static str>) -> Tool {
    let check = move |Pass { reason }| async move {
        refuse(bar.or(reason.trim().is_empty().then_some("it gives no reason")).map(String::from))?;
        Ok(ACCEPTED.into())
    };
    Tool::new(PASS, "Conclude that nothing is worth changing.", check).read_only().concluding()
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pick {
    pub game: GameId,
    /// Why this game comes before the runner-up.
    pub reason: String,
}

pub fn pick_game(desk: &Desk) -> Tool {
    let check = |desk: Desk, Pick { game, .. }| async move {
        let mut open = desk.games_since(desk.latest).await?;
        let frozen = &desk.catalog.workspace().config.boundaries.frozen_games;
        open.retain(|game| !frozen.contains(game));
        refuse(
            (!open.contains(&game)).then(|| format!("the games open to change are: {}", itertools::join(&open, ", "))),
        )?;
        Ok(ACCEPTED.into())
    };
    desk.tool(PICK_GAME, "Name the game that the experts examine tonight.", check).read_only().concluding()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Challenge {
    pub objections: Vec<Objection>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Objection {
    /// The draft's number.
    pub draft: usize,
    pub objection: String,
    /// At least one figure.
    pub evidence: Vec<Evidence>,
}

/// `drafts` are those that may be challenged; with `every`, each must be.
pub fn challenge(desk: &Desk, drafts: Vec<usize>, every: bool) -> Tool {
    let check = move |desk, Challenge { objections }| check_objections(desk, objections, drafts.clone(), every);
    desk.tool(CHALLENGE, "Hand in all your objections. Their evidence is run again.", check).read_only().concluding()
}

async fn check_objections(desk: Desk, objections: Vec<Objection>, drafts: Vec<usize>, every: bool) -> Result<String> {
    refuse((objections.len() > MOST_OBJECTIONS).then(|| format!("there are more than {MOST_OBJECTIONS} objections")))?;
    let unanswered =
        drafts.iter().filter(|draft| every && objections.iter().all(|objection| objection.draft != **draft));
    let mut problems: Vec<String> = unanswered.map(|draft| format!("draft {draft} has no objection")).collect();
    for Objection { draft, objection, evidence } in &objections {
        if !drafts.contains(draft) {
            problems.push(format!("draft {draft} is not one of those before you"));
        } else if objection.trim().is_empty() || evidence.is_empty() {
            problems.push(format!("the objection to draft {draft} needs both its words and its evidence"));
        }
        match bets::check_evidence(&desk.limited, evidence).await {
            Err(refusal) if refusal.kind == Kind::Refused => {
                problems
                    .extend(refusal.details.iter().map(|problem| format!("the objection to draft {draft}, {problem}")));
            }
            result => result?,
        }
    }
    refuse(problems).map(|()| ACCEPTED.into())
}
