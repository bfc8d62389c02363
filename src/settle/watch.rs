//! The nightly look at running experiments. Only an always-valid test may say "stop now".

use std::collections::BTreeMap;

use itertools::Itertools;

use super::judge::{self, Design};
use super::names;
use super::series::Series;
use super::snapshots::Snapshots;
use super::validity::SPLIT_VOIDS;
use crate::catalog::Catalog;
use crate::domain::{Date, Decision};
use crate::error::Result;
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::settlements::{Look, Rules, Settlement, Standing, Terms};
use crate::ledger::{Effects, Record};

/// Keeps a [`Look`] for each experiment that runs beyond `date`, and tells people once of each that should
/// stop. It reads the terms that [`run`](super::run) keeps, so that must have been committed first.
pub async fn watch(catalog: &Catalog, date: Date) -> Result<Effects> {
    let state = catalog.state();
    let mut running = state.terms_in(Standing::Open).await?;
    running.retain(|terms| terms.frozen.is_some() && terms.end_date > date);
    let mut stale: BTreeMap<_, _> = state.looks().await?.into_iter().map(|look| (look.key(), look)).collect();
    let snapshots = Snapshots::read(catalog, running.iter().collect()).await?;
    let (series, rules) = (snapshots.series()?, judge::rules(&catalog.workspace().config));

    let mut effects = state.effects();
    for terms in &running {
        let Some(series) = series.get(&*terms.experiment) else { continue };
        for (look, notice) in looks(terms, series, &rules, date) {
            if stale.remove(&look.key()).as_ref() != Some(&look) {
                effects.put(&look);
                notice.iter().for_each(|notice| effects.put_once(notice));
            }
        }
    }
    stale.values().for_each(|look| effects.remove(look));
    Ok(effects)
}

fn looks(terms: &Terms, series: &Series, rules: &Rules, night: Date) -> Vec<(Look, Option<Notice>)> {
    let Some(&date) = series.dates().range(..=terms.end_date).next_back() else { return Vec::new() };
    let experiment = terms.in_force();
    let design = Design { running: true, ..Design::new(&experiment, rules, series.anytime(terms.plan(), date)) };
    let guardrails = rules.guardrails.keys().map(String::as_str);
    let mut rows = design.judge(&series.reading(date));
    rows.retain(|row| row.is_primary || names::find(&row.metric, guardrails.clone()).is_some());
    let look = |row: Settlement| {
        let notice = stop(&row, terms, night);
        let look = Look {
            game: experiment.game.clone(),
            date,
            end_date: terms.end_date,
            is_primary: row.is_primary,
            control_n: row.control_n,
            variant_n: row.variant_n,
            lift: row.lift,
            lift_low: row.lift_low,
            lift_high: row.lift_high,
            stop: notice.as_ref().map(|notice| notice.text.clone()),
            experiment: row.experiment,
            variant: row.variant,
            metric: row.metric,
        };
        (look, notice)
    };
    rows.into_iter().map(look).collect_vec()
}

/// The variant's primary row speaks for it.
fn stop(row: &Settlement, terms: &Terms, night: Date) -> Option<Notice> {
    let (id, game) = (&terms.experiment, &terms.listed.game);
    let (event, title, why) = if row.srm_p.is_some_and(|p| p < SPLIT_VOIDS) {
        (format!("stop-now:{id}"), format!("Stop experiment {id} ({game}) now"), row.reason.clone()?)
    } else if row.decision == Some(Decision::RollBack) {
        let title = format!("Stop {} in experiment {id} ({game}) now", row.variant);
        (format!("stop-now:{id}:{}", row.variant), title, row.decision_reason.clone()?)
    } else {
        return None;
    };
    let text = format!("{why}, by a test that allows for nightly looks");
    row.is_primary.then_some(Notice { event, kind: NoticeKind::StopNow, date: night, title, text })
}
