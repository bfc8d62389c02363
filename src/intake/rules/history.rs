//! One report's last two weeks, by game and day: as published, and as the batch has them.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, AsArray, Float64Array, RecordBatch, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Date32Type, Float64Type};

use crate::catalog::Catalog;
use crate::domain::schema::{CellKind, ColumnSpec};
use crate::domain::{Date, GameId, Source, add_days};
use crate::error::Result;
use crate::intake::offered::{Offered, days, texts};
use crate::lake::{Revision, rows};
use crate::ledger::batches::BaselineReset;

const WINDOW_DAYS: i64 = 14;
/// Every tier's first figure is `players`.
pub(super) const PLAYERS: usize = 0;

pub(super) struct History {
    pub source: Source,
    pub date: Date,
    /// The source's numeric columns, in the order of a day's figures.
    pub fields: Vec<&'static ColumnSpec>,
    pub games: BTreeMap<GameId, Game>,
    /// The columns that the previous batch's file had, each with how many of its last day's cells were known.
    pub columns: Vec<(String, usize)>,
    resets: Vec<BaselineReset>,
}

#[derive(Default)]
pub(super) struct Game {
    pub published: BTreeMap<Date, Day>,
    pub offered: BTreeMap<Date, Day>,
}

/// One game's rows on one day.
pub(super) struct Day {
    frame: Arc<Frame>,
    /// For an offered day, these are places in the batch's table.
    pub rows: Vec<usize>,
}

struct Frame {
    subjects: Option<StringArray>,
    figures: Vec<Option<Float64Array>>,
}

impl Day {
    fn figure(&self, field: usize, row: usize) -> Option<f64> {
        self.frame.figures.get(field)?.as_ref().filter(|column| column.is_valid(row)).map(|column| column.value(row))
    }

    /// The sum of a column's known cells, if it has any.
    pub fn total(&self, field: usize) -> Option<f64> {
        self.rows.iter().filter_map(|&row| self.figure(field, row)).reduce(|sum, figure| sum + figure)
    }

    /// The placements or levels, in the order of their file.
    pub fn subjects(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.rows.iter().map(|&row| self.frame.subjects.as_ref().map_or("", |subjects| subjects.value(row)))
    }

    /// Each placement's or level's figures. A game's own are under the empty name.
    pub fn by_subject(&self) -> BTreeMap<&str, Vec<Option<f64>>> {
        let figures = |row| (0..self.frame.figures.len()).map(|field| self.figure(field, row)).collect();
        self.subjects().zip(self.rows.iter().copied().map(figures)).collect()
    }
}

impl Game {
    /// The days before `date`, latest first. Where both have a day the published one counts, so that
    /// a batch cannot vouch for itself by restating history.
    pub fn earlier(&self, date: Date) -> Vec<(Date, &Day)> {
        let days: BTreeMap<_, _> = self.offered.range(..date).chain(self.published.range(..date)).collect();
        days.into_iter().rev().take(WINDOW_DAYS as usize).map(|(date, day)| (*date, day)).collect()
    }

    /// Whether this batch, or a later one, has rows for the date.
    pub fn reports_on(&self, date: Date) -> bool {
        self.offered.contains_key(&date) || self.published.contains_key(&date)
    }
}

impl History {
    /// `others` holds what every other batch has published.
    pub async fn load(current: &Catalog, others: &Revision, offered: &Offered, source: Source) -> Result<Self> {
        let (date, state) = (offered.date, current.state());
        let is_figure = |column: &&ColumnSpec| matches!(column.kind, CellKind::Count | CellKind::Number);
        let fields = source.columns().iter().filter(is_figure).collect();
        let mut history =
            Self { source, date, fields, games: BTreeMap::new(), columns: Vec::new(), resets: Vec::new() };
        if let Some(table) = offered.table(source) {
            history.add(table, add_days(date, -WINDOW_DAYS), |game| &mut game.offered)?;
        }

        // The window ends at the last day that was published, however long ago that is.
        let parts = others.parts().get(&source).map_or(&[][..], Vec::as_slice);
        let earlier = parts.iter().filter_map(|part| part.dates(source)).filter(|(first, _)| *first < date);
        let Some(last) = earlier.map(|(_, last)| last.min(add_days(date, -1))).max() else { return Ok(history) };
        let window = add_days(last, 1 - WINDOW_DAYS)..=date;
        let mut tables = Vec::new();
        for part in parts.iter().filter(|part| part.overlaps(source, (*window.start(), date))) {
            let table = rows::dated(&part.read(&current.workspace().lake).await?, &window, true)?;
            history.add(&table, *window.start(), |game| &mut game.published)?;
            tables.push(table);
        }

        let last = history
            .games
            .values()
            .filter_map(|game| game.published.range(..date).next_back())
            .map(|(day, _)| *day)
            .max();
        if let (Some(last), Some(previous)) = (last, state.source_file_before(source, date).await?) {
            let days =
                tables.iter().map(|table| rows::dated(table, &(last..=last), true)).collect::<Result<Vec<_>>>()?;
            let known = |name: &str| {
                days.iter()
                    .filter_map(|day| day.column_by_name(name))
                    .map(|cells| cells.len() - cells.null_count())
                    .sum()
            };
            history.columns = previous.file.columns.iter().map(|(name, _)| (name.clone(), known(name))).collect();
        }
        history.resets = state.all().await?;
        Ok(history)
    }

    /// The day from which a game's column counts, as of `date`.
    pub fn counts_from(&self, game: &GameId, field: &str, date: Date) -> Date {
        let own = |reset: &&BaselineReset| reset.source == self.source && reset.game == *game && reset.field == field;
        self.resets.iter().filter(own).map(|reset| reset.date).filter(|day| *day <= date).max().unwrap_or(Date::MIN)
    }

    /// A numeric column's place in a day's figures.
    pub fn field(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|column| column.name == name)
    }

    /// The games that the batch reports on its own date, each with that day.
    pub fn tonight(&self) -> impl Iterator<Item = (&GameId, &Game, &Day)> {
        self.games.iter().filter_map(|(id, game)| Some((id, game, game.offered.get(&self.date)?)))
    }

    fn add(&mut self, table: &RecordBatch, from: Date, side: fn(&mut Game) -> &mut BTreeMap<Date, Day>) -> Result<()> {
        let (Some(dates), Some(games)) = (days(table), texts(table, "game")) else { return Ok(()) };
        let figure = |field: &&ColumnSpec| {
            let column = table.column_by_name(field.name).map(|column| cast(column, &DataType::Float64)).transpose()?;
            Ok(column.map(|column| column.as_primitive::<Float64Type>().clone()))
        };
        let subjects = self.source.key().get(2).and_then(|name| texts(table, name)).cloned();
        let frame = Arc::new(Frame { subjects, figures: self.fields.iter().map(figure).collect::<Result<_>>()? });

        let wanted = Date32Type::from_naive_date(from)..=Date32Type::from_naive_date(self.date);
        let mut groups: foldhash::HashMap<_, Vec<usize>> = Default::default();
        for (row, day) in dates.values().iter().enumerate() {
            if wanted.contains(day) {
                groups.entry((games.value(row), *day)).or_default().push(row);
            }
        }
        for ((game, day), rows) in groups {
            let day = Date32Type::to_naive_date_opt(day).map(|date| (date, Day { frame: frame.clone(), rows }));
            side(self.games.entry(game.into()).or_default()).extend(day);
        }
        Ok(())
    }
}
