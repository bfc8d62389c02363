//! A metric's figures by game, subject and day.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Date32Type, Float64Type};

use super::definition::PREFERRED;
use super::{Baseline, Definition, Kind};
use crate::catalog::Catalog;
use crate::domain::{Date, GameId, Source};
use crate::error::{Context, Error, Result};

#[derive(Clone, Debug)]
pub struct Panel {
    pub definition: Definition,
    /// By game, then subject.
    pub series: Vec<Series>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub game: GameId,
    /// The placement or level; none for a whole game.
    pub subject: Option<String>,
    /// By date. A day whose figure is unknown or undefined has no point.
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub date: Date,
    pub numerator: f64,
    /// Never zero, and 1 for a total.
    pub denominator: f64,
    pub value: f64,
    /// This and the fields after it are set by [`super::baseline`].
    pub holiday: bool,
    /// How this weekday usually compares with its week; 1 where that is not known.
    pub weekday_factor: f64,
    /// None while the series is warming up.
    pub baseline: Option<Baseline>,
}

impl Point {
    /// None unless the figure is defined.
    pub fn new(date: Date, numerator: f64, denominator: f64) -> Option<Self> {
        let value = numerator / denominator;
        let point = Self { date, numerator, denominator, value, holiday: false, weekday_factor: 1.0, baseline: None };
        value.is_finite().then_some(point)
    }

    /// The value with the weekly rhythm taken out.
    pub fn adjusted(&self) -> f64 {
        self.value / self.weekday_factor
    }

    /// How many spreads it lies from what was expected, with its sign. None on a holiday and while warming up.
    pub fn surprise(&self) -> Option<f64> {
        let usual = self.baseline.filter(|usual| !self.holiday && usual.spread > 0.0)?;
        Some((self.value - usual.expected) / usual.spread)
    }

    /// Its distance from what was expected, as a fraction of that.
    pub fn change(&self) -> Option<f64> {
        let expected = self.baseline?.expected;
        Some((self.value - expected) / expected.abs()).filter(|change| change.is_finite())
    }
}

impl Series {
    pub fn on(&self, date: Date) -> Option<&Point> {
        self.between(date..=date).first()
    }

    pub fn between(&self, dates: RangeInclusive<Date>) -> &[Point] {
        let first = self.points.partition_point(|point| point.date < *dates.start());
        let end = self.points.partition_point(|point| point.date <= *dates.end());
        self.points.get(first..end).unwrap_or_default()
    }

    /// The metric over these days: a ratio of sums, or a total's daily mean.
    pub fn pooled(&self, dates: RangeInclusive<Date>) -> Option<f64> {
        let sum = |term: fn(&Point) -> f64| self.between(dates.clone()).iter().map(term).sum::<f64>();
        Some(sum(|point| point.numerator) / sum(|point| point.denominator)).filter(|value| value.is_finite())
    }
}

impl Panel {
    pub fn find(&self, game: &str, subject: Option<&str>) -> Option<&Series> {
        let found = self.series.binary_search_by(|own| (&*own.game, own.subject.as_deref()).cmp(&(game, subject)));
        self.series.get(found.ok()?)
    }

    /// Each game's subjects added together, without baselines.
    pub fn by_game(&self) -> Self {
        let mut sums: BTreeMap<&GameId, BTreeMap<Date, (f64, f64)>> = BTreeMap::new();
        for series in &self.series {
            let days = sums.entry(&series.game).or_default();
            for point in &series.points {
                let day = days.entry(point.date).or_default();
                let is_total = self.definition.kind == Kind::Total;
                *day = (day.0 + point.numerator, if is_total { 1.0 } else { day.1 + point.denominator });
            }
        }
        let series = sums.into_iter().map(|(game, days)| Series {
            game: game.clone(),
            subject: None,
            points: days.into_iter().filter_map(|(date, (above, below))| Point::new(date, above, below)).collect(),
        });
        Self { definition: self.definition.clone(), series: series.collect() }
    }
}

