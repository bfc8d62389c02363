//! One batch through every rule.

use std::collections::BTreeSet;

use serde::Serialize;

use super::fault::{Fault, Nature, tell};
use super::judgement::{Judgement, Refusal, Sound};
use super::offered::{Aside, Offered};
use super::read::{self, Contents, Inbox};
use super::{queries, rules, triage};
use crate::catalog::Catalog;
use crate::config::Config;
use crate::domain::{BatchState, Date, digest};
use crate::error::Result;
use crate::lake::{Candidate, Revision, Units};
use crate::ledger::State;
use crate::ledger::batches::{BatchVersion, Waiver};
use crate::workspace::Workspace;

/// A date's files, not yet read.
#[derive(Debug)]
pub struct Offer {
    /// Three digests joined by dots: of the files and their waivers, of the settings that say what
    /// their cells mean, and of the other settings and queries that judge them.
    pub fingerprint: String,
    inbox: Inbox,
    waivers: Vec<Waiver>,
    is_reread: bool,
}

impl Offer {
    /// Has published files read again if the settings that say what their cells mean have changed since.
    /// This is for a person who asks for the date. A new mapping may be meant only for the exports
    /// to come, so nothing that runs by itself may apply it to old ones.
    pub async fn reread_if_remapped(mut self, state: &State) -> Result<Self> {
        let standing = standing_version(state, &self).await?;
        if standing.is_some_and(|standing| self.remaps(&standing)) {
            // Work that was done under the plain fingerprint must not stand for this.
            self.fingerprint += ".reread";
            self.is_reread = true;
        }
        Ok(self)
    }

    fn remaps(&self, version: &BatchVersion) -> bool {
        version.state == BatchState::Published
            && version.fingerprint.split('.').nth(1) != self.fingerprint.split('.').nth(1)
    }
}

/// The date's files, or None while there are none.
pub async fn offer(workspace: &Workspace, state: &State, date: Date) -> Result<Option<Offer>> {
    let Some(inbox) = read::gather(workspace, date).await? else { return Ok(None) };
    let (config, waivers) = (&workspace.config, state.waivers_on(date).await?);
    let files = serde_json::to_vec(&(&inbox.fingerprint, &waivers))?;
    let meaning = serde_json::to_vec(&meaning(config))?;
    let reading = (&config.sources, &config.limits, config.time_zone);
    let judging = (&config.checks, &config.games, &config.calendar, &config.metrics, queries::texts(workspace)?);
    let fingerprint = [files, meaning, serde_json::to_vec(&(reading, judging))?].map(digest).join(".");
    Ok(Some(Offer { fingerprint, inbox, waivers, is_reread: false }))
}

/// The settings that can turn the same bytes into other rows.
fn meaning(config: &Config) -> impl Serialize {
    let sources = config.sources.iter().map(|(source, own)| {
        let cells = (&own.encoding, own.decimal, own.date_order, &own.text_columns);
        (source, &own.sheet, &own.sql, &own.columns, &own.values, cells)
    });
    let aliases = config.games.iter().flat_map(|(id, game)| game.aliases.iter().map(move |alias| (id, alias)));
    (sources.collect::<Vec<_>>(), aliases.collect::<Vec<_>>(), config.time_zone)
}

/// Reads and checks the files, unless they are the ones last published or retracted. Writes nothing.
pub async fn judge(workspace: &Workspace, state: &State, offer: &Offer) -> Result<Judgement> {
    if standing_version(state, offer).await?.is_some() {
        return Ok(Judgement::Unchanged);
    }
    let Examined { version, triage, revision, .. } = Box::pin(examine(workspace, state, offer)).await?;
    Ok(match version.state {
        BatchState::Published => Judgement::Sound(Sound::new(version, revision, triage.resets)),
        _ => Judgement::Refused(Refusal { standing: state.batch(version.date).await?, version }),
    })
}

