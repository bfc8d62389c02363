//! MCP both ways: `reckon mcp` for an assistant, and a user's server for the council.

use reckon::agent::{Log, servers};
use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use rmcp::transport::TokioChildProcess;
use serde_json::{Value, json};

use super::portfolio::{analysed, bet};
use crate::support::Site;

#[tokio::test]
async fn assistant_has_the_councils_tools_and_gate_but_cannot_approve() {
    let (site, _workspace) = analysed("[games.zuma]\nrepo = \"zuma\"", "Fewer moves").await;
    site.write("zuma/levels.json", "{\"moves\": 22}");
    let client =
        ().serve(TokioChildProcess::new(tokio::process::Command::from(site.command(&["mcp"]))).unwrap()).await.unwrap();
    let call = async |tool: &'static str, arguments: Value| {
        let request = CallToolRequestParams::new(tool).with_arguments(arguments.as_object().unwrap().clone());
        let result = client.call_tool(request).await.unwrap();
        let text = result.content[0].as_text().unwrap().text.clone();
        if result.is_error == Some(true) { Err(text) } else { Ok(text) }
    };

    let tools = client.list_all_tools().await.unwrap();
    let writing = tools.iter().filter(|tool| tool.annotations.as_ref().unwrap().read_only_hint != Some(true));
    assert_eq!(writing.map(|tool| &*tool.name).collect::<Vec<_>>(), ["suggest_lesson", "submit_bet"]);
    assert!(client.call_tool(CallToolRequestParams::new("approve")).await.is_err());

    for (tool, arguments, expected) in [
        ("playbook", json!({"task": "levels", "game": "zuma"}), "retention"),
        ("findings", json!({}), "\"change_id\":\"c1\""),
        ("run_analyst", json!({"analyst": "levels", "game": "zuma"}), "\"subject\":\"3\""),
        ("describe_views", json!({}), "cleared Int64"),
        ("sql", json!({"query": "select count(distinct game) as games from games"}), "[\"games\"]\n[3]"),
        ("timeline", json!({"game": "zuma"}), "Fewer moves"),
        ("read_source", json!({"game": "zuma", "path": "levels.json"}), "\"moves\": 22"),
        (
            "suggest_lesson",
            json!({"claim": "Early walls cost players.", "basis": "Seen in zuma.", "game": "zuma"}),
            "candidate",
        ),
        ("search_knowledge", json!({"query": "early walls", "layer": "lesson"}), "Early walls cost players."),
        ("check_bet", bet(json!({})), "would admit"),
    ] {
        let text = call(tool, arguments).await.unwrap();
        assert!(text.contains(expected), "{tool}: {text}");
    }
    for (query, reason) in [
        ("select * from ab_units", "not shared"),
        ("select * from levels, games", "1,000 rows"),
        ("drop table games", "read-only"),
    ] {
        assert!(call("sql", json!({"query": query})).await.unwrap_err().contains(reason), "{query}");
    }
    assert!(site.sql("select id from proposals").is_empty());

    assert!(call("submit_bet", bet(json!({"change": "moves: 22 -> 90"}))).await.is_err());
    assert!(call("submit_bet", bet(json!({}))).await.unwrap().contains("pending"));
    assert!(call("submit_bet", bet(json!({}))).await.is_err());
    let placed = json!({"author": "assistant:tester", "author_kind": "model", "state": "pending"});
    assert_eq!(site.sql("select author, author_kind, state from proposals"), [placed]);
    client.cancel().await.unwrap();
}

#[test]
fn server_ends_quietly_when_its_client_leaves() {
    assert_eq!(Site::new().run(&["mcp"]).ok().stdout, "");
}

/// The user's server here is another workspace's `reckon mcp`.
#[tokio::test]
async fn only_allowed_tools_of_a_users_server_are_offered() {
    let other = Site::new();
    let command = json!([env!("CARGO_BIN_EXE_reckon"), "-C", other.dir.path(), "mcp"]);
    let config = format!(
        "[models.mcp.other]\ncommand = {command}\nallow = [\"sql\", \"absent\"]\n\
         [models.mcp.broken]\ncommand = [\"./no-such-program\"]\nallow = [\"x\"]"
    );
    let site = Site::with_config(&config);
    let offered = servers::connect(&site.open().await).await;
    let [tool] = offered.tools.as_slice() else { panic!("{:?}", offered.problems) };
    assert_eq!((&*tool.name, tool.is_read_only, offered.problems.len()), ("other__sql", false, 2));
    assert_eq!(tool.call(json!({"query": "select 6 * 7 as n"}), Log::default()).await.unwrap(), "[\"n\"]\n[42]");
    assert!(tool.call(json!({"query": "select nothing"}), Log::default()).await.is_err());
}
