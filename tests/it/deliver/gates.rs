use super::*;
use crate::web::served::Served;

/// Breaks the game, delivers a sound patch to it, and expects exactly these gates to fail.
async fn fails(gates: &[&str], file: &str, old: &str, new: &str) {
    if !has_browser() {
        return;
    }
    let studio = Studio::new("").await;
    studio.alter(file, old, new).await;
    studio.site.run(&["deliver", "run"]).exits(3);
    let shown = studio.shown();
    let failed = shown["gates"].as_array().unwrap().iter().filter(|gate| gate["passed"] == false);
    let tried: Vec<_> = failed
        .filter(|gate| !gate["detail"].as_str().unwrap().starts_with("not tried"))
        .map(|gate| &gate["gate"])
        .collect();
    assert_eq!(tried, gates, "{:#}", shown["gates"]);
    studio.deliver("accept").exits(3);
    assert_eq!(studio.emitted().await, [0; 3]);
}

#[tokio::test]
async fn a_game_that_does_not_load_fails() {
    fails(&["loads", "console"], "game/rules.js", "export function begin", "export fun begin").await;
}

#[tokio::test]
async fn a_game_that_logs_an_error_fails() {
    fails(
        &["console"],
        "game/view.js",
        "const { level } = state;",
        "const { level } = state; console.error('no sprite');",
    )
    .await;
}

#[tokio::test]
async fn a_game_that_draws_next_to_nothing_fails() {
    fails(
        &["draws"],
        "game/view.js",
        "const ending = outcome(state);",
        "const ending = outcome(state); pen.clearRect(0, 0, 999, 999);",
    )
    .await;
}

#[tokio::test]
async fn a_game_whose_screen_ignores_input_fails() {
    fails(
        &["input"],
        "fixed/main.js",
        "state = apply(state, move);\n  draw(canvas, state, id);",
        "state = apply(state, move);",
    )
    .await;
}

#[tokio::test]
async fn a_game_that_its_solver_cannot_win_fails() {
    fails(&["wins", "scope"], "game/solver.js", "? beam[0].moves :", "? beam[0].moves.slice(0, -1) :").await;
}

#[tokio::test]
async fn a_game_that_does_not_restart_afresh_fails() {
    fails(&["restarts"], "fixed/main.js", "\"restart\") start(id);", "\"restart\") host.lifecycle(\"start\", id);")
        .await;
}

#[tokio::test]
async fn a_game_that_skips_a_lifecycle_event_fails() {
    fails(&["lifecycle"], "fixed/main.js", "host.lifecycle(\"ready\", id);", "").await;
}

#[tokio::test]
async fn a_game_whose_levels_ignore_their_seed_fails() {
    fails(
        &["seed", "scope"],
        "fixed/levels.js",
        "seeded(recipe.seed)",
        "id === \"9\" ? Math.random : seeded(recipe.seed)",
    )
    .await;
}

#[tokio::test]
async fn a_change_that_reaches_an_unnamed_level_fails() {
    let borrowing = "generate(id === \"6\" ? { ...recipe, moves: levels[5].moves } : recipe,";
    fails(&["scope"], "fixed/levels.js", "generate(recipe,", borrowing).await;
}

#[tokio::test]
async fn the_game_reaches_no_server_but_its_own() {
    if !has_browser() {
        return;
    }
    let other = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    other.set_nonblocking(true).unwrap();
    let (studio, address) = (Studio::new("").await, other.local_addr().unwrap());
    let calls =
        format!("fetch('http://{address}/').catch(() => {{}}); location.href = 'http://{address}/'; host.listen(");
    studio.alter("fixed/main.js", "host.listen(", &calls).await;
    studio.site.run(&["deliver", "run"]).exits(3);
    assert_eq!(other.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[tokio::test]
async fn a_sound_change_passes_all_nine_and_is_accepted_on_its_page() {
    if !has_browser() {
        return;
    }
    let studio = Studio::new("").await;
    studio.site.run(&["deliver", "run"]).ok().says("review");
    let (shown, served, page) = (studio.shown(), Served::start(&studio.site), format!("/deliveries/{}", studio.id));
    assert_eq!(shown["gates"].as_array().unwrap().iter().filter(|gate| gate["passed"] == true).count(), 9);
    assert_eq!(shown["screenshots"], serde_json::json!(["1-start", "2-lost", "3-won", "4-blueprint"]));
    served.get("/deliveries").await.is(200).says("level 5 moves: 14 -> 16");
    served.get(&page).await.is(200).says("\"moves\": 16").says("A solver's moves win");
    assert_eq!(served.get(&format!("{page}/screenshots/3-won")).await.is(200).header("content-type"), "image/png");

    served.submit(&format!("{page}/accept"), &[("revision", "another")]).await.is(422);
    assert_eq!(studio.emitted().await, [0; 3]);
    served.submit(&format!("{page}/accept"), &[("revision", shown["revision"].as_str().unwrap())]).await.is(303);
    studio.site.run(&["deliver", "run"]);
    assert_eq!(studio.emitted().await, [1; 3]);
    served.get(&page).await.is(200).says("Emitted");
}
