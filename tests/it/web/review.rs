//! Deciding, through the forms and the API.

use reqwest::Method;
use serde_json::json;

use super::fixture;
use super::served::Served;

const FORM: [(&str, &str); 14] = [
    ("game", "消消乐"),
    ("lever", "onboarding"),
    ("move", "down"),
    ("target", "tutorial"),
    ("change", "steps: 6 -> 4"),
    ("reason", "It is long.\r\nToo long."),
    ("metric", "retention"),
    ("low", "0.2"),
    ("high", "3.123457"),
    ("min_lift", "1%"),
    ("days", "14"),
    ("claim", "Players of zuma"),
    ("query", "select players from games where game = 'zuma' and date = '2026-03-01'"),
    ("value", "50000"),
];

#[tokio::test]
async fn two_reviewers_racing_get_one_decision_and_one_clear_message() {
    let site = fixture::night("");
    let served = Served::start(&site);
    let path = format!("/proposals/{}", served.place(&fixture::bet("消消乐", "tutorial")).await);
    let (approve, reject) = (format!("{path}/approve"), format!("{path}/reject"));
    let (first, second) =
        tokio::join!(served.submit(&approve, &[("seen", "0")]), served.submit(&reject, &[("note", "No")]));
    let (won, lost) = if first.status == 303 { (first, second) } else { (second, first) };
    won.is(303);
    lost.is(422).says("Your decision was not recorded").says("by tester");
    assert_eq!(served.get(&format!("/api{path}")).await.json()["reviews"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn nobody_approves_what_was_edited_after_they_read_it_and_an_edit_keeps_untouched_digits() {
    let site = fixture::night("");
    let served = Served::start(&site);
    let path = format!("/proposals/{}", served.place(&fixture::bet("消消乐", "tutorial")).await);
    served.get(&format!("{path}/edit")).await.is(200).says(r#"value="3.123457""#);
    served.submit(&format!("{path}/edit"), &FORM).await.is(303);
    let edited = served.get(&format!("/api{path}")).await.json();
    assert_eq!(
        (&edited["days"], &edited["high"], &edited["reason"]),
        (&json!(14), &json!(0.031234567891), &json!("It is long.\nToo long."))
    );

    let stale = [&FORM[..], &[("seen", "0")]].concat();
    served.submit(&format!("{path}/edit"), &stale).await.is(422).says("after you opened this form");
    served.submit(&format!("{path}/approve"), &[("seen", "0")]).await.is(422).says("It runs for 14 days");
    served.submit(&format!("{path}/approve"), &[("seen", "1")]).await.is(303);
    served.get(&path).await.says("Approved by tester, 2026-03-02 03:");
    served.get(&format!("{path}/edit")).await.is(422);
}

#[tokio::test]
async fn of_two_edits_saved_at_once_only_one_is_kept() {
    let site = fixture::night("");
    let served = Served::start(&site);
    let path = format!("/proposals/{}", served.place(&fixture::bet("消消乐", "tutorial")).await);
    let edit = format!("{path}/edit");
    let form = |days| [&[("days", days), ("seen", "0")], &FORM[..]].concat();
    let (short, long) = (form("10"), form("21"));
    let (first, second) = tokio::join!(served.submit(&edit, &short), served.submit(&edit, &long));
    let (days, won, lost) = if first.status == 303 { (10, first, second) } else { (21, second, first) };
    won.is(303);
    lost.is(422).says("after you");
    assert_eq!(served.get(&format!("/api{path}")).await.json()["days"], days);
}

#[tokio::test]
async fn a_persons_bet_meets_the_gate_and_a_refusal_keeps_what_they_typed() {
    let site = fixture::night("");
    let served = Served::start(&site);
    let with = |name, value| FORM.map(|field| if field.0 == name { (name, value) } else { field });
    served
        .submit("/proposals/new", &with("value", "123"))
        .await
        .is(422)
        .says("The bet was not saved")
        .says("steps: 6 -> 4");
    served.submit("/proposals/new", &with("low", "a little")).await.is(422).says("must be a percentage");
    assert!(site.sql("select id from proposals where author = 'tester'").is_empty());

    let placed = served.submit("/proposals/new", &FORM).await.is(303);
    assert_eq!(
        site.sql("select low, min_lift from proposals where author = 'tester'"),
        [json!({ "low": 0.002, "min_lift": 0.01 })]
    );
    served.submit(&format!("{}/snooze", placed.header("location")), &[("until", "2026-03-05")]).await.is(303);
    served.get("/queue?state=snoozed").await.says("消消乐: tutorial");
}

#[tokio::test]
async fn the_api_does_what_the_pages_do_and_answers_errors_in_json() {
    let site = fixture::night("");
    let served = Served::start(&site);
    let mut bet = fixture::bet("消消乐", "tutorial");
    let path = format!("/api/proposals/{}", served.place(&bet).await);
    assert!(served.call(Method::POST, "/api/proposals", &bet).await.is(422).json()["error"]["details"][0].is_string());
    bet["days"] = json!(21);
    assert_eq!(served.call(Method::PUT, &path, &bet).await.is(200).json()["days"], 21);
    served.call(Method::POST, &format!("{path}/reject"), &json!({ "resaon": "" })).await.is(400).says("resaon");
    served.call(Method::POST, &format!("{path}/reject"), &json!({ "reason": "Not now" })).await.is(200);
    assert_eq!(served.get("/api/proposals?state=rejected").await.json()["items"][0]["reviews"][1]["note"], "Not now");
    assert!(served.get("/api/proposals?state=odd").await.is(400).json()["error"]["message"].is_string());
    assert!(served.get("/api/proposals/none").await.is(404).json()["error"]["message"].is_string());
    served.call(Method::POST, "/api/proposals", &json!("x".repeat(1 << 20))).await.is(413);

    let lesson = served.get("/api/knowledge?q=reward&layer=lesson").await.json()[0]["id"].as_str().unwrap().to_owned();
    let lesson = reckon::report::segment(&lesson);
    assert_eq!(
        served.call(Method::POST, &format!("/api/knowledge/{lesson}/approve"), &json!({})).await.is(200).json()["status"],
        "active"
    );
    served.submit(&format!("/knowledge/{lesson}/retire"), &[("note", "A holiday did it")]).await.is(303);
    served.get(&format!("/knowledge/{lesson}")).await.says("Retired by tester").says("Version 3");
}
