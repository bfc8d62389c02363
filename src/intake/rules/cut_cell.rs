//! A file cut inside its last cell still parses. What shows is a last line with no line end, and a
//! figure on it that has lost digits.

use itertools::Itertools;
use statrs::statistics::{Data, Median};

use super::history::{Day, History, PLAYERS};
use crate::domain::format::figure;
use crate::intake::fault::{Fault, Nature};
use crate::intake::offered::{Offered, text};

/// A lost digit leaves a tenth or less; this allows for the day's noise.
const LEAST_SHARE: f64 = 1.0 / 7.0;
/// A smaller figure can fall that far by chance.
const LEAST_FIGURE: f64 = 10.0;

pub(super) fn cut_cell(offered: &Offered, tier: &History) -> Vec<Fault> {
    let Some(files) = offered.tables.get(&tier.source).map(|rows| &rows.file) else { return Vec::new() };
    let ends_open = |row: usize| {
        let name = text(files, row).filter(|name| offered.open_ended.contains(*name));
        name.is_some() && files.iter().nth(row + 1).flatten() != name
    };
    let mut faults = Vec::new();
    for (id, game, today) in tier.tonight() {
        let last = today.rows.last().zip(today.subjects().next_back());
        let Some((&row, subject)) = last.filter(|(row, _)| ends_open(**row)) else { continue };
        let figures = |day: &Day| day.by_subject().remove(subject);
        let before = game.earlier(tier.date).into_iter().filter_map(|(_, day)| figures(day)).collect_vec();
        let now = figures(today).unwrap_or_default();
        let short = tier.fields.iter().enumerate().filter_map(|(field, column)| {
            shortfall(&now, &before, field).map(|(found, expected)| (column.name, found, expected))
        });
        // A cut spoils one cell. Several that fall together are something else.
        let Ok((name, found, expected)) = short.exactly_one() else { continue };
        let message = format!(
            "the file looks cut off: its last line has no line end, and {name} is {} where about {} is usual",
            found.map_or_else(|| "empty".into(), |found| figure(found, 3)),
            figure(expected, 3)
        );
        let advice = "export it again, or end it with a line break if it is whole";
        let fault = Fault::new(Nature::Suspect, "cut_off", message, advice);
        faults.push(fault.in_source(tier.source).in_game(id.clone()).at(vec![row]));
    }
    faults
}

/// A row's cell and what was expected of it, if it is empty or far under its size on every day before.
fn shortfall(now: &[Option<f64>], before: &[Vec<Option<f64>>], field: usize) -> Option<(Option<f64>, f64)> {
    let players = |row: &[Option<f64>]| if field == PLAYERS { Some(1.0) } else { *row.get(PLAYERS)? };
    let scaled = |row: &Vec<Option<f64>>| Some((*row.get(field)?)? * players(now)? / players(row)?);
    let sizes: Vec<f64> = before.iter().map(scaled).collect::<Option<_>>()?;
    let least = sizes.iter().copied().reduce(f64::min)?;
    let (found, expected) = (*now.get(field)?, Data::new(sizes).median());
    let is_short = found.is_none_or(|found| least >= LEAST_FIGURE && found < (expected * LEAST_SHARE).min(least / 3.0));
    (is_short && expected.is_finite()).then_some((found, expected))
}
