//! The first night on a user's own files, and the demo.

use serde_json::json;

use super::studio::{Fault, Studio};
use crate::support::Site;

#[test]
fn first_batch_gives_a_settlement_a_lesson_a_bet_and_a_report() {
    let mut studio = Studio::new(31);
    studio.release(1, 3, Fault::Level(6, 0.55), "Version 3.2,level-difficulty,up,6");
    let site = Site { postgres: None, ..Site::new() };
    std::fs::remove_file(site.path("reckon.toml")).unwrap();
    site.run(&["init"]).ok();
    studio.tables().iter().for_each(|(source, csv)| site.write(&format!("inbox/2026-03-01/{source}.csv"), csv));
    site.write(
        "inbox/2026-03-01/experiments.csv",
        "experiment,game,start_date,end_date,control,primary_metric,lever,move\ngift,g0,2026-02-20,2026-02-27,a,retention,reward,up\n",
    );
    site.write(
        "inbox/2026-03-01/ab_snapshots.csv",
        "date,experiment,variant,metric,n,mean,variance\n\
         2026-02-27,gift,a,retention,20000,0.40,0.24\n2026-02-27,gift,b,retention,20000,0.43,0.245\n",
    );

    site.run(&["nightly"]).ok();
    assert_eq!(site.sql("select result from settlements"), [json!({ "result": "win" })]);
    assert_eq!(site.sql("select status from memories where layer = 'lesson'"), [json!({ "status": "candidate" })]);
    assert_eq!(
        site.sql("select rank, game, tier, subject, onset, change_id from findings"),
        [
            json!({ "rank": 1, "game": "g1", "tier": "level", "subject": "6", "onset": "2026-02-26", "change_id": "real" })
        ]
    );
    assert_eq!(site.sql("select game, state from proposals"), [json!({ "game": "g1", "state": "pending" })]);

    let everything = || {
        let views = ["batches", "tasks", "settlements", "findings", "proposals", "memories"];
        (views.map(|view| site.sql(&format!("select * from {view}_history"))), site.read("reports/2026-03-01.html"))
    };
    let before = everything();
    site.run(&["nightly"]).ok();
    assert_eq!(everything(), before);
}

#[test]
fn demo_leaves_other_folders_and_ledgers_alone() {
    let site = Site { postgres: None, ..Site::new() };
    site.write("mine/inbox/notes.txt", "keep");
    site.run(&["demo", "mine"]).exits(3).says("not an earlier demo");
    site.run(&["demo", "."]).exits(3);
    assert_eq!(site.read("mine/inbox/notes.txt"), "keep");
    crate::support::Output::of(site.command(&["demo"]).env("RECKON_LEDGER", "postgres:///unused")).exits(3);
    assert!(!site.path("reckon-demo").exists());
}

#[test]
#[ignore = "slow"]
fn demo_replaces_an_earlier_one_and_leaves_bets_and_lessons() {
    let site = Site { postgres: None, ..Site::new() };
    site.write("reckon-demo/.reckon-demo", "");
    site.write("reckon-demo/inbox/2026-03-01/games.csv", "stale");
    site.write("reckon-demo/notes.txt", "keep");
    let output = site.run(&["demo"]).ok().says("simulated").says("reports/2026-03-01.html");
    println!("{}", output.stdout);
    assert_eq!(site.read("reckon-demo/notes.txt"), "keep");

    let count = |rows: &str| {
        let query = format!("select count(*) as n from {rows}");
        site.run(&["-C", "reckon-demo", "sql", &query, "--json"]).ok().json()[0]["n"].as_u64().unwrap()
    };
    assert!(count("proposals where state = 'settled' and verdict <> 'void'") >= 5);
    assert!(count("proposals where state = 'pending'") >= 1);
    assert!(count("memories where layer = 'lesson'") >= 2);
    let commands: Vec<_> = output.stdout.lines().filter_map(|line| line.strip_prefix("  reckon ")).collect();
    assert_eq!(commands.len(), 3);
    for command in commands {
        site.run(&command.split(' ').collect::<Vec<_>>()).ok();
    }
}
