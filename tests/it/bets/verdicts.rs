use reckon::domain::{BetState, Verdict};
use reckon::ledger::settlements::Settlement;

use super::*;

const HEADER: &str = "experiment,game,start_date,end_date,control,primary_metric,proposal";
const END: &str = "2026-03-08";

async fn approved(workspace: &Workspace, bet: Bet) -> Proposal {
    let placed = place(workspace, bet).await.unwrap();
    bets::approve(workspace, &placed.id, "lead", None).await.unwrap()
}

fn experiment(name: &str, bet: &Proposal) -> String {
    format!("\n{name},zuma,2026-03-02,{END},control,retention,{}", bet.id)
}

/// A control arm at 0.4, and a variant that is `lift` above it.
fn arms(name: &str, players: u64, lift: f64) -> String {
    format!(
        "\n{END},{name},control,retention,{players},0.4,0.24\n{END},{name},b,retention,{players},{},0.24",
        0.4 * (1.0 + lift)
    )
}

async fn report(workspace: &Workspace, experiments: &str, snapshots: &str) {
    let (experiments, snapshots) =
        (format!("{HEADER}{experiments}"), format!("date,experiment,variant,metric,n,mean,variance{snapshots}"));
    publish(workspace, END, &[(Source::Experiments, &experiments), (Source::AbSnapshots, &snapshots)]).await;
    let effects =
        reckon::settle::run(&catalog(workspace).await, date(END), date("2026-01-01")..=date(END)).await.unwrap();
    workspace.ledger.commit("settle", effects).await.unwrap();
}

#[tokio::test]
async fn the_verdict_follows_the_interval_and_the_score_follows_the_forecast() {
    let (site, workspace) = portfolio("").await;
    let cases = [
        (1_000_000, 0.02, Verdict::Confirmed, Some(true)),
        (1_000_000, 0.05, Verdict::Confirmed, Some(false)),
        (1_000_000, -0.02, Verdict::Falsified, Some(false)),
        (100_000_000, 0.004, Verdict::Falsified, Some(true)),
        (1_000_000, 0.009, Verdict::Inconclusive, Some(true)),
        (1_000, 0.02, Verdict::Inconclusive, Some(true)),
        (1, 0.02, Verdict::Void, None),
    ];
    let (mut bets, mut experiments, mut snapshots) = (Vec::new(), String::new(), String::new());
    for (index, (players, lift, ..)) in cases.iter().enumerate() {
        bets.push(approved(&workspace, plain_bet(index)).await);
        experiments += &experiment(&format!("e{index}"), &bets[index]);
        snapshots += &arms(&format!("e{index}"), *players, *lift);
    }
    report(&workspace, &experiments, &snapshots).await;
    for (bet, (players, lift, verdict, covered)) in bets.iter().zip(cases) {
        let bet = track(&workspace, END, bet).await;
        assert_eq!((bet.state, bet.verdict, bet.covered), (BetState::Settled, Some(verdict), covered), "{lift}");
        assert_eq!(bet.too_small, players == 100_000_000);
        let score = 0.028 + 10.0 * (0.002 - lift).max(lift - 0.03).max(0.0);
        assert_eq!(bet.interval_score.map(|found| (found - score).abs() < 1e-9), covered.map(|_| true));
    }

    site.run(&["review", "edit", &bets[0].id, "--low", "0"]).exits(3).says("settled");
    site.run(&["review", "reject", &bets[0].id, "--reason", "no"]).exits(3).says("settled");
    assert!(refusal(&workspace, plain_bet(2)).await.contains("falsified"));
    let card = site.run(&["scorecard", "--json"]).ok().json();
    assert_eq!(["settled", "scored", "covered"].map(|name| card["by_game"][0][name].as_u64().unwrap()), [7, 6, 4]);
    let (measured, shrunk) =
        (card["gains"][0]["measured"].as_f64().unwrap(), card["gains"][0]["shrunk"].as_f64().unwrap());
    assert!(
        (measured - (1.02 * 1.05 * 1.004 * 1.009 - 1.0)).abs() < 1e-9 && 0.0 < shrunk && shrunk < measured,
        "{card}"
    );
}

#[tokio::test]
async fn where_lower_is_better_a_fall_confirms_and_a_wide_interval_has_no_skill() {
    let (site, workspace) = portfolio("[metrics.retention]\nbetter = 'lower'").await;
    let bet = approved(&workspace, Bet { low: -0.9, high: 0.9, ..plain_bet(1) }).await;
    report(&workspace, &experiment("e", &bet), &arms("e", 1_000_000, -0.02)).await;
    assert_eq!(track(&workspace, END, &bet).await.verdict, Some(Verdict::Confirmed));
    assert!(site.run(&["scorecard", "--json"]).ok().json()["overall"]["skill"].as_f64().unwrap() < 0.0);
}

#[tokio::test]
async fn a_bet_approved_after_the_first_day_or_after_results_earns_no_credit() {
    let (_site, workspace) = portfolio("").await;
    let (late, informed) =
        (place(&workspace, plain_bet(1)).await.unwrap(), place(&workspace, plain_bet(2)).await.unwrap());
    workspace.clock.set("2026-03-03T00:00:01Z".parse().unwrap());
    bets::approve(&workspace, &late.id, "lead", None).await.unwrap();
    let rows = experiment("late", &late) + &experiment("informed", &informed);
    report(&workspace, &rows, &(arms("late", 1_000_000, 0.02) + &arms("informed", 1_000_000, 0.02))).await;
    assert_eq!(track(&workspace, END, &informed).await.state, BetState::Pending);
    workspace.clock.set("2026-03-02T09:00:00Z".parse().unwrap());
    bets::approve(&workspace, &informed.id, "lead", None).await.unwrap();
    for bet in [late, informed] {
        let bet = track(&workspace, END, &bet).await;
        assert_eq!((bet.verdict, bet.covered, bet.interval_score), (Some(Verdict::Void), None, None));
        assert!(bet.verdict_note.unwrap().contains("no credit"));
    }
}

