//! One night with something in every part of the report.

use std::fmt::Write;

use reckon::domain::add_days;
use serde_json::{Value, json};

use crate::support::{Site, date};

pub const NIGHT: &str = "2026-03-01";
/// Stands in a game's name, a change's summary and a model's words.
pub const MARKUP: &str = "<script>alert(1)</script><img src=x> *b* [a](b) | {{ 7*7 }}";
pub const FORMULA: &str = "=HYPERLINK(1)";

/// Five weeks of four games. Level 7 of `zuma` broke three days ago, the experiment `gift` has won,
/// and `ads` is doing harm.
pub fn inbox(site: &Site) {
    let mut games = String::from("date,game,players,prior_players,retained\n");
    let mut levels = String::from("date,game,level,players,cleared,quit\n");
    for ago in (0..35).rev() {
        let day = add_days(date(NIGHT), -ago);
        for (index, game) in (0..).zip(["zuma", "消消乐", MARKUP, FORMULA]) {
            let players = |ago: i64| 50_000 - index * 9_000 + (ago * 131 + index * 17) % 700;
            let (players, prior, is_broken) = (players(ago), players(ago + 1), index == 0 && ago < 3);
            let retained = prior * (if is_broken { 360 } else { 400 } + (ago * 7 + index) % 5) / 1000;
            writeln!(games, "{day},{game},{players},{prior},{retained}").unwrap();
            for level in 1..=10 {
                let tried = players / 4 - level * 300;
                let cleared =
                    tried * (if is_broken && level == 7 { 410 } else { 930 - level * 9 } + (ago + level) % 4) / 1000;
                writeln!(levels, "{day},{game},{level},{tried},{cleared},{}", (tried - cleared) / 3).unwrap();
            }
        }
    }
    let changes = format!(
        "change_id,date,game,summary,lever,move,level\nc1,2026-02-27,zuma,Level 7 moves: 26 -> 22 {MARKUP},level-difficulty,up,7\n"
    );
    let experiments = format!(
        "experiment,game,start_date,end_date,control,primary_metric,lever,move\n\
         gift,消消乐,2026-02-22,{NIGHT},control,retention,reward,up\n\
         ads,{MARKUP},2026-02-25,2026-03-10,control,retention,ad-load,up\n"
    );
    let snapshots = format!(
        "date,experiment,variant,metric,n,mean,variance\n\
         {NIGHT},gift,control,retention,40000,0.40,0.24\n{NIGHT},gift,big,retention,40000,0.42,0.2436\n\
         {NIGHT},ads,control,retention,30000,0.40,0.24\n{NIGHT},ads,more,retention,30000,0.33,0.2211\n"
    );
    for (source, rows) in [
        ("games", games),
        ("levels", levels),
        ("changes", changes),
        ("experiments", experiments),
        ("ab_snapshots", snapshots),
    ] {
        site.write(&format!("inbox/{NIGHT}/{source}.csv"), rows);
    }
}

pub fn night(config: &str) -> Site {
    let site = Site::with_config(config);
    inbox(&site);
    site.run(&["nightly", "--date", NIGHT]).ok();
    site
}

/// The next day's batch, in which more players came back than there were.
pub fn refuse_next(site: &Site) {
    site.write(
        "inbox/2026-03-02/games.csv",
        "date,game,players,prior_players,retained\n2026-03-02,zuma,50000,870,912\n",
    );
    let mut nightly = site.command(&["nightly", "--date", "2026-03-02"]);
    crate::support::Output::of(nightly.env("RECKON_NOW", "2026-03-03T03:00:00Z")).exits(3);
}

/// A person's bet that the gate accepts.
pub fn bet(game: &str, target: &str) -> Value {
    json!({
        "game": game, "lever": "onboarding", "move": "down", "target": target, "change": "steps: 6 -> 4",
        "reason": format!("The tutorial is long. {MARKUP}"), "metric": "retention",
        "low": 0.002, "high": 0.031234567891, "min_lift": 0.01, "days": 7,
        "evidence": [{
            "claim": "Players of zuma on 1 March",
            "query": format!("select players from games where game = 'zuma' and date = '{NIGHT}'"),
            "value": 50000,
        }],
    })
}
