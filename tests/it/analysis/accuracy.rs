//! How often the top new finding is the planted cause, and how often a calm night has one, beside
//! the rule that blames the week's biggest drop on the game's latest change.

use reckon::domain::{Date, Tier, add_days};
use reckon::metrics::{self, Definition};
use reckon::sim::{Cause, Chance, Portfolio, Problem, Scenario};
use reckon::workspace::Workspace;
use strum::VariantArray;

use super::studio::{Fault, Noise, Studio, named};
use super::{catalog, find, publish_inbox};
use crate::support::{Site, date};

const NIGHTS: u64 = 240;
/// The week-on-week rule speaks when a rate is down by this much.
const NAIVE_DROP: f64 = 0.05;

#[derive(Default)]
struct Tally {
    planted: u32,
    calm: u32,
    named: u32,
    dated: u32,
    alone: u32,
    alarms: u32,
    naive_named: u32,
    naive_alarms: u32,
}

/// `RECKON_TEST_SEED` moves the benchmark to other portfolios.
fn seeds() -> impl Iterator<Item = u64> {
    let first: u64 = std::env::var("RECKON_TEST_SEED").map_or(4_310_000, |seed| seed.parse().unwrap());
    first..first + NIGHTS
}

impl Tally {
    async fn add(&mut self, workspace: &Workspace, night: Date, planted: Option<Cause>, about: impl std::fmt::Debug) {
        let findings = find(workspace, night).await;
        let found: Vec<Cause> = findings.iter().filter_map(named).collect();
        let naive = week_on_week(workspace, night).await;
        let is_wrong = match &planted {
            Some(cause) => {
                let names = |said: Option<&Cause>| {
                    said.is_some_and(|said| Cause { onset: cause.onset, ..said.clone() } == *cause)
                };
                self.planted += 1;
                self.named += u32::from(names(found.first()));
                self.dated += u32::from(found.first() == Some(cause));
                self.alone += u32::from(names(found.first()) && found.len() == 1);
                self.naive_named += u32::from(names(naive.as_ref()));
                found != [cause.clone()]
            }
            None => {
                self.calm += 1;
                self.alarms += u32::from(!found.is_empty());
                self.naive_alarms += u32::from(naive.is_some());
                !found.is_empty()
            }
        };
        if is_wrong {
            println!("{about:?}\n  planted {planted:?}");
            findings.iter().filter(|found| found.onset.is_some()).for_each(|found| println!("  {}", found.summary));
        }
    }

    fn check(&self, name: &str) {
        let Self { planted, calm, named, dated, alone, alarms, naive_named, naive_alarms } = self;
        println!(
            "{name}: of {planted} causes, {named} named ({dated} with the exact onset, {alone} as the only finding)"
        );
        println!("{name}: {alarms} of {calm} calm or holiday nights had a new finding");
        println!("{name}: the week-on-week rule named {naive_named}, and spoke on {naive_alarms} calm nights");
        assert!(named * 100 >= planted * 95 && alarms * 100 <= calm * 5);
    }
}

async fn week_on_week(workspace: &Workspace, night: Date) -> Option<Cause> {
    let (catalog, week_ago) = (catalog(workspace).await, add_days(night, -7));
    let mut drops = Vec::new();
    for (tier, metric) in [(Tier::Game, "retention"), (Tier::Placement, "entry_rate"), (Tier::Level, "clear_rate")] {
        let definition = Definition::built_in(metric, tier.source()).unwrap();
        for series in metrics::panel(&catalog, &definition, week_ago..=night).await.unwrap().series {
            let fall = series.on(night).zip(series.on(week_ago)).map(|(now, then)| 1.0 - now.value / then.value);
            drops.extend(fall.filter(|fall| *fall > NAIVE_DROP).map(|fall| (fall, tier, series)));
        }
    }
    let (_, tier, series) = drops.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    let changes = catalog.changes().await.unwrap().into_iter().filter(|change| change.game == series.game);
    let change_id = changes.max_by_key(|change| change.date).map(|change| change.change_id);
    Some(Cause { game: series.game, tier, subject: series.subject, onset: night, change_id })
}

