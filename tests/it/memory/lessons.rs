//! Measurements, and nothing else, move a lesson's confidence.

use proptest::prelude::*;
use reckon::domain::MemoryStatus::{Active, Candidate, Retired};
use reckon::domain::{EvidenceLevel, Mechanism, Move, Outcome};
use reckon::ledger::proposals::Proposal;
use reckon::ledger::settlements::Settlement;
use reckon::memory::{self, ContextRequest, Direction, Memory, PORTFOLIO};

use super::lab::{Lab, bet, in_game, trial, words};
use crate::support::{date, property_cases};

#[tokio::test]
async fn one_win_makes_a_candidate_and_a_second_makes_it_active() {
    let lab = Lab::new().await;
    lab.settle(&[trial(1, 4.0)]).await;
    let first = lab.helps().await;
    assert_eq!((first.status, first.evidence), (Candidate, Some(EvidenceLevel::Observation)));
    assert_eq!(first.claim, "In zuma, moving level-difficulty down helps retention.");
    assert!(first.lift.unwrap() < 0.02 && first.lift.unwrap() > 0.01, "the lift is shrunk: {:?}", first.lift);

    lab.settle(&[trial(2, 3.0)]).await;
    let second = lab.helps().await;
    assert_eq!((second.status, second.version, lab.lessons().await.len()), (Active, 2, 1));
    assert!(second.confidence > first.confidence);
    assert_eq!(second.cause, "experiment e2 settled; active: 2 of 2 experiments showed it");
    assert_eq!(second.sources, ["settlement:e1", "settlement:e2"]);
}

