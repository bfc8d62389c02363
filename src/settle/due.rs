//! Freezes terms, settles the experiments that have ended, and follows restatements and retractions.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use super::book::{Book, Entry, ignored_changes};
use super::judge::{self, Design};
use super::series::Series;
use super::snapshots::Snapshots;
use super::versions;
use crate::catalog::Catalog;
use crate::domain::{Date, add_days};
use crate::error::Result;
use crate::ledger::Effects;
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::settlements::{Basis, Horizon, Rules, Settlement, Standing, Terms};
use crate::stats::Stopping;

/// Settles each experiment that ended within `ended` and has its final snapshot. One that is already
/// settled is restated or withdrawn if its data has changed, whenever it ended. Call it after each batch:
/// terms freeze as they stand when it first sees a snapshot.
pub async fn run(catalog: &Catalog, night: Date, ended: RangeInclusive<Date>) -> Result<Effects> {
    let (state, config) = (catalog.state(), &catalog.workspace().config);
    let mut book = Book::open(catalog, &ended).await?;
    let mut wanted = Vec::new();
    for entry in &mut book.entries {
        if entry.terms.standing == Standing::Overdue && entry.changed_from.is_some() {
            entry.terms.standing = Standing::Open;
        }
        if needs_snapshots(entry, &ended, book.lost_files) {
            wanted.push(&mut entry.terms);
        }
    }
    let snapshots = Snapshots::read(catalog, wanted.iter().map(|terms| &**terms).collect()).await?;
    let (series, rules) = (snapshots.series()?, judge::rules(config));

    let mut effects = state.effects();
    let mut judged = Vec::new();
    for terms in wanted {
        let Some(series) = series.get(&*terms.experiment) else { continue };
        let is_due = ended.contains(&terms.end_date);
        let rows = advance(terms, series, is_due.then_some(&rules));
        let deadline = add_days(terms.end_date, config.settlement.grace_days.into());
        if is_due && terms.standing == Standing::Open && night >= deadline {
            terms.standing = Standing::Overdue;
            effects.put_once(&overdue(terms, series, night));
        }
        judged.push((terms, rows));
    }
    versions::record(state, night, judged, &mut effects).await?;
    book.close(night, &mut effects);
    Ok(effects)
}

fn needs_snapshots(Entry { terms, changed_from, .. }: &Entry, ended: &RangeInclusive<Date>, lost_files: bool) -> bool {
    match (terms.standing, changed_from) {
        (Standing::Open, _) if ended.contains(&terms.end_date) => true,
        (_, None) => false,
        (Standing::Settled, Some(from)) => terms.basis.as_ref().is_none_or(|basis| *from <= basis.snapshot_date),
        (Standing::Withdrawn, _) => true,
        (Standing::Open | Standing::Overdue, _) => terms.frozen.is_none() || lost_files,
    }
}

/// Brings the terms up to date with the snapshots, and gives the rows that the experiment should now have.
/// With `rules`, it may settle for the first time.
fn advance(terms: &mut Terms, series: &Series, rules: Option<&Rules>) -> Vec<Settlement> {
    let dates = series.dates();
    let is_listed = terms.standing != Standing::Withdrawn;
    if dates.is_empty() {
        terms.frozen = None;
    } else if is_listed && terms.frozen.is_none() {
        terms.frozen = Some(terms.listed.clone());
    }
    if !is_listed {
        return Vec::new();
    }
    terms.basis.take_if(|basis| !dates.contains(&basis.snapshot_date));
    if let (None, Some(rules), true) = (&terms.basis, rules, dates.contains(&terms.end_date)) {
        terms.basis = Some(basis(terms, terms.end_date, rules.clone()));
    }
    let rows = rows(terms, series);
    // A snapshot of the control alone compares nothing, so the experiment goes on waiting.
    terms.basis.take_if(|_| rows.is_empty());
    terms.standing = if terms.basis.is_some() { Standing::Settled } else { Standing::Open };
    rows
}

pub(super) fn basis(terms: &Terms, snapshot_date: Date, rules: Rules) -> Basis {
    let by_people = terms.basis.as_ref().map(|earlier| earlier.by_people.clone()).unwrap_or_default();
    Basis { end_date: terms.in_force().end_date, snapshot_date, rules, ignored: ignored_changes(terms), by_people }
}

/// The rows that the terms' basis gives; none without one.
pub(super) fn rows(terms: &Terms, series: &Series) -> Vec<Settlement> {
    let Some(basis) = &terms.basis else { return Vec::new() };
    let (experiment, plan, date) = (terms.in_force(), terms.plan(), basis.snapshot_date);
    let (horizon, label) = match basis.end_date.cmp(&plan.end_date) {
        _ if date != basis.end_date => (Horizon::Nearest, format!("read on the nearest snapshot, {date}")),
        Ordering::Equal => (Horizon::Planned, String::new()),
        Ordering::Less => (Horizon::Shortened, format!("stopped early, before {}", plan.end_date)),
        Ordering::Greater => (Horizon::Extended, format!("extended beyond {}", plan.end_date)),
    };
    let (stopping, label) = match horizon {
        Horizon::Planned => (Stopping::Planned, None),
        _ => (series.anytime(plan, date), Some(format!("{label}, so settled by the confidence sequence"))),
    };
    let mut rows = Design::new(&experiment, &basis.rules, stopping).judge(&series.reading(date));
    for row in &mut rows {
        (row.game, row.lever, row.r#move) =
            (Some(experiment.game.clone()), experiment.lever.clone(), experiment.r#move);
        (row.start_date, row.end_date) = (Some(experiment.start_date), Some(basis.end_date));
        (row.horizon, row.snapshot_date) = (horizon, Some(date));
        row.warnings.extend(label.iter().chain(&basis.ignored).chain(&basis.by_people).cloned());
    }
    rows
}

/// Of two days that are as near to the end, the earlier: the later may hold players who never saw the change.
pub(super) fn nearest(terms: &Terms, series: &Series) -> Option<Date> {
    series.dates().into_iter().min_by_key(|date| (*date - terms.end_date).abs())
}

fn overdue(terms: &Terms, series: &Series, night: Date) -> Notice {
    let (id, end) = (&terms.experiment, terms.end_date);
    let remedy = match nearest(terms, series) {
        Some(date) if date == end => "Its snapshot has only the control. Publish the other arms.".into(),
        Some(date) => format!(
            "Publish its snapshot for that day, or settle it on the one for {date} with \
             `reckon experiment settle {id} --reason …`."
        ),
        None => "It has no snapshot at all. Publish the one for that day.".into(),
    };
    Notice {
        event: format!("overdue:{id}:{end}"),
        kind: NoticeKind::NeedsPerson,
        date: night,
        title: format!("Experiment {id} has no final snapshot"),
        text: format!("{id} ({}) ended on {end}. {remedy}", terms.listed.game),
    }
}
