//! Against real peers. Each test passes at once unless its environment variables name the programs.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use reckon::agent::{Log, servers};
use serde_json::json;

use super::portfolio::{analysed, bet, with_inbox};
use super::server::PROTOCOLS;
use crate::support::{Output, Site};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/agent");
const ROSTER: &str = r#"
budgets = { triage.turns = 3, expert.turns = 2, challenge.turns = 2, host.turns = 2, pitch.turns = 2 }
experts = [{ name = "levels", remit = "levels" }]
"#;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// `RECKON_TEST_LLAMA` is llama.cpp's `llama-server`, and `RECKON_TEST_GGUF` a model too weak for the job.
#[tokio::test]
async fn weak_model_on_llama_cpp_passes_no_gate_and_the_analysts_stand_in() {
    let (Ok(program), Ok(model)) = (std::env::var("RECKON_TEST_LLAMA"), std::env::var("RECKON_TEST_GGUF")) else {
        return;
    };
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let mut command = Command::new(program);
    command.args([
        "-m",
        &model,
        "--host",
        "127.0.0.1",
        "--port",
        &port,
        "--jinja",
        "-c",
        "8192",
        "-t",
        "1",
        "-np",
        "1",
        "--seed",
        "1",
    ]);
    let mut server = Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    while !http
        .get(format!("http://127.0.0.1:{port}/health"))
        .send()
        .await
        .is_ok_and(|reply| reply.status().is_success())
    {
        assert!(server.0.try_wait().unwrap().is_none(), "llama-server stopped");
        tokio::time::sleep(Duration::from_millis(200)).await;
    }

    for protocol in PROTOCOLS {
        let site = with_inbox(&format!(
            "[models]\nbase_url = \"http://127.0.0.1:{port}/v1\"\nprotocol = \"{protocol}\"\nmodel = \"tiny\"\n\
             context_tokens = 8192\nmax_output_tokens = 96\ntimeout_seconds = 900"
        ));
        site.write("jobs/council.toml", ROSTER);
        site.run(&["nightly"]).exits(4).says("turns is spent");
        let calls = site.sql("select outcome, input_tokens, output_tokens from model_calls");
        println!("{protocol}: {}", json!(calls));
        assert!(calls.len() >= 3);
        assert!(calls.iter().all(|call| call["outcome"] != "failed" && call["input_tokens"].as_u64() > Some(100)));
        assert_eq!(site.sql("select distinct author_kind from proposals"), [json!({"author_kind": "rule"})]);
    }
}

/// `RECKON_TEST_MCP_PYTHON` is a Python that has the official SDK, `mcp`.
#[tokio::test]
async fn official_sdks_client_lists_and_calls_the_tools() {
    let Ok(python) = std::env::var("RECKON_TEST_MCP_PYTHON") else { return };
    let (site, _workspace) = analysed("", "Fewer moves").await;
    let calls =
        json!([["sql", {"query": "select count(*) as n from changes"}], ["sql", {}], ["submit_bet", bet(json!({}))]]);
    let mut client = Command::new(python);
    client.env("RECKON_NOW", &site.now).env("RECKON_LEDGER", site.postgres.as_deref().unwrap_or_default());
    client.arg(format!("{SCRIPTS}/sdk_client.py")).arg(calls.to_string());
    let seen =
        Output::of(client.args([env!("CARGO_BIN_EXE_reckon"), "-C"]).arg(site.dir.path()).arg("mcp")).ok().json();
    assert!(seen["tools"].as_array().unwrap().contains(&json!("findings")));
    assert_eq!(seen["results"][0], json!({"failed": false, "text": "[\"n\"]\n[1]"}));
    assert_eq!(seen["results"][1]["failed"], true);
    assert_eq!(site.sql("select state from proposals"), [json!({"state": "pending"})]);
}

#[tokio::test]
async fn official_sdks_server_serves_the_council_over_stdio_and_http() {
    let Ok(python) = std::env::var("RECKON_TEST_MCP_PYTHON") else { return };
    let script = format!("{SCRIPTS}/sdk_server.py");
    let mut server = Running(Command::new(&python).args([&script, "http"]).stdout(Stdio::piped()).spawn().unwrap());
    let port = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let site = Site::with_config(&format!(
        "[models.mcp.piped]\ncommand = {}\nallow = [\"look_up\"]\n\
         [models.mcp.remote]\nurl = \"http://127.0.0.1:{port}/mcp\"\nallow = [\"look_up\"]",
        json!([python, script])
    ));
    let offered = servers::connect(&site.open().await).await;
    assert_eq!(offered.tools.len(), 2, "{:?}", offered.problems);
    for tool in &offered.tools {
        assert_eq!(tool.call(json!({"topic": "zuma"}), Log::default()).await.unwrap(), "Notes on zuma");
    }
}
