//! A sitting in progress: seats one member at a time with its prompts, its playbook and its tools.

use serde::Serialize;
use tokio::sync::Mutex;

use super::debate;
use super::roster::{PITCH, Roster};
use super::tools::{Desk, Submission, Terms, handing_in, lines};
use crate::agent::{Assignment, Budget, Log, Runtime, Tool};
use crate::domain::format::clip;
use crate::domain::{GameId, Language};
use crate::error::{Error, Result};
use crate::ledger::Effects;
use crate::ledger::transcripts::Sitting;
use crate::memory::Context;
use crate::workspace::Workspace;

/// The share of a model's context that the charter, playbook, dossier and lessons may take.
const MEMORY_SHARE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Agenda {
    Night,
    Pitch,
}

impl Agenda {
    /// With [`Self::task`], the row of `tasks` that its cost is booked to.
    pub fn job(self) -> &'static str {
        match self {
            Self::Night => "nightly",
            Self::Pitch => "pitch",
        }
    }

    pub fn task(self) -> &'static str {
        match self {
            Self::Night => "council",
            Self::Pitch => "pitch",
        }
    }
}

pub(super) enum Decision {
    Propose { author: String, bets: Vec<Submission> },
    Pass(String),
}

/// One conversation to hold.
pub(super) struct Seat<'a> {
    pub role: &'a str,
    /// The file in `knowledge/prompts/`; with the role, it names the transcript.
    pub step: &'static str,
    pub playbook: &'a str,
    pub game: Option<&'a GameId>,
    pub budget: Budget,
    /// What follows the step's prompt in the brief.
    pub material: String,
    /// A call to any of these that is accepted is the deliverable.
    pub deliverables: Vec<Tool>,
}

pub(super) struct Session {
    pub desk: Desk,
    pub agenda: Agenda,
    pub roster: Roster,
    pub runtime: Runtime,
    sitting: String,
    /// Those that every member has.
    tools: Vec<Tool>,
    /// What each conversation was given from memory.
    recalled: Mutex<Vec<(String, Context)>>,
}

impl Session {
    pub async fn new(
        workspace: &Workspace,
        sitting: &Sitting,
        agenda: Agenda,
        roster: Roster,
        runtime: Runtime,
        users_tools: Vec<Tool>,
    ) -> Result<Self> {
        let state = workspace.ledger.state().await?;
        let desk = Desk::open(workspace, &state.at(sitting.pinned_seq), sitting.date).await?;
        let tools = [desk.research(), users_tools].concat();
        Ok(Self { desk, agenda, roster, runtime, sitting: sitting.id.clone(), tools, recalled: Mutex::default() })
    }

    /// A member that fails to deliver is a `Refused` error.
    pub async fn hold(&self) -> Result<Decision> {
        match self.agenda {
            Agenda::Night => Box::pin(debate::hold(self)).await,
            Agenda::Pitch => Box::pin(self.pitch()).await,
        }
    }

    async fn pitch(&self) -> Result<Decision> {
        let author = self.author(PITCH).await?;
        let deliverables = vec![handing_in::submit_draft(&self.desk, &author, Terms::Pitch).concluding()];
        let (budget, material) = (self.roster.budgets.pitch, String::new());
        let log = self
            .seat(Seat { role: PITCH, step: PITCH, playbook: PITCH, game: None, budget, material, deliverables })
            .await?;
        Ok(Decision::Propose { author, bets: log.accepted(handing_in::SUBMIT_BET) })
    }

    /// The name that a role's bets carry: its model's. The transcripts keep it, whatever is set by the time of a replay.
    pub async fn author(&self, role: &str) -> Result<String> {
        let workspace = self.desk.catalog.workspace();
        let held = workspace.ledger.state().await?.transcripts(self.desk.date, self.desk.date).await?;
        let prefix = format!("{}.", self.sitting);
        let recorded =
            held.into_iter().find(|transcript| transcript.role == role && transcript.id.starts_with(&prefix));
        let set = || workspace.config.models.of(role).map(|model| model.name);
        Ok(recorded.map(|transcript| transcript.model).or_else(set).unwrap_or_default())
    }

    pub async fn record_recalls(&self, effects: &mut Effects) {
        self.recalled.lock().await.iter().for_each(|(conversation, context)| context.record(conversation, effects));
    }

    /// Holds the conversation, and gives its log if it delivered.
    pub async fn seat(&self, seat: Seat<'_>) -> Result<Log> {
        let workspace = self.desk.catalog.workspace();
        let prompt = |name: &str| workspace.defaults.read(&format!("knowledge/prompts/{name}.md"));
        let (name, title) = match (seat.step, seat.role) {
            (step, role) if step == role => (step.to_owned(), step.to_owned()),
            (step, role) => (format!("{step}-{role}"), format!("{step}: {role}")),
        };
        let tokens =
            workspace.config.models.of(seat.role).map_or(0, |model| model.context_tokens) as usize / MEMORY_SHARE;
        let memory = self.desk.context(seat.playbook, seat.game, tokens).await?;
        let id = format!("{}.{name}", self.sitting);
        self.recalled.lock().await.push((id.clone(), memory.clone()));
        let mut brief = format!("# {title}, {}\n\n{}", self.desk.date, prompt(seat.step)?);
        if workspace.config.language == Language::Zh {
            brief.push_str("\nWrite everything that people will read in Chinese.\n");
        }
        let names: Vec<String> = seat.deliverables.iter().map(|tool| tool.name.clone()).collect();
        let missing = |log: Log| {
            let has_delivered = names.iter().any(|name| !log.accepted::<serde::de::IgnoredAny>(name).is_empty());
            let owed = format!("Nothing has been accepted yet. Call {}.", names.join(" or "));
            std::future::ready(Ok((!has_delivered).then_some(owed)))
        };
        let assignment = Assignment {
            id,
            title: title.clone(),
            role: seat.role.into(),
            instructions: format!("{}\n{}", prompt("council")?, memory.text),
            brief: brief + &seat.material,
            tools: [self.tools.clone(), seat.deliverables].concat(),
            budget: seat.budget,
        };
        let ending = self.runtime.converse(assignment, missing).await?;
        match ending.failure {
            Some(failure) => Err(Error::refused(format!("{title} handed in nothing: {}", clip(&failure, 500)))),
            None => Ok(ending.log),
        }
    }
}

/// A section of a brief. As lines of JSON, no text in it can pass for a heading or an instruction.
pub(super) fn data<T: Serialize>(heading: &str, rows: impl IntoIterator<Item = T>) -> Result<String> {
    Ok(format!("\n## Data: {heading}\n\n{}\n", lines(rows)?))
}
