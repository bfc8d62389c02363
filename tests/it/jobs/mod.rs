//! Nights, the patrol, the schedule, the outbox and backups, under every fault.

mod backfill;
mod backup;
mod crashes;
mod damage;
mod leases;
mod night;
mod outbox;
mod patrol;
mod scale_out;
mod schedule;

use reckon::catalog::Catalog;
use reckon::domain::{Date, add_days};
use reckon::sim::{Effect, Portfolio, Scenario};
use reckon::workspace::Workspace;
use serde_json::Value;

use crate::support::{Site, date};

const DAY: &str = "2026-03-01";

const EXPERIMENTS: &str = "experiment,game,start_date,end_date,control,primary_metric,lever,move\n";
const SNAPSHOTS: &str = "date,experiment,variant,metric,n,mean,variance\n";

/// Five weeks of two games, a level broken three days ago, and an experiment that has just won.
fn write_full_batch(site: &Site) {
    let day = date(DAY);
    let mut portfolio = Portfolio::new(Scenario { experiment_every: None, ..Scenario::small(7, add_days(day, -34)) });
    portfolio.release(0, add_days(day, -3), Effect::ClearRate(2, 0.5));
    portfolio.write_days(site.dir.path(), add_days(day, -34)..=day).unwrap();
    write_experiment(site, day, "exp-1", &portfolio.games()[1]);
}

fn write_experiment(site: &Site, end: Date, id: &str, game: &str) {
    let start = add_days(end, -6);
    site.write(
        &format!("inbox/{end}/experiments.csv"),
        format!("{EXPERIMENTS}{id},{game},{start},{end},control,retention,reward,up\n"),
    );
    let arms = format!("{end},{id},control,retention,40000,0.4,0.24\n{end},{id},more,retention,40000,0.42,0.2436\n");
    site.write(&format!("inbox/{end}/ab_snapshots.csv"), format!("{SNAPSHOTS}{arms}"));
}

fn full_site() -> Site {
    let site = Site::new();
    write_full_batch(&site);
    site
}

/// The least that makes a night: one game's row.
fn write_small_batch(site: &Site, day: Date) {
    let wobble = i64::from(chrono::Datelike::ordinal(&day)) * 37 % 101;
    let row = format!("{day},zuma,{},{},{}", 10_000 + wobble, 10_000 + (wobble + 64) % 101, 4_000 + wobble % 41);
    site.write(&format!("inbox/{day}/games.csv"), format!("date,game,players,prior_players,retained\n{row}\n"));
}

async fn rows(workspace: &Workspace, sql: &str) -> Vec<Value> {
    let catalog = Catalog::open(workspace, &workspace.ledger.state().await.unwrap()).await.unwrap();
    catalog.rows(sql, &[]).await.unwrap()
}

/// All that a night leaves for people to read, apart from when it ran and how many attempts it took.
async fn views(site: &Site) -> Vec<(&'static str, Vec<String>)> {
    let workspace = site.open().await;
    let mut views = Vec::new();
    for query in [
        "select * from batches",
        "select date, version, state from batch_versions",
        "select * from games",
        "select * from levels",
        "select * from settlements",
        "select * from findings",
        "select * from proposals",
        "select * from memories",
        "select event, kind from notices",
        "select date, task, state from tasks where job = 'nightly'",
    ] {
        let mut lines: Vec<String> = rows(&workspace, query).await.iter().map(Value::to_string).collect();
        lines.sort();
        views.push((query, lines));
    }
    workspace.ledger.close().await;
    views
}

async fn undisturbed_views() -> Vec<(&'static str, Vec<String>)> {
    let site = full_site();
    site.run(&["nightly"]).ok();
    views(&site).await
}

#[track_caller]
fn assert_same(found: &[(&str, Vec<String>)], expected: &[(&str, Vec<String>)], case: impl std::fmt::Display) {
    for (found, expected) in found.iter().zip(expected) {
        assert!(found == expected, "{case}:\n{found:?}\n{expected:?}");
    }
}
