//! All that is needed to judge one proposal, from the ledger alone.

use serde::Serialize;

use super::{TrackRecord, review};
use crate::domain::ProposalId;
use crate::error::Result;
use crate::ledger::State;
use crate::ledger::memories::Memory;
use crate::ledger::proposals::Proposal;
use crate::ledger::settlements::Settlement;

#[derive(Clone, Debug, Serialize)]
pub struct Dossier {
    #[serde(flatten)]
    pub proposal: Proposal,
    pub author_record: TrackRecord,
    pub earlier_attempts: Vec<Proposal>,
    /// The lessons it cites, as they now stand.
    pub lessons: Vec<Memory>,
    /// Its experiment's results, on every metric.
    pub settlements: Vec<Settlement>,
}

pub async fn dossier(state: &State, id: &ProposalId) -> Result<Dossier> {
    let proposal = review::find(state, id).await?;
    let record = state.scores(Some(&proposal.author)).await?;
    let mut lessons: Vec<Memory> = state.get_many(&proposal.cites.iter().map(|id| &**id).collect::<Vec<_>>()).await?;
    lessons.sort_by(|a, b| a.id.cmp(&b.id));
    let settlements = match &proposal.experiment {
        Some(experiment) => state.settlements_of(experiment).await?,
        None => Vec::new(),
    };
    Ok(Dossier {
        author_record: TrackRecord::of(&proposal.author, &record.iter().collect::<Vec<_>>()),
        earlier_attempts: state.earlier_attempts(&proposal).await?,
        lessons,
        settlements,
        proposal,
    })
}
