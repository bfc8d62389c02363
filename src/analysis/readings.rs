//! The panels that a night examines: every metric that the reports allow, over a bounded window.

use std::cmp::Ordering;
use std::ops::RangeInclusive;
use std::sync::Arc;

use itertools::Itertools;

use super::scan::{Line, Scan};
use crate::catalog::Catalog;
use crate::config::Config;
use crate::domain::{Date, GameId, Source, Tier, add_days};
use crate::error::Result;
use crate::metrics::{self, Definition, Kind, Panel, Point, Series};

/// The days of history behind the earliest onset.
const BEFORE_DAYS: i64 = 28;
/// The share of a level's players who left on failing it.
pub(super) const QUIT_RATE: &str = "quit_rate";
/// The next level's players over a level's own, for reports that say nothing of outcomes.
pub(super) const PASS_RATE: &str = "pass_rate";
/// What tells how hard a level is, the most direct first.
pub(super) const DIFFICULTY: [&str; 4] = ["clear_rate", "win_rate", QUIT_RATE, PASS_RATE];

pub(super) struct Panels {
    pub by_tier: Vec<(Tier, Panel)>,
    /// Read for sizes only: a level's traffic follows from the levels before it.
    level_players: Option<Panel>,
}

pub(super) struct Readings {
    pub config: Arc<Config>,
    pub date: Date,
    pub scans: Vec<Scan>,
    /// Whether any logged change has a lever. If so, one without is taken to have touched none of them.
    pub levers_are_logged: bool,
    level_players: Option<Panel>,
}

impl Panels {
    pub async fn load(catalog: &Catalog, date: Date) -> Result<Self> {
        let config = &catalog.workspace().config;
        let dates = add_days(date, 1 - BEFORE_DAYS - i64::from(config.analysis.lookback_days))..=date;
        let mut panels = Self { by_tier: Vec::new(), level_players: None };
        for tier in [Tier::Game, Tier::Placement, Tier::Level] {
            let mut definitions = Definition::all(config, tier.source())?;
            definitions.extend((tier == Tier::Level && !config.metrics.contains_key(QUIT_RATE)).then(quit_rate));
            for definition in definitions.iter().filter(|definition| definition.is_available(catalog)) {
                let panel = metrics::panel(catalog, definition, dates.clone()).await?;
                panels.add(catalog, tier, panel).await?;
            }
        }
        let has_outcomes = panels.by_tier.iter().any(|(tier, panel)| *tier == Tier::Level && is_difficulty(panel));
        let passing = panels.level_players.as_ref().filter(|_| !has_outcomes).map(pass_rates);
        panels.by_tier.extend(passing.map(|panel| (Tier::Level, panel)));
        Ok(panels)
    }

    /// Adds a panel and, if no report so far has its metric for whole games, its subjects' sum.
    async fn add(&mut self, catalog: &Catalog, tier: Tier, panel: Panel) -> Result<()> {
        let definition = &panel.definition;
        if tier == Tier::Level && definition.name == "players" {
            self.level_players = Some(panel);
            return Ok(());
        }
        let is_alike =
            |other: &Panel| other.definition.name == definition.name || (is_difficulty(other) && is_difficulty(&panel));
        let is_covered = self.by_tier.iter().any(|(tier, other)| *tier == Tier::Game && is_alike(other));
        let adds_up = tier == Tier::Placement || (tier == Tier::Level && definition.kind != Kind::Total);
        if adds_up && !is_covered {
            self.by_tier.push((Tier::Game, metrics::baseline(catalog, panel.by_game()).await?));
        }
        // Levels are many, and share their game's weekly rhythm, which their siblings take out.
        let panel = if tier == Tier::Level { panel } else { metrics::baseline(catalog, panel).await? };
        self.by_tier.push((tier, panel));
        Ok(())
    }
}

