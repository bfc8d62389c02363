//! A sound batch to start from, ways to edit it, and the gate without the rest of the night.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use chrono::Datelike;
use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use reckon::catalog::Catalog;
use reckon::domain::{BatchState, Date, add_days};
use reckon::intake::{self, Judgement};
use reckon::ledger::batches::{BatchVersion, Problem};
use reckon::workspace::Workspace;

use crate::support::{Site, date};

pub const GAMES: [&str; 3] = ["bubble", "tetra", "zuma"];

/// Day 0 is 1 March 2026, which is "yesterday" on a site's clock.
pub fn day(offset: i64) -> Date {
    add_days(date("2026-03-01"), offset)
}

/// Each source's CSV, as a header and rows of cells.
#[derive(Clone, Default)]
pub struct Files(BTreeMap<&'static str, Vec<Vec<String>>>);

impl Files {
    /// The three reports for three games, with a weekly rhythm and noise. A day is the same in any batch.
    pub fn sound(days: RangeInclusive<i64>) -> Self {
        let mut games = "date,game,players,new_players,prior_players,retained,play_seconds,ad_views,revenue".to_owned();
        let mut placements = "date,game,placement,players,impressions".to_owned();
        let mut levels = "date,game,level,players,cleared,attempts,wins,quit".to_owned();
        for (offset, (index, game)) in days.cartesian_product(GAMES.into_iter().enumerate()) {
            let mut rng = rand::rngs::StdRng::seed_from_u64((offset + 1000) as u64 * 10 + index as u64);
            let mut about = |size: f64| (size * rng.random_range(0.97..1.03)).round();
            let date = day(offset);
            let weekend = if date.weekday().num_days_from_monday() > 4 { 1.2 } else { 1.0 };
            let n = about(10_000.0 * (index + 1) as f64 * weekend);
            let figures = [0.1, 1.0, 0.4, 600.0, 3.0].map(|rate| about(n * rate));
            games += &format!("\n{date},{game},{n},{},{}", figures.iter().join(","), about(n * 5.0) / 100.0);
            let (feed, search) = (about(n * 0.5), about(n * 0.3));
            for (placement, players) in [("feed", feed), ("search", search), ("share", n - feed - search)] {
                placements += &format!("\n{date},{game},{placement},{players},{}", about(players * 8.0));
            }
            for level in 1..=8 {
                let players = about(n * 0.5 / f64::from(level));
                let figures = [0.8, 2.0, 0.9, 0.05].map(|rate| about(players * rate));
                levels += &format!("\n{date},{game},{level},{players},{}", figures.iter().join(","));
            }
        }
        Self::default().with("games", &games).with("placements", &placements).with("levels", &levels)
    }

    pub fn with(mut self, source: &'static str, csv: &str) -> Self {
        self.0.insert(source, csv.lines().map(|line| line.trim().split(',').map(String::from).collect()).collect());
        self
    }

    pub fn without(mut self, source: &str) -> Self {
        self.0.remove(source);
        self
    }

    pub fn only(mut self, source: &str) -> Self {
        self.0.retain(|name, _| *name == source);
        self
    }

    /// Edits a source's lines; the header is the first.
    pub fn lines(mut self, source: &str, edit: impl FnOnce(&mut Vec<Vec<String>>)) -> Self {
        edit(self.0.get_mut(source).unwrap());
        self
    }

    /// Sets one cell. Lines count from 1, as messages count them.
    pub fn set(self, source: &str, line: usize, column: &str, value: impl ToString) -> Self {
        self.lines(source, |lines| {
            let column = position(lines, column);
            lines[line - 1][column] = value.to_string();
        })
    }

    /// Rewrites a column in the rows that have the cell `having`, or in all rows if that is empty.
    pub fn map(self, source: &str, having: &str, column: &str, edit: impl Fn(&str) -> String) -> Self {
        self.lines(source, |lines| {
            let column = position(lines, column);
            for row in lines[1..].iter_mut().filter(|row| having.is_empty() || row.iter().any(|cell| cell == having)) {
                row[column] = edit(&row[column]);
            }
        })
    }

    pub fn scale(self, source: &str, having: &str, column: &str, factor: f64) -> Self {
        self.map(source, having, column, |cell| (cell.parse::<f64>().unwrap() * factor).round().to_string())
    }

    /// Scales every figure of one game, as a change in its traffic would.
    pub fn traffic(mut self, game: &str, factor: f64) -> Self {
        for (source, lines) in self.0.clone() {
            for column in
                lines[0].iter().filter(|name| !["date", "game", "placement", "level"].contains(&name.as_str()))
            {
                self = self.scale(source, game, column, factor);
            }
        }
        self
    }

    pub fn drop_rows(self, source: &str, having: &str) -> Self {
        self.lines(source, |lines| lines.retain(|row| row.iter().all(|cell| cell != having)))
    }

    pub fn drop_game(self, game: &str) -> Self {
        self.0.clone().into_keys().fold(self, |files, source| files.drop_rows(source, game))
    }

    pub fn drop_column(self, source: &str, column: &str) -> Self {
        self.lines(source, |lines| {
            let column = position(lines, column);
            lines.iter_mut().for_each(|row| drop(row.remove(column)));
        })
    }

    pub fn csv(&self, source: &str) -> String {
        self.0[source].iter().map(|row| row.join(",") + "\n").collect()
    }

    /// Makes these the only files of the day's batch.
    pub fn write(&self, site: &Site, offset: i64) {
        let _ = std::fs::remove_dir_all(site.path(&format!("inbox/{}", day(offset))));
        for source in self.0.keys() {
            site.write(&format!("inbox/{}/{source}.csv", day(offset)), self.csv(source));
        }
    }
}

fn position(lines: &[Vec<String>], column: &str) -> usize {
    lines[0].iter().position(|name| name == column).unwrap()
}

/// Judges a date's files and commits the outcome. None if they are unchanged.
pub async fn judge(workspace: &Workspace, date: Date) -> Option<BatchVersion> {
    let state = workspace.ledger.state().await.unwrap();
    let offer = intake::offer(workspace, &state, date).await.unwrap().unwrap();
    let (version, effects) = match intake::judge(workspace, &state, &offer).await.unwrap() {
        Judgement::Unchanged => return None,
        Judgement::Refused(refusal) => (refusal.version.clone(), refusal.effects(&state)),
        Judgement::Sound(sound) => (sound.version.clone(), sound.publish(workspace, 0).await.unwrap()),
    };
    workspace.ledger.commit("judge", effects).await.unwrap();
    Some(version)
}

pub struct Gate {
    pub site: Site,
    pub workspace: Workspace,
}

impl Gate {
    pub async fn new(config: &str) -> Self {
        let site = Site::with_config(config);
        Self { workspace: site.open().await, site }
    }

    /// With three sound weeks published, up to the day before day 0.
    pub async fn with_history(config: &str) -> Self {
        let gate = Self::new(config).await;
        gate.passes(-1, Files::sound(-21..=-1)).await;
        gate
    }

    pub async fn offer(&self, offset: i64, files: Files) -> Option<BatchVersion> {
        files.write(&self.site, offset);
        judge(&self.workspace, day(offset)).await
    }

    /// Gives the warnings.
    pub async fn passes(&self, offset: i64, files: Files) -> Vec<Problem> {
        let version = self.offer(offset, files).await.unwrap();
        assert_eq!(version.state, BatchState::Published, "{}", intake::refusal_error(&version));
        version.warnings
    }

    /// Gives the problems.
    pub async fn refuses(&self, offset: i64, files: Files) -> Vec<Problem> {
        let version = self.offer(offset, files).await.unwrap();
        assert_eq!(version.state, BatchState::Refused, "{}", version.warnings.iter().join("\n"));
        version.problems
    }

    pub async fn retract(&self, offset: i64) {
        let state = self.workspace.ledger.state().await.unwrap();
        let effects = intake::retract(&self.workspace, &state, day(offset), 0, "tester", "wrong").await.unwrap();
        self.workspace.ledger.commit("retract", effects).await.unwrap();
    }

    pub async fn catalog(&self) -> Catalog {
        Catalog::open(&self.workspace, &self.workspace.ledger.state().await.unwrap()).await.unwrap()
    }

    /// The first cell of a query's answer.
    pub async fn value(&self, sql: &str) -> serde_json::Value {
        self.catalog().await.query(sql, &[]).await.unwrap().cells().unwrap()[0][0].clone()
    }
}

pub fn rules(problems: &[Problem]) -> Vec<&str> {
    problems.iter().map(|problem| problem.rule.as_str()).sorted().dedup().collect()
}
