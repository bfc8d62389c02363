//! The report as a file.

use itertools::Itertools;
use reckon::ledger::outbox::{Notice, NoticeKind};
use reckon::ledger::proposals::Proposal;

use super::fixture::{self, NIGHT};
use super::served::unescape;
use crate::support::{Site, date};

fn both(site: &Site, night: &str) -> [String; 2] {
    [unescape(&site.read(&format!("reports/{night}.html"))), site.read(&format!("reports/{night}.md"))]
}

#[track_caller]
fn assert_says(site: &Site, night: &str, phrases: &[&str]) {
    for (report, phrase) in both(site, night).iter().cartesian_product(phrases) {
        assert!(report.contains(phrase), "no {phrase:?} in {}", report.rsplit("<main>").next().unwrap());
    }
}

#[test]
fn the_report_says_what_matters_in_order_and_a_proposal_has_all_it_takes_to_judge_it() {
    let site = fixture::night("[guardrails]\nrevenue = 0.02");
    let headlines =
        ["The data can be trusted", "Stop 1 experiment now", "1 decision for you", "1 result is in", "1 of 4 games"];
    let sections = ["Can the data be trusted?", "Stop now", "Decisions", "What settled", "The games"];
    for report in both(&site, NIGHT) {
        let places =
            headlines.iter().chain(&sections).map(|text| report.find(text).unwrap_or_else(|| panic!("no {text}")));
        assert!(places.is_sorted(), "{report}");
    }
    let proposal = &site.sql("select id, change from proposals")[0];
    let (id, change) = (proposal["id"].as_str().unwrap(), proposal["change"].as_str().unwrap());
    let labels = [
        "Why this first",
        "Figures",
        "Forecast",
        "Falsifier",
        "Days needed",
        "Rollback",
        "Earlier attempts",
        "Lessons cited",
    ];
    assert_says(&site, NIGHT, &labels);
    assert_says(
        &site,
        NIGHT,
        &[
            id,
            change,
            "Strongest objection",
            "No more than 2% of revenue",
            "from levels",
            "batch of 2026-03-01, version 1",
        ],
    );
    assert_says(
        &site,
        NIGHT,
        &["The change made retention better. It measured +5.00%", "Stop “more” in experiment ads"],
    );

    let html = site.read(&format!("reports/{NIGHT}.html"));
    assert!(
        html.contains(r#"class="wall""#)
            && html.contains(r#"class="mark""#)
            && html.contains(r#"class="span measured""#)
    );
    let outside = regex::Regex::new(r##"<script|<img|href="(?:[^#d])|url\(|@import"##).unwrap();
    assert_eq!(outside.find(&html).map(|found| found.as_str()), None);
}

#[test]
fn results_of_one_game_are_told_apart_by_experiment_and_variant() {
    let site = Site::new();
    let experiments = ["gift", "hint"].map(|name| format!("{name},zuma,2026-02-22,{NIGHT},control,retention\n"));
    site.write(
        &format!("inbox/{NIGHT}/experiments.csv"),
        format!("experiment,game,start_date,end_date,control,primary_metric\n{}", experiments.concat()),
    );
    let arms = [("gift,control", 0.4), ("gift,a", 0.42), ("gift,b", 0.43), ("hint,control", 0.4), ("hint,on", 0.42)];
    let rows = arms.map(|(arm, mean)| format!("{NIGHT},{arm},retention,40000,{mean},0.24\n"));
    site.write(
        &format!("inbox/{NIGHT}/ab_snapshots.csv"),
        format!("date,experiment,variant,metric,n,mean,variance\n{}", rows.concat()),
    );
    site.run(&["nightly"]).ok().says("zuma (gift, a): ").says("zuma (gift, b): ").says("zuma (hint): ship");
}

#[tokio::test]
async fn a_restated_experiment_and_its_bet_count_as_one_changed_result() {
    let site = fixture::night("");
    let workspace = site.open().await;
    let restate = |state: reckon::ledger::State| async move {
        let bet = state.all::<Proposal>().await?.remove(0);
        let mut effects = state.effects();
        for event in ["restated:a:b:2".into(), format!("verdict:{}:3", bet.id), "withdrawn:other:2".into()] {
            let (title, text) = (String::new(), String::new());
            effects.put_once(&Notice { event, kind: NoticeKind::ResultChanged, date: date(NIGHT), title, text });
        }
        effects.put(&Proposal { experiment: Some("a:b".into()), ..bet });
        Ok((effects, ()))
    };
    workspace.ledger.update("restate", restate).await.unwrap();
    let state = workspace.ledger.state().await.unwrap();
    let summary = reckon::report::write(&workspace, &state, date(NIGHT)).await.unwrap().text;
    assert!(summary.contains("(2 earlier results changed.)"), "{summary}");
}

#[test]
fn a_refused_night_says_why_and_dates_the_figures_that_it_still_shows() {
    let site = fixture::night("");
    fixture::refuse_next(&site);
    assert_says(
        &site,
        "2026-03-02",
        &["The batch was refused", "games.csv:2", "912", "the last day that was published"],
    );
    assert_says(&site, "2026-03-02", &["Stop “more” in experiment ads"]);
    assert!(!site.read("reports/2026-03-02.md").contains("The data can be trusted"));
}

#[test]
fn a_night_without_files_is_waiting_and_never_all_clear() {
    let site = Site::new();
    site.run(&["nightly"]).exits(4);
    assert_says(&site, NIGHT, &["Waiting for the data", "nothing new was proposed"]);
    assert!(!site.read("reports/2026-03-01.md").contains("Nothing needs stopping"));
}

#[tokio::test]
async fn the_same_state_gives_the_same_bytes_and_a_damaged_lake_still_gives_a_report() {
    let site = fixture::night("");
    let write = async || {
        let workspace = site.open().await;
        reckon::report::write(&workspace, &workspace.ledger.state().await.unwrap(), date(NIGHT)).await.unwrap()
    };
    let first = both(&site, NIGHT);
    std::fs::remove_dir_all(site.path("reports")).unwrap();
    write().await;
    assert_eq!(both(&site, NIGHT), first);

    std::fs::remove_dir_all(site.path(".reckon/lake/games")).unwrap();
    assert!(write().await.text.starts_with("The stored data cannot be read"));
    assert_says(&site, NIGHT, &["reckon verify", "zuma: level 7"]);
}

#[test]
fn one_source_with_no_north_star_still_has_a_row_for_each_game() {
    let site = Site::new();
    site.write(
        "inbox/2026-03-01/placements.csv",
        "date,game,placement,players\n2026-03-01,zuma,home,700\n2026-03-01,zuma,feed,534\n",
    );
    site.run(&["nightly"]).ok();
    assert_says(&site, NIGHT, &["zuma", "1,234", "Too little history"]);
}

#[test]
fn a_chinese_workspace_gets_a_chinese_report_that_links_to_its_pages() {
    let site = fixture::night("language = \"zh\"\n[web]\nurl = \"https://reckon.example\"");
    assert_says(&site, NIGHT, &["数据可信", "证伪条件", "留存率", "https://reckon.example/proposals/"]);
    assert!(site.read("reports/2026-03-01.html").contains(r#"<html lang="zh">"#));
}

#[test]
fn both_languages_have_every_phrase() {
    let keys = |language: &str| {
        let folder = format!("{}/reports/templates/words/{language}", env!("CARGO_MANIFEST_DIR"));
        let files =
            std::fs::read_dir(folder).unwrap().map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
        let sections = files.flat_map(|text| text.parse::<toml::Table>().unwrap());
        let names = |(section, phrases): (String, toml::Value)| {
            phrases.as_table().unwrap().keys().map(|name| format!("{section}.{name}")).collect_vec()
        };
        sections.flat_map(names).sorted().collect_vec()
    };
    assert_eq!(keys("en"), keys("zh"));
    assert_eq!(keys("en").into_iter().duplicates().next(), None);
}