#[tokio::test]
async fn only_a_valid_decisive_primary_result_with_a_lever_makes_a_lesson() {
    let lab = Lab::new().await;
    lab.settle(&[
        trial(1, 1.0),
        Settlement { result: Outcome::Void, ..trial(2, 5.0) },
        Settlement { is_primary: false, ..trial(3, 5.0) },
        Settlement { lever: None, ..trial(4, 5.0) },
        Settlement { r#move: None, ..trial(5, 5.0) },
    ])
    .await;
    assert_eq!(lab.lessons().await, []);
}

#[tokio::test]
async fn inconclusive_experiments_retire_a_fluke_and_it_leaves_default_search() {
    let lab = Lab::new().await;
    lab.settle(&[trial(1, 2.3)]).await;
    let id = lab.helps().await.id;
    assert!(lab.ids(words("zuma retention")).await.contains(&id.0));
    lab.settle(&[trial(2, -0.3), trial(3, 0.2)]).await;

    let versions = memory::history(&lab.state().await, &id).await.unwrap();
    assert_eq!(versions.iter().map(|version| version.record.status).collect::<Vec<_>>(), [Candidate, Retired]);
    assert!(!lab.ids(words("zuma retention")).await.contains(&id.0));
    assert_eq!(lab.ids(memory::Query { status: Some(Retired), ..words("zuma") }).await, [id.0]);
}

#[tokio::test]
async fn easier_helps_and_harder_harms_stand_together() {
    let lab = Lab::new().await;
    lab.settle(&[trial(1, 3.5), trial(2, 3.0)]).await;
    let before = lab.helps().await;
    lab.settle(&[3, 4].map(|day| Settlement { r#move: Some(Move::Up), ..trial(day, -3.2) })).await;
    assert_eq!(lab.helps().await, before);
    assert_eq!(lab.find("zuma", Direction::Harms).await.unwrap().status, Active);
}

#[tokio::test]
async fn variants_of_one_experiment_count_once() {
    let (one, two) = (Lab::new().await, Lab::new().await);
    one.settle(&[trial(1, 2.5), Settlement { variant: "easier".into(), ..trial(1, 2.5) }]).await;
    two.settle(&[trial(1, 2.5), trial(2, 2.5)]).await;
    let lesson = one.helps().await;
    assert_eq!((lesson.status, lesson.experiments, lesson.supporting), (Candidate, Some(1), Some(1)));
    assert!(lesson.confidence < two.helps().await.confidence, "variants share their control's noise");
}

#[tokio::test]
async fn a_fall_helps_where_lower_is_better() {
    let lab = Lab::with_config("[metrics.churn]\nbetter = 'lower'").await;
    lab.settle(&[Settlement { metric: "churn".into(), result: Outcome::Win, ..trial(1, -5.0) }]).await;
    assert!(lab.helps().await.confidence.unwrap() > 0.95);
}

#[tokio::test]
async fn a_restatement_or_retraction_is_as_if_the_old_result_had_never_been() {
    let lab = Lab::new().await;
    lab.settle(&[trial(1, 4.0)]).await;
    lab.settle(&[Settlement { version: 2, ..trial(1, -4.0) }]).await;
    let flipped = lab.helps().await;
    assert_eq!(flipped.status, Retired);
    assert!(flipped.cause.starts_with("experiment e1 was restated"), "{}", flipped.cause);
    assert_eq!(lab.find("zuma", Direction::Harms).await.unwrap().status, Candidate);

    lab.remove(&trial(1, 0.0)).await;
    lab.learn().await;
    assert!(lab.lessons().await.iter().all(|lesson| lesson.is_retired() && lesson.confidence.is_none()));
    assert_eq!(lab.ids(memory::Query { tried: true, ..words("e1") }).await, [""; 0]);

    lab.settle(&[Settlement { version: 3, ..trial(1, 4.0) }]).await;
    assert_eq!(lab.helps().await.status, Candidate);
}

#[tokio::test]
async fn a_lesson_that_holds_in_three_games_is_the_portfolios_until_one_drops_out() {
    let lab = Lab::new().await;
    lab.settle(&[in_game("a", trial(1, 4.0)), in_game("a", trial(2, 4.0)), in_game("b", trial(3, 4.0))]).await;
    assert_eq!(lab.find(PORTFOLIO, Direction::Helps).await, None);
    lab.settle(&[in_game("c", trial(4, 2.4))]).await;
    let raised = lab.find(PORTFOLIO, Direction::Helps).await.unwrap();
    assert_eq!((raised.status, raised.experiments), (Active, Some(4)));
    assert_eq!(memory::lessons_for(&lab.state().await, &"new".into()).await.unwrap(), [raised]);

    lab.settle(&[in_game("c", trial(5, -1.0)), in_game("c", trial(6, 0.0))]).await;
    assert_eq!(lab.find(PORTFOLIO, Direction::Helps).await.unwrap().status, Retired);
    assert_eq!(lab.find("a", Direction::Helps).await.unwrap().status, Active);
}

#[tokio::test]
async fn a_named_mechanism_that_moved_raises_the_evidence_level() {
    let lab = Lab::new().await;
    lab.settle(&[trial(1, 4.0), Settlement { metric: "clear_rate".into(), is_primary: false, ..trial(1, 9.0) }]).await;
    for (way, level) in [(Move::Down, EvidenceLevel::Observation), (Move::Up, EvidenceLevel::Mechanism)] {
        let mechanism = Some(Mechanism { metric: "clear_rate".into(), r#move: way });
        lab.put(&[Proposal { mechanism, experiment: Some("e1".into()), ..bet("b1", &[]) }]).await;
        lab.learn().await;
        assert_eq!(lab.helps().await.evidence, Some(level));
    }
}

#[tokio::test]
async fn new_settings_reconsider_every_lesson() {
    let mut lab = Lab::new().await;
    lab.settle(&[trial(1, 4.0), trial(2, 4.0)]).await;
    lab.site.write("reckon.toml", "language = 'zh'\n[metrics.retention]\nmin_lift = 0.05");
    lab.workspace = lab.site.open().await;
    lab.learn().await;
    let lesson = lab.helps().await;
    assert_eq!(lesson.status, Retired);
    assert!(lesson.cause.starts_with("the settings changed"));
    assert_eq!(lesson.claim, "在 zuma 中，调低关卡难度（level-difficulty）有利于留存率（retention）。");
}

#[tokio::test]
async fn settling_twice_and_recalling_change_nothing() {
    let lab = Lab::new().await;
    lab.settle(&[trial(1, 3.0), trial(2, 1.0)]).await;
    let before = lab.lessons().await;
    lab.settle(&[trial(1, 3.0), trial(2, 1.0)]).await;
    let request = ContextRequest { task: "levels".into(), game: Some("zuma".into()), topic: None, tokens: 9_000 };
    for conversation in ["one", "two"] {
        let state = lab.state().await;
        let mut effects = state.effects();
        memory::context(&lab.workspace, &state, &request).await.unwrap().record(conversation, &mut effects);
        lab.workspace.ledger.commit("recall", effects).await.unwrap();
        lab.learn().await;
    }
    assert_eq!(lab.lessons().await, before);
    let state = lab.state().await;
    assert_eq!(memory::show(&lab.workspace, &state, &before[0].id).await.unwrap().loaded_by.len(), 2);
    assert!(memory::learn(&lab.workspace, &state, date("2026-03-02")).await.unwrap().is_empty());
}

proptest! {
    #![proptest_config(property_cases(12))]

    #[test]
    fn order_of_arrival_changes_nothing(
        arrivals in prop::collection::vec((0..3, -5.0..6.0), 1..12)
            .prop_map(|results| (0..).zip(results).collect::<Vec<_>>())
            .prop_shuffle(),
    ) {
        let rows: Vec<_> = arrivals.iter().map(|(day, (game, z))| in_game(&format!("g{game}"), trial(*day, *z))).collect();
        let unstamped = |lesson| Memory { version: 0, cause: String::new(), ..lesson };
        let (at_once, one_by_one) = tokio::runtime::Runtime::new().unwrap().block_on(async {
            let (at_once, one_by_one) = (Lab::new().await, Lab::new().await);
            at_once.settle(&rows).await;
            for row in rows.chunks(1) {
                one_by_one.settle(row).await;
            }
            (at_once.lessons().await, one_by_one.lessons().await)
        });
        for lesson in at_once.iter().filter(|lesson| !lesson.is_retired()) {
            let rivals = at_once.iter().filter(|other| other.scope == lesson.scope && !other.is_retired());
            prop_assert_eq!(rivals.count(), 1, "a key's two claims never stand together");
        }
        itertools::assert_equal(at_once.into_iter().map(unstamped), one_by_one.into_iter().map(unstamped));
    }
}
