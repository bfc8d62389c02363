use std::sync::{Arc, Mutex};

use axum::http::HeaderMap;
use reckon::domain::{Time, signature};
use reqwest::Method;
use serde_json::json;

use super::*;
use crate::web::served::{Served, send};

/// Every command of a [`Site`] has `RECKON_USER`, so that serves as the secret.
const CONFIG: &str = "[delivery]\nwebhook_env = 'TEAM_HOOK'\nsecret_env = 'RECKON_USER'";
const SECRET: &str = "tester";

/// A workspace whose one approved bet has been sent, and the jobs that the team's system got.
async fn sent(runs: usize) -> (Site, String, Vec<(HeaderMap, String)>) {
    let (site, jobs) = (Site::with_config(CONFIG), Arc::new(Mutex::new(Vec::new())));
    let (id, taken) = (approved(&site, "moves: 14 -> 16").await, jobs.clone());
    let take = async move |headers: HeaderMap, body: String| taken.lock().unwrap().push((headers, body));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/", axum::routing::post(take))).into_future());
    for _ in 0..runs {
        let mut command = site.command(&["deliver", "run"]);
        command.env("TEAM_HOOK", &url);
        tokio::task::spawn_blocking(move || Output::of(&mut command).ok()).await.unwrap();
    }
    let jobs = jobs.lock().unwrap().clone();
    (site, id, jobs)
}

async fn call(served: &Served, secret: &str, age: i64, body: &Value) -> u16 {
    let (body, time) = (body.to_string(), NOW.parse::<Time>().unwrap().timestamp() - age);
    let signed = signature::sign(secret, "message", time, body.as_bytes());
    let request = served.request(Method::POST, "/callbacks/delivery").header(signature::ID_HEADER, "message");
    send(request.header(signature::TIMESTAMP_HEADER, time).header(signature::SIGNATURE_HEADER, signed).body(body))
        .await
        .status
}

#[tokio::test]
async fn each_bet_is_one_signed_job() {
    let (_site, id, jobs) = sent(2).await;
    let [(headers, body)] = &jobs[..] else { panic!("{} jobs", jobs.len()) };
    let header = |name| headers[name].to_str().unwrap();
    let [message, time, signed] =
        [signature::ID_HEADER, signature::TIMESTAMP_HEADER, signature::SIGNATURE_HEADER].map(header);
    assert!(signature::verify(SECRET, message, time, signed, body.as_bytes(), NOW.parse().unwrap()));
    let job: Value = serde_json::from_str(body).unwrap();
    assert_eq!(
        (&job["version"], &job["id"], &job["bet"]["change"]),
        (&json!(1), &json!(id), &json!("moves: 14 -> 16"))
    );
}

#[tokio::test]
async fn repeated_and_forged_callbacks_leave_one_experiment() {
    let (site, id, jobs) = sent(1).await;
    let served = Served::start(&site);
    let with =
        |status: &str, experiment: &str| json!({ "version": 1, "id": id, "status": status, "experiment": experiment });
    let (done, forged) = (with("delivered", "e1"), with("delivered", "forged"));
    assert_eq!([call(&served, "guess", 0, &forged).await, call(&served, SECRET, 600, &forged).await], [401; 2]);
    served.call(Method::POST, "/callbacks/delivery", &forged).await.is(401);
    assert_eq!(call(&served, SECRET, 0, &serde_json::from_str(&jobs[0].1).unwrap()).await, 400);
    assert_eq!(call(&served, SECRET, 0, &json!({ "version": 2, "id": id, "status": "delivered" })).await, 400);
    assert_eq!(call(&served, SECRET, 0, &json!({ "version": 1, "id": "bet-none", "status": "delivered" })).await, 409);
    assert!(site.sql("select * from experiments").is_empty());

    assert_eq!(futures::future::join_all([(); 4].map(|()| call(&served, SECRET, 0, &done))).await, [200; 4]);
    for (body, status) in
        [(with("working", "e1"), 200), (done, 200), (with("delivered", "e2"), 409), (with("failed", "e1"), 409)]
    {
        assert_eq!(call(&served, SECRET, 0, &body).await, status, "{body}");
    }
    assert_eq!(
        site.sql("select experiment, proposal from experiments"),
        [json!({ "experiment": "e1", "proposal": id })]
    );
    assert_eq!(
        site.sql("select state from proposals join changes using (experiment)"),
        [json!({ "state": "running" })]
    );
    served.get(&format!("/deliveries/{id}")).await.is(200).says("e1");
}

