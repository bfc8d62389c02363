//! Checks in SQL, built in and the user's. Each returns the bad rows, which are traced back to their lines.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use arrow::array::RecordBatch;
use itertools::Itertools;

use crate::catalog::Catalog;
use crate::domain::{GameId, Source};
use crate::error::Result;
use crate::intake::fault::{Fault, Nature, SAMPLES};
use crate::intake::offered::{Offered, cell, days, describe, encode, texts};
use crate::intake::queries::{CHECKS, Query};

/// A column of this name says what is wrong with its row, with `{column}` standing for that cell.
const MESSAGE: &str = "message";

pub(in crate::intake) async fn in_sql(preview: &Catalog, offered: &Offered) -> Result<Vec<Fault>> {
    let mut faults = Vec::new();
    for check in Query::load(preview.workspace(), CHECKS)?.iter().filter(|check| check.concerns(preview, offered)) {
        match check.attempt(preview, offered, "check_failed").await? {
            Ok(bad) if bad.row_count() == 0 => {}
            Ok(bad) => faults.extend(explain(check, &bad.concat()?, offered)?),
            Err(fault) => faults.push(fault),
        }
    }
    Ok(faults)
}

fn explain(check: &Query, bad: &RecordBatch, offered: &Offered) -> Result<Vec<Fault>> {
    let sources = check.sources(offered);
    let key_columns = |source: &Source| source.key().iter().filter(|name| bad.column_by_name(name).is_some()).count();
    let source = sources.into_iter().min_by_key(|source| std::cmp::Reverse(key_columns(source)));
    let places = source.map(|source| trace(offered, source, bad, source.key())).transpose()?.flatten();
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for row in new_rows(check, bad, offered)? {
        let place = places.as_ref().and_then(|places| places.get(row)?.first());
        let game = cell(bad, "game", row).or_else(|| cell(offered.table(source?)?, "game", *place?));
        groups.entry((cell(bad, MESSAGE, row), game, place.is_some())).or_default().push(row);
    }

    let rule = check.note("rule").unwrap_or(&check.name);
    let advice =
        check.note("advice").map_or_else(|| format!("fix the rows, or the check in {}", check.path), String::from);
    let nature = match check.note("severity").map(str::to_lowercase).as_deref() {
        Some("warning" | "warn") => Nature::Warning,
        Some("impossible") => Nature::Impossible,
        _ => Nature::Suspect,
    };
    let groups = groups.into_iter().sorted_by_key(|(_, rows)| rows.first().copied());
    let fault = |((template, game, is_placed), rows): ((Option<String>, Option<String>, bool), Vec<usize>)| {
        let template = template.unwrap_or_else(|| format!("fails the check {}", check.name));
        let placed = rows.iter().filter_map(|&row| places.as_ref()?.get(row)).unique_by(|rows| Rc::as_ptr(rows));
        let placed = placed.flat_map(|rows| rows.iter().copied()).collect();
        // Rows that cannot be found in the files cannot be set aside.
        let nature = if nature == Nature::Impossible && !is_placed { Nature::Suspect } else { nature };
        let mut fault =
            Fault::new(nature, rule, fill(&template, bad, *rows.first()?), &advice).at(placed).like(template);
        fault.problem.source = source;
        fault.problem.rows = rows.len() as u64;
        fault.problem.samples =
            rows.iter().take(SAMPLES).map(|&row| describe(bad, row, |name| name != MESSAGE)).collect();
        Some(fault.in_game(game.map(GameId)))
    };
    Ok(groups.filter_map(fault).collect())
}

/// The bad rows that this batch answers for. Old rows that it leaves alone must not block it, unless
/// the check picks its own dates.
fn new_rows(check: &Query, bad: &RecordBatch, offered: &Offered) -> Result<BTreeSet<usize>> {
    let (all, tonight) = (0..bad.num_rows(), Some(offered.date.to_string()));
    // The batch's per-player rows are not in memory, so nothing shows that a bad row is an old one.
    if check.sql.contains("$date") || check.sources(offered).contains(&Source::AbUnits) {
        return Ok(all.collect());
    }
    let mut new: Option<BTreeSet<usize>> = None;
    for source in check.sources(offered) {
        let unit: &[_] = if source.is_daily() { &["date", source.replaced_by()] } else { &[source.replaced_by()] };
        let is_placed =
            if source.is_daily() { days(bad).is_some() } else { texts(bad, source.replaced_by()).is_some() };
        if is_placed && let Some(places) = matches(offered, source, bad, unit)? {
            let is_new = |row: &usize| {
                let is_tonight = source.is_daily() && [None, tonight.clone()].contains(&cell(bad, "date", *row));
                is_tonight || places.get(*row).is_some_and(|rows| !rows.is_empty())
            };
            new.get_or_insert_default().extend(all.clone().filter(is_new));
        }
    }
    Ok(new.unwrap_or_else(|| all.collect()))
}

/// For each bad row, the batch's rows that it stands for. A date alone points at none in particular.
fn trace(offered: &Offered, source: Source, bad: &RecordBatch, key: &[&str]) -> Result<Option<Vec<Places>>> {
    let is_particular = key.iter().any(|name| *name != "date" && bad.column_by_name(name).is_some());
    if is_particular { matches(offered, source, bad, key) } else { Ok(None) }
}

type Places = Rc<Vec<usize>>;

/// For each bad row, the batch's rows that agree with it in those of these columns that it has.
fn matches(offered: &Offered, source: Source, bad: &RecordBatch, names: &[&str]) -> Result<Option<Vec<Places>>> {
    let names = names.iter().copied().filter(|name| bad.column_by_name(name).is_some()).collect_vec();
    let Some(table) = offered.table(source) else { return Ok(None) };
    // A check may give a key's name to something else altogether.
    let Ok(wanted) = encode(source, bad, &names) else { return Ok(None) };
    let own = encode(source, table, &names)?;
    let index = (0..own.num_rows()).into_group_map_by(|&row| own.row(row).data());
    let index: foldhash::HashMap<_, Places> = index.into_iter().map(|(key, rows)| (key, rows.into())).collect();
    Ok(Some(wanted.iter().map(|key| index.get(key.data()).cloned().unwrap_or_default()).collect()))
}

fn fill(template: &str, bad: &RecordBatch, row: usize) -> String {
    let mut pieces = template.split('{');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        match piece.split_once('}').filter(|(name, _)| bad.column_by_name(name).is_some()) {
            Some((name, rest)) => format!("{text}{}{rest}", cell(bad, name, row).unwrap_or_else(|| "unknown".into())),
            None => format!("{text}{{{piece}"),
        }
    })
}
