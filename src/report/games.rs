//! Each game's headline figure, how it compares with the usual, and its trend.

use serde::Serialize;

use super::chart::Trend;
use crate::catalog::{Catalog, quote_text};
use crate::domain::{Change, Date, GameId, Source, add_days};
use crate::error::Result;
use crate::ledger::batches::Batch;
use crate::ledger::findings::Finding;
use crate::metrics::{self, Definition, HISTORY_DAYS, Kind, Panel, Series};

const TREND_DAYS: i64 = 28;
/// How many of its own spreads a figure must stray before the report calls it unusual.
const UNUSUAL: f64 = 3.0;

#[derive(Debug, Default, Serialize)]
pub(super) struct Games {
    /// The day that the figures are for: the report's, or the last one published before it.
    date: Option<Date>,
    is_holiday: bool,
    batch: Option<Batch>,
    query: Option<String>,
    /// Those with findings first, by rank, and then by size.
    rows: Vec<Row>,
}

#[derive(Debug, Serialize)]
struct Row {
    #[serde(flatten)]
    trend: GameTrend,
    players: Option<f64>,
    finding: Option<Finding>,
}

/// One metric of one game, up to one day.
#[derive(Debug, Serialize)]
pub struct GameTrend {
    game: GameId,
    metric: String,
    is_share: bool,
    value: Option<f64>,
    /// Against the baseline, as a fraction of it.
    change: Option<f64>,
    /// Set only where the change is unusual.
    is_better: Option<bool>,
    chart: Trend,
}

impl Games {
    pub(super) async fn gather(catalog: &Catalog, night: Date) -> Result<Self> {
        let batch = catalog.state().published_by(night).await?;
        let last = Source::TIERS.into_iter().filter_map(|source| catalog.dates(source)).map(|(_, last)| last).max();
        let Some(date) = last.zip(batch.as_ref()).map(|(last, batch)| last.min(batch.date)) else {
            return Ok(Self::default());
        };
        let mut headline = None;
        for metric in [&catalog.workspace().config.north_star, "players", "clear_rate", "win_rate"] {
            headline = with_baseline(catalog, metric, date).await?.filter(|panel| !panel.series.is_empty());
            if headline.is_some() {
                break;
            }
        }
        let Some(panel) = headline else { return Ok(Self::default()) };
        let players = metrics::game_panel(catalog, "players", date..=date).await?;
        let (changes, findings) = (catalog.changes().await?, catalog.state().findings_on(night).await?);
        let row = |series: &Series| {
            Some(Row {
                trend: GameTrend::new(catalog, &panel.definition, series, date, &changes)?,
                players: players.as_ref().and_then(|panel| Some(panel.find(&series.game, None)?.on(date)?.value)),
                finding: findings.iter().find(|finding| finding.game == series.game).cloned(),
            })
        };
        let open = panel.series.iter().filter(|series| catalog.workspace().config.is_open(&series.game, date));
        let mut rows: Vec<Row> = open.filter_map(row).collect();
        let order = |row: &Row| {
            (row.finding.as_ref().map_or(u32::MAX, |finding| finding.rank), -row.players.unwrap_or_default() as i64)
        };
        rows.sort_by_key(order);
        let is_holiday = catalog.workspace().config.is_holiday(date);
        Ok(Self {
            date: Some(date),
            is_holiday,
            batch,
            query: Some(game_query(&panel.definition, None, date, date)),
            rows,
        })
    }
}

impl GameTrend {
    /// None if no published report has the metric for this game lately.
    pub async fn gather(
        catalog: &Catalog,
        game: &GameId,
        metric: &str,
        date: Date,
        changes: &[Change],
    ) -> Result<Option<Self>> {
        let Some(mut panel) = recent(catalog, metric, date).await? else { return Ok(None) };
        panel.series.retain(|series| series.game == *game);
        let panel = metrics::baseline(catalog, panel).await?;
        Ok(panel.series.first().and_then(|series| Self::new(catalog, &panel.definition, series, date, changes)))
    }

    fn new(catalog: &Catalog, metric: &Definition, series: &Series, date: Date, changes: &[Change]) -> Option<Self> {
        let days = series.between(add_days(date, 1 - TREND_DAYS)..=date);
        let days: Vec<(Date, f64)> = days.iter().map(|point| (point.date, point.value)).collect();
        let changes = changes.iter().filter(|change| change.game == series.game);
        let (point, better) = (series.on(date), catalog.workspace().config.better(&metric.name));
        let unusual = point.and_then(|point| point.surprise()).filter(|surprise| surprise.abs() >= UNUSUAL);
        Some(Self {
            game: series.game.clone(),
            metric: metric.name.clone(),
            is_share: metric.kind == Kind::Share,
            value: point.map(|point| point.value),
            change: point.and_then(|point| point.change()),
            is_better: unusual.map(|surprise| surprise * better.sign() > 0.0),
            chart: Trend::new(&days, date, changes.map(|change| (change.date, change.summary.clone())))?,
        })
    }
}

async fn recent(catalog: &Catalog, metric: &str, date: Date) -> Result<Option<Panel>> {
    metrics::game_panel(catalog, metric, add_days(date, -HISTORY_DAYS.max(TREND_DAYS))..=date).await
}

async fn with_baseline(catalog: &Catalog, metric: &str, date: Date) -> Result<Option<Panel>> {
    let Some(panel) = recent(catalog, metric, date).await? else { return Ok(None) };
    metrics::baseline(catalog, panel).await.map(Some)
}

/// SQL that gives a metric's figures by game and day, as the trends show them.
pub fn game_query(metric: &Definition, game: Option<&GameId>, from: Date, to: Date) -> String {
    let value =
        if metric.denominator.is_some() { metric.aggregate_sql() } else { format!("sum({})", metric.numerator) };
    let game = game.map(|game| format!(" and game = {}", quote_text(game))).unwrap_or_default();
    format!(
        "select date, game, {value} as value from {} where date between '{from}' and '{to}'{game} group by date, game order by date, game",
        metric.source
    )
}
