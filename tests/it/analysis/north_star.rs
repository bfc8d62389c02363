//! What 120 days of the council's bets do to the true north star, beside random allowed bets.
//!
//! Every team runs the same problems, approves every bet, and ships an experiment when its
//! settlement says so. The random team places as many bets as the council did, on the same days.

use reckon::council::rules;
use reckon::domain::{Date, Decision, Move, add_days};
use reckon::ledger::Effects;
use reckon::sim::{Chance, Portfolio, Problem, Scenario, Treatment};
use reckon::workspace::Workspace;
use reckon::{bets, memory, settle};
use strum::VariantArray;

use super::{catalog, find, publish_inbox};
use crate::support::{Site, date};

const DAYS: i64 = 120;
const HISTORY_DAYS: i64 = 35;
const GAMES: usize = 6;
const LEVELS: usize = 16;
const DAYS_BETWEEN_PROBLEMS: usize = 12;

#[derive(Clone, Copy)]
enum Team<'a> {
    Council {
        remembers: bool,
    },
    /// How many bets to place on each night.
    Random(&'a [usize]),
}

struct Season {
    /// The mean relative gain in true retention over the days, against making no bets.
    gain: f64,
    bets: Vec<usize>,
    harmful: usize,
}

async fn season(seed: u64, team: Team<'_>) -> Season {
    let first = date("2026-01-01");
    let start = add_days(first, -HISTORY_DAYS);
    let scenario =
        Scenario { games: GAMES, levels: LEVELS, players: 60_000.0..=300_000.0, ..Scenario::new(seed, start) };
    let (mut portfolio, mut chance) = (Portfolio::new(scenario), Chance::new(seed, "season"));
    for day in (0..DAYS).step_by(DAYS_BETWEEN_PROBLEMS) {
        portfolio.plant(
            chance.index(GAMES),
            add_days(first, day),
            Problem::VARIANTS[chance.index(Problem::VARIANTS.len())],
        );
    }
    let (untouched, site) = (portfolio.clone(), Site::with_config(&portfolio.config()));
    let workspace = site.open().await;
    let mut season = Season { gain: 0.0, bets: Vec::new(), harmful: 0 };
    for (index, night) in first.iter_days().take(DAYS as usize).enumerate() {
        let today = add_days(night, 1);
        workspace.clock.set(today.and_hms_opt(3, 0, 0).unwrap().and_utc());
        portfolio.write_days(&workspace.root, if night == first { start } else { night }..=night).unwrap();
        publish_inbox(&workspace, night).await;
        commit(&workspace, settle::run(&catalog(&workspace).await, night, Date::MIN..=night).await.unwrap()).await;
        let settled = workspace.ledger.state().await.unwrap().settled_on(night).await.unwrap();
        for row in settled.iter().filter(|row| row.is_primary && row.experiment.starts_with("bet-")) {
            season.harmful += usize::from(row.decision == Some(Decision::RollBack));
            if row.decision == Some(Decision::Ship) {
                portfolio.ship(&row.experiment, today);
            }
        }
        season.bets.push(match team {
            Team::Council { remembers } => convene(&workspace, &mut portfolio, night, remembers).await,
            Team::Random(counts) => {
                (0..counts[index]).for_each(|_| gamble(&workspace, &mut portfolio, &mut chance, today));
                counts[index]
            }
        });
        season.gain += (portfolio.true_retention(night) / untouched.true_retention(night) - 1.0) / DAYS as f64;
    }
    season
}

async fn commit(workspace: &Workspace, effects: Effects) {
    workspace.ledger.commit("test", effects).await.unwrap();
}

async fn convene(workspace: &Workspace, portfolio: &mut Portfolio, night: Date, remembers: bool) -> usize {
    commit(workspace, bets::track(&catalog(workspace).await, night).await.unwrap()).await;
    if remembers {
        commit(workspace, memory::learn(workspace, &workspace.ledger.state().await.unwrap(), night).await.unwrap())
            .await;
    }
    find(workspace, night).await;
    let catalog = catalog(workspace).await;
    let (admitted, mut effects) = (rules::propose(&catalog, night).await.unwrap(), catalog.state().effects());
    admitted.iter().for_each(|bet| bet.enqueue(&mut effects));
    commit(workspace, effects).await;
    for bet in &admitted {
        let bet = bets::approve(workspace, &bet.proposal().id, "tester", None).await.unwrap();
        portfolio.test(bet.bet().into(), workspace.today(), bet.days, Some(bet.id));
    }
    admitted.len()
}

/// Any allowed lever, either way, on any game and any target that the lever has.
fn gamble(workspace: &Workspace, portfolio: &mut Portfolio, chance: &mut Chance, today: Date) {
    let levers = &workspace.config.boundaries.levers;
    let (game, lever) =
        (portfolio.games().swap_remove(chance.index(GAMES)), levers[chance.index(levers.len())].clone());
    let log = (1..=14).flat_map(|ago| portfolio.changes_on(add_days(today, -ago))).filter(|change| change.game == game);
    let targets: Vec<String> = match lever.as_str() {
        "level-difficulty" => (1..=LEVELS).map(|level| format!("level {level}")).collect(),
        "placement" => ["home", "search", "feed", "push"].map(String::from).into(),
        "rollback" => log.map(|change| change.change_id.to_string()).collect(),
        _ => Vec::new(),
    };
    let target = targets.get(chance.index(targets.len())).cloned().unwrap_or_default();
    let treatment =
        Treatment { game, lever, r#move: Move::VARIANTS[chance.index(2)], target, metric: "retention".into() };
    portfolio.test(treatment, today, 7, None);
}

#[tokio::test]
#[ignore = "slow"]
async fn council_gains_at_least_twice_what_random_bets_gain() {
    let seed = std::env::var("RECKON_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let with_memory = season(seed, Team::Council { remembers: true }).await;
    let without_memory = season(seed, Team::Council { remembers: false }).await;
    let random = season(seed, Team::Random(&with_memory.bets)).await;
    for (name, season) in [("memory on", &with_memory), ("memory off", &without_memory), ("random", &random)] {
        let (gain, bets) = (season.gain * 100.0, season.bets.iter().sum::<usize>());
        println!("seed {seed}, {name}: {gain:+.2}% from {bets} bets, of which {} were rolled back", season.harmful);
    }
    assert!(with_memory.gain.min(without_memory.gain) > (2.0 * random.gain).max(0.0));
}
