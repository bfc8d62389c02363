//! Whole nights through the binary, with the full roster.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::json;

use super::portfolio::{good, seat, with_inbox};
use super::server::{Answer, ModelServer, PROTOCOLS, call};
use crate::support::Output;

/// Triage, four experts (one of which looks first), five challengers, and the host's two.
const CALLS: usize = 13;
const KEY: &str = "sk-test-0123456789abcdef";

#[test]
fn good_night_is_recorded_priced_and_replayed_without_the_model() {
    for protocol in PROTOCOLS {
        let server = ModelServer::start(good);
        let site = with_inbox(&(server.config(protocol) + "[models.prices.scripted]\ninput = 2\noutput = 10"));
        site.run(&["nightly"]).ok();
        let proposal = json!({"author": "scripted", "state": "pending", "objection": "Four days is little data."});
        assert_eq!(site.sql("select author, state, objection from proposals"), [proposal]);
        let spent = site.sql("select count(*) as calls, round(sum(cost), 6) as cost from model_calls");
        assert_eq!(spent, [json!({"calls": CALLS, "cost": 0.039})]);

        for request in server.requests().iter().filter(|request| seat(request).starts_with("expert")) {
            assert!(request.system.contains("retention") && request.system.contains("zuma"), "{}", request.system);
            assert!(!request.brief().contains("22 -> 25"), "an expert saw another's draft");
        }
        site.run(&["transcript", "replay"]).ok().says("11 conversations").says("0 differences").says("moves: 22 -> 25");
        assert_eq!(server.requests().len(), CALLS);

        if protocol == PROTOCOLS[0] {
            site.run(&["transcript", "list"]).ok().says("nightly-2026-03-01-1.expert-levels").says("0.0060");
            site.run(&["transcript", "show", "nightly-2026-03-01-1.host"]).ok().says("calls submit_bet");
            site.run(&["transcript", "show", "absent"]).exits(1);
            site.run(&["nightly"]).ok();
            assert_eq!(server.requests().len(), CALLS);
            site.tamper("update turns set calls = replace(calls, '0.41', '0.14') where transcript like '%.host'");
            site.run(&["transcript", "replay"]).exits(3).says("submit_bet now gives");
        }
    }
}

#[test]
fn killed_night_resumes_with_only_the_call_in_flight_repeated() {
    for protocol in PROTOCOLS {
        let ((reached, waiting), has_hung) = (mpsc::channel(), AtomicBool::new(false));
        let server = ModelServer::start(move |request| {
            // The host's bet has been accepted, and the night has not yet committed.
            if seat(request) == "host" && request.results.len() == 1 && !has_hung.swap(true, Ordering::SeqCst) {
                reached.send(()).unwrap();
                return Answer::Hang;
            }
            good(request)
        });
        let site = with_inbox(&server.config(protocol));
        let mut night = site.command(&["nightly"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let arrived = waiting.recv_timeout(Duration::from_secs(300));
        night.kill().and_then(|()| night.wait()).unwrap();
        arrived.unwrap();
        assert!(site.sql("select id from proposals").is_empty());

        site.run(&["nightly"]).ok();
        assert_eq!(server.requests().len(), CALLS + 1);
        let counts = "select (select count(*) from proposals_history) as bets, (select count(*) from model_calls) as calls, \
                      (select count(*) from sittings) as sittings, (select count(superseded) from turns_history) as rewritten";
        assert_eq!(site.sql(counts), [json!({"bets": 1, "calls": CALLS, "sittings": 1, "rewritten": 0})]);
    }
}

#[test]
fn key_is_sent_but_reaches_no_log_transcript_or_report() {
    let server = ModelServer::start(|request| match request.earlier {
        0 => call("search_source", json!({"game": "zuma", "pattern": "key"})),
        1 => call("sql", json!({"query": format!("select '{}'", request.key)})),
        2 => Answer::Status(500, Some("0"), format!("no backend for {}", request.key)),
        _ => Answer::Status(401, None, format!("Incorrect API key: {}", request.key)),
    });
    let site =
        with_inbox(&(server.config("openai-chat") + "api_key_env = \"MODEL_KEY\"\n[games.zuma]\nrepo = \"zuma\""));
    site.write("zuma/config.js", format!("const key = '{KEY}';"));
    let output =
        Output::of(site.command(&["nightly"]).env("MODEL_KEY", KEY)).exits(4).says("Incorrect API key: [secret]");
    assert!(!(output.stdout + &output.stderr).contains(KEY));

    let requests = server.requests();
    assert_eq!(requests[1].results[0], "config.js:1: const key = '[secret]';");
    assert!(requests.iter().all(|request| request.key == KEY && !request.body.to_string().contains(KEY)));
    for file in [".reckon", "reports"].iter().flat_map(|folder| walkdir::WalkDir::new(site.path(folder))).flatten() {
        let bytes = std::fs::read(file.path()).unwrap_or_default();
        assert!(memchr::memmem::find(&bytes, KEY.as_bytes()).is_none(), "{}", file.path().display());
    }
}

#[test]
fn unset_key_sends_nothing_and_the_analysts_stand_in() {
    let server = ModelServer::start(good);
    let site = with_inbox(&(server.config("anthropic") + "api_key_env = \"MODEL_KEY\""));
    Output::of(site.command(&["nightly"]).env_remove("MODEL_KEY")).exits(4).says("MODEL_KEY is not set");
    assert!(server.requests().is_empty());
    assert_eq!(site.sql("select distinct author_kind from proposals"), [json!({"author_kind": "rule"})]);
    assert!(site.read("reports/2026-03-01.md").contains("MODEL_KEY"));
}

#[test]
fn misspelt_role_is_named() {
    let server = ModelServer::start(good);
    let site = with_inbox(&(server.config("anthropic") + "[models.roles.skeptic]\nmodel = \"other\""));
    site.run(&["nightly"]).exits(1).says("models.roles.skeptic is none of");
}

#[test]
fn expert_without_a_playbook_is_named() {
    let server = ModelServer::start(good);
    let site = with_inbox(&server.config("anthropic"));
    let roster = include_str!("../../../jobs/council.toml");
    site.write("jobs/council.toml", format!("{roster}\n[[experts]]\nname = \"social\"\nremit = \"guilds\""));
    site.run(&["nightly"]).exits(1).says("knowledge/playbooks/social.md");
}
