//! Nothing settled changes silently: different figures are a new version, and a different result is announced.

use itertools::Itertools;

use super::forecaster;
use crate::domain::Date;
use crate::error::Result;
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::settlements::{Settlement, Terms};
use crate::ledger::{Effects, Record, State};

/// Makes each experiment's stored rows these, counting a version in its terms where they differ.
pub(super) async fn record(
    state: &State,
    night: Date,
    judged: Vec<(&mut Terms, Vec<Settlement>)>,
    effects: &mut Effects,
) -> Result<()> {
    let again = judged.iter().filter(|(terms, _)| terms.version > 0).map(|(terms, _)| terms.experiment.clone());
    let stored = state.settlements_of_all(&again.collect_vec()).await?;
    let mut stored = stored.into_iter().into_group_map_by(|row| row.experiment.clone());
    let (mut written, mut replaced) = (Vec::new(), Vec::new());
    for (terms, mut rows) in judged {
        let old = stored.remove(&terms.experiment).unwrap_or_default();
        if rows.iter().cloned().eq(old.iter().map(as_judged)) {
            continue;
        }
        if terms.version > 0 {
            announcement(terms, &old, &rows, night).iter().for_each(|notice| effects.put_once(notice));
            keep_forecasts(state, &old, &mut rows).await?;
        }
        terms.version += u32::from(!rows.is_empty());
        written.extend(rows.into_iter().map(|row| Settlement {
            version: terms.version,
            settled_on: Some(night),
            ..row
        }));
        replaced.extend(old);
    }
    forecaster::complete(state, &mut written, &replaced).await?;
    replaced.iter().for_each(|row| effects.remove(row));
    written.iter().for_each(|row| effects.put(row));
    Ok(())
}

/// A stored row without what is added when it is recorded.
fn as_judged(row: &Settlement) -> Settlement {
    Settlement {
        shrunk_lift: None,
        forecast_low: None,
        forecast_high: None,
        version: 1,
        settled_on: None,
        ..row.clone()
    }
}

/// Both lists are in order of variant and metric.
fn same<'a>(row: &Settlement, among: &'a [Settlement]) -> Option<&'a Settlement> {
    among.get(among.binary_search_by_key(&(&row.variant, &row.metric), |row| (&row.variant, &row.metric)).ok()?)
}

/// A forecast never changes once stored, even if its row was withdrawn or void in between.
async fn keep_forecasts(state: &State, old: &[Settlement], rows: &mut [Settlement]) -> Result<()> {
    for row in rows {
        let forecast = |row: &Settlement| (row.forecast_low, row.forecast_high);
        (row.forecast_low, row.forecast_high) = match same(row, old) {
            Some(old) => forecast(old),
            None => state.history(&row.key()).await?.last().map(|last| forecast(&last.record)).unwrap_or_default(),
        };
    }
    Ok(())
}

fn announcement(terms: &Terms, old: &[Settlement], new: &[Settlement], night: Date) -> Option<Notice> {
    let id = &terms.experiment;
    let called = |row: Option<&Settlement>| match row.map(|row| (row.result, row.decision.filter(|_| row.is_primary))) {
        Some((result, Some(decision))) => format!("{result} ({decision})"),
        Some((result, None)) => result.to_string(),
        None => "withdrawn".into(),
    };
    let change = |row: &Settlement| {
        let (was, is) = (called(same(row, old)), called(same(row, new)));
        (was != is).then(|| format!("{} on {} was {was} and is now {is}", row.variant, row.metric))
    };
    let changes = if old.is_empty() { new } else { old }.iter().filter_map(change).collect_vec();
    let (event, title) = match new {
        [] => ("withdrawn", format!("The result of experiment {id} is withdrawn")),
        _ => ("restated", format!("The result of experiment {id} has changed")),
    };
    (!changes.is_empty()).then(|| Notice {
        event: format!("{event}:{id}:{}", terms.version),
        kind: NoticeKind::ResultChanged,
        date: night,
        title,
        text: format!("In {id} ({}), {}.", terms.listed.game, changes.join("; ")),
    })
}
