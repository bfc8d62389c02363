//! A seeded portfolio of games that writes an inbox as a warehouse would.
//!
//! Every figure is drawn from the seed, the game and the date, so days can be written in any order
//! and written again. What is planted, and what a bet truly does, never reaches the files.

mod chance;
mod events;
mod files;
mod game;
mod reports;
mod response;
mod trials;

use std::ops::RangeInclusive;

pub use self::chance::Chance;
use self::events::Event;
pub use self::events::{Cause, Effect, Problem};
use self::game::{Dials, Game};
pub use self::response::Treatment;
use self::trials::Trial;
use crate::domain::{Date, GameId};

/// The shape of a portfolio. Problems are planted afterwards, on the [`Portfolio`].
#[derive(Clone, Debug)]
pub struct Scenario {
    pub seed: u64,
    /// The first day. Growth and the team's own experiments count from it.
    pub start: Date,
    pub games: usize,
    /// Levels in each game.
    pub levels: usize,
    /// Players a day in the smallest and the largest game.
    pub players: RangeInclusive<f64>,
    /// Scales the day-to-day noise. At 0 only sampling noise is left.
    pub noise: f64,
    /// Whether some levels have always been far harder than their neighbours.
    pub walls: bool,
    /// Harmless changes in each game, with summaries that sound like causes.
    pub decoys_per_week: f64,
    /// Days between the starts of the team's own experiments. Every third reports per player.
    pub experiment_every: Option<u32>,
    /// Days that move every game.
    pub holidays: Vec<Date>,
    /// Games, by index, that open on a later day.
    pub launches: Vec<(usize, Date)>,
}

impl Scenario {
    /// Twelve games of 30 levels.
    pub fn new(seed: u64, start: Date) -> Self {
        Self {
            seed,
            start,
            games: 12,
            levels: 30,
            players: 8_000.0..=400_000.0,
            noise: 1.0,
            walls: true,
            decoys_per_week: 0.7,
            experiment_every: Some(4),
            holidays: Vec::new(),
            launches: Vec::new(),
        }
    }

    /// Two games of five levels, none of them a wall.
    pub fn small(seed: u64, start: Date) -> Self {
        Self { games: 2, levels: 5, players: 20_000.0..=60_000.0, walls: false, ..Self::new(seed, start) }
    }
}

/// Games are named by their index, largest first; an index past the last game panics.
#[derive(Clone, Debug)]
pub struct Portfolio {
    scenario: Scenario,
    games: Vec<Game>,
    events: Vec<Event>,
    trials: Vec<Trial>,
}

impl Portfolio {
    pub fn new(scenario: Scenario) -> Self {
        let games = (0..scenario.games).map(|index| Game::new(&scenario, index)).collect();
        Self { scenario, games, events: Vec::new(), trials: Vec::new() }
    }

    pub fn games(&self) -> Vec<GameId> {
        self.games.iter().map(|game| game.id.clone()).collect()
    }

    /// The `reckon.toml` that this portfolio's team would write: launches, gates and holidays.
    pub fn config(&self) -> String {
        let mut text = format!("[calendar]\nholidays = [{}]\n", itertools::join(&self.scenario.holidays, ", "));
        for game in &self.games {
            let launched = game.launched.map(|date| format!("launched = {date}\n"));
            let gate = game.gate.map(|level| format!("hard_levels = [{}]\n", level + 1));
            if launched.is_some() || gate.is_some() {
                text += &format!("\n[games.{}]\n{}{}", game.id, launched.unwrap_or_default(), gate.unwrap_or_default());
            }
        }
        text
    }

    /// The portfolio's retention on `date` without noise or calendar, each game weighted by its usual size.
    pub fn true_retention(&self, date: Date) -> f64 {
        let open = || self.games.iter().filter(|game| game.is_open(date));
        let retained: f64 = open().map(|game| game.players * game.retention(&self.dials(game, date))).sum();
        retained / open().map(|game| game.players).sum::<f64>()
    }

    /// Where everything that has happened by `date` leaves a game.
    fn dials(&self, game: &Game, date: Date) -> Dials {
        let mut dials = Dials::new(game);
        for event in self.events.iter().filter(|event| event.game == game.index && event.days.contains(&date)) {
            event.effects.iter().for_each(|effect| dials.turn(*effect));
        }
        dials
    }

    fn chance(&self, about: impl std::fmt::Debug) -> Chance {
        Chance::new(self.scenario.seed, about)
    }
}
