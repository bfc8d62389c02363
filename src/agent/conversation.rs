//! The loop: answer what is owed, check for the deliverable, ask again. Each step commits its turns.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Instant;

use futures::future::BoxFuture;
use genai::chat::ChatRequest;

use super::budget::Charge;
use super::client::Client;
use super::reply::{MAX_CALLS, Reply, Tokens};
use super::window::{self, Next};
use super::{Assignment, Ending, Live, Log, Secrets, Tool};
use crate::config::models::Model;
use crate::domain::TaskState;
use crate::domain::format::counted;
use crate::error::{Error, Kind, Result};
use crate::ledger::transcripts::{CallOutcome, ModelCall, ToolCall, Transcript, Turn, TurnKind};
use crate::ledger::{Effects, State};
use crate::workspace::Workspace;

const SUMMARY_PROMPT: &str = "knowledge/prompts/summary.md";
/// Replies in a row that only repeat themselves, before a warning and before the stop.
const WARN_AT_REPEATS: usize = 2;
const STOP_AT_REPEATS: usize = 4;
/// With this many calls left, the model is told to finish.
const LAST_CALLS: usize = 2;

type Missing<'a, 'b> = &'a (dyn Fn(Log) -> BoxFuture<'b, Result<Option<String>>> + Sync + 'a);
/// A step goes on, or breaks with the reason why the model can be asked no more.
type Step = Result<ControlFlow<String>>;

pub(super) struct Conversation<'a> {
    workspace: &'a Workspace,
    live: &'a Live,
    assignment: Assignment,
    model: Model,
    client: Option<Client>,
    secrets: Secrets,
    transcript: Transcript,
    log: Log,
    state: State,
    /// Not yet committed.
    pending: Effects,
}

impl<'a> Conversation<'a> {
    pub async fn open(workspace: &'a Workspace, live: &'a Live, mut assignment: Assignment) -> Result<Self> {
        let model = workspace.config.models.of(&assignment.role).ok_or_else(|| {
            Error::failed(format!("no model is set for the role {}", assignment.role)).hint("set `models.model`")
        })?;
        assignment.tools.push(window::read_result());
        let state = workspace.ledger.state().await?;
        let transcript = state.get(&assignment.id).await?.unwrap_or_else(|| Transcript {
            id: assignment.id.clone(),
            job: live.job.clone(),
            date: live.date,
            task: live.task.clone(),
            title: assignment.title.clone(),
            role: assignment.role.clone(),
            model: model.name.clone(),
            started_at: workspace.clock.now(),
            state: TaskState::Running,
            note: None,
        });
        let log = Log::new(state.turns(&assignment.id).await?);
        let (secrets, pending) = (Secrets::of(&workspace.config), state.effects());
        let mut this =
            Self { workspace, live, assignment, model, client: None, secrets, transcript, log, state, pending };
        if this.log.turns().is_empty() {
            this.pending.put(&this.transcript);
            this.add(this.turn(TurnKind::Instructions, &this.assignment.instructions));
            this.add(this.turn(TurnKind::Brief, &this.assignment.brief));
            this.commit().await?;
        }
        Ok(this)
    }

    pub async fn run(mut self, missing: Missing<'_, '_>) -> Result<Ending> {
        if self.transcript.state == TaskState::Running {
            let failure = match self.talk(missing).await {
                Err(error) if error.kind == Kind::Refused => Some(error.to_string()),
                other => other?,
            };
            self.transcript.state = if failure.is_some() { TaskState::Failed } else { TaskState::Done };
            self.transcript.note = failure.map(|failure| self.secrets.scrub(&failure));
            self.pending.put(&self.transcript);
            self.commit().await?;
        }
        Ok(Ending { log: self.log, failure: self.transcript.note })
    }

