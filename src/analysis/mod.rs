//! The four analysts: what got worse, where, since when, and because of which change.
//!
//! Every series is scanned for steps (`scan`), and the steps that survive control of false
//! discoveries are signals (`signals`). The analysts then take each game's signals from the most
//! specific tier to the least, so that a cause claims its symptoms and is one finding.

mod blame;
mod case;
mod cause;
mod changes;
mod figure;
mod gaps;
mod levels;
mod monetisation;
mod readings;
mod scan;
mod signals;
mod traffic;
mod walls;
mod wording;

use itertools::Itertools;
use serde::Serialize;

use self::case::Case;
use self::cause::Cause;
use self::figure::Queries;
pub use self::figure::recent_figure;
use self::readings::{Panels, Readings};
pub use self::wording::place_name;
use crate::catalog::Catalog;
use crate::domain::{Change, Date, GameId, add_days, words};
use crate::error::Result;
use crate::ledger::Effects;
use crate::ledger::findings::{Finding, Unchecked};

words! {
    pub enum Analyst { Levels, Traffic, Monetisation, Changes }
}

/// A cause that was last seen more than this many nights ago is new again.
const REMEMBERED_NIGHTS: i64 = 14;

/// What the analysts make of one night.
#[derive(Clone, Debug, Serialize)]
pub struct Examination {
    /// By rank, which counts every game and analyst.
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
}

/// Records the night's findings, in place of any from an earlier version of its data.
pub async fn find(catalog: &Catalog, date: Date) -> Result<Effects> {
    let (state, Examination { findings, unchecked }) = (catalog.state(), examine(catalog, date, None, None).await?);
    let (old_findings, old_unchecked) = (state.findings_on(date).await?, state.unchecked_on(date).await?);
    let mut effects = state.effects();
    old_findings.iter().filter(|old| findings.iter().all(|new| new.id != old.id)).for_each(|old| effects.remove(old));
    findings.iter().filter(|new| !old_findings.contains(new)).for_each(|new| effects.put(new));
    old_unchecked.iter().filter(|old| !unchecked.contains(old)).for_each(|old| effects.remove(old));
    unchecked.iter().filter(|new| !old_unchecked.contains(new)).for_each(|new| effects.put(new));
    Ok(effects)
}

/// Examines the data up to `date`. The whole portfolio is always read, since the other games are
/// the controls; `analyst` and `game` only narrow the answer.
pub async fn examine(
    catalog: &Catalog,
    date: Date,
    analyst: Option<Analyst>,
    game: Option<&GameId>,
) -> Result<Examination> {
    let workspace = catalog.workspace();
    let (panels, changes) = (Panels::load(catalog, date).await?, catalog.changes().await?);
    let mut unchecked = gaps::unchecked(catalog, &panels, date)?;
    let config = workspace.config.clone();
    let has_levers = changes.iter().any(|change| blame::stated(&change.lever).is_some());
    let examine = move || causes(&Readings::new(config, date, panels, has_levers), changes);
    let causes = tokio::task::spawn_blocking(examine).await?;

    let mut earlier = catalog.state().findings_between(add_days(date, -REMEMBERED_NIGHTS), add_days(date, -1)).await?;
    let (queries, mut findings) = (Queries::load(&workspace.defaults)?, Vec::new());
    for (cause, rank) in causes.into_iter().zip(1..) {
        let finding = cause.into_finding(date, rank, &earlier, &queries, workspace.config.language)?;
        earlier.retain(|old| old.id != finding.id);
        findings.push(finding);
    }

    let is_asked = |name: &str| analyst.is_none_or(|analyst| analyst.to_string() == name);
    findings.retain(|finding| is_asked(&finding.analyst) && game.is_none_or(|game| finding.game == *game));
    unchecked.retain(|gap| is_asked(&gap.analyst));
    Ok(Examination { findings, unchecked })
}

/// Every cause in the portfolio, the most players at stake first.
fn causes(readings: &Readings, changes: Vec<Change>) -> Vec<Cause> {
    let log = changes.into_iter().into_group_map_by(|change| change.game.clone());
    let by_game = signals::discover(readings, &log).into_iter().into_group_map_by(|signal| signal.line.game());
    let mut causes = Vec::new();
    for (game, signals) in by_game.into_iter().sorted_by_key(|(game, _)| *game) {
        let mut case = Case::new(readings, game, log.get(game).map_or(&[], Vec::as_slice), signals);
        levels::regressions(&mut case);
        traffic::entries(&mut case);
        monetisation::ad_load(&mut case);
        traffic::within_placements(&mut case);
        changes::whole_game(&mut case);
        causes.extend(case.causes);
    }
    let walls = walls::find(readings, &causes);
    causes.extend(walls);
    causes.sort_by(|a, b| b.stake.total_cmp(&a.stake));
    causes
}