#[tokio::test]
#[ignore = "slow"]
async fn planted_causes_are_named_in_simulated_portfolios() {
    let mut tally = Tally::default();
    for seed in seeds() {
        let mut chance = Chance::new(seed, "night");
        let night = add_days(date("2026-02-20"), chance.index(7) as i64);
        let (start, smallest) = (add_days(night, -34 - chance.index(14) as i64), 10_f64.powf(chance.between(3.3..5.0)));
        let (games, has_holiday) = (2 + chance.index(11), seed % 4 == 1 || seed % 10 == 0);
        let scenario = Scenario {
            games,
            levels: 8 + chance.index(18),
            players: smallest..=smallest * chance.between(2.0..30.0),
            noise: chance.between(0.0..1.5),
            decoys_per_week: 1.0,
            experiment_every: None,
            holidays: Vec::from_iter(has_holiday.then(|| add_days(night, -(chance.index(2) as i64)))),
            ..Scenario::new(seed, start)
        };
        let mut portfolio = Portfolio::new(scenario.clone());
        let problem = Problem::VARIANTS[chance.index(Problem::VARIANTS.len())];
        let onset = add_days(night, -2 - chance.index(4) as i64);
        let planted = (seed % 2 == 0).then(|| portfolio.plant(chance.index(games), onset, problem));
        // With no settings, so the holidays are in no calendar.
        let site = Site::new();
        portfolio.write_days(site.dir.path(), start..=night).unwrap();
        let workspace = site.open().await;
        publish_inbox(&workspace, night).await;
        tally.add(&workspace, night, planted, (problem, scenario)).await;
    }
    tally.check("simulator");
}

#[tokio::test]
#[ignore = "slow"]
async fn planted_causes_are_named_in_the_second_generators_portfolios() {
    let mut tally = Tally::default();
    for seed in seeds() {
        let mut chance = Chance::new(seed, "studio");
        let (games, has_holiday) = ([1, 2, 3, 4, 6, 10, 24][chance.index(7)], seed % 4 == 1 || seed % 10 == 0);
        let noises = [Noise::None, Noise::Binomial, Noise::Daily(chance.between(0.005..0.02)), Noise::Lingering(0.01)];
        let holiday = [0.8, 1.25][chance.index(2)];
        let mut studio = Studio::new(seed);
        studio.night = add_days(studio.night, -(chance.index(7) as i64));
        studio.sizes = (0..games).map(|_| 10_f64.powf(chance.between(2.7..6.3))).collect();
        (studio.levels, studio.noise) = (5 + chance.index(16), noises[chance.index(4)]);
        (studio.level_prefix, studio.drift) = (["", "L"][chance.index(2)], chance.between(-0.001..0.001));
        studio.holidays =
            (0..=chance.index(3) as i64).filter(|_| has_holiday && games > 1).map(|ago| (ago, holiday)).collect();
        let (game, ago) = (chance.index(games), 2 + chance.index(4) as i64);
        let planted = (seed % 2 == 0).then(|| plant(&mut studio, &mut chance, game, ago));
        for decoy in 0..games {
            studio.log(&format!("near-{decoy}"), decoy, ago + [-2, -1, 1, 2][chance.index(4)], "Big risky rewrite,,,");
        }
        let (_site, workspace) = studio.open().await;
        let about = (seed, games, studio.sizes[game] as u64, studio.noise, &studio.holidays);
        tally.add(&workspace, studio.night, planted, about).await;
    }
    tally.check("second generator");
}

/// A fault in a game of at least 3,000 players, and on the same day a change that cannot have caused it.
fn plant(studio: &mut Studio, chance: &mut Chance, game: usize, ago: i64) -> Cause {
    studio.sizes[game] = studio.sizes[game].max(3_000.0);
    let (level, prefix) = (1 + chance.index(studio.levels - 1), studio.level_prefix);
    let (fault, stated) = match chance.index(5) {
        0 | 1 => (Fault::Level(level, chance.between(0.4..0.8)), format!("level-difficulty,up,{prefix}{level}")),
        2 => (Fault::Entry(chance.index(3), chance.between(0.55..0.8)), "placement,down,".into()),
        3 => (Fault::Ads(chance.between(1.3..2.0), chance.between(0.85..0.93)), "ad-load,up,".into()),
        _ => (Fault::Retention(chance.between(0.75..0.88)), "onboarding,up,".into()),
    };
    let last_level = format!("level-difficulty,up,{prefix}{}", studio.levels);
    let decoy = if matches!(fault, Fault::Level(..)) { "ad-load,up," } else { &last_level };
    studio.log("same-day", game, ago, &format!("Players will hate this,{decoy}"));
    studio.release(game, ago, fault, &format!("Minor fixes,{}", if chance.happens(0.6) { &stated } else { ",," }))
}