/// The published or retracted version that has these files and waivers. New settings alone do not reopen it.
pub(super) async fn standing_version(state: &State, offer: &Offer) -> Result<Option<BatchVersion>> {
    let versions = state.batch_versions(offer.inbox.date).await?;
    let last = versions.into_iter().rfind(|version| version.state != BatchState::Refused);
    let last = last.filter(|last| !(offer.is_reread && offer.remaps(last)));
    Ok(last.filter(|last| last.fingerprint.split('.').next() == offer.fingerprint.split('.').next()))
}

/// All that the gate found.
pub(super) struct Examined {
    pub version: BatchVersion,
    pub offered: Offered,
    pub triage: triage::Triage,
    revision: Revision,
}

pub(super) async fn examine(workspace: &Workspace, state: &State, offer: &Offer) -> Result<Examined> {
    let date = offer.inbox.date;
    let Contents { tables, units, files, problems, warnings } =
        Box::pin(read::contents(workspace, &offer.inbox)).await?;
    let damaged: BTreeSet<_> = problems.iter().filter_map(|problem| problem.source).collect();
    let open_ended = offer.inbox.open_ended.clone();
    let offered = Offered { date, tables, files, damaged, open_ended, has_units: units.is_some() };
    let mut faults: Vec<_> = problems.into_iter().map(|problem| Fault::of(Nature::Broken, problem)).collect();
    faults.extend(warnings.into_iter().map(|problem| Fault::of(Nature::Warning, problem)));

    let current = Catalog::open(workspace, state).await?;
    faults.extend(rules::in_rows(&offered)?);
    faults.extend(Box::pin(rules::against_history(&current, &offered)).await?);
    let (mut revision, mut preview) = plan(&current, &offered, &Aside::new(), units).await?;
    faults.extend(Box::pin(rules::in_sql(&preview, &offered)).await?);

    let mut triage = triage::triage(&workspace.config.checks, &offer.waivers, &offered, faults);
    if !triage.aside.is_empty() {
        (revision, preview) = plan(&current, &offered, &triage.aside, revision.into_units()).await?;
    }
    triage.add(&offered, Box::pin(queries::build_core_reports(&preview, &offered)).await?);
    let mut unusual = Box::pin(rules::unusual(&preview, &offered)).await?;
    // Figures that are being refused are unusual as a matter of course.
    unusual.retain(|fault| triage.blocking.is_empty() || fault.nature != Nature::Warning);
    triage.add(&offered, unusual);
    if triage.blocking.is_empty() {
        triage.add(&offered, Box::pin(rules::restated(&current, &preview, &offered)).await?);
    }

    let version = version(state, offer, &offered, &triage).await?;
    Ok(Examined { version, offered, triage, revision })
}

/// What the lake would hold with these rows, and the views over that, with the batch's own rows as `batch_<source>`.
async fn plan(
    current: &Catalog,
    offered: &Offered,
    aside: &Aside,
    units: Option<Units>,
) -> Result<(Revision, Catalog)> {
    let (workspace, state, tables) = (current.workspace(), current.state(), offered.without(aside)?);
    let candidate = Candidate { date: offered.date, tables: tables.clone(), units };
    let revision = Box::pin(Revision::plan(&workspace.lake, state, candidate)).await?;
    let preview = queries::with_batch_tables(Catalog::preview(workspace, state, &revision), &tables)?;
    Ok((revision, preview))
}

async fn version(state: &State, offer: &Offer, offered: &Offered, triage: &triage::Triage) -> Result<BatchVersion> {
    let last = state.batch_versions(offered.date).await?.pop();
    let mut version = BatchVersion {
        date: offered.date,
        version: last.as_ref().map_or(0, |last| last.version),
        state: if triage.blocking.is_empty() { BatchState::Published } else { BatchState::Refused },
        fingerprint: offer.fingerprint.clone(),
        files: offered.files.clone(),
        problems: tell(&triage.blocking),
        warnings: tell(&triage.warnings),
        quarantined: triage.quarantined.clone(),
    };
    // The same refusal again is no new version.
    if last.as_ref() != Some(&version) {
        version.version += 1;
    }
    Ok(version)
}
