//! A benchmark: how long pages take with a year of data and 10,000 proposals. It asserts no time.

use std::process::Stdio;
use std::time::Instant;

use reckon::domain::{AuthorKind, BetState, Verdict, add_days};
use reckon::ledger::proposals::Proposal;
use reckon::sim::{Portfolio, Scenario};

use super::fixture::{self, NIGHT};
use super::served::Served;
use crate::support::{Site, date};

const REQUESTS: usize = 20;

/// Twelve games. The year comes as one batch and then two weeks of daily ones; the last night is left to run.
async fn year() -> (Site, Portfolio) {
    let (last, first) = (date(NIGHT), add_days(date(NIGHT), -365));
    let portfolio = Portfolio::new(Scenario::new(1, first));
    let site = Site::with_config(&portfolio.config());
    portfolio.write_days(site.dir.path(), first..=add_days(last, -15)).unwrap();
    (-14..=0).for_each(|ago| portfolio.write_day(site.dir.path(), add_days(last, ago)).unwrap());
    site.run(&["backfill", "--from", &first.to_string(), "--to", "2026-02-27"]).ok();

    let (workspace, games) = (site.open().await, portfolio.games());
    let state = workspace.ledger.state().await.unwrap();
    let mut effects = state.effects();
    for number in 0..10_000 {
        let bet = serde_json::from_value(fixture::bet(&games[number % 12], &format!("screen {number}"))).unwrap();
        let (author, day) = (format!("author {}", number % 5), add_days(last, -2 - (number % 360) as i64));
        let mut proposal = Proposal::new(format!("b{number}").into(), bet, &author, AuthorKind::Person, day);
        (proposal.pinned_seq, proposal.batch_date, proposal.batch_version) =
            (state.seq(), Some(date("2026-02-27")), Some(1));
        proposal.state = [BetState::Pending, BetState::Rejected, BetState::Expired, BetState::Settled][number / 12 % 4];
        if proposal.state == BetState::Settled {
            (proposal.verdict, proposal.covered) = (Some(Verdict::Confirmed), Some(number % 7 > 0));
            (proposal.interval_score, proposal.history_score) = (Some(0.03), Some(0.04));
        }
        effects.put(&proposal);
    }
    workspace.ledger.commit("a year of proposals", effects).await.unwrap();
    site.run(&["nightly", "--date", "2026-02-28"]).ok();
    (site, portfolio)
}

async fn milliseconds(served: &Served, path: &str) -> f64 {
    let start = Instant::now();
    let page = served.get(path).await.is(200);
    let elapsed = start.elapsed().as_secs_f64() * 1000.0;
    assert!(page.body.len() < 200_000, "{path} is not paged");
    elapsed
}

#[tokio::test]
#[ignore = "slow"]
async fn pages_stay_small_with_a_year_of_data_and_during_a_night() {
    let (site, portfolio) = year().await;
    let served = Served::start(&site);
    let game = format!("/games/{}", portfolio.games()[0]);
    let paths = [
        "/",
        "/queue",
        "/queue?state=rejected&page=100",
        "/proposals/b1",
        "/proposals/b1/figures/1",
        &game,
        "/experiments",
        "/results",
        "/scorecard",
        "/knowledge",
        "/knowledge?q=tutorial",
        "/batches",
        "/runs",
    ];
    let (mut idle, mut busy) = (paths.map(|_| Vec::new()), paths.map(|_| Vec::new()));
    let round = async |times: &mut [Vec<f64>]| {
        for (path, times) in paths.iter().zip(times) {
            times.push(milliseconds(&served, path).await);
        }
    };
    for _ in 0..REQUESTS {
        round(&mut idle).await;
    }
    // Corrected files make the same night run again, until there are enough samples.
    let file = format!("inbox/{NIGHT}/changes.csv");
    while busy[0].len() < REQUESTS {
        site.write(
            &file,
            format!("change_id,date,game,summary\nnote,{NIGHT},{},Edit {}\n", portfolio.games()[0], busy[0].len()),
        );
        let mut night =
            site.command(&["nightly", "--date", NIGHT]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while night.try_wait().unwrap().is_none() {
            round(&mut busy).await;
        }
        assert!(night.wait().unwrap().success());
    }
    println!("{:<32} {:>18} {:>18}", "ms: median, 95th percentile", "idle", "during a night");
    for ((path, idle), busy) in paths.iter().zip(idle).zip(busy) {
        let spread = |mut times: Vec<f64>| {
            times.sort_by(f64::total_cmp);
            format!("{:.1}, {:.1}", times[times.len() / 2], times[(times.len() - 1) * 95 / 100])
        };
        println!("{path:<32} {:>18} {:>18}", spread(idle), spread(busy));
    }
}
