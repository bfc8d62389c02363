//! Version 1 of the job that a team's own system is sent, and of the callback that answers it.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::emit::{self, Release};
use super::steps::announce;
use crate::bets;
use crate::catalog::Catalog;
use crate::config::secret;
use crate::domain::{
    Bet, BetState, Date, Experiment, ExperimentId, ProposalId, Time, add_days, digest, format, signature,
};
use crate::error::{Error, Result};
use crate::ledger::deliveries::{Delivery, DeliveryState, Route};
use crate::ledger::outbox::Outgoing;
use crate::ledger::proposals::Proposal;
use crate::ledger::{Effects, State};
use crate::workspace::Workspace;

pub const VERSION: u32 = 1;
const LONGEST_NAME: usize = 200;
const LONGEST_NOTE: usize = 2_000;

#[derive(Serialize)]
struct Job<'a> {
    version: u32,
    r#type: &'static str,
    /// The bet's id.
    id: &'a ProposalId,
    run: u32,
    branch: String,
    experiment: ExperimentId,
    control: &'static str,
    bet: Bet,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Callback {
    version: u32,
    id: ProposalId,
    /// The run of the job that this answers.
    run: Option<u32>,
    status: Status,
    note: Option<String>,
    experiment: Option<ExperimentId>,
    start_date: Option<Date>,
    control: Option<String>,
    split: Option<String>,
    /// The game's version that carries the change.
    release: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Working,
    Delivered,
    Failed,
}

/// Puts the bet's one job in the outbox, which signs it and sends it until it is taken.
pub(super) fn send(workspace: &Workspace, delivery: &Delivery, bet: &Proposal, effects: &mut Effects) -> Result<()> {
    let Delivery { id, run, .. } = delivery;
    let job = Job {
        version: VERSION,
        r#type: "delivery.requested",
        id,
        run: *run,
        branch: delivery.branch(),
        experiment: emit::experiment_id(id),
        control: emit::CONTROL,
        bet: bet.bet(),
    };
    effects.put_once(&Outgoing::new(
        Outgoing::DELIVERY,
        &format!("job:{id}:{run}"),
        serde_json::to_string(&job)?,
        workspace.clock.now(),
    ));
    Ok(())
}

pub(super) fn deadline(workspace: &Workspace) -> Time {
    workspace.clock.now() + TimeDelta::hours(workspace.config.delivery.callback_hours.into())
}

/// Whether a request was signed, lately, with the delivery secret. With no secret set, none was.
pub fn is_authentic<'a>(workspace: &Workspace, header: impl Fn(&str) -> Option<&'a str>, body: &[u8]) -> bool {
    let key = workspace.config.delivery.secret_env.as_ref().and_then(|name| secret(name, "delivery.secret_env").ok());
    let headers = [signature::ID_HEADER, signature::TIMESTAMP_HEADER, signature::SIGNATURE_HEADER].map(header);
    match (key, headers) {
        (Some(key), [Some(id), Some(time), Some(signatures)]) => {
            signature::verify(&key, id, time, signatures, body, workspace.clock.now())
        }
        _ => false,
    }
}

impl Callback {
    /// A body that is not a callback is a `Usage` error.
    pub fn parse(body: &[u8], today: Date) -> Result<Self> {
        let callback: Self =
            serde_json::from_slice(body).map_err(|error| Error::usage(format!("not a callback: {error}")))?;
        let names = [
            callback.experiment.as_deref(),
            callback.control.as_deref(),
            callback.release.as_deref(),
            callback.split.as_deref(),
        ];
        let rules = [
            (callback.version == VERSION, format!("`version` must be {VERSION}")),
            (
                names.iter().flatten().all(|name| !name.trim().is_empty() && name.len() <= LONGEST_NAME),
                format!("a name must have 1 to {LONGEST_NAME} bytes"),
            ),
            (
                callback.start_date.is_none_or(|date| (add_days(today, -366)..=add_days(today, 366)).contains(&date)),
                "`start_date` must be within a year of today".into(),
            ),
            (
                callback.split.as_deref().is_none_or(|split| Experiment::parse_split(split).is_ok()),
                "`split` must be such as control:90|big:10".into(),
            ),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(callback), |(_, problem)| Err(Error::usage(problem)))
    }

    /// Takes effect once, however often it is repeated. One that contradicts what stands is `Refused`.
    pub async fn apply(&self, workspace: &Workspace) -> Result<Delivery> {
        workspace.ledger.update(&format!("callback for {}", self.id), |state| self.effects(workspace, state)).await
    }

    async fn effects(&self, workspace: &Workspace, state: State) -> Result<(Effects, Delivery)> {
        let (id, mut effects, fingerprint) = (&self.id, state.effects(), Some(digest(serde_json::to_vec(self)?)));
        let sent = state.get::<Delivery>(id).await?.filter(|delivery| delivery.route == Route::Webhook);
        let mut delivery = sent.ok_or_else(|| Error::refused(format!("no job was sent for {id}")))?;
        let is_out = delivery.state == DeliveryState::Sent;
        let is_repeat = delivery.callback == fingerprint;
        // An earlier run's failure says nothing of this one, but what it delivered is in the game.
        let is_stale = self.run.is_some_and(|run| run < delivery.run) && self.status != Status::Delivered;
        // Callbacks can overtake each other, so `working` after an ending is no contradiction.
        if is_stale || (!is_out && (is_repeat || self.status == Status::Working)) {
            return Ok((effects, delivery));
        }
        let bet = bets::find(&state, id).await?;
        let release = self.release(workspace, &bet);
        let may_start = bet.state == BetState::Approved || bet.experiment.as_ref() == Some(&release.experiment);
        let may_arrive = matches!(delivery.state, DeliveryState::Sent | DeliveryState::Failed | DeliveryState::Closed);
        delivery.note = self.note.as_deref().map(|note| format::clip(note, LONGEST_NOTE));
        match self.status {
            Status::Working => delivery.due_at = Some(deadline(workspace)),
            Status::Failed if is_out => {
                (delivery.state, delivery.due_at) = (DeliveryState::Failed, None);
                delivery.problems = delivery.note.iter().cloned().collect();
            }
            Status::Delivered if may_start && may_arrive => {
                delivery.problems.clear();
                emit::record(
                    &Catalog::open(workspace, &state).await?,
                    &mut delivery,
                    bet.clone(),
                    release,
                    &mut effects,
                )
                .await?;
            }
            _ => {
                return Err(Error::refused(format!(
                    "the job for {id} is {}, and its bet is {}",
                    delivery.state, bet.state
                )));
            }
        }
        delivery.callback = fingerprint;
        announce(workspace, &delivery, &bet, &mut effects);
        effects.put(&delivery);
        Ok((effects, delivery))
    }

    fn release(&self, workspace: &Workspace, bet: &Proposal) -> Release {
        let (given, usual) = (self.clone(), Release::usual(workspace, bet));
        Release {
            experiment: given.experiment.unwrap_or(usual.experiment),
            start_date: given.start_date.unwrap_or(usual.start_date),
            control: given.control.unwrap_or(usual.control),
            split: given.split,
            version: given.release,
            summary: usual.summary,
        }
    }
}
