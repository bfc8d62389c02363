//! One game's three daily reports, which reconcile with each other and with the day before.

use chrono::Datelike;
use serde::Serialize;

use super::Portfolio;
use super::game::{Dials, Game};
use crate::domain::{Date, GameId, add_days};

/// Each weekday's share of the weekend's extra play, from Monday.
const WEEK: [f64; 7] = [-0.3, -0.4, -0.35, -0.25, 0.1, 1.0, 0.8];
/// A new game reaches about two thirds of its size in this many days.
const LAUNCH_DAYS: f64 = 5.0;

#[derive(Serialize)]
pub(super) struct PlacementRow {
    date: Date,
    game: GameId,
    placement: &'static str,
    players: u64,
    impressions: u64,
    prior_players: u64,
    retained: u64,
    play_seconds: u64,
}

#[derive(Serialize)]
pub(super) struct GameRow {
    date: Date,
    game: GameId,
    players: u64,
    new_players: u64,
    prior_players: u64,
    retained: u64,
    play_seconds: u64,
    ad_views: u64,
    revenue: f64,
}

#[derive(Serialize)]
pub(super) struct LevelRow {
    date: Date,
    game: GameId,
    level: usize,
    players: u64,
    cleared: u64,
    attempts: u64,
    wins: u64,
    quit: u64,
}

/// The factors that the calendar and the day's luck put on a whole game.
struct Weather {
    traffic: f64,
    retention: f64,
    play: f64,
}

impl Portfolio {
    pub(super) fn reports(&self, game: &Game, date: Date) -> (Vec<PlacementRow>, GameRow, Vec<LevelRow>) {
        let dials = self.dials(game, date);
        let placements = self.placements(game, date, &dials);
        let total = |column: fn(&PlacementRow) -> u64| placements.iter().map(column).sum::<u64>();
        let (players, retained) = (total(|row| row.players), total(|row| row.retained));
        let (mut chance, noise) = (self.chance(("totals", game.index, date)), self.scenario.noise);
        let ad_views = game.ad_views * dials.ad_load * chance.factor(0.015 * noise);
        let revenue = game.revenue * dials.ad_load.powf(0.4) * chance.factor(0.04 * noise);
        let row = GameRow {
            date,
            game: game.id.clone(),
            players,
            new_players: chance.binomial(players - retained, 0.4),
            prior_players: total(|row| row.prior_players),
            retained,
            play_seconds: total(|row| row.play_seconds),
            ad_views: chance.total(players, ad_views, 1.0) as u64,
            revenue: (chance.total(players, revenue, 4.0) * 100.0).round() / 100.0,
        };
        (placements, row, self.levels(game, date, &dials, players))
    }

    fn weather(&self, game: &Game, date: Date) -> Weather {
        let (mut shared, mut own) = (self.chance(("day", date)), self.chance(("day", game.index, date)));
        let mut luck =
            |all: f64, one: f64| shared.factor(all * self.scenario.noise) * own.factor(one * self.scenario.noise);
        let holiday = if self.scenario.holidays.contains(&date) { 1.0 + game.weekend } else { 0.0 };
        let weekend = game.weekend * WEEK[date.weekday().num_days_from_monday() as usize];
        let age = |since: Date| (date - since).num_days() as f64;
        let ramp = game.launched.map_or(1.0, |launched| 1.0 - (-(age(launched) + 1.0) / LAUNCH_DAYS).exp());
        let growth = (game.growth * age(self.scenario.start).min(730.0)).exp();
        Weather {
            traffic: (1.0 + weekend) * (1.0 + 0.25 * holiday) * ramp * growth * luck(0.02, 0.02),
            retention: (1.0 + 0.2 * weekend) * (1.0 - 0.08 * holiday) * luck(0.008, 0.008),
            play: (1.0 + 0.5 * weekend) * (1.0 + 0.1 * holiday) * luck(0.01, 0.012),
        }
    }

    /// Each placement's impressions and players.
    fn entries(&self, game: &Game, date: Date) -> Vec<(u64, u64)> {
        let (dials, noise) = (self.dials(game, date), self.scenario.noise);
        let mut chance = self.chance(("entries", game.index, date));
        let players = game.players * game.traffic(&dials) * self.weather(game, date).traffic;
        let entries = game.placements.iter().enumerate().map(|(index, placement)| {
            let wanted = if game.is_open(date) { players * placement.share * dials.impressions[index] } else { 0.0 };
            let impressions = (wanted / placement.entry_rate * chance.factor(0.02 * noise)) as u64;
            let entry_rate = placement.entry_rate * dials.entry[index] * chance.factor(0.015 * noise);
            (impressions, chance.binomial(impressions, entry_rate))
        });
        entries.collect()
    }

    fn placements(&self, game: &Game, date: Date, dials: &Dials) -> Vec<PlacementRow> {
        let (weather, noise) = (self.weather(game, date), self.scenario.noise);
        let mut chance = self.chance(("placements", game.index, date));
        let retention = game.stickiness(dials) * weather.retention;
        let days = self.entries(game, date).into_iter().zip(self.entries(game, add_days(date, -1)));
        let rows = game.placements.iter().zip(days).map(|(placement, ((impressions, players), (_, prior_players)))| {
            let retention = retention * placement.loyalty * chance.factor(0.005 * noise);
            let play_seconds = game.play_seconds * weather.play * placement.loyalty.sqrt();
            PlacementRow {
                date,
                game: game.id.clone(),
                placement: placement.name,
                players,
                impressions,
                prior_players,
                retained: chance.binomial(prior_players, retention).min(players),
                play_seconds: if players == 0 { 0 } else { chance.total(players, play_seconds, 1.2) as u64 },
            }
        });
        rows.collect()
    }

    fn levels(&self, game: &Game, date: Date, dials: &Dials, game_players: u64) -> Vec<LevelRow> {
        let (mut chance, noise) = (self.chance(("levels", game.index, date)), self.scenario.noise);
        let mut passing = 1.0;
        let rows = game.levels.iter().enumerate().map(|(index, level)| {
            let reach = level.reach * passing * chance.factor(0.02 * noise);
            let players = chance.binomial(game_players, reach.min(0.95));
            let usual = game.clear_rate(index, dials);
            passing *= (usual / level.clear_rate).powf(0.4);
            let odds = usual / (1.0 - usual) * chance.factor(0.04 * noise);
            let cleared = chance.binomial(players, odds / (1.0 + odds));
            let retries =
                chance.binomial(cleared * 4, 0.6 * (1.0 - usual)) + chance.binomial((players - cleared) * 6, 0.4);
            LevelRow {
                date,
                game: game.id.clone(),
                level: index + 1,
                players,
                cleared,
                attempts: players + retries,
                wins: cleared,
                quit: chance.binomial(players - cleared, game.quit_share),
            }
        });
        rows.collect()
    }
}
