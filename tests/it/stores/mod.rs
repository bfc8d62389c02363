//! The ledger, the lake and the catalog.

mod ledger;

use reckon::catalog::Catalog;
use reckon::domain::Source;
use serde_json::json;

use crate::support::{Site, date, publish};

#[test]
fn every_view_is_readable_and_empty_in_a_new_workspace() {
    let site = Site::new();
    let names = site.sql("select table_name from information_schema.tables where table_schema = 'public'");
    assert!(names.len() > 20);
    for view in ["games", "ab_units", "experiments", "settlements", "tasks_history"] {
        assert_eq!(site.sql(&format!("select count(*) as n from {view}")), [json!({ "n": 0 })], "{view}");
    }
}

#[tokio::test]
async fn a_restatement_replaces_a_day_and_its_retraction_brings_it_back() {
    let site = Site::new();
    let workspace = site.open().await;
    publish(
        &workspace,
        "2026-03-01",
        &[(Source::Games, "date,game,players\n2026-02-28,a,1\n2026-03-01,a,2\n2026-03-01,b,4")],
    )
    .await;
    publish(
        &workspace,
        "2026-03-02",
        &[(Source::Games, "date,game,players,extra\n2026-03-01,a,20,1\n2026-03-02,a,100,1")],
    )
    .await;
    let total = "select sum(players) as players from games";
    assert_eq!(site.sql(total), [json!({ "players": 125 })]);

    let catalog = Catalog::open(&workspace, &workspace.ledger.state().await.unwrap()).await.unwrap();
    let params = [("day", date("2026-03-01").into()), ("unused", 1.0.into())];
    let day = catalog.query("select sum(players), current_date from games where date = $day", &params).await.unwrap();
    assert_eq!(day.cells().unwrap(), [[json!(24), json!("2026-03-02")]]);

    publish(&workspace, "2026-03-02", &[]).await;
    assert_eq!(site.sql(total), [json!({ "players": 7 })]);
}

#[test]
fn sql_is_read_only() {
    let site = Site::new();
    for statement in
        ["create table t as select 1", "copy (select 1) to 'out.csv'", "set datafusion.execution.batch_size = 1"]
    {
        site.run(&["sql", statement]).exits(3).says("read-only");
    }
    assert!(!site.path("out.csv").exists());
}
