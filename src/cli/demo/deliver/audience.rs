//! The sample game's players. How often a try wins comes from playing the game's own levels by its own
//! rules; the reports follow from that, and from how people give up.

use std::fs::OpenOptions;
use std::ops::RangeInclusive;
use std::path::Path;

use serde_json::{Value, json};

use crate::agent::Fence;
use crate::deliver::browser::Browser;
use crate::deliver::play::Tab;
use crate::deliver::stage::Stage;
use crate::domain::{Change, Date, Experiment, Source, add_days};
use crate::error::{Context, Result};
use crate::sim::Chance;

pub const GAME: &str = "flood";
const PLAYERS: f64 = 60_000.0;
/// The share of a day's players who start at level 1, and of those who clear a level who try the next.
const STARTING: f64 = 0.3;
const GOING_ON: f64 = 0.97;
/// After each lost try, the chance that a player leaves.
const GIVING_UP: f64 = 0.25;
/// The chance of coming back the next day, for a player who didn't leave in frustration and one who did.
const RETURNING: [f64; 2] = [0.46, 0.1];

/// Plays each level a few hundred times, in the page, with the shell's simulated players.
const PLAY: &str = "(async () => {
  const [{ loadLevels }, { winRate }] = await Promise.all([import('/fixed/levels.js'), import('/fixed/players.js')]);
  return Object.entries(await loadLevels()).map(([id, level]) => [id, winRate(level, 300)]);
})()";

/// For each level of one version of the game, the share of tries that win.
pub struct WinRates(Vec<(String, f64)>);

impl WinRates {
    pub async fn measure(game: &Path) -> Result<Self> {
        let (stage, profile) = (Stage::open([Fence::new(game)?, Fence::new(game)?]).await?, tempfile::tempdir()?);
        let browser = Browser::launch(stage.address, profile.path()).await?;
        let rates = async {
            let tab = Tab::open(&browser).await?;
            tab.load(&stage.after, None).await?;
            tab.evaluate(PLAY).await
        };
        let rates = rates.await;
        browser.close().await;
        rates.map(Self)
    }
}

pub struct Audience {
    seed: u64,
    healthy: WinRates,
    release: Change,
    released: WinRates,
    trial: Option<(Experiment, WinRates)>,
}

/// What some players did on one day.
struct Day {
    players: u64,
    /// For each level: players, cleared, attempts.
    levels: Vec<[u64; 3]>,
    /// How many of them will be back tomorrow.
    returning: u64,
}

impl Audience {
    pub fn new(seed: u64, healthy: WinRates, release: Change, released: WinRates) -> Self {
        Self { seed, healthy, release, released, trial: None }
    }

    /// While the experiment runs, half of the players get the changed game.
    pub fn test(&mut self, experiment: Experiment, changed: WinRates) {
        self.trial = Some((experiment, changed));
    }

    fn trial_on(&self, date: Date) -> Option<&(Experiment, WinRates)> {
        self.trial.as_ref().filter(|(row, _)| (row.start_date..=row.end_date).contains(&date))
    }

    /// The day of each half of the players.
    fn halves(&self, date: Date) -> [Day; 2] {
        let mut chance = Chance::new(self.seed, (GAME, date));
        let players = (PLAYERS * chance.factor(0.02)) as u64;
        let (first, live) =
            (chance.binomial(players, 0.5), if date < self.release.date { &self.healthy } else { &self.released });
        let changed = self.trial_on(date).map_or(live, |(_, changed)| changed);
        [(first, live), (players - first, changed)].map(|(players, rates)| play(&mut chance, players, rates))
    }

