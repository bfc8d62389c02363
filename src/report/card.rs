//! A proposal, with what it takes to judge it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::picture::Picture;
use crate::catalog::Catalog;
use crate::error::Result;
use crate::ledger::memories::Memory;
use crate::ledger::proposals::Proposal;

#[derive(Debug, Serialize)]
pub struct Card {
    proposal: Proposal,
    lessons: Vec<Memory>,
    attempts: Vec<Proposal>,
    guardrails: BTreeMap<String, f64>,
    picture: Option<Picture>,
}

impl Card {
    pub async fn gather(catalog: &Catalog, proposal: Proposal) -> Result<Self> {
        let state = catalog.state();
        let mut lessons: Vec<Memory> =
            state.get_many(&proposal.cites.iter().map(|id| &**id).collect::<Vec<_>>()).await?;
        lessons.sort_by(|a, b| a.id.cmp(&b.id));
        // The bet stands on its checked figures, so a lake that cannot be read costs it only the chart.
        let picture =
            Picture::of(catalog, &proposal).await.inspect_err(|error| tracing::warn!("{error}")).ok().flatten();
        Ok(Self {
            lessons,
            attempts: state.attempts_before(&proposal).await?,
            guardrails: catalog.workspace().config.guardrails.clone(),
            picture,
            proposal,
        })
    }
}
