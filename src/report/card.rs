//! A proposal, with what it takes to judge it.

use serde::Serialize;

use super::picture::Picture;
use crate::catalog::Catalog;
use crate::error::Result;
use crate::ledger::memories::Memory;
use crate::ledger::proposals::Proposal;
use crate::ledger::settlements::Settlement;

#[derive(Debug, Serialize)]
pub struct Card {
    proposal: Proposal,
    lessons: Vec<Memory>,
    attempts: Vec<Proposal>,
    picture: Option<Picture>,
}

impl Card {
    /// Whether `row` is the result that `bet` predicted.
    pub fn is_result_of(bet: &Proposal, row: &Settlement) -> bool {
        row.is_primary
            && bet.experiment.as_ref() == Some(&row.experiment)
            && bet.variant.as_ref().is_none_or(|variant| *variant == row.variant)
    }

    pub async fn gather(catalog: &Catalog, proposal: Proposal) -> Result<Self> {
        let state = catalog.state();
        let mut lessons: Vec<Memory> =
            state.get_many(&proposal.cites.iter().map(|id| &**id).collect::<Vec<_>>()).await?;
        lessons.sort_by(|a, b| a.id.cmp(&b.id));
        // The bet stands on its checked figures, so a lake that cannot be read costs it only the chart.
        let picture =
            Picture::of(catalog, &proposal).await.inspect_err(|error| tracing::warn!("{error}")).ok().flatten();
        Ok(Self { lessons, attempts: state.earlier_attempts(&proposal).await?, picture, proposal })
    }
}
