use reckon::domain::BetState;

use super::*;

#[tokio::test]
async fn an_edit_goes_through_the_gate_until_approval_freezes_the_bet() {
    let (site, workspace) = portfolio("").await;
    let id = &*bets::place(&workspace, bet(), origin(&workspace, AuthorKind::Rule)).await.unwrap().id;
    site.run(&["review", "edit", id]).exits(2);
    site.run(&["review", "edit", id, "--change", "moves: 22 -> 90"]).exits(3).says("largest_move");
    let longer = site.run(&["review", "edit", id, "--days", "14", "--json"]).ok().json();
    assert_eq!((&longer["id"], &longer["days"], &longer["author"]), (&id.into(), &14.into(), &"rule".into()));
    let bolder = site.run(&["review", "edit", id, "--low", "-0.01", "--json"]).ok().json();
    assert_eq!(bolder["author"], "tester");

    site.run(&["review", "approve", id]).ok();
    site.run(&["review", "edit", id, "--high", "0.5"]).exits(3).says("it is approved, by tester");
    site.run(&["review", "reject", id, "--reason", "no"]).exits(3);
    assert_eq!(site.run(&["review", "list", "--json"]).ok().json(), serde_json::json!([]));
    site.run(&["review", "cancel", id]).ok();
    site.run(&["review", "list", "--all"]).ok().says("cancelled");
    site.run(&["review", "show", "bet-none"]).exits(1).says("no proposal");
}

#[tokio::test]
async fn an_undecided_bet_expires_and_a_snoozed_one_wakes_first() {
    let (_site, workspace) = portfolio("").await;
    let (left, snoozed) =
        (place(&workspace, plain_bet(1)).await.unwrap(), place(&workspace, plain_bet(2)).await.unwrap());
    bets::snooze(&workspace, &snoozed.id, "lead", date("2026-03-20")).await.unwrap();
    assert_eq!(track(&workspace, "2026-03-15", &left).await.state, BetState::Pending);
    assert_eq!(track(&workspace, "2026-03-16", &left).await.state, BetState::Expired);
    assert_eq!(track(&workspace, "2026-03-18", &snoozed).await.state, BetState::Snoozed);
    assert_eq!(track(&workspace, "2026-03-19", &snoozed).await.state, BetState::Pending);
    assert!(bets::approve(&workspace, &left.id, "lead", None).await.is_err());
    place(&workspace, plain_bet(1)).await.unwrap();
}

#[tokio::test]
async fn an_approved_bet_that_never_starts_is_chased_once() {
    let (site, workspace) = portfolio("").await;
    let bet = place(&workspace, plain_bet(1)).await.unwrap();
    bets::approve(&workspace, &bet.id, "lead", None).await.unwrap();
    for night in ["2026-03-08", "2026-03-09", "2026-03-10"] {
        track(&workspace, night, &bet).await;
    }
    assert_eq!(site.sql("select date from notices"), [serde_json::json!({"date": "2026-03-09"})]);
}

#[tokio::test]
async fn of_two_reviewers_deciding_at_once_one_wins() {
    let (_site, workspace) = portfolio("").await;
    let id = place(&workspace, plain_bet(1)).await.unwrap().id;
    let (yes, no) =
        tokio::join!(bets::approve(&workspace, &id, "one", None), bets::reject(&workspace, &id, "other", None));
    assert_ne!(yes.is_ok(), no.is_ok());
}

#[tokio::test]
async fn approval_says_when_a_bet_has_to_wait_its_turn() {
    let (site, workspace) = portfolio("[boundaries]\nexperiments_per_game = 1").await;
    let (first, second) =
        (place(&workspace, plain_bet(1)).await.unwrap(), place(&workspace, plain_bet(2)).await.unwrap());
    assert_eq!(bets::approve(&workspace, &first.id, "lead", None).await.unwrap().flags, first.flags);
    site.run(&["review", "approve", &second.id]).ok().says("experiments_per_game").says(&first.id);
}
