//! What people and models can and cannot do to a lesson.

use reckon::domain::MemoryStatus::{Active, Candidate, Retired};
use reckon::domain::{AuthorKind, BetState, EvidenceLevel, Move, Verdict};
use reckon::error::Kind;
use reckon::ledger::proposals::Proposal;
use reckon::memory::{self, Author, Concern, ContextRequest, Direction, Suggestion};

use super::lab::{Lab, bet, in_game, trial};
use crate::support::Site;

fn model() -> Author {
    Author { name: "levels".into(), kind: AuthorKind::Model, conversation: Some("c1".into()) }
}

fn easier_helps() -> Suggestion {
    Suggestion {
        claim: "Easier levels seem to keep players.".into(),
        basis: "Players quit at walls.".into(),
        game: Some("zuma".into()),
        lever: Some("level-difficulty".into()),
        r#move: Some(Move::Down),
        metric: Some("retention".into()),
        direction: Some(Direction::Helps),
        evidence: None,
    }
}

async fn question(lab: &Lab, bet: Proposal) {
    lab.put(&[bet]).await;
    let effects = memory::question_cited(&lab.workspace, &lab.state().await).await.unwrap();
    lab.workspace.ledger.commit("question", effects).await.unwrap();
}

#[test]
fn the_write_gate_refuses_strong_words_and_what_ages() {
    let site = Site::new();
    let add = |claim: &str, more: &[&str]| {
        site.run(&[&["kb", "add", claim, "--basis", "Seen in play tests."], more].concat())
    };
    for claim in [
        "It is SIGNIFICANT.",
        "Hints always help",
        "This proves it",
        "降低难度显著提升留存",
        "奖励必然有效",
        "它ａｌｗａｙｓ有效",
    ] {
        add(claim, &[]).exits(3).says("stronger than an inference");
    }
    for claim in [
        "Retention rose 3.2%",
        "It broke on 2026-03-01",
        "Players left yesterday",
        "3月1日留存下降",
        "It has 12,000 players",
    ] {
        add(claim, &["--evidence", "mechanism"]).exits(3).says("dates and figures age");
    }
    add(&"word ".repeat(100), &[]).exits(3).says("over 300 characters");
    add("Easier helps", &["--lever", "reward", "--move", "up"]).exits(3).says("direction");
    site.run(&["kb", "add", "A claim alone"]).exits(3).says("the basis is empty");
    assert_eq!(site.run(&["kb", "queue", "--json"]).ok().json(), serde_json::json!([]));

    add("A hint improves level 17 for day-7 players, which may approve of it", &[]).ok();
    add("Unwinnable boards always lose players", &["--evidence", "mechanism"]).ok();
}

#[test]
fn a_person_adds_approves_and_retires_and_history_gives_each_cause() {
    let site = Site::new();
    let add =
        || site.run(&["kb", "add", "Timers annoy new players", "--basis", "Reviews say so.", "--json"]).ok().json();
    let id = add()["id"].as_str().unwrap().to_owned();
    assert_eq!(add()["version"], 1, "the same words make no second lesson");
    site.run(&["kb", "queue"]).ok().says(&id).says("suggested");
    site.run(&["kb", "approve", &id, "--by", "editor"]).ok();
    site.run(&["kb", "retire", &id, "--reason", "timers are gone"]).ok();

    let history = site.run(&["kb", "history", &id, "--json"]).ok().json();
    let statuses: Vec<_> = history.as_array().unwrap().iter().map(|row| row["status"].as_str().unwrap()).collect();
    assert_eq!(statuses, ["candidate", "active", "retired"]);
    site.run(&["kb", "history", &id]).ok().says("approved by editor").says("retired by tester: timers are gone");
    site.run(&["kb", "show", "nothing"]).exits(3).says("no memory has the id");
    site.run(&["kb", "retire", "charter:portfolio"]).exits(3).says("edit its file");
}

