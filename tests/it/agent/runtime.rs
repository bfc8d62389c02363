//! The loop alone, on a task that has nothing to do with games: write a note, then hand it in.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use chrono::TimeDelta;
use reckon::agent::{Assignment, Budget, Ending, Log, Runtime, Tool};
use reckon::error::{Kind, Result};
use reckon::ledger::leases::Lease;
use reckon::ledger::transcripts::{CallOutcome, ModelCall, TurnKind};
use reckon::workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::server::{Answer, ModelServer, PROTOCOLS, REASONING, call, say};
use crate::support::{Site, date};

const DAY: &str = "2026-03-01";
const PRICES: &str = "[models.prices.scripted]\ninput = 10\noutput = 100\n";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Note {
    text: String,
    #[serde(default)]
    times: usize,
}

pub struct Bench {
    _site: Site,
    workspace: Workspace,
    lease: Lease,
    writes: Arc<AtomicUsize>,
}

impl Bench {
    pub async fn new(config: &str) -> Self {
        let site = Site::with_config(config);
        let workspace = site.open().await;
        let effects = workspace.ledger.state().await.unwrap().effects();
        let claim = workspace.ledger.claim("task", TimeDelta::minutes(5), &site.path("locks"), effects).await;
        Self { _site: site, lease: claim.unwrap().0, workspace, writes: Arc::default() }
    }

    pub async fn talk(&self, id: &str, turns: u32) -> Result<Ending> {
        let writes = self.writes.clone();
        let write = move |note: Note| {
            writes.fetch_add(1, Ordering::SeqCst);
            async move { if note.text == "stall" { std::future::pending().await } else { Ok(note.text) } }
        };
        let tools = vec![
            Tool::new("echo", "Repeat a text.", |note: Note| async move { Ok(note.text.repeat(note.times.max(1))) })
                .read_only(),
            Tool::new("write", "Write a note.", write),
            Tool::new("hand_in", "Finish.", |note: Note| async move { Ok(note.text) }).read_only().concluding(),
        ];
        let (title, role, instructions) = (id.into(), "writer".into(), "Be brief.".into());
        let budget = Budget { turns, cost: None };
        let assignment =
            Assignment { id: id.into(), title, role, instructions, brief: format!("Do {id}."), tools, budget };
        let missing =
            |log: Log| async move { Ok(log.accepted::<Note>("hand_in").is_empty().then(|| "Call hand_in.".into())) };
        Runtime::new(&self.workspace, &self.lease, "job", date(DAY), "task").await?.converse(assignment, missing).await
    }

    async fn calls(&self) -> Vec<ModelCall> {
        self.workspace.ledger.state().await.unwrap().model_calls(date(DAY), date(DAY)).await.unwrap()
    }
}

pub fn hand_in() -> Answer {
    call("hand_in", json!({"text": "finished"}))
}

fn write(text: &str) -> Answer {
    call("write", json!({"text": text}))
}