impl Readings {
    pub fn new(config: Arc<Config>, date: Date, panels: Panels, levers_are_logged: bool) -> Self {
        let scans = panels.by_tier.into_iter().map(|(tier, panel)| Scan::new(panel, tier, &config)).collect();
        Self { config, date, scans, levers_are_logged, level_players: panels.level_players }
    }

    pub fn scan(&self, tier: Tier, metric: &str) -> Option<&Scan> {
        self.scans.iter().find(|scan| scan.tier == tier && scan.panel.definition.name == metric)
    }

    pub fn lines<'a>(&'a self, tier: Tier, metric: &str, game: &GameId) -> Vec<Line<'a>> {
        self.scan(tier, metric).into_iter().flat_map(|scan| scan.lines_of(game)).collect()
    }

    pub fn game_line(&self, metric: &str, game: &GameId) -> Option<Line<'_>> {
        self.lines(Tier::Game, metric, game).pop()
    }

    /// Another metric of the same game and subject.
    pub fn beside(&self, line: Line<'_>, metric: &str) -> Option<Line<'_>> {
        self.scan(line.tier, metric)?.lines_of(line.game()).find(|other| other.subject() == line.subject())
    }

    pub fn level_players(&self, game: &GameId, level: &str) -> Option<(&Definition, &Series)> {
        let panel = self.level_players.as_ref()?;
        Some((&panel.definition, panel.find(game, Some(level))?))
    }

    /// The players of a line's game or subject on an average one of these days.
    pub fn players(&self, line: Line<'_>, dates: &RangeInclusive<Date>) -> f64 {
        let series = match (line.tier, line.subject()) {
            (Tier::Level, Some(level)) => self.level_players(line.game(), level).map(|(_, series)| series),
            _ => self.beside(line, "players").map(|players| players.series),
        };
        series.and_then(|series| series.pooled(dates.clone())).unwrap_or_else(|| line.daily_base(dates))
    }

    /// Whether the game is open and the series has a figure from the last three days.
    pub fn is_current(&self, line: Line<'_>) -> bool {
        let is_fresh = line.series.points.last().is_some_and(|point| point.date >= add_days(self.date, -2));
        is_fresh && self.config.is_open(line.game(), self.date)
    }
}

/// Levels in the order that they are played: `2` before `10`, and `w1-9` before `w1-10`.
pub(super) fn play_order(a: &Series, b: &Series) -> Ordering {
    fn parts(series: &Series) -> impl Iterator<Item = Result<(usize, &[u8]), &[u8]>> {
        let name = series.subject.as_deref().unwrap_or_default().as_bytes();
        name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(|part| {
            let digits = &part[part.iter().take_while(|byte| **byte == b'0').count()..];
            if part.iter().all(u8::is_ascii_digit) { Ok((digits.len(), digits)) } else { Err(part) }
        })
    }
    parts(a).cmp(parts(b))
}

fn is_difficulty(panel: &Panel) -> bool {
    DIFFICULTY.contains(&panel.definition.name.as_str())
}

fn quit_rate() -> Definition {
    Definition {
        name: QUIT_RATE.into(),
        source: Source::Levels,
        kind: Kind::Share,
        numerator: "quit".into(),
        denominator: Some("players".into()),
        columns: ["quit", "players"].map(String::from).into(),
    }
}

fn pass_rates(players: &Panel) -> Panel {
    let passing = |(level, next): (&Series, &Series)| {
        let point = |own: &Point| Point::new(own.date, next.on(own.date)?.value, own.value);
        let points = level.points.iter().filter_map(point).collect();
        Series { game: level.game.clone(), subject: level.subject.clone(), points }
    };
    let games = players.series.chunk_by(|a, b| a.game == b.game);
    let series = games.flat_map(|levels| levels.iter().sorted_by(|a, b| play_order(a, b)).tuple_windows().map(passing));
    let definition = Definition { name: PASS_RATE.into(), kind: Kind::Ratio, ..players.definition.clone() };
    Panel { definition, series: series.collect() }
}