    /// Gives the reason for failure, if it fails.
    async fn talk(&mut self, missing: Missing<'_, '_>) -> Result<Option<String>> {
        loop {
            while let Some(call) = self.log.unanswered().cloned() {
                self.answer(call).await?;
            }
            if self.has_stopped() {
                let Some(owed) = missing(self.log.clone()).await? else { return Ok(None) };
                self.nudge(&format!("The task is not finished. {owed}"));
            }
            if let Break(reason) = self.ask().await? {
                self.commit().await?;
                // A model that ran out of turns with its work in hand has still done it.
                let is_idle = self.log.count(TurnKind::Result) == 0;
                return Ok((is_idle || missing(self.log.clone()).await?.is_some()).then_some(reason));
            }
        }
    }

    /// Whether the model has just ended its turn, by calling no tool or a concluding one.
    fn has_stopped(&self) -> bool {
        let concludes =
            |call: &ToolCall| Tool::find(&self.assignment.tools, &call.tool).is_ok_and(|tool| tool.is_final);
        match self.log.exchange() {
            [reply] => reply.calls.is_empty(),
            [_, after @ .., last] if last.kind == TurnKind::Result => (after.iter().chain([last]))
                .any(|turn| turn.kind == TurnKind::Result && !turn.failed && turn.calls.iter().any(concludes)),
            [..] => false,
        }
    }

    async fn answer(&mut self, call: ToolCall) -> Result<()> {
        let was_started = self.log.turns().last().is_some_and(|turn| turn.kind == TurnKind::Started);
        let result = match Tool::find(&self.assignment.tools, &call.tool).cloned() {
            _ if was_started => Err(Error::failed("this call was interrupted, and may or may not have taken effect")
                .hint("look before you repeat it")),
            Ok(tool) => {
                if !tool.is_read_only {
                    self.add(Turn { calls: vec![call.clone()], ..self.turn(TurnKind::Started, "") });
                    self.commit().await?;
                }
                tool.call(call.arguments.clone(), self.log.clone()).await
            }
            Err(unknown) => Err(unknown),
        };
        let failed = result.is_err();
        let text = result.unwrap_or_else(|error| error.to_string());
        self.add(Turn { calls: vec![call], failed, ..self.turn(TurnKind::Result, &text) });
        self.commit().await
    }

    async fn ask(&mut self) -> Step {
        let turns = self.assignment.budget.turns as usize;
        let (left, repeats) = (turns.saturating_sub(self.log.model_calls()), self.log.repeats());
        if repeats >= STOP_AT_REPEATS {
            return Ok(Break("it kept repeating the same calls".into()));
        }
        if left == 0 {
            return Ok(Break(format!("its budget of {} is spent", counted(turns, "turn"))));
        }
        if self.log.turns().last().is_some_and(|turn| turn.kind == TurnKind::Result) {
            if repeats >= WARN_AT_REPEATS {
                self.nudge("You are repeating calls whose results you already have. Do something else, or finish.");
            } else if left <= LAST_CALLS {
                self.nudge(&format!("You have {} left. Hand in your work now.", counted(left, "turn")));
            }
        }
        match window::next(&self.log, &self.assignment.tools, &self.model)? {
            Next::Ask(request) => self.exchange(request, TurnKind::Reply).await,
            Next::Summarise(turns) => {
                let request = ChatRequest::from_user(turns).with_system(self.workspace.defaults.read(SUMMARY_PROMPT)?);
                self.exchange(request, TurnKind::Summary).await
            }
        }
    }

    /// One model call. Its cost commits with the turn that it gives.
    async fn exchange(&mut self, request: ChatRequest, kind: TurnKind) -> Step {
        if !self.pending.is_empty() {
            self.commit().await?;
        }
        let client = match self.client.take().map_or_else(|| Client::new(self.workspace, &self.model), Ok) {
            Ok(client) => client,
            Err(error) => return Ok(Break(error.to_string())),
        };
        let input = window::tokens(&request);
        let worst = Tokens { input, output: self.model.max_output_tokens.into(), ..Tokens::default() };
        let id = &self.transcript.id;
        if let Err(spent) = self.live.purse.hold(id, self.assignment.budget, Charge::of(worst, self.model.price)) {
            return Ok(Break(spent));
        }
        let started = Instant::now();
        let on_retry = |fault: &super::client::Fault, wait: std::time::Duration| {
            self.live.lease.progress();
            tracing::warn!("{id}: {}; trying again in {:.1} s", fault.describe(&self.secrets), wait.as_secs_f64());
        };
        let (reply, attempts) = client.ask(request, on_retry).await;
        self.client = Some(client);
        self.book(reply.as_ref().ok(), input, attempts, started);
        match reply {
            Ok(reply) => self.record(reply, kind)?,
            Err(fault) => return Ok(Break(fault.describe(&self.secrets))),
        }
        self.commit().await.map(Continue)
    }

