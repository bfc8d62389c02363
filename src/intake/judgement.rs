//! The gate's answer, and what each answer writes.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::domain::format::counted;
use crate::domain::{BatchState, Date, digest};
use crate::error::{Error, Result};
use crate::lake::{Candidate, Revision};
use crate::ledger::batches::{BaselineReset, Batch, BatchVersion, Problem};
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::{Effects, Seq, State};
use crate::workspace::Workspace;

/// The rule that a retraction is recorded under, and that a waiver names to undo it.
pub(super) const RETRACTED: &str = "retracted";

#[derive(Debug)]
pub enum Judgement {
    /// These files are the date's published version, or the ones that were retracted.
    Unchanged,
    Refused(Refusal),
    Sound(Sound),
}

#[derive(Debug)]
pub struct Refusal {
    pub version: BatchVersion,
    /// The date's row before this refusal.
    pub(super) standing: Option<Batch>,
}

impl Refusal {
    pub fn effects(&self, state: &State) -> Effects {
        let BatchVersion { date, version, ref problems, .. } = self.version;
        let mut effects = state.effects();
        effects.put_once(&self.version);
        // A refused correction leaves the published version current.
        if self.standing.as_ref().is_none_or(|batch| batch.state == BatchState::Refused && batch.version != version) {
            effects.put(&Batch { date, version, state: BatchState::Refused });
        }
        let error = refusal_error(&self.version);
        effects.put_once(&Notice {
            event: format!("batch-refused:{date}:{}", digest(problems.iter().join("\n"))),
            kind: NoticeKind::BatchRefused,
            date,
            title: error.message,
            text: problems.iter().map(Problem::to_string).chain(error.hints).join("\n"),
        });
        effects
    }
}

/// A batch that passed the gate. Nothing else can make one, and nothing else can be published.
#[derive(Debug)]
pub struct Sound {
    pub version: BatchVersion,
    revision: Box<Revision>,
    resets: Vec<BaselineReset>,
}

impl Sound {
    pub(super) fn new(version: BatchVersion, revision: Revision, resets: Vec<BaselineReset>) -> Self {
        Self { version, revision: Box::new(revision), resets }
    }

    /// Stages the files under a lease's `token`. They become visible, all at once, when the effects commit.
    pub async fn publish(self, workspace: &Workspace, token: Seq) -> Result<Effects> {
        let BatchVersion { date, version, state, .. } = self.version;
        let mut effects = Box::pin(self.revision.stage(&workspace.lake, token)).await?;
        effects.put(&Batch { date, version, state });
        effects.put(&self.version);
        self.resets.iter().for_each(|reset| effects.put_once(reset));
        if !self.version.quarantined.is_empty() {
            let games = self.version.quarantined.iter().join(", ");
            effects.put_once(&Notice {
                event: format!("quarantined:{date}:{games}"),
                kind: NoticeKind::NeedsPerson,
                date,
                title: format!("batch {date} was published without {games}"),
                text: format!("`reckon batch show {date}` says why. Corrected files bring their rows back."),
            });
        }
        Ok(effects)
    }
}

/// Withdraws the date's published batch. Rows that it had replaced become current again.
pub async fn retract(
    workspace: &Workspace,
    state: &State,
    date: Date,
    token: Seq,
    by: &str,
    reason: &str,
) -> Result<Effects> {
    let versions = state.batch_versions(date).await?;
    let batch = state.batch(date).await?.filter(|batch| batch.state == BatchState::Published);
    let batch = batch.ok_or_else(|| Error::refused(format!("no batch is published for {date}")))?;
    let published = versions.iter().find(|version| version.version == batch.version);
    let version = versions.last().map_or(batch.version, |last| last.version) + 1;

    let nothing = Candidate { date, tables: BTreeMap::new(), units: None };
    let revision = Box::pin(Revision::plan(&workspace.lake, state, nothing)).await?;
    let mut effects = Box::pin(revision.stage(&workspace.lake, token)).await?;
    effects.put(&Batch { date, version, state: BatchState::Retracted });
    effects.put(&BatchVersion {
        date,
        version,
        state: BatchState::Retracted,
        fingerprint: published.map(|version| version.fingerprint.clone()).unwrap_or_default(),
        files: Vec::new(),
        problems: Vec::new(),
        quarantined: Vec::new(),
        warnings: vec![Problem {
            rule: RETRACTED.into(),
            message: format!("version {} was retracted by {by}: {reason}", batch.version),
            advice: format!("deliver corrected files, or waive `{RETRACTED}` to have the same ones judged again"),
            ..Problem::default()
        }],
    });
    Ok(effects)
}

pub fn refusal_error(version: &BatchVersion) -> Error {
    let date = version.date;
    Error::refused(format!("batch {date} refused: {}", counted(version.problems.len(), "problem")))
        .details(problem_lines(&version.problems))
        .hint(format!("fix the files and run `reckon nightly --date {date}`; nothing was published"))
}

/// Each problem with its sample rows, and what to do after each run of problems that share the advice.
pub fn problem_lines(problems: &[Problem]) -> Vec<String> {
    let mut lines = Vec::new();
    for (advice, alike) in &problems.iter().chunk_by(|problem| &problem.advice) {
        for problem in alike {
            lines.push(problem.to_string());
            lines.extend(problem.samples.iter().map(|sample| format!("    | {sample}")));
        }
        lines.extend((!advice.is_empty()).then(|| format!("    to do: {advice}")));
    }
    lines
}
