use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::*;

#[tokio::test]
async fn a_patch_moves_one_number_and_no_other_byte() {
    for (change, moves) in
        [("moves: 14 -> 16", 16), ("14 → 17", 17), ("Make it about 20% easier", 16), ("1% easier", 15)]
    {
        let studio = Studio::with_change("", change).await;
        studio.run_without_browser().exits(1).says("Chromium");
        let (shown, before) = (studio.shown(), studio.site.read("flood/game/levels.json"));
        let after = studio.git(&["show", &format!("{}:game/levels.json", shown["revision"].as_str().unwrap())]).await;
        assert_eq!(after, before.trim_end().replace("\"moves\": 14", &format!("\"moves\": {moves}")));
        assert_eq!(
            (&shown["step"], &shown["summary"]),
            (&json!("play"), &json!(format!("level 5 moves: 14 -> {moves}")))
        );
        studio.deliver("accept").exits(3);
    }
}

#[tokio::test]
async fn a_change_that_cannot_be_a_patch_goes_to_a_person() {
    let cases = [
        ("moves: 22 -> 26", "the game has 14"),
        ("timer: 30 -> 40", "no number \"timer\""),
        ("Add a hint button", "neither"),
        ("25% fewer colours", "speaks of colours, but its lever moves moves"),
        ("colours: 4 -> 2", "minimum of 3"),
    ];
    for (change, problem) in cases {
        let studio = Studio::with_change("", change).await;
        studio.site.run(&["deliver", "run"]).exits(3).says(problem);
        studio.site.run(&["deliver", "run"]).ok();
        assert_eq!(studio.site.sql("select event from notices").len(), 1);
        assert_eq!((studio.emitted().await, studio.git(&["worktree", "list"]).await.lines().count()), ([0; 3], 1));
    }
}

#[tokio::test]
async fn a_retry_starts_from_the_game_as_it_now_is() {
    let studio = Studio::with_change("build = ['false']", "moves: 13 -> 16").await;
    studio.site.run(&["deliver", "run"]).exits(3).says("the game has 14");
    studio.alter("game/levels.json", "\"moves\": 14", "\"moves\": 13").await;
    studio.deliver("retry").exits(3).says("the build failed");
}

#[tokio::test]
async fn a_build_sees_no_secret_and_is_stopped_at_the_ceiling() {
    let studio = Studio::new("build = ['sh', '-c', 'env; exit 1']").await;
    let output = Output::of(studio.site.command(&["deliver", "run"]).env("TEAM_TOKEN", "hunter2-hunter2"))
        .exits(3)
        .says("build: PATH=");
    assert!(!output.stderr.contains("hunter2") && !output.stderr.contains("RECKON_"));

    let slow = Studio::new("build = ['sleep', '600']\n[delivery]\nmax_seconds = 2").await;
    slow.site.run(&["deliver", "run"]).exits(3).says("ran out of time");
}

#[tokio::test]
async fn a_cancelled_bet_closes_its_delivery_and_a_frozen_game_opens_none() {
    let studio = Studio::new("").await;
    let config = studio.site.read("reckon.toml");
    studio.site.write("reckon.toml", format!("{config}[boundaries]\nfrozen_games = ['flood']"));
    studio.site.run(&["deliver", "run"]).ok().says("has no job yet: flood is frozen");

    studio.site.write("reckon.toml", config);
    studio.run_without_browser().exits(1);
    studio.site.run(&["review", "cancel", &studio.id]).ok();
    studio.site.run(&["deliver", "run"]).ok().says("closed");
    assert_eq!(studio.git(&["worktree", "list"]).await.lines().count(), 1);
}

/// Stand-ins for git, the build and Chromium kill the run once after each different thing that it asks of them.
#[tokio::test]
async fn a_kill_at_each_step_leaves_one_branch_and_one_experiment() {
    if !has_browser() {
        return;
    }
    let tools = tempfile::tempdir().unwrap();
    let (folder, path) = (tools.path().display(), std::env::var("PATH").unwrap());
    let once = format!(
        "key={folder}/$(echo \"$0 $* $PWD\" | cksum | tr ' ' -); first=$(mkdir $key 2>/dev/null && echo yes); PATH='{path}'"
    );
    let chromium = std::env::var("RECKON_CHROMIUM").unwrap_or("chromium".into());
    let scripts = [
        ("git", format!("{once}\ngit \"$@\"; code=$?; [ -z \"$first\" ] || kill -9 $PPID; exit $code")),
        ("make-game", format!("{once}\n[ -z \"$first\" ] || kill -9 $PPID")),
        (
            "browser",
            format!(
                "mkdir {folder}/played 2>/dev/null && (sleep 2; kill -9 $PPID) >/dev/null 2>&1 &\nexec {chromium} \"$@\""
            ),
        ),
    ];
    for (name, script) in scripts {
        std::fs::write(tools.path().join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
        std::fs::set_permissions(tools.path().join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let studio = Studio::new("build = ['make-game']").await;
    let main = studio.git(&["rev-parse", "main"]).await;
    let run = |args: &[&str]| {
        let mut command = studio.site.command(args);
        command.env("PATH", format!("{folder}:{path}")).env("RECKON_CHROMIUM", tools.path().join("browser"));
        command.stdout(std::process::Stdio::null()).status().unwrap().code()
    };
    let mut killed_at = Vec::new();
    let mut run_to_end = || {
        while run(&["deliver", "run"]).is_none() {
            killed_at.extend(studio.shown()["step"].as_str().map(String::from));
        }
    };
    run_to_end();
    assert_eq!((&studio.shown()["state"], studio.emitted().await), (&json!("review"), [0; 3]));
    assert_eq!(run(&["deliver", "accept", &studio.id]), None);
    run_to_end();
    killed_at.dedup();
    assert_eq!(killed_at, ["worktree", "edit", "validate", "build", "play", "emit"]);

    assert_eq!(studio.emitted().await, [1; 3]);
    assert_eq!(studio.git(&["rev-parse", "main", &format!("reckon/{}^", studio.id)]).await, format!("{main}\n{main}"));
    assert_eq!(
        (studio.git(&["status", "--short"]).await, studio.git(&["worktree", "list"]).await.lines().count()),
        (String::new(), 1)
    );
    let bound = "select p.state, e.start_date, e.end_date, c.level from proposals p \
                 join experiments e on e.proposal = p.id and e.experiment = p.experiment join changes c on c.experiment = e.experiment";
    assert_eq!(
        studio.site.sql(bound),
        [json!({"state": "running", "start_date": "2026-03-03", "end_date": "2026-03-09", "level": "5"})]
    );
}

#[test]
fn without_git_the_shell_says_so_and_leaves_its_folder_usable() {
    let site = Site::new();
    Output::of(site.command(&["deliver", "shell", "game"]).env("PATH", site.path("none")))
        .exits(1)
        .says("`git` on PATH");
    site.run(&["deliver", "shell", "game"]).ok();
}
