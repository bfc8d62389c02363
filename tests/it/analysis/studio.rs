//! A second generator of portfolios, which shares no code or model with the simulator: players
//! carry over from day to day, tiers are split from the top down, noise may linger, level ids may
//! be text, and holidays are in no calendar.

use std::fmt::Write;

use chrono::Datelike;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::{Binomial, StandardNormal};
use reckon::domain::{Date, Source, Tier, add_days};
use reckon::ledger::findings::Finding;
use reckon::sim::Cause;
use reckon::workspace::Workspace;

use crate::support::{Site, date, publish};

/// Each placement's name, share of players, entry rate and retention against the game's.
const PLACEMENTS: [(&str, f64, f64, f64); 3] =
    [("store", 0.5, 0.2, 1.15), ("banner", 0.3, 0.05, 1.05), ("promo", 0.2, 0.08, 0.5)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Noise {
    /// Every figure is its expectation, rounded.
    None,
    Binomial,
    /// Each rate also has this relative spread from day to day.
    Daily(f64),
    /// And a game's luck carries over from one day to the next.
    Lingering(f64),
}

/// A factor on something. Levels count from 1, and placements from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Level(usize, f64),
    AllLevels(f64),
    Entry(usize, f64),
    Shown(usize, f64),
    PlacementRetention(usize, f64),
    /// On ad views, and on retention.
    Ads(f64, f64),
    Retention(f64),
    Revenue(f64),
}

#[derive(Clone, Debug)]
pub struct Studio {
    pub seed: u64,
    pub night: Date,
    pub days: i64,
    /// Each game's players a day. They are named `g0`, `g1` and so on.
    pub sizes: Vec<f64>,
    pub levels: usize,
    pub level_prefix: &'static str,
    pub noise: Noise,
    /// Relative change in retention a day.
    pub drift: f64,
    /// Days before the night, and a factor that each game feels more or less.
    pub holidays: Vec<(i64, f64)>,
    pub without: Vec<&'static str>,
    pub config: String,
    pub faults: Vec<(usize, i64, Fault)>,
    pub changes: String,
}

struct Dice {
    rng: StdRng,
    noise: Noise,
}

impl Dice {
    fn wobble(&mut self) -> f64 {
        match self.noise {
            Noise::Daily(spread) | Noise::Lingering(spread) => spread * self.rng.sample::<f64, _>(StandardNormal),
            Noise::None | Noise::Binomial => 0.0,
        }
    }

    fn part(&mut self, whole: f64, share: f64) -> f64 {
        let share = (share * (1.0 + self.wobble())).clamp(0.0, 1.0);
        match self.noise {
            Noise::None => (whole * share).round(),
            _ => self.rng.sample(Binomial::new(whole as u64, share).unwrap()) as f64,
        }
    }
}