/// The metric for each of its report's rows in `dates`. Empty if the report lacks a column that it needs.
pub async fn panel(catalog: &Catalog, definition: &Definition, dates: RangeInclusive<Date>) -> Result<Panel> {
    let Definition { source, numerator, denominator, columns, .. } = definition;
    if !definition.is_available(catalog) {
        return Ok(Panel { definition: definition.clone(), series: Vec::new() });
    }
    let read = async {
        // Plain columns need no query engine, and the built-in metrics are read many times a night.
        if denominator.iter().chain([numerator]).all(|term| columns.contains(term)) {
            let rows = catalog.read(*source, dates).await?.concat()?;
            return gather(&rows, definition.subject_column(), numerator, denominator.as_deref());
        }
        let sql = format!(
            "select {}, {numerator} as numerator, {} as denominator from {source} where date between $first and $last",
            source.key().join(", "),
            denominator.as_deref().unwrap_or("1"),
        );
        let rows = catalog.query(&sql, &[("first", (*dates.start()).into()), ("last", (*dates.end()).into())]).await?;
        gather(&rows.concat()?, definition.subject_column(), "numerator", Some("denominator"))
    };
    let series = read.await.context(|| format!("could not compute the metric {}", definition.name))?;
    Ok(Panel { definition: definition.clone(), series })
}

/// The metric for whole games, from the best report that has it. None if no published report does.
pub async fn game_panel(catalog: &Catalog, metric: &str, dates: RangeInclusive<Date>) -> Result<Option<Panel>> {
    for source in PREFERRED {
        let Some(definition) = Definition::find(&catalog.workspace().config, metric, source)? else { continue };
        // One player tries many levels, so their totals are not the game's.
        if definition.is_available(catalog) && !(source == Source::Levels && definition.kind == Kind::Total) {
            return Ok(Some(panel(catalog, &definition, dates).await?.by_game()));
        }
    }
    Ok(None)
}

fn gather(
    rows: &RecordBatch,
    subject: Option<&str>,
    numerator: &str,
    denominator: Option<&str>,
) -> Result<Vec<Series>> {
    let column = |name: &str, kind| {
        let column = rows.column_by_name(name).ok_or_else(|| Error::failed(format!("there is no column {name}")))?;
        Ok::<_, Error>(cast(column, &kind)?)
    };
    let (dates, games) = (column("date", DataType::Date32)?, column("game", DataType::Utf8)?);
    let subjects = subject.map(|name| column(name, DataType::Utf8)).transpose()?;
    let above = column(numerator, DataType::Float64)?;
    let below = denominator.map(|name| column(name, DataType::Float64)).transpose()?;
    let (dates, games, above) =
        (dates.as_primitive::<Date32Type>(), games.as_string::<i32>(), above.as_primitive::<Float64Type>());
    let subjects = subjects.as_ref().map(|column| column.as_string::<i32>());
    let below = below.as_ref().map(|column| column.as_primitive::<Float64Type>());

    let mut found: foldhash::HashMap<_, Vec<Point>> = Default::default();
    for row in (0..rows.num_rows()).filter(|&row| above.is_valid(row) && below.is_none_or(|terms| terms.is_valid(row)))
    {
        let below = below.map_or(1.0, |terms| terms.value(row));
        if let Some(point) = dates.value_as_date(row).and_then(|date| Point::new(date, above.value(row), below)) {
            found.entry((games.value(row), subjects.map(|names| names.value(row)))).or_default().push(point);
        }
    }
    let mut found: Vec<_> = found.into_iter().collect();
    found.sort_unstable_by_key(|(names, _)| *names);
    let series = found.into_iter().map(|((game, subject), mut points)| {
        points.sort_by_key(|point| point.date);
        Series { game: game.into(), subject: subject.map(String::from), points }
    });
    Ok(series.collect())
}
