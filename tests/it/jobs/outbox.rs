use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use reckon::domain::signature;
use serde_json::{Value, json};

use crate::support::{Output, Site};

const SECRET: &str = "a-secret-for-signing";

struct Request {
    query: BTreeMap<String, String>,
    headers: HeaderMap,
    body: String,
}

#[derive(Default)]
struct Service {
    requests: BTreeMap<String, Vec<Request>>,
    /// Answers to give before the usual success.
    refusals: BTreeMap<String, VecDeque<(StatusCode, &'static str)>>,
}

type Shared = Arc<Mutex<Service>>;

async fn serve() -> (Shared, String) {
    async fn take(
        State(service): State<Shared>,
        Path(name): Path<String>,
        Query(query): Query<BTreeMap<String, String>>,
        headers: HeaderMap,
        body: String,
    ) -> (StatusCode, &'static str) {
        let mut service = service.lock().unwrap();
        service.requests.entry(name.clone()).or_default().push(Request { query, headers, body });
        service.refusals.entry(name).or_default().pop_front().unwrap_or((StatusCode::OK, r#"{"errcode":0,"code":0}"#))
    }
    let (service, listener) = (Shared::default(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let address = format!("http://{}", listener.local_addr().unwrap());
    let router = axum::Router::new().route("/{name}", axum::routing::any(take)).with_state(service.clone());
    tokio::spawn(async { axum::serve(listener, router).await });
    (service, address)
}

/// A workspace whose batch is refused over a game with markup in its name.
fn site(formats: &[&str]) -> Site {
    let target = |format| {
        format!("[notify.targets.{format}]\nformat = '{format}'\nurl_env = 'URL_{format}'\nsecret_env = 'SECRET'\n")
    };
    let site = Site::with_config(
        &formats.iter().map(target).fold("notify.heartbeat_env = 'URL_beat'\n".to_owned(), |all, one| all + &one),
    );
    site.write("inbox/2026-03-01/games.csv", "date,game,players\n2026-03-01,zuma,<!channel>\n");
    site
}

fn run(site: &Site, address: &str, args: &[&str]) -> Output {
    let urls = ["webhook", "slack", "dingtalk", "feishu", "beat"]
        .map(|name| (format!("URL_{name}"), format!("{address}/{name}?token=hidden")));
    Output::of(site.command(args).envs(urls).env("SECRET", SECRET))
}

#[tokio::test(flavor = "multi_thread")]
async fn each_target_gets_each_event_once_in_its_own_format() {
    let ((service, address), site) = (serve().await, site(&["webhook", "slack", "dingtalk", "feishu"]));
    run(&site, &address, &["nightly"]).exits(3);
    run(&site, &address, &["nightly"]).exits(3);
    run(&site, &address, &["patrol"]).ok();

    let requests = &service.lock().unwrap().requests;
    assert!(requests.len() == 5 && requests.values().all(|requests| requests.len() == 1));
    let body = |name: &str| serde_json::from_str::<Value>(&requests[name][0].body).unwrap();

    let webhook = &requests["webhook"][0];
    let header = |name: &str| webhook.headers[name].to_str().unwrap();
    let (id, timestamp, signed) = (header("webhook-id"), header("webhook-timestamp"), header("webhook-signature"));
    assert!(signature::verify(SECRET, id, timestamp, signed, webhook.body.as_bytes(), site.now.parse().unwrap()));
    assert_eq!(body("webhook")["type"], "reckon.batch_refused");

    assert!(body("slack")["text"].as_str().unwrap().contains("&lt;!channel&gt;"));

    let query = &requests["dingtalk"][0].query;
    assert_eq!((query["timestamp"].len(), &*query["token"]), (13, "hidden"));
    assert_eq!(
        query["sign"],
        signature::authenticate(SECRET.as_bytes(), format!("{}\n{SECRET}", query["timestamp"]).as_bytes())
    );
    assert_eq!(body("dingtalk")["msgtype"], "text");

    let feishu = body("feishu");
    assert_eq!(
        feishu["sign"],
        signature::authenticate(format!("{}\n{SECRET}", feishu["timestamp"].as_str().unwrap()).as_bytes(), b"")
    );
    assert!(!feishu["content"]["text"].as_str().unwrap().contains('<'));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refusal_inside_a_200_is_retried_after_a_backoff() {
    let ((service, address), mut site) = (serve().await, site(&["webhook", "dingtalk", "feishu"]));
    service.lock().unwrap().refusals = BTreeMap::from([
        ("webhook".into(), [(StatusCode::SERVICE_UNAVAILABLE, "busy")].into()),
        ("dingtalk".into(), [(StatusCode::OK, r#"{"errcode":310000,"errmsg":"sign not match"}"#)].into()),
        ("feishu".into(), [(StatusCode::OK, r#"{"code":19021,"msg":"sign match fail"}"#)].into()),
    ]);
    run(&site, &address, &["nightly"]).exits(3);
    run(&site, &address, &["patrol"]).ok();
    assert_eq!(site.sql("select state, attempts from outbox"), vec![json!({ "state": "pending", "attempts": 1 }); 3]);

    site.now = "2026-03-02T03:30:00Z".into();
    run(&site, &address, &["patrol"]).ok().says("Sent 3");
    assert_eq!(service.lock().unwrap().requests["beat"].len(), 1, "no heartbeat while nobody can be told");
    let ids: Vec<_> = service.lock().unwrap().requests["webhook"]
        .iter()
        .map(|request| request.headers["webhook-id"].clone())
        .collect();
    assert!(ids.len() == 2 && ids[0] == ids[1]);
}

#[test]
fn an_unreachable_target_keeps_its_url_out_of_the_logs_and_the_ledger() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let site = site(&["slack"]);
    let output = run(&site, &format!("http://{closed}"), &["patrol"]).ok().says("could not send").says("Still to send");
    assert!(!format!("{output:?}{:?}", site.sql("select * from outbox_history")).contains("hidden"));
}

#[test]
fn signatures_match_the_standards_example() {
    let signed = signature::sign(
        "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
        "msg_p5jXN8AQM9LWM0D4loKWxJek",
        1_614_265_330,
        br#"{"test": 2432232314}"#,
    );
    assert_eq!(signed, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
}
