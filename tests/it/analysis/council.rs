//! What the rules propose, and what reviews and lessons change about that.

use reckon::bets;
use reckon::council::rules;
use reckon::domain::{Date, Move, Source, add_days};
use reckon::ledger::proposals::Proposal;
use reckon::workspace::Workspace;

use super::studio::{Fault, Studio};
use super::{catalog, find};
use crate::support::publish;

async fn convene(workspace: &Workspace, night: Date) -> Vec<Proposal> {
    find(workspace, night).await;
    let catalog = catalog(workspace).await;
    let (admitted, mut effects) = (rules::propose(&catalog, night).await.unwrap(), catalog.state().effects());
    admitted.iter().for_each(|bet| bet.enqueue(&mut effects));
    workspace.ledger.commit("council", effects).await.unwrap();
    admitted.iter().map(|bet| bet.proposal().clone()).collect()
}

fn broken_level() -> Studio {
    let mut studio = Studio::new(21);
    studio.release(0, 3, Fault::Level(4, 0.5), "Level 4 moves: 26 -> 22,level-difficulty,up,4");
    studio
}

/// Settles an experiment in each of these games in which the move had this lift, and learns from them.
async fn learn(workspace: &Workspace, night: Date, games: &[&str], (lever, way): (&str, &str), lift: f64) {
    let mut experiments = "experiment,game,start_date,end_date,control,primary_metric,lever,move\n".to_owned();
    let mut snapshots = "date,experiment,variant,metric,n,mean,variance\n".to_owned();
    let (start, end) = (add_days(night, -20), add_days(night, -13));
    for (index, game) in games.iter().enumerate() {
        experiments += &format!("e{index},{game},{start},{end},a,retention,{lever},{way}\n");
        snapshots += &format!("{end},e{index},a,retention,90000,0.4,0.24\n");
        snapshots += &format!("{end},e{index},b,retention,90000,{},0.24\n", 0.4 * (1.0 + lift));
    }
    publish(workspace, &end.to_string(), &[(Source::Experiments, &experiments), (Source::AbSnapshots, &snapshots)])
        .await;
    let settled = reckon::settle::run(&catalog(workspace).await, night, Date::MIN..=night).await.unwrap();
    let state = workspace.ledger.commit("settle", settled).await.unwrap();
    workspace.ledger.commit("learn", reckon::memory::learn(workspace, &state, night).await.unwrap()).await.unwrap();
}

#[tokio::test]
async fn broken_level_gets_one_concrete_bet_and_only_once() {
    let studio = broken_level();
    let (_site, workspace) = studio.open().await;
    let [bet] = &convene(&workspace, add_days(studio.night, -1)).await[..] else { panic!("not one bet") };
    assert_eq!((&*bet.game, &*bet.lever, bet.r#move), ("g0", "level-difficulty", Move::Down));
    assert_eq!((&*bet.target, &*bet.change, &*bet.metric), ("level 4", "moves: 22 -> 26", "retention"));
    // The generator takes 9% of retention for this fault.
    assert!(0.0 < bet.low && bet.low < 0.099 && 0.099 < bet.high, "{bet:#?}");
    assert!(
        bet.objection.is_some() && bet.days_needed.is_some() && bet.forecast_low.is_some() && bet.evidence.len() >= 2
    );
    assert_eq!(convene(&workspace, studio.night).await, []);
}

#[tokio::test]
async fn rejected_remedy_does_not_come_back_as_a_rollback() {
    let studio = broken_level();
    let (_site, workspace) = studio.open().await;
    let bet = convene(&workspace, add_days(studio.night, -1)).await.remove(0);
    bets::reject(&workspace, &bet.id, "tester", Some("meant to be hard")).await.unwrap();
    assert_eq!(convene(&workspace, studio.night).await, []);
}

#[tokio::test]
async fn fall_that_no_one_change_explains_gets_a_modest_bet() {
    for (suspects, lever) in [(vec![], "reward"), (vec!["a", "b"], "rollback")] {
        let mut studio = Studio::new(25);
        studio.fault(0, 3, Fault::Retention(0.85));
        suspects.iter().for_each(|id| studio.log(id, 0, 3, "Tuning,,,"));
        let (_site, workspace) = studio.open().await;
        let [bet] = &convene(&workspace, studio.night).await[..] else { panic!("not one bet") };
        assert_eq!((&*bet.game, &*bet.lever), ("g0", lever));
        assert!(bet.low < 0.0 && 0.0 < bet.high, "{bet:#?}");
    }
}

#[tokio::test]
async fn at_most_three_bets_by_players_at_stake_inside_the_boundaries() {
    let config = "[boundaries]\nfrozen_games = [\"g4\"]\nlevers = [\"rollback\", \"ad-load\"]".into();
    let mut studio = Studio {
        sizes: vec![5e3, 2e4, 6e4, 2e5, 4e5, 1e4, 1e4, 1e4, 1e4, 1e4, 1e4],
        config,
        levels: 5,
        ..Studio::new(22)
    };
    (0..5).filter(|game| *game != 3).for_each(|game| drop(studio.fault(game, 3, Fault::Ads(1.5, 0.88))));
    studio.release(3, 3, Fault::Level(2, 0.5), "Tuning,,,");
    let (_site, workspace) = studio.open().await;
    let bets = convene(&workspace, studio.night).await;
    let said: Vec<_> = bets.iter().map(|bet| (&*bet.game, &*bet.lever)).collect();
    assert_eq!(said, [("g3", "rollback"), ("g2", "ad-load"), ("g1", "ad-load")]);
}

#[tokio::test]
async fn lesson_that_easing_harms_stops_a_bet_and_one_that_it_helps_is_cited() {
    let mut studio = Studio::new(23);
    studio.fault(0, 100, Fault::Level(3, 0.3));
    studio.fault(2, 100, Fault::Level(3, 0.3));
    for (lift, expected) in [(-0.05, vec![("g0", 0)]), (0.05, vec![("g2", 1), ("g0", 0)])] {
        let (_site, workspace) = studio.open().await;
        learn(&workspace, studio.night, &["g2"], ("level-difficulty", "down"), lift).await;
        let bets = convene(&workspace, studio.night).await;
        assert_eq!(bets.iter().map(|bet| (&*bet.game, bet.cites.len())).collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn calm_night_proposes_only_what_held_in_three_other_games() {
    let studio = Studio { sizes: vec![80_000.0; 4], ..Studio::new(24) };
    let (_site, workspace) = studio.open().await;
    assert_eq!(convene(&workspace, studio.night).await, []);
    learn(&workspace, studio.night, &["g0", "g1", "g2", "g0", "g1", "g2"], ("reward", "up"), 0.06).await;
    let bets = convene(&workspace, studio.night).await;
    assert_eq!(
        bets.iter().map(|bet| (&*bet.game, &*bet.lever, bet.cites.len())).collect::<Vec<_>>(),
        [("g3", "reward", 1)]
    );
}
