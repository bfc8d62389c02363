use proptest::prelude::*;
use reckon::domain::{BetState, Evidence, Layer, MemoryStatus, Move, ParameterChange};
use reckon::ledger::memories::Memory;

use super::*;
use crate::support::property_cases;

#[tokio::test]
async fn a_sound_bet_is_queued_with_its_batch_forecast_and_days_needed() {
    let (site, _) = portfolio("[guardrails]\nclear_rate = 0.05").await;
    site.write("bet.toml", BET);
    let placed = site.run(&["bet", "place", "bet.toml", "--json"]).ok().json();
    assert_eq!((&placed["state"], &placed["batch_date"]), (&"pending".into(), &"2026-03-01".into()));
    assert!(placed["forecast_low"].as_f64().unwrap() < 0.0 && placed["forecast_high"].as_f64().unwrap() > 0.0);
    // 44,000 distinct players in a week, at a retention of 0.4: √(4 × 1.5 / 44,000).
    assert!((placed["lift_error"].as_f64().unwrap() - 0.011677).abs() < 1e-5);
    assert!(placed["days_needed"].as_u64().unwrap() > 7 && placed["guardrails"][0]["days_needed"].is_u64());
    assert_eq!(site.run(&["review", "list", "--json"]).ok().json()[0]["id"], placed["id"]);
    site.run(&["review", "show", placed["id"].as_str().unwrap()]).ok().says("moves: 22 -> 26").says("none settled yet");
}

#[tokio::test]
async fn a_made_up_figure_a_constant_an_unknown_lesson_and_a_duplicate_exit_3() {
    let (site, _) = portfolio("").await;
    let place = |text: String| {
        site.write("bet.toml", text);
        site.run(&["bet", "place", "bet.toml"])
    };
    place(BET.replace("0.41", "0.55")).exits(3).says("gives 0.412, not 0.55");
    place(BET.replace("cleared * 1.0 / players", "0.41")).exits(3).says("constant");
    place(BET.replace("cites = []", "cites = ['lesson:none']")).exits(3).says("no such lesson");
    place(BET.replace("days = 7", "dys = 7")).exits(3).says("dys");
    assert!(site.sql("select id from proposals").is_empty());
    place(BET.into()).ok();
    place(BET.replace("level 17\"\nchange", "Level-17\"\nchange").replace("26", "27")).exits(3).says("duplicate");
}

#[tokio::test]
async fn a_bet_as_people_type_it_is_the_same_bet() {
    let (site, _) = portfolio("[games.zuma]\naliases = ['祖玛']").await;
    let typed = BET.replace("game = \"zuma\"", "game = \"祖玛\"").replace("\"down\"", "\"Down\"");
    let typed = typed.replace("level-difficulty", "Level difficulty").replace("\"retention\"", "\"Retention\"");
    site.write("bet.toml", format!("\u{feff}{}", typed.replace('\n', "\r\n")));
    let placed = site.run(&["bet", "place", "bet.toml", "--json"]).ok().json();
    assert_eq!(
        ["game", "lever", "move", "metric"].map(|name| placed[name].as_str().unwrap()),
        ["zuma", "level-difficulty", "down", "retention"]
    );
}

#[tokio::test]
async fn an_empty_workspace_and_an_unreported_metric_are_no_reason_to_refuse_a_person() {
    let site = Site::new();
    let workspace = site.open().await;
    let unreported = Bet { metric: "conversion".into(), ..plain_bet(1) };
    assert!(bets::place(&workspace, unreported.clone(), origin(&workspace, AuthorKind::Model)).await.is_err());
    let placed = place(&workspace, unreported).await.unwrap();
    assert_eq!((placed.days_needed, placed.flags.len()), (None, 2));
}

#[tokio::test]
async fn every_overstepped_boundary_is_named_at_once() {
    let (_site, workspace) = portfolio("[boundaries]\nfrozen_games = ['luxor']").await;
    let wild = Bet {
        game: "luxor".into(),
        lever: "pricing".into(),
        change: "moves: 22 -> 60".into(),
        low: 0.1,
        min_lift: -0.01,
        days: 0,
        ..bet()
    };
    let message = refusal(&workspace, wild).await;
    for problem in ["luxor is frozen", "\"pricing\" is not allowed", "largest_move", "`low`", "`min_lift`", "`days`"] {
        assert!(message.contains(problem), "{problem}: {message}");
    }
    assert!(refusal(&workspace, Bet { game: "tetris".into(), ..bet() }).await.contains("no game"));
    assert!(refusal(&workspace, Bet { change: "90% easier".into(), ..bet() }).await.contains("largest_move"));
    assert!(refusal(&workspace, Bet { lever: Bet::NEW_GAME.into(), ..bet() }).await.contains("not allowed"));
    place(&workspace, Bet { game: "tetris".into(), lever: Bet::NEW_GAME.into(), ..bet() }).await.unwrap();

    let log = "change_id,date,game,summary\nc1,2026-02-28,zuma,Level 17 moves 60 -> 22";
    publish(&workspace, "2026-03-02", &[(Source::Changes, log)]).await;
    place(&workspace, Bet { change: "moves: 22 -> 60".into(), ..bet() }).await.unwrap();
}