#[tokio::test]
async fn parallel_calls_each_get_one_result_and_reasoning_goes_back() {
    for protocol in PROTOCOLS {
        let calls = [("echo", r#"{"text":"a"}"#), ("absent", "{}"), ("echo", r#"{"text":1,"times":"x"}"#)];
        let server =
            ModelServer::playing(vec![Answer::Calls(calls.map(|(a, b)| (a.into(), b.into())).into()), hand_in()]);
        let bench = Bench::new(&(server.config(protocol) + PRICES)).await;
        assert_eq!(bench.talk("t", 5).await.unwrap().failure, None, "{protocol}");

        let second = &server.requests()[1];
        assert_eq!(second.results[0], "a");
        assert!(second.results[1].contains("no tool called \"absent\""));
        assert!(second.results[2].contains("arguments/text") && second.results[2].contains("arguments/times"));
        assert!(second.body.to_string().contains(REASONING), "{protocol}");
        for booked in bench.calls().await {
            assert_eq!((booked.input_tokens, booked.output_tokens, booked.cost), (Some(1000), Some(100), Some(0.02)));
        }
    }
}

#[tokio::test]
async fn cut_refused_or_malformed_replies_are_billed_but_never_acted_on() {
    for protocol in PROTOCOLS {
        let broken = Answer::Calls(vec![("write".into(), r#"{"text": "a"#.into())]);
        let server = ModelServer::playing(vec![
            Answer::Truncated(write("a").into()),
            Answer::Truncated(broken.clone().into()),
            Answer::Refused(write("b").into()),
            broken,
            say(""),
            hand_in(),
        ]);
        let bench = Bench::new(&server.config(protocol)).await;
        assert_eq!(bench.talk("t", 9).await.unwrap().failure, None, "{protocol}");
        assert_eq!(bench.writes.load(Ordering::SeqCst), 0, "{protocol}");
        use CallOutcome::*;
        let calls = bench.calls().await;
        let outcomes: Vec<_> = calls.iter().map(|call| call.outcome).collect();
        assert_eq!(outcomes, [Truncated, Truncated, Refused, Malformed, Complete, Complete], "{protocol}");
        assert!(calls.iter().all(|call| call.output_tokens == Some(100) && call.cost.is_none()));
    }
}

#[tokio::test]
async fn reply_that_fills_the_limit_is_cut_off_whatever_the_server_says() {
    let server = ModelServer::playing(vec![write("a")]);
    let bench = Bench::new(&(server.config("openai-responses") + "max_output_tokens = 100")).await;
    assert!(bench.talk("t", 1).await.unwrap().failure.is_some());
    assert_eq!((bench.calls().await[0].outcome, bench.writes.load(Ordering::SeqCst)), (CallOutcome::Truncated, 0));
}

#[tokio::test]
async fn missing_usage_is_unknown_yet_counts_against_the_ceiling() {
    for protocol in PROTOCOLS {
        let server = ModelServer::playing(vec![Answer::Unmetered(say(&"word ".repeat(300)).into())]);
        let config =
            server.config(protocol) + "max_output_tokens = 600\n" + PRICES + "[budgets]\ntokens_per_task = 4000";
        let bench = Bench::new(&config).await;
        assert!(bench.talk("t", 50).await.unwrap().failure.unwrap().contains("budgets.tokens_per_task"));
        let calls = bench.calls().await;
        assert!((1..5).contains(&calls.len()), "{calls:?}");
        assert!(calls.iter().all(|call| (call.input_tokens, call.cost) == (None, None) && call.charged_cost > 0.0));
    }
}

#[tokio::test]
async fn nights_ceiling_spans_conversations_and_is_not_passed() {
    let server = ModelServer::playing(vec![hand_in()]);
    let config =
        server.config("openai-chat") + "max_output_tokens = 200\n" + PRICES + "[budgets]\ncost_per_night = 0.05";
    let bench = Bench::new(&config).await;
    assert_eq!(bench.talk("first", 3).await.unwrap().failure, None);
    assert_eq!(bench.talk("second", 3).await.unwrap().failure, None);
    assert!(bench.talk("third", 3).await.unwrap().failure.unwrap().contains("budgets.cost_per_night"));
    let costs = bench.workspace.ledger.state().await.unwrap().cost_by_task(date(DAY), date(DAY)).await.unwrap();
    assert_eq!((costs.len(), costs[0].usage.calls, costs[0].usage.cost), (1, 2, Some(0.04)));
}

#[tokio::test]
async fn retry_after_is_honoured_and_other_client_errors_are_final() {
    let status = |code, wait| Answer::Status(code, wait, "{}".into());
    let server =
        ModelServer::playing(vec![status(429, Some("2")), status(408, Some("0")), status(409, Some("0")), hand_in()]);
    let (bench, started) = (Bench::new(&server.config("anthropic")).await, Instant::now());
    assert_eq!(bench.talk("t", 1).await.unwrap().failure, None);
    assert!(started.elapsed() >= Duration::from_secs(2));
    assert_eq!(bench.calls().await[0].attempts, 4);

    let page = Answer::Status(200, None, "<html>".into());
    for answer in [status(400, None), status(401, None), status(307, None), status(429, Some("86400")), page] {
        let server = ModelServer::playing(vec![answer.clone(), hand_in()]);
        let ending = Bench::new(&server.config("openai-chat")).await.talk("t", 5).await.unwrap();
        assert!(ending.failure.is_some() && server.requests().len() == 1, "{answer:?}");
    }
}

#[tokio::test]
async fn silent_server_times_out_and_is_asked_again() {
    let server = ModelServer::playing(vec![Answer::Hang, hand_in()]);
    let bench = Bench::new(&(server.config("openai-responses") + "timeout_seconds = 2")).await;
    assert_eq!(bench.talk("t", 1).await.unwrap().failure, None);
    assert!(bench.calls().await[0].attempts >= 2);
}

#[tokio::test]
async fn model_that_goes_in_circles_is_warned_then_stopped() {
    let server = ModelServer::start(|request| call("echo", json!({"text": (["a", "b"][request.earlier % 2])})));
    let ending = Bench::new(&server.config("openai-chat")).await.talk("t", 50).await.unwrap();
    assert!(ending.failure.unwrap().contains("repeating"));
    assert_eq!(server.requests().len(), 6);
    assert!(server.requests()[4].last().contains("repeating"));
}

#[tokio::test]
async fn interrupted_write_is_not_repeated_and_an_ended_conversation_calls_nothing() {
    let server = ModelServer::playing(vec![write("one"), write("stall"), hand_in()]);
    let bench = Bench::new(&server.config("anthropic")).await;
    let stalled = async {
        while bench.writes.load(Ordering::SeqCst) < 2 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! { ending = bench.talk("t", 5) => panic!("{ending:?}"), () = stalled => {} }

    let ending = bench.talk("t", 5).await.unwrap();
    assert_eq!((ending.failure, ending.log.count(TurnKind::Result)), (None, 3));
    assert!(server.requests()[2].results[1].contains("interrupted"));
    assert_eq!(bench.talk("t", 5).await.unwrap().log.turns(), ending.log.turns());
    assert_eq!((server.requests().len(), bench.writes.load(Ordering::SeqCst)), (3, 2));
}

#[tokio::test]
async fn reclaimed_holder_can_neither_call_nor_write() {
    let server = ModelServer::playing(vec![hand_in()]);
    let bench = Bench::new(&server.config("openai-chat")).await;
    let ledger = &bench.workspace.ledger;
    let effects = ledger.state().await.unwrap().effects();
    ledger.revoke(&ledger.claims().await.unwrap()[0], &bench.workspace.scratch("locks"), effects).await.unwrap();
    assert_eq!(bench.talk("t", 5).await.unwrap_err().kind, Kind::Waiting);
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn role_has_its_own_model_and_protocol_and_the_name_is_sent_as_written() {
    for protocol in PROTOCOLS {
        let server = ModelServer::playing(vec![hand_in()]);
        let role = format!("[models.roles.writer]\nmodel = \"vendor/large-max\"\nprotocol = \"{protocol}\"");
        assert_eq!(Bench::new(&(server.config("anthropic") + &role)).await.talk("t", 1).await.unwrap().failure, None);
        let body = &server.requests()[0].body;
        assert_eq!(body["model"], "vendor/large-max");
        assert_eq!(body.get("input").is_some(), protocol == "openai-responses");
        assert!(["reasoning", "reasoning_effort", "thinking"].iter().all(|key| body.get(key).is_none()), "{body}");
    }
}

#[test]
fn model_without_an_address_is_a_mistake_not_a_default() {
    let problem = |config: &str| reckon::config::Config::parse(config).unwrap_err().to_string();
    assert!(problem("[models]\nmodel = \"m\"").contains("needs `base_url`"));
    assert!(problem("[models.roles.coder]\nmodel = \"m\"").contains("needs `base_url`"));
    let pasted = problem("[models]\napi_key_env = \"sk-live-123\"");
    assert!(pasted.contains("not the secret itself") && !pasted.contains("sk-live"));
    assert!(problem("[models.mcp.wiki]\ncommand = [\"wiki\"]").contains("`allow`"));
}
