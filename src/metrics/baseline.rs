//! What the days before each figure led one to expect. Medians throughout, so a bad day moves nothing.

use chrono::Datelike;
use polars::prelude::{DataFrame, Expr, IntoLazy, NULL, PolarsResult, RollingOptionsFixedWindow, col, df, lit, when};

use super::{Definition, Kind, Panel, Series};
use crate::catalog::Catalog;
use crate::config::Config;
use crate::domain::{Date, add_days};
use crate::error::{Error, Result};
use crate::ledger::batches::BaselineReset;

/// A baseline uses no more than this many days before its own.
pub const HISTORY_DAYS: i64 = SPREAD_DAYS as i64 + 7;
const LEVEL_DAYS: usize = 14;
const SPREAD_DAYS: usize = 28;
/// Days that can be compared with the week before, so there is no baseline in a series' first two weeks.
const WARM_UP_PAIRS: usize = 7;
/// Launch traffic says little about the weeks after it.
const LAUNCH_DAYS: i64 = 7;
/// 1.4826 / √2 turns the median absolute difference of two days into one day's standard deviation.
/// The expected value is itself estimated, which adds about a fifth.
const SPREAD_PER_DIFFERENCE: f64 = 1.4826 / std::f64::consts::SQRT_2 * 1.2;
/// As a share of the expected value, so that a series that never moved is not startled by a rounding.
const LEAST_SPREAD: f64 = 0.005;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Baseline {
    /// The median of the two weeks before, for this weekday, without holidays.
    pub expected: f64,
    /// The standard deviation of an ordinary day around `expected`; never less than sampling noise.
    pub spread: f64,
}

/// Fills in each point's `holiday`, `weekday_factor` and `baseline`. For a full history behind a
/// day, the panel must begin [`HISTORY_DAYS`] before it.
pub async fn baseline(catalog: &Catalog, panel: Panel) -> Result<Panel> {
    baselines(catalog, vec![panel]).await?.pop().ok_or_else(|| Error::failed("a panel was lost"))
}

/// The same for several panels, for little more than the cost of one.
pub async fn baselines(catalog: &Catalog, mut panels: Vec<Panel>) -> Result<Vec<Panel>> {
    if panels.iter().all(|panel| panel.series.is_empty()) {
        return Ok(panels);
    }
    let (config, resets) = (catalog.workspace().config.clone(), catalog.state().all::<BaselineReset>().await?);
    tokio::task::spawn_blocking(move || fill(&mut panels, &config, &resets).map(|()| panels)).await?
}

/// Every series end to end, a row for each calendar day. A gap longer than any window lies between
/// two series, and at a reset, so one pass of each rolling window serves them all.
#[derive(Default)]
struct Grid {
    /// Null where the day is missing or is no guide to others.
    values: Vec<Option<f64>>,
    /// One number for each weekday of each stretch.
    weekdays: Vec<u32>,
    stretches: u32,
}

impl Grid {
    /// Adds a day, and gives its row. `previous` is the day before it in the same stretch.
    fn push(&mut self, previous: Option<Date>, date: Date, value: Option<f64>) -> usize {
        let skipped =
            previous.map_or(HISTORY_DAYS, |previous| ((date - previous).num_days() - 1).clamp(0, HISTORY_DAYS));
        self.stretches += u32::from(previous.is_none());
        let row = self.values.len() + skipped as usize;
        self.values.resize(row, None);
        self.weekdays.resize(row, 0);
        self.values.push(value);
        self.weekdays.push(self.stretches * 7 + date.weekday().num_days_from_monday());
        row
    }
}

fn fill(panels: &mut [Panel], config: &Config, resets: &[BaselineReset]) -> Result<()> {
    let (mut grid, mut points) = (Grid::default(), Vec::new());
    for Panel { definition, series } in panels {
        for Series { game, points: days, .. } in series {
            let launched = config.games.get(game).and_then(|game| game.launched);
            let settled = launched.map_or(Date::MIN, |day| add_days(day.0, LAUNCH_DAYS));
            let resets = resets.iter().filter(|reset| reset.game == *game && reset.source == definition.source);
            let resets: Vec<_> = resets.filter(|reset| definition.columns.contains(&reset.field)).collect();
            let mut previous = None;
            for point in days {
                point.holiday = config.is_holiday(point.date);
                previous =
                    previous.filter(|day| !resets.iter().any(|reset| *day < reset.date && reset.date <= point.date));
                let is_guide = !point.holiday && point.date >= settled;
                let row = grid.push(previous, point.date, is_guide.then_some(point.value));
                previous = Some(point.date);
                points.push((row, point, &*definition));
            }
        }
    }

    let frame = roll(grid)?;
    let column = |name| frame.column(name)?.f64();
    let (factors, levels, differences) = (column("factor")?, column("level")?, column("difference")?);
    for (row, point, definition) in points {
        point.weekday_factor = factors.get(row).unwrap_or(1.0);
        point.baseline = levels.get(row).zip(differences.get(row)).map(|(level, difference)| {
            let expected = level * point.weekday_factor;
            let observed = SPREAD_PER_DIFFERENCE * difference * point.weekday_factor;
            let sampled = sampling_noise(definition, expected, point.denominator);
            Baseline { expected, spread: observed.max(sampled).max(LEAST_SPREAD * expected.abs()) }
        });
    }
    Ok(())
}

fn roll(grid: Grid) -> PolarsResult<DataFrame> {
    let median = |of: Expr, window_size, min_periods, center| {
        of.rolling_median(RollingOptionsFixedWindow { window_size, min_periods, center, ..Default::default() })
    };
    let before = |of: Expr, days, least| median(of.shift(lit(1)), days, least, false);
    // A centred week needs five days, so the last day has no say in its own weekday's factor.
    let ratio = col("value") / median(col("value"), 7, 5, true);
    let usable = col("ratio").is_finite().and(col("ratio").gt(lit(0.0)));
    let step = col("adjusted") - col("adjusted").shift(lit(7));
    df!("value" => grid.values, "weekday" => grid.weekdays)?
        .lazy()
        .with_column(ratio.alias("ratio"))
        .with_column(when(usable).then(col("ratio")).otherwise(lit(NULL)).alias("ratio"))
        .with_column(
            when(col("ratio").count().over([col("weekday")])?.gt(lit(1)))
                .then(col("ratio").median().over([col("weekday")])?)
                .otherwise(lit(1.0))
                .alias("factor"),
        )
        .with_column((col("value") / col("factor")).alias("adjusted"))
        .with_column(step.alias("step"))
        .select([
            col("factor"),
            before(col("adjusted"), LEVEL_DAYS, 5).alias("level"),
            before(
                when(col("step").lt(lit(0.0))).then(-col("step")).otherwise(col("step")),
                SPREAD_DAYS,
                WARM_UP_PAIRS,
            )
            .alias("difference"),
        ])
        .collect()
}

/// Binomial for a share and Poisson for a count of players. The noise of an amount cannot be known from its mean.
fn sampling_noise(definition: &Definition, expected: f64, trials: f64) -> f64 {
    match definition.kind {
        Kind::Share => ((expected * (1.0 - expected)).max(1.0 / trials) / trials).sqrt(),
        Kind::Total if definition.numerator == "players" => expected.max(1.0).sqrt(),
        Kind::Total | Kind::Ratio => 0.0,
    }
}
