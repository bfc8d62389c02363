//! The rules. Each finds faults, and none decides what follows from them.

mod copied;
mod cut_cell;
mod cut_off;
mod expected;
mod history;
mod restated;
mod rows;
mod scale;
mod sql;
mod unusual;

use std::collections::BTreeMap;

use self::history::History;
pub(super) use self::restated::restated;
pub(super) use self::rows::in_rows;
pub(super) use self::sql::in_sql;
pub(super) use self::unusual::unusual;
use super::fault::Fault;
use super::offered::Offered;
use crate::catalog::Catalog;
use crate::domain::Source;
use crate::error::Result;
use crate::lake::{Candidate, Revision};

/// The rules that compare each report with the days before it.
pub(super) async fn against_history(current: &Catalog, offered: &Offered) -> Result<Vec<Fault>> {
    let (workspace, state) = (current.workspace(), current.state());
    // A correction is judged without the version that it replaces.
    let nothing = Candidate { date: offered.date, tables: BTreeMap::new(), units: None };
    let others = Revision::plan(&workspace.lake, state, nothing).await?;
    let mut tiers = Vec::new();
    for source in Source::TIERS {
        tiers.push(History::load(current, &others, offered, source).await?);
    }

    let (config, mut faults) = (&workspace.config, Vec::new());
    for tier in &tiers {
        faults.extend(expected::sources_and_games(config, offered, tier, &tiers));
        faults.extend(expected::columns(offered, tier));
        faults.extend(copied::copied_day(tier));
        faults.extend(scale::zeros_and_units(config, tier));
        if !offered.damaged.contains(&tier.source) {
            faults.extend(cut_off::cut_off(config, tier, &tiers));
            faults.extend(cut_cell::cut_cell(offered, tier));
        }
    }
    Ok(faults)
}
