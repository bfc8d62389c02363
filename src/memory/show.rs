//! One memory in full: its evidence, who relied on it, and its versions.

use itertools::Itertools;
use serde::Serialize;

use super::lessons::{Family, Standing, Trial};
use super::mirror::{self, Unrecorded};
use super::queue;
use crate::config::Config;
use crate::domain::{BetState, Date, ExperimentId, GameId, Layer, MemoryId, MemoryStatus, ProposalId, Verdict, format};
use crate::error::Result;
use crate::ledger::memories::{Memory, Question, Recall};
use crate::ledger::{State, Version};
use crate::workspace::Workspace;

/// Each step pools all the experiments before it, so only the latest are replayed.
const STEPS_REPLAYED: usize = 50;
const RECALLS_SHOWN: u32 = 20;

#[derive(Clone, Debug, Serialize)]
pub struct Shown {
    #[serde(flatten)]
    pub memory: Memory,
    /// The valid experiments on a lesson's key, by end date.
    #[serde(rename = "steps")]
    pub experiments: Vec<Step>,
    pub cited_by: Vec<Citation>,
    pub loaded_by: Vec<Recall>,
    pub questions: Vec<Question>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub experiment: ExperimentId,
    pub game: GameId,
    pub end_date: Option<Date>,
    /// `win`, `loss`, `inconclusive`, or `mixed` where its variants disagree.
    pub result: &'static str,
    pub lift: Option<f64>,
    pub lift_error: Option<f64>,
    /// The confidence, and a game lesson's status, that the experiments up to this one give by themselves.
    pub confidence: Option<f64>,
    pub status: Option<MemoryStatus>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Citation {
    pub bet: ProposalId,
    pub author: String,
    pub state: BetState,
    pub verdict: Option<Verdict>,
}

pub async fn show(workspace: &Workspace, state: &State, id: &MemoryId) -> Result<Shown> {
    let memory = Unrecorded::find(workspace, state).await?.get(state, id).await?;
    let experiments = match Family::of(&memory).filter(|_| memory.layer == Layer::Lesson) {
        Some(family) => steps(&workspace.config, &memory, &family.trials(state).await?),
        None => Vec::new(),
    };
    let bets = state.proposals_that_cite(id).await?.into_iter();
    Ok(Shown {
        experiments,
        cited_by: bets
            .map(|bet| Citation { bet: bet.id, author: bet.author, state: bet.state, verdict: bet.verdict })
            .collect(),
        loaded_by: state.recalls_of(id, RECALLS_SHOWN).await?,
        questions: state.questions_about(id).await?,
        memory,
    })
}

/// Every recorded version, oldest first.
pub async fn history(state: &State, id: &MemoryId) -> Result<Vec<Version<Memory>>> {
    Some(state.history(id).await?).filter(|versions| !versions.is_empty()).ok_or_else(|| mirror::unknown(id))
}

fn steps(config: &Config, lesson: &Memory, trials: &[Trial]) -> Vec<Step> {
    let game = queue::game(lesson);
    let trials = trials.iter().filter(|trial| game.is_none_or(|game| *trial.game == *game)).collect_vec();
    let unruled = Memory { ruling: None, ..lesson.clone() };
    let mut is_born = lesson.suggested.is_some();
    let step = |(index, trial): (usize, &&Trial)| {
        is_born |= lesson.direction.is_some_and(|direction| trial.shows(direction));
        let standing =
            (index + STEPS_REPLAYED >= trials.len()).then(|| Standing::of(config, &unruled, &trials[..=index], None));
        Step {
            experiment: trial.experiment.clone(),
            game: trial.game.clone(),
            end_date: trial.end_date,
            result: match (trial.won, trial.lost) {
                (true, true) => "mixed",
                (true, false) => "win",
                (false, true) => "loss",
                (false, false) => "inconclusive",
            },
            lift: trial.estimate.map(|estimate| estimate.lift),
            lift_error: trial.estimate.map(|estimate| estimate.error),
            confidence: standing.as_ref().and_then(|standing| standing.confidence),
            status: standing.filter(|_| is_born && game.is_some()).map(|standing| standing.status),
        }
    };
    trials.iter().enumerate().map(step).collect()
}

impl Shown {
    /// As Markdown, which also reads as plain text.
    pub fn text(&self) -> String {
        let section = |title: &str, lines: Vec<String>| {
            if lines.is_empty() { String::new() } else { format!("\n\n{title}:\n- {}", lines.join("\n- ")) }
        };
        let citation = |bet: &Citation| {
            let verdict = bet.verdict.map(|verdict| format!(", {verdict}")).unwrap_or_default();
            format!("{} by {}: {}{verdict}", bet.bet, bet.author, bet.state)
        };
        let question = |question: &Question| {
            let answer =
                question.answered_by.as_ref().map_or("waits for a person".into(), |by| format!("answered by {by}"));
            format!("{}, falsified on {}: {answer}", question.bet, question.date)
        };
        let recall = |recall: &Recall| format!("{} ({}), version {}", recall.conversation, recall.task, recall.version);
        let earlier = self.experiments.len().saturating_sub(STEPS_REPLAYED);
        let more = (earlier > 0).then(|| format::counted(earlier, "earlier experiment"));
        [
            format!("{}\n\n{}\n\n{}", self.memory.claim, self.memory.basis, facts(&self.memory)),
            section(
                "Experiments",
                more.into_iter().chain(self.experiments.iter().skip(earlier).map(Step::line)).collect(),
            ),
            section("Cited by", self.cited_by.iter().map(citation).collect()),
            section("Questioned by", self.questions.iter().map(question).collect()),
            section("Loaded by", self.loaded_by.iter().map(recall).collect()),
        ]
        .concat()
    }
}

impl Step {
    fn line(&self) -> String {
        let parts = [
            self.end_date.map(|date| format!("ended {date}")),
            Some(self.result.to_owned()),
            self.lift.map(|lift| format!("lift {}", format::lift(lift))),
            self.confidence.map(|confidence| format!("then confidence {}", confidence_text(confidence))),
            self.status.map(|status| status.to_string()),
        ];
        format!("{} in {}: {}", self.experiment, self.game, parts.into_iter().flatten().join(", "))
    }
}

/// Rounded down, so that no lesson reads as certain, and none retired under one half reads as 0.50.
pub fn confidence_text(confidence: f64) -> String {
    format!("{:.2}", (confidence * 100.0).floor().min(99.0) / 100.0)
}

/// A memory's fields, as a list.
pub(super) fn facts(memory: &Memory) -> String {
    let key = [memory.lever.clone(), memory.r#move.map(|way| way.to_string()), memory.metric.clone()];
    let support = memory.supporting.zip(memory.experiments).filter(|(_, all)| *all > 0);
    let batch = memory.batch_date.zip(memory.batch_version);
    super::knowledge::bullets([
        ("id", memory.id.to_string()),
        ("status", format!("{} {}", memory.status, memory.layer)),
        ("scope", memory.scope.clone().unwrap_or_default()),
        ("about", key.into_iter().flatten().join(", ")),
        ("evidence", memory.evidence.iter().join("")),
        ("confidence", memory.confidence.map(confidence_text).unwrap_or_default()),
        ("shrunk lift", memory.lift.map(format::lift).unwrap_or_default()),
        (
            "shown by",
            support
                .map(|(some, all)| format!("{some} of {}", format::counted(all as usize, "experiment")))
                .unwrap_or_default(),
        ),
        ("sources", memory.sources.join(", ")),
        ("suggested by", memory.suggested.iter().map(|words| &words.by).join("")),
        ("decision", memory.ruling.iter().join("")),
        ("promoted to", memory.promoted_to.iter().join("")),
        ("version", format!("{} ({})", memory.version, memory.cause)),
        ("batch", batch.map(|(date, version)| format!("{date}, version {version}")).unwrap_or_default()),
    ])
}
