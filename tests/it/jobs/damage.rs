use std::process::Command;

use reckon::jobs::runner::{Attempt, Finish, Runner, Work};
use serde_json::json;

use super::{DAY, assert_same, full_site, undisturbed_views, views};
use crate::support::{Output, Site, date};

fn lake_file(site: &Site, source: &str) -> std::path::PathBuf {
    site.path(".reckon/lake").join(source).read_dir().unwrap().next().unwrap().unwrap().path()
}

/// A limit on the size of files makes writes fail as a full disk does, and needs no privileges.
#[tokio::test]
async fn a_full_disk_is_a_clear_error_and_loses_nothing() {
    let expected = undisturbed_views().await;
    let mut failures = 0;
    for blocks in [2, 16, 80, 400] {
        let site = full_site();
        site.sql("select 1");
        let reckon = site.command(&[]);
        let mut limited = Command::new("sh");
        limited
            .args(["-c", "trap '' XFSZ; ulimit -f $1; exec \"$0\" nightly"])
            .arg(reckon.get_program())
            .arg(blocks.to_string());
        limited.current_dir(site.dir.path()).envs(reckon.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let output = Output::of(&mut limited);
        if output.code != 0 {
            output.exits(1).says("could not");
            failures += 1;
        }
        site.run(&["nightly"]).ok();
        assert_same(&views(&site).await, &expected, format!("{blocks} blocks"));
    }
    assert!(failures > 0);
}

#[test]
fn a_missing_or_damaged_file_is_an_error_and_never_an_empty_table() {
    let site = full_site();
    site.run(&["nightly"]).ok();
    let file = lake_file(&site, "games");
    let sound = std::fs::read(&file).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() / 3] ^= 1;
    for damaged in [Some(&flipped[..]), Some(&sound[..sound.len() / 2]), Some(&[][..]), None] {
        damaged.map_or_else(|| std::fs::remove_file(&file), |bytes| std::fs::write(&file, bytes)).unwrap();
        site.run(&["sql", "select count(*) from games"]).exits(1).says("missing or damaged");
        site.run(&["verify"]).exits(1).says(file.file_name().unwrap().to_str().unwrap());
    }
    std::fs::write(&file, sound).unwrap();
    site.run(&["verify"]).ok();
    assert_eq!(site.sql("select count(*) as n from games"), [json!({ "n": 70 })]);
}

#[test]
fn a_lost_ledger_is_not_an_empty_workspace() {
    let site = Site { postgres: None, ..full_site() };
    site.run(&["nightly"]).ok();
    site.run(&["backup", "copy"]).ok();
    for name in ["ledger.sqlite", "ledger.sqlite-wal", "ledger.sqlite-shm"] {
        let _ = std::fs::remove_file(site.path(".reckon").join(name));
    }
    site.run(&["sql", "select * from games"]).exits(1).says("its ledger is empty");
    site.run(&["patrol"]).exits(1);
    site.run(&["restore", "copy"]).ok();
    assert_eq!(site.sql("select count(*) as n from games"), [json!({ "n": 70 })]);
}

#[test]
fn a_newer_format_is_refused() {
    let site = Site::new();
    site.sql("select 1");
    site.tamper("update head set format = format + 1");
    site.run(&["nightly"]).exits(1).says("upgrade reckon");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_task_outlives_the_loss_of_its_database_connections() {
    let site = Site::new();
    if site.postgres.is_none() {
        return;
    }
    let (workspace, site) = (site.open().await, &site);
    let stage = |attempt: Attempt| async move {
        site.tamper("select pg_terminate_backend(pid, 5000) from pg_stat_activity where application_name = current_schema() and pid <> pg_backend_pid()");
        Ok(Finish::done(attempt.state.effects()))
    };
    let work = Work { job: "test", date: date(DAY), task: "restart".into(), input: String::new() };
    assert_eq!(Runner::new(&workspace).once(work, stage).await.unwrap().task.attempts, 1);
}
