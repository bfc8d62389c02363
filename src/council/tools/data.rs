//! The analysts, SQL and the change log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Desk, lines};
use crate::agent::Tool;
use crate::analysis::{self, Analyst};
use crate::domain::{Change, Date, Experiment, GameId, Source, add_days};
use crate::error::{Error, Result};
use crate::ledger::findings::Finding;

const TIMELINE_DAYS: i64 = 60;
const LARGEST_RESULT: usize = 8 << 20;
const GLOSSARY: &str = "`prior_players` played the day before, and `retained` are those of them who came back: \
    retention is retained / prior_players. Of a level's `players`, `cleared` cleared it and `quit` left on failing it. \
    A null is unknown, not zero. A batch's warnings are in `batch_versions`.\n";

pub(super) fn tools(desk: &Desk) -> Vec<Tool> {
    let tools = [
        desk.tool("findings", "The analysts' ranked findings for a night, each with evidence that the gate accepts.", findings),
        desk.tool("run_analyst", "Run the analysts now. Also says what a missing column kept them from checking.", run_analyst),
        desk.tool("describe_views", "The SQL views and their columns.", describe_views),
        desk.tool(
            "sql",
            "Run one read-only query (Apache DataFusion SQL) over the views; at most 1,000 rows. The first line of the \
             result names the columns. Ids, levels too, are text. Dividing integers rounds down, so write `a * 1.0 / b`. \
             `players` is distinct by day: its sum across days can be the denominator of a rate, but is no count of people.",
            sql,
        ),
        desk.tool("timeline", "A game's changes and versions, and its experiments, in order of date.", timeline),
    ];
    tools.map(Tool::read_only).into()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Findings {
    /// Default: every game.
    game: Option<GameId>,
    /// Default: the latest published day.
    date: Option<Date>,
}

impl Desk {
    /// A day can be published without being analysed, so having none on record does not show that it was calm.
    pub(super) async fn findings(&self, date: Date) -> Result<Vec<Finding>> {
        let recorded = self.catalog.state().findings_on(date).await?;
        if recorded.is_empty() {
            return Ok(analysis::examine(&self.catalog, date, None, None).await?.findings);
        }
        Ok(recorded)
    }
}

async fn findings(desk: Desk, Findings { game, date }: Findings) -> Result<String> {
    desk.require_game(game.as_ref()).await?;
    let findings = desk.findings(desk.reported_day(date)?).await?;
    lines(findings.iter().filter(|finding| game.as_ref().is_none_or(|game| *game == finding.game)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RunAnalyst {
    /// Default: all of them.
    analyst: Option<Analyst>,
    /// Default: every game.
    game: Option<GameId>,
    /// The last day to look at. Default: the latest published.
    date: Option<Date>,
}

async fn run_analyst(desk: Desk, RunAnalyst { analyst, game, date }: RunAnalyst) -> Result<String> {
    desk.require_game(game.as_ref()).await?;
    lines([analysis::examine(&desk.catalog, desk.reported_day(date)?, analyst, game.as_ref()).await?])
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DescribeViews {
    /// The views whose columns you want. Default: the names of all, and the columns of the reports.
    #[serde(default)]
    views: Vec<String>,
}

async fn describe_views(desk: Desk, DescribeViews { mut views }: DescribeViews) -> Result<String> {
    let mut text = String::new();
    if views.is_empty() {
        let names = desk.limited.view_names().into_iter().filter(|name| !name.ends_with("_history"));
        text = format!("Views: {}\n", itertools::join(names, ", ")) + GLOSSARY;
        views = ["placements", "games", "levels", "changes", "experiments"].map(String::from).into();
    }
    for view in views {
        let query = format!("select * from {}", crate::catalog::quote_name(&view));
        let plan = desk.limited.plan(&query, &[]).await?;
        let source = Source::TIERS.into_iter().find(|tier| tier.to_string() == view);
        let columns = plan.schema().fields().iter().map(|field| {
            let is_absent = source.is_some_and(|source| !desk.catalog.has_column(source, field.name()));
            format!("{} {}{}", field.name(), field.data_type(), if is_absent { " (not reported)" } else { "" })
        });
        text += &format!("{view}: {}\n", itertools::join(columns, ", "));
    }
    Ok(text
        + &desk
            .reported_day(None)
            .map_or_else(|none| none.message, |day| format!("The latest published day is {day}.")))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Sql {
    query: String,
}

async fn sql(desk: Desk, Sql { query }: Sql) -> Result<String> {
    let table = desk.limited.query(&query, &[]).await?;
    let columns = table.batches.iter().flat_map(|batch| batch.columns());
    let bytes: Result<usize, _> = columns.map(|column| column.to_data().get_slice_memory_size()).sum();
    if bytes? > LARGEST_RESULT {
        return Err(Error::refused("the result is too large").hint("select fewer rows or shorter columns"));
    }
    Ok(format!("{}\n{}", lines([table.column_names()])?, lines(table.cells()?)?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Timeline {
    game: GameId,
    /// Default: 60 days before the latest published day.
    from: Option<Date>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Change(Change),
    Experiment(Experiment),
}

async fn timeline(desk: Desk, Timeline { game, from }: Timeline) -> Result<String> {
    desk.require_game(Some(&game)).await?;
    let from = from.unwrap_or(add_days(desk.latest, -TIMELINE_DAYS));
    let changes = desk.catalog.changes().await?.into_iter().filter(|change| change.game == game && change.date >= from);
    let experiments =
        desk.catalog.experiments().await?.into_iter().filter(|row| row.game == game && row.end_date >= from);
    let mut events: Vec<_> = (changes.map(|change| (change.date, Event::Change(change))))
        .chain(experiments.map(|row| (row.start_date, Event::Experiment(row))))
        .collect();
    events.sort_by_key(|(date, _)| *date);
    lines(events.iter().map(|(_, event)| event))
}
