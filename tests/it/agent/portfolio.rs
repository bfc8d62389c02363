//! Three small games, one with a level that a release broke, and a scripted council that finds it.

use std::fmt::Write;

use reckon::catalog::Catalog;
use reckon::domain::{Source, add_days};
use reckon::workspace::Workspace;
use serde_json::{Value, json};

use super::server::{Answer, Request, call, say};
use crate::support::{Site, date, publish};

pub const NIGHT: &str = "2026-03-01";
/// Of 1,000 players, those who cleared zuma's level 3 on the last day.
const CLEARED: f64 = 0.41;

fn reports(summary: &str) -> [(Source, String); 3] {
    let mut games = String::from("date,game,players,prior_players,retained\n");
    let mut levels = String::from("date,game,level,players,cleared,quit\n");
    for ago in (0..28).rev() {
        let day = add_days(date(NIGHT), -ago);
        for (index, game) in (0..).zip(["zuma", "tiles", "darts"]) {
            let (noise, broken) = (ago * (7 + index * 2) % 23, game == "zuma" && ago < 4);
            let (players, prior) = (20_000 + noise * 10, 20_000 + (ago + 1) * (7 + index * 2) % 23 * 10);
            writeln!(
                games,
                "{day},{game},{players},{prior},{}",
                prior * 2 / 5 + noise * 3 - if broken { 300 } else { 0 }
            )
            .unwrap();
            for level in 1..=5 {
                let (cleared, quit) = if broken && level == 3 { (410, 330) } else { (900 - level * 10, 30) };
                writeln!(
                    levels,
                    "{day},{game},{level},{},{},{}",
                    1000 + noise,
                    cleared + noise * level % 13,
                    quit + noise % 5
                )
                .unwrap();
            }
        }
    }
    let changes = format!(
        "change_id,date,game,summary,version,lever,move,level\nc1,2026-02-26,zuma,{summary},3.2,level-difficulty,up,3\n"
    );
    [(Source::Games, games), (Source::Levels, levels), (Source::Changes, changes)]
}

/// A workspace whose inbox is ready for `reckon nightly`.
pub fn with_inbox(config: &str) -> Site {
    let site = Site::with_config(config);
    for (source, csv) in reports("Level 3 moves: 26 -> 22") {
        site.write(&format!("inbox/{NIGHT}/{source}.csv"), csv);
    }
    site
}

pub async fn published(config: &str, change_summary: &str) -> (Site, Workspace) {
    let site = Site::with_config(config);
    let workspace = site.open().await;
    let reports = reports(change_summary);
    publish(&workspace, NIGHT, &reports.each_ref().map(|(source, csv)| (*source, csv.as_str()))).await;
    (site, workspace)
}

/// A workspace with the night published and its findings made, ready for the council.
pub async fn analysed(config: &str, change_summary: &str) -> (Site, Workspace) {
    let (site, workspace) = published(config, change_summary).await;
    let catalog = Catalog::open(&workspace, &workspace.ledger.state().await.unwrap()).await.unwrap();
    workspace.ledger.commit("find", reckon::analysis::find(&catalog, date(NIGHT)).await.unwrap()).await.unwrap();
    (site, workspace)
}

pub fn evidence() -> Value {
    let query =
        format!("select cleared * 1.0 / players from levels where game = 'zuma' and level = '3' and date = '{NIGHT}'");
    json!({"claim": "Clear rate at level 3", "query": query, "value": CLEARED})
}

/// A sound bet with these fields replaced, as `submit_bet` takes it.
pub fn bet(changes: Value) -> Value {
    let mut bet = json!({
        "game": "zuma", "lever": "level-difficulty", "move": "down", "target": "level 3", "change": "moves: 22 -> 25",
        "reason": "Level 3 became a wall in 3.2.", "metric": "retention", "low": 0.002, "high": 0.03, "min_lift": 0.005,
        "days": 7, "objection": "Four days is little data.", "evidence": [evidence()],
    });
    bet.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    json!({"bet": bet})
}

/// The seat that a request is for, such as `triage: host`, `expert: levels` or `host`.
pub fn seat(request: &Request) -> &str {
    request.title().trim_start_matches("# ").split(',').next().unwrap()
}

/// What a capable council would do. It goes by the results it has had, so it also serves a resumed night.
pub fn good(request: &Request) -> Answer {
    match (seat(request), request.results.len()) {
        ("triage: host", _) => call("pick_game", json!({"game": "zuma", "reason": "A new wall."})),
        ("expert: levels", 0) => call("sql", json!({"query": evidence()["query"]})),
        ("expert: levels", _) | ("host", 0) => call("submit_bet", bet(json!({}))),
        ("host", _) => say("One bet."),
        ("sceptic", _) => {
            let drafts = 1..=request.brief().matches("{\"draft\":").count();
            let object =
                |draft| json!({"draft": draft, "objection": "Four days is little data.", "evidence": [evidence()]});
            call("challenge", json!({"objections": drafts.map(object).collect::<Vec<_>>()}))
        }
        _ if request.offers("challenge") => call("challenge", json!({"objections": []})),
        _ => call("pass", json!({"reason": "Nothing in my remit."})),
    }
}
