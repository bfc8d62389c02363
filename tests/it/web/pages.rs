//! What the pages show, and the server's own life.

use std::time::Duration;

use reckon::domain::AuthorKind;
use reckon::ledger::proposals::Proposal;
use rustix::process::{Pid, Signal, kill_process};

use super::fixture::{self, NIGHT};
use super::served::Served;
use crate::support::{Site, date};

#[tokio::test]
async fn an_empty_workspace_has_every_page() {
    let site = Site::new();
    let served = Served::start(&site);
    let pages = served.crawl("en").await;
    assert!(
        pages["/scorecard"].contains("No bet has settled yet") && pages["/batches"].contains("No batch has arrived")
    );
    for path in [
        "/proposals/none",
        "/games/none",
        "/experiments/none",
        "/knowledge/none",
        "/batches/2026-03-01",
        "/transcripts/none",
    ] {
        served.get(path).await.is(404).says("Not found");
    }
    for path in ["/reports/yesterday", "/queue?page=-1"] {
        served.get(path).await.is(400).says("could not be done");
    }
    served.get("/queue?page=4294967295").await.is(200);
}

#[tokio::test]
async fn a_figure_opens_the_rows_that_it_was_checked_on_even_after_a_correction() {
    let site = fixture::night("");
    let served = Served::start(&site);
    let figure = format!("/proposals/{}/figures/1", served.place(&fixture::bet("消消乐", "tutorial")).await);
    let file = format!("inbox/{NIGHT}/games.csv");
    site.write(&file, site.read(&file).replace("2026-03-01,zuma,50000", "2026-03-01,zuma,50123"));
    site.run(&["nightly", "--date", NIGHT]).ok();

    let page = served.get(&figure).await.is(200).says("version 1").says("prior_players").says(">50000<");
    assert!(!page.body.contains("50123"));
    served.get(&format!("{figure}?csv=1")).await.says("\"zuma\",50000");
    served.get("/figures?metric=players&from=2026-03-01&to=2026-03-01").await.says("version 2").says("50123");
}

#[tokio::test]
async fn a_refused_batch_shows_its_rows_and_a_retry_publishes_the_mended_files() {
    let site = Site::new();
    let games = |retained| format!("date,game,players,prior_players,retained\n{NIGHT},zuma,1000,870,{retained}\n");
    site.write("inbox/2026-03-01/games.csv", games(912));
    site.run(&["nightly"]).exits(3);
    let served = Served::start(&site);
    served.get("/batches/2026-03-01").await.says("games.csv:2").says("912").says("What to do");
    served.get("/runs/2026-03-01").await.says("Try again");

    site.write("inbox/2026-03-01/games.csv", games(400));
    served.submit("/runs/2026-03-01/retry", &[("job", "nightly"), ("task", "publish")]).await.is(303);
    served.get("/").await.says("The data can be trusted");
}

#[tokio::test]
async fn paging_shows_each_proposal_once() {
    let site = Site::new();
    let workspace = site.open().await;
    let mut effects = workspace.ledger.state().await.unwrap().effects();
    for number in 0..60 {
        let bet = serde_json::from_value(fixture::bet("zuma", &format!("level {number}"))).unwrap();
        effects.put(&Proposal::new(format!("b{number}").into(), bet, "tester", AuthorKind::Person, date(NIGHT)));
    }
    workspace.ledger.commit("bets", effects).await.unwrap();
    let served = Served::start(&site);
    let (mut all, mut sizes) = (String::new(), Vec::new());
    for number in 1..=3 {
        let page = served.get(&format!("/queue?page={number}")).await.body;
        sizes.push((page.matches("zuma: level").count(), page.contains(r#"rel="next""#)));
        all += &page;
    }
    assert_eq!(sizes, [(25, true), (25, true), (10, false)]);
    assert!((0..60).all(|number| all.contains(&format!("zuma: level {number}<"))));
}

#[tokio::test]
async fn serve_runs_the_night_that_is_due_and_ends_cleanly_on_a_signal() {
    let site = Site::new();
    site.write("inbox/2026-03-01/games.csv", "date,game,players\n2026-03-01,zuma,1000\n");
    for signal in [Signal::TERM, Signal::INT] {
        let mut served = Served::with(&site, &[]);
        let reported = async {
            while !site.path("reports/2026-03-01.html").exists() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(120), reported).await.unwrap();
        assert_eq!(served.get("/healthz").await.is(200).json()["latest_batch"], NIGHT);
        kill_process(Pid::from_child(&served.child), signal).unwrap();
        assert_eq!(served.child.wait().unwrap().code(), Some(0));
    }
}

#[tokio::test]
async fn a_refused_night_leads_to_its_batch_and_is_not_passed_off_as_calm() {
    let site = fixture::night("");
    fixture::refuse_next(&site);
    let served = Served::start(&site);
    served.get("/runs/2026-03-02").await.says(r#"href="/batches/2026-03-02""#);
    served.get("/debates/2026-03-02").await.says("No council has finished").says("have not examined this day");
    served.get("/debates/2026-03-01").await.says("rules chose the proposals");
}