#[tokio::test]
async fn a_models_suggestion_pools_with_the_experiments_and_never_moves_the_lesson() {
    let lab = Lab::new().await;
    let suggested = memory::suggest(&lab.workspace, &easier_helps(), &model()).await.unwrap();
    assert_eq!((suggested.status, suggested.confidence), (Candidate, None));
    assert_eq!(suggested.sources, ["transcript:c1"]);
    let request = ContextRequest { task: "levels".into(), game: Some("zuma".into()), topic: None, tokens: 9_000 };
    let context = memory::context(&lab.workspace, &lab.state().await, &request).await.unwrap();
    assert!(!context.text.contains(&suggested.claim), "an untested suggestion is not fed back");

    lab.settle(&[trial(1, -0.5)]).await;
    let retired = lab.helps().await;
    assert_eq!((&retired.id, retired.status), (&suggested.id, Retired));
    assert_eq!(memory::suggest(&lab.workspace, &easier_helps(), &model()).await.unwrap(), retired);

    let bold = Suggestion { evidence: Some(EvidenceLevel::Mechanism), ..easier_helps() };
    assert_eq!(memory::suggest(&lab.workspace, &bold, &model()).await.unwrap_err().kind, Kind::Refused);
}

#[tokio::test]
async fn approval_yields_to_experiments_and_a_persons_retirement_does_not() {
    let lab = Lab::new().await;
    lab.settle(&[trial(1, 2.4)]).await;
    let candidate = lab.helps().await;
    let approved = memory::approve(&lab.workspace, &candidate.id, "editor", None).await.unwrap();
    assert_eq!((approved.status, approved.confidence), (Active, candidate.confidence));

    lab.settle(&[trial(2, -1.0)]).await;
    assert_eq!(lab.helps().await.status, Retired);
    assert_eq!(memory::approve(&lab.workspace, &candidate.id, "editor", None).await.unwrap_err().kind, Kind::Refused);

    memory::retire(&lab.workspace, &candidate.id, "editor", None).await.unwrap();
    lab.settle(&[trial(3, 6.0), trial(4, 6.0)]).await;
    assert_eq!(lab.helps().await.status, Retired);
    assert_eq!(memory::approve(&lab.workspace, &candidate.id, "editor", None).await.unwrap().status, Active);
}

#[tokio::test]
async fn a_falsified_bet_questions_what_it_cited_unless_it_was_a_small_win() {
    let lab = Lab::new().await;
    lab.settle(&[trial(1, 4.0)]).await;
    let lesson = lab.helps().await;
    let falsified =
        Proposal { state: BetState::Settled, verdict: Some(Verdict::Falsified), ..bet("b1", &[&lesson.id]) };

    question(&lab, falsified.clone()).await;
    assert_eq!(lab.queue().await, [(lesson.id.clone(), Concern::Questioned)]);
    assert_eq!(lab.helps().await, lesson);
    lab.site.run(&["kb", "show", &lesson.id]).ok().says("e1 in zuma").says("b1 by tester: settled, falsified");

    question(&lab, Proposal { too_small: true, ..falsified.clone() }).await;
    assert_eq!(lab.queue().await, []);

    question(&lab, falsified.clone()).await;
    memory::approve(&lab.workspace, &lesson.id, "editor", None).await.unwrap();
    question(&lab, falsified).await;
    assert_eq!(lab.queue().await, [], "an answered question is not asked again");
}

#[tokio::test]
async fn a_lesson_not_borne_out_for_long_comes_up_for_review() {
    let lab = Lab::new().await;
    lab.settle(&[trial(-200, 4.0), trial(1, 1.5)]).await;
    let id = lab.helps().await.id;
    assert_eq!(lab.queue().await, [(id.clone(), Concern::Stale)]);
    memory::approve(&lab.workspace, &id, "editor", None).await.unwrap();
    assert_eq!(lab.queue().await, []);
}