#[tokio::test]
async fn the_watchdog_tells_a_person_once_and_a_late_callback_is_still_taken() {
    let (mut site, id, _) = sent(1).await;
    for (now, notices) in [("2026-03-04T02:00:00Z", 0), ("2026-03-04T04:00:00Z", 1), ("2026-03-05T04:00:00Z", 1)] {
        site.now = now.into();
        site.run(&["deliver", "run"]).ok();
        assert_eq!(site.sql("select * from notices where title like 'No callback%'").len(), notices);
    }
    let (served, late) = (Served::start(&site), -(73 * 3600));
    assert_eq!(
        call(&served, SECRET, late, &json!({ "version": 1, "id": id, "status": "failed", "note": "no builder" })).await,
        200
    );
    site.run(&["deliver", "show", &id]).ok().says("no builder");
    assert_eq!(call(&served, SECRET, late, &json!({ "version": 1, "id": id, "status": "delivered" })).await, 200);
    assert_eq!(site.sql("select start_date from experiments"), [json!({ "start_date": "2026-03-06" })]);
}

/// Runs a command whose jobs stay in the outbox, since the webhook has no URL.
fn unsent(site: &Site, args: &[&str]) -> Output {
    Output::of(site.command(args).env_remove("TEAM_HOOK"))
}

#[tokio::test]
async fn no_job_is_sent_into_a_full_game_or_onto_a_level_under_test() {
    let site = Site::with_config(&format!("{CONFIG}\n[boundaries]\nexperiments_per_game = 2"));
    let (workspace, mut ids) = (site.open().await, Vec::new());
    for (target, lever) in [("level 1", "reward"), ("level 1", "ad-load"), ("level 2", "reward"), ("level 3", "reward")]
    {
        let (target, change, lever) = (target.into(), format!("More {lever}"), lever.into());
        let bet = Bet { target, change, lever, evidence: Vec::new(), ..crate::bets::bet() };
        ids.push(crate::bets::place(&workspace, bet).await.unwrap().id);
    }
    let jobs = || site.sql("select target from deliveries join proposals using (id) order by 1");
    for id in &ids[..2] {
        reckon::bets::approve(&workspace, id, "lead", None).await.unwrap();
    }
    unsent(&site, &["deliver", "run"]).says(&format!("{} has no job yet: it clashes with {}", ids[1], ids[0]));

    let callback = json!({ "version": 1, "id": ids[0], "status": "delivered" });
    assert_eq!(call(&Served::start(&site), SECRET, 0, &callback).await, 200);
    unsent(&site, &["deliver", "run"]).says("clashes with the experiment");
    for id in &ids[2..] {
        reckon::bets::approve(&workspace, id, "lead", None).await.unwrap();
    }
    unsent(&site, &["deliver", "run"]).says(&format!("{} has no job yet: zuma has as many", ids[3]));
    assert_eq!(jobs(), [json!({ "target": "level 1" }), json!({ "target": "level 2" })]);
}

#[tokio::test]
async fn a_retry_respects_a_freeze_and_outlives_the_failure_of_the_run_before() {
    let (site, id, _) = sent(1).await;
    let (served, failed) = (Served::start(&site), json!({ "version": 1, "id": id, "run": 1, "status": "failed" }));
    assert_eq!(call(&served, SECRET, 0, &failed).await, 200);
    site.write("reckon.toml", format!("{CONFIG}\n[boundaries]\nfrozen_games = ['flood']"));
    unsent(&site, &["deliver", "retry", &id]).exits(3).says("frozen");
    site.write("reckon.toml", CONFIG);
    unsent(&site, &["deliver", "retry", &id]);
    assert_eq!(call(&served, SECRET, 0, &failed).await, 200);
    assert_eq!(site.sql("select run, state from deliveries"), [json!({ "run": 2, "state": "sent" })]);
}
