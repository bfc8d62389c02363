//! The figures in docs/memory.md.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use reckon::domain::Move;
use reckon::ledger::settlements::Settlement;
use reckon::memory::{self, Direction, Memory};

use super::lab::{Lab, in_game, trial, words};
use crate::support::public_data;

/// Five experiments on each key. In an `idle` game the lever does nothing. In a `real` one, down
/// gains three standard errors and up loses three. The smallest worthwhile lift is one.
async fn simulate(idle_games: usize, real_games: usize) {
    let mut random = rand::rngs::StdRng::seed_from_u64(1);
    let idle = (0..idle_games).map(|game| (format!("idle{game}"), Move::Down, 0.0));
    let real = (0..real_games)
        .flat_map(|game| [(Move::Down, 3.0), (Move::Up, -3.0)].map(|(way, z)| (format!("real{game}"), way, z)));
    let mut rows = Vec::new();
    for (game, way, z) in idle.chain(real) {
        for day in 0..5 {
            let row =
                trial(day + 5 * i64::from(way == Move::Up), z + random.sample::<f64, _>(rand_distr::StandardNormal));
            rows.push(Settlement { r#move: Some(way), ..in_game(&game, row) });
        }
    }
    let lab = Lab::new().await;
    lab.settle(&rows).await;

    let lessons = lab.lessons().await;
    let of = |kind: &'static str| lessons.iter().filter(move |lesson| lesson.scope.as_ref().unwrap().starts_with(kind));
    let is_true =
        |lesson: &&Memory| (lesson.r#move == Some(Move::Down)) == (lesson.direction == Some(Direction::Helps));
    let (flukes, flukes_retired) = (of("idle").count(), of("idle").filter(|lesson| lesson.is_retired()).count());
    let (truths, truths_retired) =
        (of("real").filter(is_true).count(), of("real").filter(is_true).filter(|lesson| lesson.is_retired()).count());
    let contrary = of("real").filter(|lesson| !is_true(lesson) && !lesson.is_retired()).count();
    println!(
        "flukes retired: {flukes_retired} of {flukes}; true lessons retired: {truths_retired} of {truths}; contrary: {contrary}"
    );
    assert!(flukes > idle_games / 10 && flukes_retired * 10 >= flukes * 9);
    assert!(truths * 100 >= real_games * 2 * 99 && truths_retired * 50 <= truths);
    assert_eq!(contrary, 0);
}

#[tokio::test]
async fn flukes_end_retired_and_true_lessons_stand() {
    simulate(300, 50).await;
}

#[tokio::test]
#[ignore = "slow"]
async fn flukes_end_retired_over_fifty_thousand_experiments() {
    simulate(8_000, 1_000).await;
}

#[tokio::test]
async fn cranfield_is_ranked_better_than_by_sqlite() {
    let Some(folder) = public_data("cranfield") else { return };
    let lab = Lab::new().await;
    memory::import(&lab.workspace, &[folder.join("documents.jsonl")], "tester").await.unwrap();
    let gain = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
    let mut scores = Vec::new();
    for line in std::fs::read_to_string(folder.join("queries.jsonl")).unwrap().lines() {
        let judged: serde_json::Value = serde_json::from_str(line).unwrap();
        let relevant = judged["relevant"].as_array().unwrap();
        let ids = lab.ids(words(judged["query"].as_str().unwrap())).await;
        let found: f64 = ids.iter().positions(|id| relevant.iter().any(|wanted| wanted == id)).map(gain).sum();
        scores.push(found / (0..relevant.len().min(10)).map(gain).sum::<f64>());
    }
    let ndcg = scores.iter().sum::<f64>() / scores.len() as f64;
    println!("nDCG@10 over {} queries: {ndcg:.4}", scores.len());
    assert!(ndcg >= 0.39);
}