#[tokio::test]
async fn a_bet_may_not_pull_a_lever_that_is_under_test() {
    let (_site, workspace) = portfolio("").await;
    let experiments = "experiment,game,start_date,end_date,control,primary_metric,lever
e1,zuma,2026-02-25,2026-03-09,a,retention,level-difficulty
e2,zuma,2026-02-01,2026-02-09,a,retention,reward";
    publish(&workspace, "2026-03-02", &[(Source::Experiments, experiments)]).await;
    assert!(refusal(&workspace, bet()).await.contains("clashes with the experiment e1"));
    let beside = place(&workspace, Bet { lever: "reward".into(), ..bet() }).await.unwrap();
    assert!(beside.flags.iter().any(|flag| flag.contains("e1")));
}

#[tokio::test]
async fn a_rejected_idea_comes_back_only_with_new_evidence() {
    let (_site, workspace) = portfolio("").await;
    let first = place(&workspace, bet()).await.unwrap();
    bets::reject(&workspace, &first.id, "lead", Some("hard on purpose")).await.unwrap();
    let with = |query: &str, value| Bet {
        evidence: vec![Evidence { claim: "rate".into(), query: query.into(), value }],
        ..bet()
    };

    assert!(refusal(&workspace, bet()).await.contains("hard on purpose"));
    assert!(refusal(&workspace, plain_bet(17)).await.contains("no new evidence"));
    let reworded = "SELECT 1.0 * sum(cleared) / sum(players) AS r FROM levels WHERE date = '2026-03-01' AND level = '17' AND game = 'zuma'";
    assert!(refusal(&workspace, with(reworded, 0.412)).await.contains("no new evidence"));

    let other_day = with(&reworded.replace("03-01", "02-28"), 0.416);
    assert!(bets::place(&workspace, other_day.clone(), origin(&workspace, AuthorKind::Rule)).await.is_err());
    assert_ne!(place(&workspace, other_day).await.unwrap().id, first.id);
}

#[tokio::test]
async fn of_two_equal_bets_placed_at_once_one_is_queued() {
    let (_site, workspace) = portfolio("").await;
    let other = Bet { change: "moves: 22 -> 25".into(), ..plain_bet(17) };
    let (one, other) = tokio::join!(place(&workspace, plain_bet(17)), place(&workspace, other));
    assert_ne!(one.is_ok(), other.is_ok());
    place(&workspace, Bet { r#move: Move::Up, change: "moves: 22 -> 20".into(), ..plain_bet(17) }).await.unwrap();
}

#[tokio::test]
async fn a_retired_lesson_cannot_be_cited_and_flags_the_bets_that_did() {
    let (_site, workspace) = portfolio("").await;
    let write = async |status| {
        let mut effects = workspace.ledger.state().await.unwrap().effects();
        effects.put(&Memory { status, ..Memory::new("lesson:1", Layer::Lesson, "Easing helps", "Two wins") });
        let state = workspace.ledger.commit("lesson", effects).await.unwrap();
        workspace.ledger.commit("flag", bets::flag_retired(&state).await.unwrap()).await.unwrap()
    };
    let citing = |level| Bet { cites: vec!["lesson:1".into()], ..plain_bet(level) };
    write(MemoryStatus::Active).await;
    place(&workspace, citing(1)).await.unwrap();
    let state = write(MemoryStatus::Retired).await;
    assert!(state.proposals_in(BetState::Pending).await.unwrap()[0].flags.last().unwrap().contains("retired"));
    assert!(bets::flag_retired(&state).await.unwrap().is_empty());
    assert!(refusal(&workspace, citing(2)).await.contains("retired"));
}

#[test]
fn moves_and_levels_are_read_as_people_write_them() {
    let moves = |text| ParameterChange::find(text).iter().map(ToString::to_string).collect::<Vec<_>>();
    assert_eq!(moves("Level 17 moves 22->26, coins: 1,000 → 1,200"), ["moves: 22 -> 26", "coins: 1000 -> 1200"]);
    assert_eq!(moves("Raise timer from 30s to 45s"), ["timer: 30 -> 45"]);
    assert_eq!(moves("22 -> 26"), ["22 -> 26"]);
    assert!(moves("Back from 3.2.1 to 3.1.0 on levels 1 to 10").is_empty());
    assert_eq!(Bet::levels("Levels 3, 4 and 9-11"), ["3", "4", "9", "10", "11"]);
    assert_eq!([Bet::levels("第17关"), Bet::levels("17"), Bet::levels("L17")], [["17"], ["17"], ["17"]]);
    assert!(Bet::levels("placement banner 2").is_empty());
}

proptest! {
    #![proptest_config(property_cases(200))]

    #[test]
    fn a_written_move_reads_back(name in "[a-eg-z_][a-z_.]{0,8}", old in -9999i32..9999, new in 0u32..99999) {
        let change = ParameterChange { name, old: old.into(), new: f64::from(new) / 100.0 };
        prop_assert_eq!(ParameterChange::find(&change.to_string()), vec![change]);
    }

    #[test]
    fn no_text_breaks_the_readers(text in "(level |->|from | to |[0-9]{1,22}|[-,.%:=\n\"]|\\PC){0,20}") {
        prop_assert!(Draft::parse(&text).is_err());
        prop_assert!(Bet::levels(&text).iter().all(|level| !level.is_empty()));
        prop_assert!(ParameterChange::find(&text).iter().all(|change| !change.old.is_nan()));
    }
}
