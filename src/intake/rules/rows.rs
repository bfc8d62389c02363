//! Rules that need nothing but the batch: repeated keys, rows from the future, and splits.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use arrow::array::RecordBatch;
use arrow::datatypes::Date32Type;

use crate::domain::{Experiment, Source};
use crate::error::Result;
use crate::intake::fault::{Fault, Nature};
use crate::intake::offered::{Offered, cell, days, describe, encode, texts};
use crate::intake::read::Rows;

pub(in crate::intake) fn in_rows(offered: &Offered) -> Result<Vec<Fault>> {
    let mut faults = Vec::new();
    for (&source, Rows { batch: table, .. }) in &offered.tables {
        faults.extend(duplicates(offered, source, table)?);
        faults.extend(future_rows(offered, source, table));
    }
    faults.extend(offered.table(Source::Experiments).into_iter().flat_map(splits));
    if offered.damaged.is_empty() && !offered.files.iter().any(|file| offered.has_rows(file.source)) {
        let message = "the files have headers and no rows".into();
        faults.push(Fault::new(Nature::Warning, "empty_batch", message, "check that the export had finished"));
    }
    Ok(faults)
}

/// Where two rows differ, nothing says which is right, so both are at fault. Of two equal rows, only the second is.
fn duplicates(offered: &Offered, source: Source, table: &RecordBatch) -> Result<Vec<Fault>> {
    let keys = encode(source, table, source.key())?;
    let mut first_rows = foldhash::HashMap::with_capacity_and_hasher(table.num_rows(), Default::default());
    let mut first_of = std::collections::BTreeMap::new();
    for (row, key) in keys.iter().enumerate() {
        match first_rows.entry(key.data()) {
            Entry::Occupied(first) => drop(first_of.insert(row, *first.get())),
            Entry::Vacant(slot) => drop(slot.insert(row)),
        }
    }
    let fault = |(game, mut rows): (_, Vec<usize>)| {
        let pairs = || rows.iter().filter_map(|row| Some((*row, *first_of.get(row)?)));
        let (repeat, first) = pairs().next()?;
        let differing: BTreeSet<_> = pairs()
            .filter(|(row, first)| table.slice(*row, 1) != table.slice(*first, 1))
            .map(|(_, first)| first)
            .collect();
        rows.extend(differing);
        let key = describe(table, repeat, |name| source.key().contains(&name));
        let place = offered.line(source, first).map(|line| format!(" at line {line}")).unwrap_or_default();
        let advice = format!("keep one row for each {}", source.key().join(", "));
        let fault =
            Fault::new(Nature::Impossible, "duplicate_key", format!("duplicate key {key}, first seen{place}"), advice);
        Some(fault.in_source(source).in_game(game).at(rows).like("duplicate"))
    };
    Ok(offered.by_game(source, first_of.keys().copied()).into_iter().filter_map(fault).collect())
}

fn future_rows(offered: &Offered, source: Source, table: &RecordBatch) -> Vec<Fault> {
    let Some(dates) = days(table).filter(|_| source.columns().iter().any(|column| column.name == "date")) else {
        return Vec::new();
    };
    let last = Date32Type::from_naive_date(offered.date);
    let late = dates.iter().enumerate().filter(|(_, day)| day.is_some_and(|day| day > last)).map(|(row, _)| row);
    let fault = |(game, rows): (_, Vec<usize>)| {
        let day = cell(table, "date", *rows.first()?)?;
        let message = format!("dated {day}, which is after the batch's date, {}", offered.date);
        let advice = "export only finished days, and check the workspace's `time_zone`";
        let fault = Fault::new(Nature::Impossible, "future_row", message, advice);
        Some(fault.in_source(source).in_game(game).at(rows).like("future"))
    };
    offered.by_game(source, late).into_iter().filter_map(fault).collect()
}

fn splits(experiments: &RecordBatch) -> impl Iterator<Item = Fault> {
    texts(experiments, "split").into_iter().flatten().enumerate().filter_map(|(row, split)| {
        let error = Experiment::parse_split(split.filter(|split| !split.trim().is_empty())?).err()?;
        let fault = Fault::new(Nature::Impossible, "bad_split", error.message, error.hints.join("; "));
        Some(fault.in_source(Source::Experiments).at(vec![row]).like("split"))
    })
}
