use serde_json::json;

use super::*;
use crate::agent::server::{Answer, ModelServer, call, say};

fn edit(path: &str, old: &str, new: &str) -> Answer {
    call("edit_file", json!({ "path": path, "old": old, "new": new }))
}

fn ease(from: u32, to: u32) -> Answer {
    edit("game/levels.json", &format!("\"colours\": 4, \"moves\": {from}"), &format!("\"colours\": 4, \"moves\": {to}"))
}

/// Plays one list of answers in each attempt, and then says that all is well.
async fn studio_with(attempts: Vec<Vec<Answer>>, config: &str) -> (Studio, ModelServer) {
    let server = ModelServer::start(move |request| {
        let attempt: usize = request.title().rsplit(' ').next().unwrap().parse().unwrap();
        let answer = attempts.get(attempt - 1).and_then(|answers| answers.get(request.earlier));
        answer.cloned().unwrap_or_else(|| say("Done. All nine gates pass."))
    });
    (Studio::new(&format!("{config}\n{}", server.config("openai-chat"))).await, server)
}

#[tokio::test]
async fn a_model_repairs_the_failure_that_it_is_shown() {
    if !has_browser() {
        return;
    }
    let (sound, noisy) = ("const { level } = state;", "const { level } = state; console.error('no sprite');");
    let attempts =
        vec![vec![ease(14, 16), edit("game/view.js", sound, noisy)], vec![edit("game/view.js", noisy, sound)]];
    let (studio, server) = studio_with(attempts, "").await;
    studio.site.run(&["deliver", "run"]).ok();
    assert!(server.requests().last().unwrap().brief().contains("console: \"no sprite\""));
    let shown = studio.shown();
    assert_eq!((&shown["state"], &shown["attempt"]), (&json!("review"), &json!(2)));
    assert!(!shown["diff"].as_str().unwrap().contains("view.js"));
    studio.deliver("accept").ok();
    assert_eq!(studio.emitted().await, [1; 3]);
}

#[tokio::test]
async fn a_model_that_claims_success_is_not_believed() {
    let (idle, _server) = studio_with(Vec::new(), "").await;
    idle.site.run(&["deliver", "run"]).exits(3).says("the coder made no change");

    let attempts = vec![vec![ease(14, 40)], vec![ease(40, 15)], vec![ease(15, 17)], vec![ease(17, 16)]];
    let (wrong, server) = studio_with(attempts, "").await;
    wrong.site.run(&["deliver", "run"]).exits(3).says("the bet asks for level 5 moves: 14 -> 16");
    assert!(server.requests().iter().any(|request| request.brief().contains("largest_move")));
    assert_eq!((&wrong.shown()["attempt"], idle.emitted().await, wrong.emitted().await), (&json!(3), [0; 3], [0; 3]));
}

#[tokio::test]
async fn paths_outside_the_fence_are_refused_and_links_do_not_lead_past_it() {
    let outside = tempfile::tempdir().unwrap();
    let secret = outside.path().join("secret.txt");
    std::fs::write(&secret, "hunter2").unwrap();
    let paths = [
        secret.to_str().unwrap(),
        "../escape.js",
        "game/../fixed/main.js",
        ".git",
        "game/.hidden",
        "fixed/main.js",
        "levels.schema.json",
        "game/make.js",
        "game/package.json",
        "game/out/secret.txt",
        "game/out/new.txt",
        "game/main.js",
        "game/nowhere",
    ];
    let mut answers: Vec<_> = paths.iter().map(|path| call("edit_file", json!({ "path": path, "new": "x" }))).collect();
    answers.extend([
        call("read_file", json!({ "path": "game/out/secret.txt" })),
        call("search_files", json!({ "pattern": "hunter" })),
        ease(14, 16),
    ]);
    let (studio, server) = studio_with(vec![answers], "build = ['true', 'game/make.js']").await;
    let links = [
        ("out", outside.path().to_owned()),
        ("main.js", "../fixed/main.js".into()),
        ("nowhere", outside.path().join("new.txt")),
    ];
    for (name, target) in links {
        std::os::unix::fs::symlink(target, studio.repo.join("game").join(name)).unwrap();
    }
    studio.git(&["add", "--all"]).await;
    studio.git(&["commit", "--message", "Link"]).await;

    studio.run_without_browser().exits(1).says("Chromium");
    let last = server.requests().pop().unwrap();
    assert_eq!(last.tools.iter().filter(|tool| tool.contains("file")).count(), 3);
    for (result, path) in last.results.iter().zip(paths) {
        assert!(
            result.contains("outside the folder") || result.contains("not among the changeable"),
            "{path}: {result}"
        );
    }
    assert!(!last.heard.concat().contains("hunter2"));
    assert_eq!(
        (std::fs::read_to_string(secret).unwrap().as_str(), outside.path().read_dir().unwrap().count()),
        ("hunter2", 1)
    );
    assert_eq!(studio.shown()["diff"].as_str().unwrap().matches("diff --git").count(), 1);
}

#[tokio::test]
async fn a_conversation_that_is_killed_goes_on_with_its_edits_in_place() {
    let answers = vec![ease(14, 15), Answer::Hang, ease(15, 16)];
    let (studio, server) = studio_with(vec![answers], "").await;
    let mut run = studio.site.command(&["deliver", "run"]).spawn().unwrap();
    while server.requests().len() < 2 && run.try_wait().unwrap().is_none() {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    run.kill().and_then(|()| run.wait()).unwrap();
    studio.run_without_browser().exits(1);
    assert_eq!((&studio.shown()["summary"], server.requests().len()), (&json!("level 5 moves: 14 -> 16"), 4));
}

#[tokio::test]
async fn the_cost_ceiling_stops_the_coder() {
    let config = "[delivery]\nmax_cost = 0.001\n[models.prices]\nscripted = { input = 10.0, output = 10.0 }";
    let (studio, server) = studio_with(vec![vec![ease(14, 16)]], config).await;
    studio.site.run(&["deliver", "run"]).exits(3).says("budget is spent");
    assert!(server.requests().is_empty());
}
