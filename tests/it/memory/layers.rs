//! The view, search and export follow the files and the ledger.

use reckon::domain::{BetState, Source, TaskState};
use reckon::ledger::proposals::{Proposal, Review};
use reckon::ledger::transcripts::{ToolCall, Transcript, Turn, TurnKind};
use reckon::memory::{self, Query};

use super::lab::{Lab, bet, trial, words};
use crate::support::{NOW, date, publish};

#[tokio::test]
async fn an_edited_file_is_found_at_once_and_recorded_as_a_version() {
    let lab = Lab::new().await;
    lab.learn().await;
    lab.site.write("knowledge/charter.md", "\u{feff}# Our rules\r\n\r\nNo lootboxes.\r\n");
    lab.site.write("knowledge/playbooks/events.md", "Run lootboxes never.");
    let mut found = lab.ids(words("lootboxes")).await;
    found.sort();
    assert_eq!(found, ["charter:portfolio", "playbook:events"]);

    memory::refresh(&lab.workspace).await.unwrap();
    let rows = lab.site.sql("select claim, version from memories where layer = 'charter'");
    assert_eq!(rows, [serde_json::json!({"claim": "Our rules", "version": 2})]);
    let seq = lab.state().await.seq();
    memory::refresh(&lab.workspace).await.unwrap();
    assert_eq!(lab.state().await.seq(), seq);

    std::fs::remove_file(lab.site.path("knowledge/playbooks/events.md")).unwrap();
    assert_eq!(lab.ids(words("lootboxes")).await, ["charter:portfolio"]);
}

#[tokio::test]
async fn a_game_that_reports_gets_a_dossier() {
    let lab = Lab::new().await;
    publish(&lab.workspace, "2026-03-01", &[(Source::Games, "date,game,players\n2026-03-01,tiles,100")]).await;
    lab.learn().await;
    assert_eq!(lab.ids(words("tiles")).await, ["dossier:tiles"]);
}

#[tokio::test]
async fn a_rejected_bet_is_found_as_soon_as_it_exists() {
    let lab = Lab::new().await;
    lab.put(&[bet("b1", &[])]).await;
    assert_eq!(lab.ids(words("volcano")).await, ["bet:b1"]);
    lab.learn().await;

    let note = Some("the publisher forbids it".to_owned());
    let reviews = vec![Review { by: "editor".into(), at: NOW.parse().unwrap(), state: BetState::Rejected, note }];
    lab.put(&[Proposal { state: BetState::Rejected, reviews, ..bet("b1", &[]) }]).await;
    assert_eq!(lab.ids(Query { tried: true, ..words("have we tried more moves at level 17?") }).await, ["bet:b1"]);
    lab.site
        .run(&["kb", "search", "publisher"])
        .ok()
        .says("moves: 22 -> 26 (rejected)")
        .says("the publisher forbids it");
}

#[tokio::test]
async fn all_four_layers_are_in_the_view_and_in_an_export_that_repeats_exactly() {
    let lab = Lab::new().await;
    lab.settle(&[trial(1, 4.0)]).await;
    assert_eq!(lab.site.sql("select distinct layer from memories").len(), 4);

    let export = || lab.site.run(&["kb", "export"]).ok().says("## In zuma, moving level-difficulty down helps").stdout;
    assert_eq!(export(), export());
    lab.site.run(&["kb", "export", "kept"]).ok();
    assert!(lab.site.read("kept/memory-archive.md").contains("## Experiment e1 in zuma"));
    assert!(lab.site.read("kept/memory-playbook.md").contains("## Dossier: zuma"));
}

#[tokio::test]
async fn a_conversation_is_archived_once_it_ends_with_only_what_the_model_wrote() {
    let lab = Lab::new().await;
    let running = Transcript {
        id: "c1".into(),
        job: "nightly".into(),
        date: date("2026-03-01"),
        task: "council".into(),
        title: "triage".into(),
        role: "host".into(),
        model: "mock".into(),
        started_at: NOW.parse().unwrap(),
        state: TaskState::Running,
        note: None,
    };
    let turn = |number, kind, text: &str, calls| Turn {
        transcript: "c1".into(),
        number,
        kind,
        text: text.into(),
        calls,
        failed: false,
        wire: None,
    };
    let call = ToolCall { id: "1".into(), tool: "search".into(), arguments: serde_json::json!({"query": "numbat"}) };
    lab.put(std::slice::from_ref(&running)).await;
    lab.put(&[
        turn(1, TurnKind::Brief, "wombat", vec![]),
        turn(2, TurnKind::Reply, &"A long preamble. ".repeat(1_000), vec![]),
        turn(3, TurnKind::Reply, "quokka", vec![call]),
        turn(4, TurnKind::Result, "wombat", vec![]),
    ])
    .await;
    lab.learn().await;
    assert!(lab.ids(words("quokka")).await.is_empty());

    lab.put(&[Transcript { state: TaskState::Done, ..running }]).await;
    lab.learn().await;
    for word in ["quokka", "numbat"] {
        assert_eq!(lab.ids(words(word)).await, ["transcript:c1"]);
    }
    assert!(lab.ids(words("wombat")).await.is_empty());
}