    /// Adds the game's rows for these days to the batch that is dated the last of them.
    pub fn append(&self, workspace: &Path, days: RangeInclusive<Date>) -> Result<()> {
        let (mut games, mut levels, mut snapshots) = (Vec::new(), Vec::new(), Vec::new());
        for date in days.start().iter_days().take_while(|date| days.contains(date)) {
            let (today, yesterday) = (self.halves(date), self.halves(add_days(date, -1)));
            let total = |day: &[Day; 2], figure: &dyn Fn(&Day) -> u64| day.iter().map(figure).sum::<u64>();
            let (players, retained) = (total(&today, &|half| half.players), total(&yesterday, &|half| half.returning));
            let ad_views = Chance::new(self.seed, (GAME, "ads", date)).total(players, 3.0, 1.0).round();
            games.push(json!({
                "date": date, "game": GAME, "players": players, "new_players": players - retained,
                "prior_players": total(&yesterday, &|half| half.players), "retained": retained,
                "play_seconds": ad_views as u64 * 130, "ad_views": ad_views as u64, "revenue": ad_views / 100.0,
            }));
            for (index, (level, _)) in self.healthy.0.iter().enumerate() {
                let [players, cleared, attempts] =
                    [0, 1, 2].map(|figure| total(&today, &|half| half.levels[index][figure]));
                levels.push(json!({
                    "date": date, "game": GAME, "level": level, "players": players, "cleared": cleared,
                    "attempts": attempts, "wins": cleared, "quit": players - cleared,
                }));
            }
            snapshots.extend(self.snapshots(date));
        }
        let changes = days.contains(&self.release.date).then(|| json!(self.release));
        let folder = workspace.join("inbox").join(days.end().to_string());
        let tables = [
            (Source::Games, games),
            (Source::Levels, levels),
            (Source::Changes, Vec::from_iter(changes)),
            (Source::AbSnapshots, snapshots),
        ];
        tables.iter().filter(|(_, rows)| !rows.is_empty()).try_for_each(|(source, rows)| {
            let path = folder.join(format!("{source}.csv"));
            append(&path, *source, rows).context(|| path.display())
        })
    }

    /// A player is counted once, so only each day's newcomers join the experiment.
    fn snapshots(&self, date: Date) -> Vec<Value> {
        let Some((experiment, _)) = self.trial_on(date) else { return Vec::new() };
        let mut arms = [(experiment.control.as_str(), 0, 0), ("changed", 0, 0)];
        for day in experiment.start_date.iter_days().take_while(|day| *day <= date) {
            let mut chance = Chance::new(self.seed, (GAME, "newcomers", day));
            for ((_, players, returned), half) in arms.iter_mut().zip(self.halves(day)) {
                let newcomers = chance.binomial(half.players, 1.0 - RETURNING[0]);
                *players += newcomers;
                *returned += chance.binomial(newcomers, half.returning as f64 / half.players as f64);
            }
        }
        let row = |(variant, n, returned): (&str, u64, u64)| {
            let mean = returned as f64 / n as f64;
            let variance = mean * (1.0 - mean) * n as f64 / (n as f64 - 1.0);
            json!({ "date": date, "experiment": experiment.experiment, "variant": variant, "metric": "retention", "n": n, "mean": mean, "variance": variance })
        };
        arms.map(row).into()
    }
}

/// Each player tries a level until they win it or give up.
fn play(chance: &mut Chance, players: u64, rates: &WinRates) -> Day {
    let (mut arriving, mut levels, mut frustrated) = (chance.binomial(players, STARTING), Vec::new(), 0);
    for (_, rate) in &rates.0 {
        let (mut trying, mut cleared, mut attempts) = (arriving, 0, 0);
        while trying > 0 {
            let wins = chance.binomial(trying, *rate);
            (cleared, attempts) = (cleared + wins, attempts + trying);
            trying = chance.binomial(trying - wins, 1.0 - GIVING_UP);
        }
        levels.push([arriving, cleared, attempts]);
        frustrated += arriving - cleared;
        arriving = chance.binomial(cleared, GOING_ON);
    }
    let returning = chance.binomial(players - frustrated, RETURNING[0]) + chance.binomial(frustrated, RETURNING[1]);
    Day { players, levels, returning }
}

/// Adds rows to a CSV file under its own header, or starts one.
fn append(path: &Path, source: Source, rows: &[Value]) -> Result<()> {
    let known = csv::Reader::from_path(path).and_then(|mut file| file.headers().cloned()).ok();
    let mut file = csv::Writer::from_writer(OpenOptions::new().create(true).append(true).open(path)?);
    let header = known.clone().unwrap_or_else(|| source.columns().iter().map(|column| column.name).collect());
    if known.is_none() {
        file.write_record(&header)?;
    }
    for row in rows {
        file.write_record(header.iter().map(|name| match &row[name] {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            number => number.to_string(),
        }))?;
    }
    Ok(file.flush()?)
}
