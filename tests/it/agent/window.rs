//! Long results and compaction change what is sent, never what is stored.

use reckon::ledger::transcripts::TurnKind;
use serde_json::json;

use super::runtime::{Bench, hand_in};
use super::server::{ModelServer, PROTOCOLS, call, say};

const SMALL: &str = "context_tokens = 6000\nmax_output_tokens = 1000\n";

#[tokio::test]
async fn long_result_is_stored_whole_and_read_by_the_page() {
    let server = ModelServer::playing(vec![
        call("echo", json!({"text": "留存ab", "times": 5000})),
        call("read_result", json!({"turn": 4, "offset": 12_000})),
        hand_in(),
    ]);
    let ending = Bench::new(&server.config("openai-chat")).await.talk("t", 9).await.unwrap();
    assert_eq!(ending.log.turns()[3].text, "留存ab".repeat(5000));
    let results = &server.requests()[2].results;
    assert!(results[0].ends_with("[8000 more characters; read_result with turn 4 and offset 12000 reads on]"));
    assert_eq!(results[1], "留存ab".repeat(2000));
}

#[tokio::test]
async fn old_results_are_cleared_before_anything_is_summarised() {
    let server = ModelServer::start(|request| match request.earlier {
        turn @ ..5 => call("echo", json!({"text": format!("{turn}abc"), "times": 1000})),
        _ => hand_in(),
    });
    let ending = Bench::new(&(server.config("anthropic") + SMALL)).await.talk("t", 9).await.unwrap();
    assert_eq!((ending.failure, ending.log.count(TurnKind::Summary)), (None, 0));
    let results = &server.requests()[5].results;
    assert!(results[..4].iter().all(|result| result.contains("cleared to save room")), "{results:?}");
    assert_eq!(results[4], "4abc".repeat(1000));
}

#[tokio::test]
async fn full_context_is_summarised_and_keeps_the_brief_and_the_last_exchange() {
    for protocol in PROTOCOLS {
        let server = ModelServer::start(|request| match request.earlier {
            _ if request.tools.is_empty() => say("NOTES"),
            turn @ ..8 => call("echo", json!({"text": format!("{turn}abc").repeat(600)})),
            _ => hand_in(),
        });
        let ending = Bench::new(&(server.config(protocol) + SMALL)).await.talk("t", 20).await.unwrap();
        assert_eq!(ending.failure, None, "{protocol}");
        assert!(ending.log.count(TurnKind::Summary) >= 1);
        assert_eq!(ending.log.count(TurnKind::Result), 9);
        let last = server.requests().pop().unwrap();
        assert!(last.brief().starts_with("Do t.") && last.brief().contains("NOTES"));
        assert_eq!(last.results.last(), Some(&"7abc".repeat(600)));
        assert!(server.requests().iter().all(|request| request.body.to_string().len() < 5000 * 3));
    }
}