#[tokio::test]
async fn a_restatement_gives_a_new_verdict_and_a_withdrawal_takes_it_back() {
    let (site, workspace) = portfolio("").await;
    let bet = approved(&workspace, plain_bet(1)).await;
    report(&workspace, &experiment("e", &bet), &arms("e", 1_000_000, 0.02)).await;
    assert_eq!(track(&workspace, END, &bet).await.verdict, Some(Verdict::Confirmed));
    report(&workspace, &experiment("e", &bet), &arms("e", 1_000_000, -0.02)).await;
    assert_eq!(track(&workspace, "2026-03-09", &bet).await.verdict, Some(Verdict::Falsified));
    let told = site.sql("select title from notices where event like 'verdict:%'");
    assert_eq!(told, [serde_json::json!({"title": format!("{} was confirmed, and is now falsified", bet.id)})]);

    let state = workspace.ledger.state().await.unwrap();
    let mut effects = state.effects();
    state.all::<Settlement>().await.unwrap().iter().for_each(|row| effects.remove(row));
    workspace.ledger.commit("withdraw", effects).await.unwrap();
    let bet = track(&workspace, "2026-03-10", &bet).await;
    assert_eq!((bet.state, bet.verdict, bet.covered), (BetState::Running, None, None));
    assert!(
        bets::cancel(&workspace, &bet.id, "lead", None)
            .await
            .unwrap_err()
            .message
            .contains("results of e are published")
    );
}

#[tokio::test]
async fn a_bet_binds_one_experiment_of_its_own_game_and_metric() {
    let (site, workspace) = portfolio("").await;
    let (named, unnamed) = (approved(&workspace, plain_bet(1)).await, approved(&workspace, plain_bet(2)).await);
    let rows = [
        experiment("a", &named).replace("zuma", "luxor"),
        experiment("b", &named).replace("retention", "revenue"),
        experiment("c", &named),
        experiment("d", &named),
    ];
    let rows =
        format!("{HEADER},split{},\ne,zuma,2026-03-02,{END},control,retention,,control:1|x:1|y:1", rows.join(","));
    publish(&workspace, "2026-03-02", &[(Source::Experiments, &rows)]).await;
    assert_eq!(track(&workspace, "2026-03-02", &named).await.experiment, Some("c".into()));
    assert_eq!(site.sql("select event from notices").len(), 3);

    site.run(&["bet", "bind", &unnamed.id, "c"]).exits(3).says("belongs to");
    site.run(&["bet", "bind", &unnamed.id, "e"]).exits(3).says("--variant");
    site.run(&["bet", "bind", &unnamed.id, "e", "--variant", "control"]).exits(3);
    site.run(&["bet", "bind", &unnamed.id, "e", "--variant", "y"]).ok().says("running");
}

#[tokio::test]
async fn of_several_arms_only_the_named_one_settles_the_bet() {
    let (_site, workspace) = portfolio("").await;
    let named = approved(&workspace, Bet { variant: Some("C".into()), ..plain_bet(1) }).await;
    let unnamed = approved(&workspace, plain_bet(2)).await;
    let three = |name: &str| arms(name, 1_000_000, 0.02) + &format!("\n{END},{name},c,retention,1000000,0.39,0.24");
    report(&workspace, &(experiment("x", &named) + &experiment("y", &unnamed)), &(three("x") + &three("y"))).await;
    assert_eq!(track(&workspace, END, &named).await.verdict, Some(Verdict::Falsified));
    assert_eq!(track(&workspace, END, &unnamed).await.verdict, Some(Verdict::Void));
}

#[tokio::test]
async fn a_models_intervals_are_fitted_to_its_record_from_the_twentieth_on() {
    let (_site, workspace) = portfolio("").await;
    let model = origin(&workspace, AuthorKind::Model);
    for index in 1..=20 {
        if index == 20 {
            assert_eq!(bets::place(&workspace, plain_bet(100), model.clone()).await.unwrap().raw_low, None);
        }
        let old = Proposal::new(format!("old-{index}").into(), plain_bet(index), &model.author, model.kind, model.date);
        let lift = Some(0.016 + 0.014 * index as f64 / 4.0);
        let mut effects = workspace.ledger.state().await.unwrap().effects();
        effects.put(&Proposal { state: BetState::Settled, lift, covered: Some(index <= 4), ..old });
        workspace.ledger.commit("record", effects).await.unwrap();
    }
    let fitted = bets::place(&workspace, plain_bet(101), model).await.unwrap();
    assert_eq!((fitted.raw_low, fitted.raw_high), (Some(0.002), Some(0.03)));
    assert!((fitted.high - (0.016 + 0.014 * 17.0 / 4.0)).abs() < 1e-12);
    assert_eq!(place(&workspace, plain_bet(102)).await.unwrap().raw_low, None);
}

#[tokio::test]
async fn binding_by_hand_finds_arms_in_any_letter_case() {
    let (_site, workspace) = portfolio("").await;
    let bet = approved(&workspace, plain_bet(1)).await;
    report(&workspace, &format!("\ne,zuma,2026-03-02,{END},Control,retention,"), &arms("e", 1_000_000, 0.02)).await;
    let bound = bets::bind(&workspace, &bet.id, "lead", &"e".into(), Some("B")).await.unwrap();
    assert_eq!((bound.variant.as_deref(), bound.verdict), (Some("b"), Some(Verdict::Confirmed)));
}
