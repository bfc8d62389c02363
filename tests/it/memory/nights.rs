//! From files in the inbox to lessons and flags, as a user runs it.

use serde_json::{Value, json};

use crate::support::Site;

/// A batch in which the experiment `name` ends, with the variant's retention at `mean` against 0.40.
fn batch(site: &Site, date: &str, name: &str, mean: f64) {
    let header = "experiment,game,start_date,end_date,control,primary_metric,lever,move";
    let terms = format!("{header}\n{name},zuma,2026-02-01,{date},control,retention,level-difficulty,down\n");
    let arm = |arm, mean: f64| format!("{date},{name},{arm},retention,20000,{mean},{}\n", mean * (1.0 - mean));
    let arms = ["date,experiment,variant,metric,n,mean,variance\n", &arm("control", 0.4), &arm("easy", mean)].concat();
    site.write(&format!("inbox/{date}/experiments.csv"), terms);
    site.write(&format!("inbox/{date}/ab_snapshots.csv"), arms);
    site.write(&format!("inbox/{date}/games.csv"), format!("date,game,players\n{date},zuma,400{}\n", &date[8..]));
}

fn lessons(site: &Site) -> Vec<Value> {
    site.sql("select id, direction, status, confidence from memories where layer = 'lesson' order by direction desc")
}

/// Wins once, and places a bet that cites the lesson. Gives the lesson's id.
fn cite_a_win(site: &Site) -> String {
    batch(site, "2026-03-01", "e1", 0.42);
    site.run(&["nightly"]).ok();
    let id = lessons(site)[0]["id"].as_str().unwrap().to_owned();
    let bet = format!(
        "game = 'zuma'\nlever = 'level-difficulty'\nmove = 'down'\ntarget = 'level 17'\nchange = 'moves: 22 -> 26'\n\
         reason = 'A wall.'\nmetric = 'retention'\nlow = 0.0\nhigh = 0.03\nmin_lift = 0.01\ndays = 7\ncites = ['{id}']\n\
         [[evidence]]\nclaim = 'Players'\nquery = \"select players from games where date = '2026-03-01'\"\nvalue = 40001"
    );
    site.write("bet.toml", bet);
    site.run(&["bet", "place", "bet.toml"]).ok();
    assert!(!is_flagged(site, &id));
    id
}

fn is_flagged(site: &Site, lesson: &str) -> bool {
    site.sql("select flags from proposals")[0]["flags"].as_str().unwrap().contains(lesson)
}

#[test]
fn a_restatement_that_flips_a_result_retires_its_lesson_and_flags_the_bet_that_cites_it() {
    let site = Site::new();
    let id = cite_a_win(&site);
    batch(&site, "2026-03-01", "e1", 0.38);
    site.run(&["nightly"]).ok();
    let standing: Vec<_> = lessons(&site).iter().map(|row| json!([row["direction"], row["status"]])).collect();
    assert_eq!(standing, [json!(["helps", "retired"]), json!(["harms", "candidate"])]);
    assert!(is_flagged(&site, &id));
    site.run(&["kb", "history", &id]).ok().says("experiment e1 was restated");
}

#[test]
fn retiring_a_lesson_flags_the_bet_at_once() {
    let site = Site::new();
    let id = cite_a_win(&site);
    site.run(&["kb", "retire", &id]).ok();
    assert!(is_flagged(&site, &id));
}

#[test]
fn backfilling_in_another_order_gives_the_same_lessons() {
    let results = [("2026-02-10", "e1", 0.415), ("2026-02-11", "e2", 0.401), ("2026-02-12", "e3", 0.412)];
    let after = |ranges: &[(usize, usize)]| {
        let site = Site::new();
        results.iter().for_each(|(date, name, mean)| batch(&site, date, name, *mean));
        for &(from, to) in ranges {
            site.run(&["backfill", "--from", results[from].0, "--to", results[to].0]).ok();
        }
        lessons(&site)
    };
    let at_once = after(&[(0, 2)]);
    assert_eq!(at_once[0]["status"], "active");
    assert_eq!(after(&[(2, 2), (0, 0), (1, 1), (0, 2)]), at_once);
}