#[tokio::test]
async fn a_promoted_lesson_is_in_its_dossier_only_while_it_holds() {
    let lab = Lab::new().await;
    let in_dossier = || lab.site.run(&["kb", "show", "dossier:zuma"]).ok().stdout.contains("down helps retention");
    lab.settle(&[trial(1, 3.0), trial(2, 3.0), trial(3, 3.0)]).await;
    let id = lab.helps().await.id;
    assert_eq!(lab.queue().await, [(id.clone(), Concern::Promotion)]);
    assert!(!in_dossier());

    memory::promote(&lab.workspace, &id, "editor", false).await.unwrap();
    assert_eq!(lab.queue().await, []);
    lab.settle(&[trial(4, 3.0)]).await;
    assert_eq!(lab.queue().await, [(id.clone(), Concern::Promotion)]);

    lab.site.write("knowledge/games/zuma.md", "word ".repeat(3_195));
    lab.site.run(&["kb", "promote", &id]).exits(3).says("no room");
    lab.site.write("knowledge/games/zuma.md", "A marble shooter.");
    lab.site.run(&["kb", "promote", &id]).ok();
    assert!(in_dossier());
    lab.settle(&[trial(5, -6.0), trial(6, -6.0)]).await;
    assert!(!in_dossier());
}

#[tokio::test]
async fn a_suggestion_joins_its_key_however_it_is_spelled() {
    let lab = Lab::with_config("[games.tiles]\naliases = ['Tile Town']").await;
    lab.settle(&[trial(1, 4.0), in_game("tiles", trial(1, 4.0))]).await;
    for (written, game) in [("Zuma", "zuma"), ("tile town", "tiles")] {
        let (lever, metric) = (Some("Level-Difficulty".into()), Some("Retention".into()));
        let suggestion = Suggestion { game: Some(written.into()), lever, metric, ..easier_helps() };
        let suggested = memory::suggest(&lab.workspace, &suggestion, &model()).await.unwrap();
        assert_eq!(Some(suggested), lab.find(game, Direction::Helps).await);
    }
    let mistyped = Suggestion { lever: Some("dificulty".into()), ..easier_helps() };
    assert_eq!(memory::suggest(&lab.workspace, &mistyped, &model()).await.unwrap_err().kind, Kind::Refused);
    assert_eq!(lab.lessons().await.len(), 2);
}

#[test]
fn a_lever_given_with_known_words_is_kept() {
    let site = Site::new();
    let add = ["kb", "add", "Gifts please players", "--basis", "Reviews say so.", "--json"];
    let first = site.run(&add).ok().json();
    let second = site.run(&[&add[..], &["--lever", "reward"]].concat()).ok().json();
    assert_eq!((&second["id"], second["lever"].as_str()), (&first["id"], Some("reward")));
}

#[tokio::test]
async fn a_model_cannot_raise_one_games_result_to_the_portfolio() {
    let lab = Lab::new().await;
    lab.settle(&[trial(1, 4.0)]).await;
    let everywhere = Suggestion { game: None, ..easier_helps() };
    let lesson = memory::suggest(&lab.workspace, &everywhere, &model()).await.unwrap();
    assert_eq!((lesson.status, lesson.evidence), (Candidate, Some(EvidenceLevel::Inference)));
    let request = ContextRequest { task: "levels".into(), game: Some("tiles".into()), topic: None, tokens: 9_000 };
    assert!(!memory::context(&lab.workspace, &lab.state().await, &request).await.unwrap().text.contains(&*lesson.id));

    lab.settle(&["tiles", "farm"].map(|game| in_game(game, trial(2, 4.0)))).await;
    let raised = lab.find("portfolio", Direction::Helps).await.unwrap();
    assert_eq!((raised.status, raised.evidence), (Active, Some(EvidenceLevel::Observation)));
}

#[tokio::test]
async fn history_names_who_kept_an_active_lesson_and_never_shows_certainty() {
    let lab = Lab::new().await;
    lab.settle(&[trial(1, 9.0), trial(2, 9.0)]).await;
    let id = lab.helps().await.id;
    memory::approve(&lab.workspace, &id, "editor", Some("still true")).await.unwrap();
    lab.site.run(&["kb", "history", &id]).ok().says("0.99  approved by editor: still true; active");
}
