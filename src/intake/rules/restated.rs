//! What a correction or a restatement does to rows that were already published.

use arrow::array::RecordBatch;
use itertools::Itertools;
use strum::VariantArray;

use crate::catalog::Catalog;
use crate::domain::format::counted;
use crate::domain::{Date, Source};
use crate::error::Result;
use crate::intake::fault::{Fault, Nature, SAMPLES};
use crate::intake::offered::{Offered, describe, encode};
use crate::lake::rows;

pub(in crate::intake) async fn restated(current: &Catalog, preview: &Catalog, offered: &Offered) -> Result<Vec<Fault>> {
    let replaced = current.state().batch_files(offered.date).await?;
    let mut faults = Vec::new();
    for &source in Source::VARIANTS {
        let old = replaced.iter().find(|file| file.source == source);
        if source == Source::AbUnits {
            faults.extend(old.filter(|_| !offered.has_units).map(|old| {
                let message = format!("the per-player rows of {} are removed", old.experiments.iter().join(", "));
                removal(offered.date, source, message)
            }));
            continue;
        }
        let spans =
            [offered.table(source).and_then(|table| rows::dates(source, table)), old.and_then(|old| old.file.dates)];
        let span = spans.into_iter().flatten().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        // An experiment or a change is updated by later batches as a matter of course.
        let Some((first, last)) = span.or(old.map(|_| (Date::MIN, Date::MAX))) else { continue };
        let before = current.read(source, first..=last).await?;
        if before.row_count() > 0 {
            let after = preview.read(source, first..=last).await?.concat()?;
            faults.extend(compare(offered.date, source, &before.concat()?, &after)?);
        }
    }
    Ok(faults)
}

fn compare(date: Date, source: Source, before: &RecordBatch, after: &RecordBatch) -> Result<Vec<Fault>> {
    let names = source.columns().iter().map(|column| column.name).collect_vec();
    let (old_keys, new_keys) = (encode(source, before, source.key())?, encode(source, after, source.key())?);
    let (old_cells, new_cells) = (encode(source, before, &names)?, encode(source, after, &names)?);
    let kept: foldhash::HashMap<_, _> = new_keys.iter().enumerate().map(|(row, key)| (key.data(), row)).collect();
    let (mut removed, mut changed) = (Vec::new(), Vec::new());
    for (row, key) in old_keys.iter().enumerate() {
        match kept.get(key.data()) {
            None => removed.push(row),
            Some(&new) if new_cells.row(new).data() != old_cells.row(row).data() => changed.push(row),
            Some(_) => {}
        }
    }

    let with_samples = |mut fault: Fault, rows: &[usize]| {
        fault.problem.samples =
            rows.iter().take(SAMPLES).map(|&row| format!("was {}", describe(before, row, |_| true))).collect();
        (!rows.is_empty()).then_some(fault)
    };
    let told = |rows: &[usize], what| format!("{} of {source} {what}", counted(rows.len(), "published row"));
    let restated = Fault::new(Nature::Warning, "restated_rows", told(&changed, "restated"), "").in_source(source);
    let removed = with_samples(removal(date, source, told(&removed, "removed")), &removed);
    Ok(removed.into_iter().chain(with_samples(restated, &changed)).collect())
}

fn removal(date: Date, source: Source, message: String) -> Fault {
    let advice = format!("if that is a mistake, deliver complete files for {date}; the old rows stay in history");
    Fault::new(Nature::Warning, "removed_rows", message, advice).in_source(source)
}
