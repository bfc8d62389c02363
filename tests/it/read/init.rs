//! `reckon init`.

use reckon::clock::Clock;
use reckon::config::Config;
use serde_json::json;

use super::*;

#[test]
fn a_new_workspace_works_as_it_is_and_with_every_example_switched_on() {
    let site = Site::new();
    site.run(&["init", "studio"]).ok().says("inbox/YYYY-MM-DD");
    assert!(site.path("studio/inbox").is_dir());
    site.run(&["-C", "studio", "sql", "select count(*) from games"]).ok();
    let text = site.read("studio/reckon.toml");
    let examples = text
        .lines()
        .filter_map(|line| line.strip_prefix("# "))
        .filter(|line| line.starts_with('[') || line.contains(" = "));
    let config = Config::parse(&examples.collect::<Vec<_>>().join("\n")).unwrap();
    assert!(config.sources.contains_key(&Source::Games) && config.north_star == "revenue");
}

#[test]
fn existing_settings_are_never_overwritten() {
    let site = Site::with_config("north_star = 'revenue'");
    site.write("exports/games.csv", "date,game,players\n2026-03-01,zuma,10\n");
    site.run(&["init", "--from", "exports"]).ok().says("unchanged").says("[sources.games]");
    assert_eq!(site.read("reckon.toml"), "north_star = 'revenue'");
}

#[tokio::test]
async fn a_draft_reads_the_exports_and_marks_what_only_the_user_can_decide() {
    let site = Site::new();
    site.write("my [exports]/dau_20260228.csv", "App Name;DAU;Revenue\nzuma;9;1,5\n");
    site.write("my [exports]/dau_20260301.csv", "App Name;DAU;Revenue\nzuma;10;2,5\ntetris;20;1\n");
    site.write("my [exports]/stages.csv", "Day,Stage,Users\n2026-03-01,1,5\n2026-03-01,1,6\n");
    site.write("my [exports]/test.xlsx", xlsx(&[("a", "experiment,group,user_id,rounds\ne,a,1,5\ne,b,2,6")]));
    site.write("my [exports]/menu.csv", "dish,\"price\n[evil]\"\nsoup,4\n");
    let sources = site.run(&["init", "studio", "--from", "my [exports]", "--json"]).ok().json()["sources"].clone();
    let found: Value =
        sources.as_array().unwrap().iter().map(|it| json!([it["source"], it["rows"], it["totals"]])).collect();
    let expected = json!([["games", 2, {"players": 30.0, "revenue": 3.5}], ["levels", 2, {"players": 11.0}], ["ab_units", 2, {"rounds": 11.0}], [null, 0, {}]]);
    assert_eq!(found, expected);
    let text = site.read("studio/reckon.toml");
    assert!(text.contains("TODO: no column stands for game") && text.contains("TODO: it has several rows"), "{text}");

    site.write("studio/reckon.toml", text.replace("# values.game = \"\"", "values.game = \"zuma\""));
    let contents = read_day(&Workspace::open(&site.path("studio"), Clock::default()).await.unwrap(), DAY).await;
    assert_eq!(column(&contents, Source::Games, "date"), json!([DAY, DAY]));
    assert_eq!(contents.files.iter().map(|file| file.rows).collect::<Vec<_>>(), [2, 2, 2]);
}