    fn book(&mut self, reply: Option<&Reply>, estimated_input: u64, attempts: u32, started: Instant) {
        let reported = reply.and_then(|reply| reply.tokens);
        let estimate = |reply: &Reply| {
            let output = window::tokens_in(reply.content.size().max(reply.text.len()));
            Tokens { input: estimated_input, output, ..Tokens::default() }
        };
        let charge = Charge::of(reported.or(reply.map(estimate)).unwrap_or_default(), self.model.price);
        self.live.purse.settle(&self.transcript.id, charge);
        self.pending.put(&ModelCall {
            transcript: self.transcript.id.clone(),
            turn: self.log.next_number(),
            job: self.live.job.clone(),
            date: self.live.date,
            task: self.live.task.clone(),
            model: self.model.name.clone(),
            outcome: reply.map_or(CallOutcome::Failed, |reply| reply.outcome),
            attempts,
            seconds: started.elapsed().as_secs_f64(),
            input_tokens: reported.map(|tokens| tokens.input),
            cached_tokens: reported.map(|tokens| tokens.cache_read),
            output_tokens: reported.map(|tokens| tokens.output),
            cost: reported.and(self.model.price).map(|_| charge.cost),
            charged_tokens: charge.tokens,
            charged_cost: charge.cost,
        });
    }

    fn record(&mut self, mut reply: Reply, kind: TurnKind) -> Result<()> {
        let fault = match reply.outcome {
            CallOutcome::Complete if kind == TurnKind::Summary => {
                self.add(self.turn(kind, &reply.text));
                return Ok(());
            }
            CallOutcome::Complete => {
                let mut wire = serde_json::to_value(&reply.content)?;
                self.secrets.scrub_json(&mut wire);
                reply.calls.iter_mut().for_each(|call| self.secrets.scrub_json(&mut call.arguments));
                self.add(Turn { calls: reply.calls, wire: Some(wire.to_string()), ..self.turn(kind, &reply.text) });
                return Ok(());
            }
            CallOutcome::Truncated => "was cut off at the limit on its length. Be briefer".into(),
            CallOutcome::Refused => "was a refusal, or was filtered. Go on with the task".into(),
            CallOutcome::Malformed | CallOutcome::Failed => format!(
                "could not be read: each tool call's arguments must be one valid JSON object, \
                 with at most {MAX_CALLS} calls at a time. Call again"
            ),
        };
        self.add(Turn { failed: true, ..self.turn(TurnKind::Discarded, &reply.text) });
        if kind == TurnKind::Reply {
            self.nudge(&format!("Your last reply {fault}; nothing in that reply was acted on."));
        }
        Ok(())
    }

    fn nudge(&mut self, text: &str) {
        self.add(self.turn(TurnKind::Nudge, text));
    }

    fn turn(&self, kind: TurnKind, text: &str) -> Turn {
        let (transcript, number, text) = (self.transcript.id.clone(), self.log.next_number(), self.secrets.scrub(text));
        Turn { transcript, number, kind, text, calls: Vec::new(), failed: false, wire: None }
    }

    fn add(&mut self, turn: Turn) {
        self.pending.put(&turn);
        self.log.push(turn);
    }

    async fn commit(&mut self) -> Result<()> {
        let effects = std::mem::replace(&mut self.pending, self.state.effects());
        self.state = self.live.lease.commit(&format!("talk {}", self.transcript.id), effects).await?;
        self.pending = self.state.effects();
        Ok(())
    }
}
