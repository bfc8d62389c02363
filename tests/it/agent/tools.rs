//! A tool never lets "not looked at" pass for "nothing there".

use reckon::agent::{Log, Tool};
use reckon::council::tools::Desk;
use reckon::workspace::Workspace;
use serde_json::{Value, json};

use super::portfolio::{bet, published};
use crate::support::Site;

async fn call(workspace: &Workspace, tool: &str, arguments: Value) -> Result<String, String> {
    let desk = Desk::open(workspace, &workspace.ledger.state().await.unwrap(), workspace.today()).await.unwrap();
    let tools = desk.for_assistant("assistant:tester");
    Tool::find(&tools, tool).unwrap().call(arguments, Log::default()).await.map_err(|error| error.to_string())
}

#[tokio::test]
async fn day_that_was_never_analysed_has_findings_that_a_bet_can_answer() {
    let (site, workspace) = published("", "Fewer moves").await;
    let findings = call(&workspace, "findings", json!({})).await.unwrap();
    let finding: Value = serde_json::from_str(findings.lines().next().unwrap()).unwrap();
    assert_eq!(finding["change_id"], "c1");

    let answering = |id: &Value, changes| json!({"bet": bet(changes)["bet"], "finding": id});
    let refusal = call(&workspace, "submit_bet", answering(&json!("other"), json!({"lever": "price"}))).await;
    assert!(
        refusal.as_ref().is_err_and(|text| text.contains("not a finding") && text.contains("price")),
        "{refusal:?}"
    );
    call(&workspace, "submit_bet", answering(&json!("other"), json!({}))).await.unwrap_err();
    call(&workspace, "submit_bet", answering(&finding["id"], json!({}))).await.unwrap();
    assert_eq!(site.sql("select finding from proposals"), [json!({"finding": finding["id"]})]);
}

#[tokio::test]
async fn what_is_not_there_is_named() {
    let (_site, workspace) = published("", "Fewer moves").await;
    for (tool, arguments, expected) in [
        ("findings", json!({"game": "Zuma"}), "darts, tiles, zuma"),
        ("run_analyst", json!({"game": "zumma"}), "darts, tiles, zuma"),
        ("timeline", json!({"game": "zumma"}), "darts, tiles, zuma"),
        ("playbook", json!({"task": "levels", "game": "zumma"}), "darts, tiles, zuma"),
        ("playbook", json!({"task": "walls"}), "no playbook"),
        ("findings", json!({"date": "2025-03-01"}), "from 2026-02-02 to 2026-03-01"),
        ("run_analyst", json!({"date": "2026-05-01"}), "from 2026-02-02 to 2026-03-01"),
    ] {
        let refusal = call(&workspace, tool, arguments).await.unwrap_err();
        assert!(refusal.contains(expected), "{tool}: {refusal}");
    }
    let views = call(&workspace, "describe_views", json!({})).await.unwrap();
    assert!(views.contains("cleared Int64, attempts Int64 (not reported)"), "{views}");

    let empty = Site::new();
    assert!(call(&empty.open().await, "findings", json!({})).await.unwrap_err().contains("no daily report"));
}
