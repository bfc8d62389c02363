//! Which sitting a run belongs to: the one that was interrupted, or a new one.

use crate::domain::{Date, TaskState, digest};
use crate::error::Result;
use crate::ledger::State;
use crate::ledger::leases::Lease;
use crate::ledger::transcripts::{Sitting, Transcript};
use crate::workspace::Workspace;

/// Resumes the date's running sitting if its batch and its models are still the same.
pub(super) async fn open(
    workspace: &Workspace,
    state: &State,
    lease: &Lease,
    job: &str,
    date: Date,
) -> Result<Sitting> {
    let models = &workspace.config.models;
    let version = state.batch(date).await?.map(|batch| batch.version);
    let input = digest(serde_json::to_vec(&(
        version,
        &models.model,
        models.protocol,
        &models.roles,
        models.share_player_rows,
    ))?);
    let last = state.sitting(job, date).await?;
    let number = last.as_ref().map_or(1, |last| last.number + 1);
    let mut effects = state.effects();
    if let Some(last) = last.filter(|last| last.state == TaskState::Running) {
        if last.input == input {
            return Ok(last);
        }
        let prefix = format!("{}.", last.id);
        for transcript in state.transcripts(date, date).await? {
            if transcript.state == TaskState::Running && transcript.id.starts_with(&prefix) {
                let note = Some("the batch or the models changed before it could resume".into());
                effects.put(&Transcript { state: TaskState::Failed, note, ..transcript });
            }
        }
        effects.put(&Sitting { state: TaskState::Failed, ..last });
    }
    let sitting = Sitting {
        id: format!("{job}-{date}-{number}"),
        job: job.into(),
        date,
        number,
        input,
        pinned_seq: state.seq(),
        opened_at: workspace.clock.now(),
        state: TaskState::Running,
        proposals: Vec::new(),
    };
    effects.put(&sitting);
    lease.commit(&format!("open {}", sitting.id), effects).await?;
    Ok(sitting)
}