impl Studio {
    /// Five weeks of three games with twelve levels.
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            night: date("2026-03-01"),
            days: 35,
            sizes: vec![40_000.0, 15_000.0, 90_000.0],
            levels: 12,
            level_prefix: "",
            noise: Noise::Daily(0.01),
            drift: 0.0,
            holidays: Vec::new(),
            without: Vec::new(),
            config: String::new(),
            faults: Vec::new(),
            changes: "change_id,date,game,summary,lever,move,level\nc0,2025-01-01,g0,Launch,,,\n".into(),
        }
    }

    /// A fault that began `ago` days before the night, and what a finding should say of it.
    pub fn fault(&mut self, game: usize, ago: i64, fault: Fault) -> Cause {
        self.faults.push((game, ago, fault));
        let (tier, subject) = match fault {
            Fault::Level(level, _) => (Tier::Level, Some(format!("{}{level}", self.level_prefix))),
            Fault::Entry(index, _) | Fault::Shown(index, _) | Fault::PlacementRetention(index, _) => {
                (Tier::Placement, Some(PLACEMENTS[index].0.to_owned()))
            }
            _ => (Tier::Game, None),
        };
        Cause { game: format!("g{game}").into(), tier, subject, onset: add_days(self.night, -ago), change_id: None }
    }

    /// `rest` is the row's summary, lever, move and level.
    pub fn log(&mut self, id: &str, game: usize, ago: i64, rest: &str) {
        writeln!(self.changes, "{id},{},g{game},{rest}", add_days(self.night, -ago)).unwrap();
    }

    /// A fault, and the change `real` that made it.
    pub fn release(&mut self, game: usize, ago: i64, fault: Fault, rest: &str) -> Cause {
        self.log("real", game, ago, rest);
        Cause { change_id: Some("real".into()), ..self.fault(game, ago, fault) }
    }

    pub fn tables(&self) -> Vec<(Source, String)> {
        let mut tables = [
            "date,game,placement,players,impressions,prior_players,retained\n".to_owned(),
            "date,game,players,prior_players,retained,ad_views,revenue\n".to_owned(),
            "date,game,level,players,cleared,attempts,wins\n".to_owned(),
        ];
        (0..self.sizes.len()).for_each(|game| self.write_game(game, &mut tables));
        let tables = Source::TIERS.into_iter().zip(tables).chain([(Source::Changes, self.changes.clone())]);
        let kept = tables.filter(|(source, _)| !self.without.contains(&source.to_string().as_str()));
        kept.map(|(source, csv)| (source, self.without_columns(&csv))).collect()
    }

    fn without_columns(&self, csv: &str) -> String {
        let kept: Vec<bool> =
            csv.lines().next().unwrap().split(',').map(|name| !self.without.contains(&name)).collect();
        let row = |line: &str| {
            itertools::join(line.split(',').zip(&kept).filter(|(_, kept)| **kept).map(|(cell, _)| cell), ",")
        };
        csv.lines().map(|line| row(line) + "\n").collect()
    }

    fn write_game(&self, game: usize, [placements, games, levels]: &mut [String; 3]) {
        let mut dice = Dice { rng: StdRng::seed_from_u64(self.seed * 1000 + game as u64), noise: self.noise };
        let (retention, feeling) = (dice.rng.random_range(0.25..0.5), dice.rng.random_range(0.75..1.25));
        let clear_rates: Vec<f64> = (0..self.levels).map(|_| dice.rng.random_range(0.62..0.9)).collect();
        let mut prior = PLACEMENTS.map(|placement| (self.sizes[game] * placement.1).round());
        let mut luck = 0.0;
        for ago in (0..self.days + 10).rev() {
            let day = add_days(self.night, -ago);
            let active = || self.faults.iter().filter(|fault| fault.0 == game && ago <= fault.1).map(|fault| fault.2);
            let factor = |pick: &dyn Fn(Fault) -> Option<f64>| active().filter_map(pick).product::<f64>();
            let holiday =
                self.holidays.iter().find(|(day, _)| *day == ago).map_or(1.0, |(_, factor)| factor.powf(feeling));
            let weekend = if day.weekday().number_from_monday() > 5 { 1.0 } else { 0.0 };
            luck = if matches!(self.noise, Noise::Lingering(_)) { 0.6 * luck } else { 0.0 } + dice.wobble();
            let kept = factor(&|fault| match fault {
                Fault::Level(level, factor) => Some(1.0 - 0.3 * (1.0 - factor) * 0.88_f64.powi(level as i32)),
                Fault::AllLevels(factor) => Some(factor.sqrt()),
                Fault::Ads(_, factor) | Fault::Retention(factor) => Some(factor),
                _ => None,
            });
            let rate = retention * kept * holiday * (1.0 + 0.05 * weekend + luck - self.drift * ago as f64);
            let (mut rows, mut totals) = (String::new(), [0.0; 3]);
            for (index, (name, share, entry_rate, loyalty)) in PLACEMENTS.into_iter().enumerate() {
                let own = |wanted: usize, factor: f64| (wanted == index).then_some(factor);
                let shown = factor(&|fault| if let Fault::Shown(at, by) = fault { own(at, by) } else { None });
                let entering = factor(&|fault| if let Fault::Entry(at, by) = fault { own(at, by) } else { None });
                let staying =
                    factor(&|fault| if let Fault::PlacementRetention(at, by) = fault { own(at, by) } else { None });
                let retained = dice.part(prior[index], rate * loyalty * staying);
                let arriving = self.sizes[game] * share * (1.0 - retention * loyalty) * (1.0 + 0.3 * weekend) * holiday;
                let arriving = (arriving * shown * (1.0 + 2.0 * luck) + retained) / entry_rate;
                let players = dice.part(arriving.round(), entry_rate * entering).max(retained);
                writeln!(rows, "{day},g{game},{name},{players},{arriving:.0},{},{retained}", prior[index]).unwrap();
                totals = [totals[0] + players, totals[1] + prior[index], totals[2] + retained];
                prior[index] = players;
            }
            if ago >= self.days {
                continue;
            }
            *placements += &rows;
            let [players, prior_players, retained] = totals;
            let ads = factor(&|fault| if let Fault::Ads(by, _) = fault { Some(by) } else { None });
            let earning = factor(&|fault| if let Fault::Revenue(by) = fault { Some(by) } else { None });
            let (views, revenue) =
                (dice.part(players * 20.0, 0.15 * ads), dice.part(players * 10.0, 0.1 * earning) / 20.0);
            writeln!(games, "{day},g{game},{players},{prior_players},{retained},{views},{revenue}").unwrap();
            let mut reach = 0.7;
            for (level, clear_rate) in (1..).zip(&clear_rates) {
                let harder = factor(&|fault| match fault {
                    Fault::Level(at, by) if at == level => Some(by),
                    Fault::AllLevels(by) => Some(by),
                    _ => None,
                });
                let tried = dice.part(players, reach);
                let cleared = dice.part(tried, clear_rate * harder);
                let attempts = tried + dice.part(tried * 4.0, 1.0 - clear_rate * harder);
                writeln!(levels, "{day},g{game},{}{level},{tried},{cleared},{attempts},{cleared}", self.level_prefix)
                    .unwrap();
                reach *= (1.0 - 1.5 / (self.levels as f64 + 3.0)) * harder.powf(0.7);
            }
        }
    }

    /// A workspace with everything published as one batch.
    pub async fn open(&self) -> (Site, Workspace) {
        let (site, tables) = (Site::with_config(&self.config), self.tables());
        let workspace = site.open().await;
        let tables: Vec<_> = tables.iter().map(|(source, csv)| (*source, csv.as_str())).collect();
        publish(&workspace, &self.night.to_string(), &tables).await;
        (site, workspace)
    }

    pub async fn findings(&self) -> Vec<Finding> {
        let (_site, workspace) = self.open().await;
        super::find(&workspace, self.night).await
    }
}

/// What a finding says, in the form of what was planted. None if it is long-standing.
pub fn named(finding: &Finding) -> Option<Cause> {
    let Finding { game, tier, subject, onset, change_id, .. } = finding.clone();
    Some(Cause { game, tier, subject, onset: onset?, change_id })
}
