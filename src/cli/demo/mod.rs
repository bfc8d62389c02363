//! `reckon demo`.

mod deliver;
mod folder;
mod reviewer;

use std::path::{Path, PathBuf};

use chrono::{NaiveTime, TimeDelta};
use serde::Serialize;
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use super::{Invocation, output};
use crate::clock::Clock;
use crate::config::FILE_NAME;
use crate::domain::format::counted;
use crate::domain::{BetState, Date, Layer, Time, add_days};
use crate::error::{Context, Error, Result};
use crate::jobs::nightly::{self, Night};
use crate::jobs::runner::Runner;
use crate::sim::{Portfolio, Problem, Scenario};
use crate::workspace::Workspace;

const SEED: u64 = 1;
const HISTORY_DAYS: i64 = 35;
const NIGHTS: i64 = 24;
/// The reviewer is away for the last mornings, so that there is something for you to decide.
const UNREVIEWED_NIGHTS: i64 = 3;
/// Each problem's game, and its day counted from the first night.
const PROBLEMS: [(Problem, usize, i64); 8] = [
    (Problem::BrokenLevel, 0, -3),
    (Problem::HeavyAds, 2, -2),
    (Problem::BadRelease, 1, -1),
    (Problem::WeakEntry, 3, 3),
    (Problem::BrokenLevel, 5, 6),
    (Problem::PoorMix, 4, 8),
    (Problem::HeavyAds, 6, NIGHTS - 3),
    (Problem::BrokenLevel, 1, NIGHTS - 1),
];
const SIMULATED: &str =
    "All data here is simulated: the games, their players and the reviewer. The pipeline is the real one.";

/// Run the real pipeline on a simulated portfolio, night by night
#[derive(clap::Args)]
#[command(after_help = "\
Needs no model, server or network. An earlier demo in the folder is replaced; anything else is left alone.

Examples:
  reckon demo
  reckon demo shipping --deliver
  reckon -C reckon-demo review list")]
pub struct Args {
    /// The folder for the demo's workspace
    #[arg(id = "folder", value_name = "DIR", default_value = "reckon-demo")]
    dir: PathBuf,
    /// Ship a bet to a real sample game under DIR/games/; needs git and Chromium
    #[arg(long)]
    deliver: bool,
}

#[derive(Serialize)]
struct Outcome {
    simulated: bool,
    workspace: PathBuf,
    settled_bets: usize,
    pending_bets: usize,
    lessons: usize,
    #[serde(flatten)]
    night: Night,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<()> {
    if std::env::var_os("RECKON_LEDGER").is_some_and(|url| !url.is_empty()) {
        return Err(Error::refused("RECKON_LEDGER is set, and the demo would write simulated bets to that ledger")
            .hint("run it without that variable"));
    }
    let dir: PathBuf = invocation.dir.join(&args.dir).components().collect();
    let dir = dir.strip_prefix(".").ok().filter(|rest| *rest != Path::new("")).unwrap_or(&dir);
    folder::clear(dir)?;
    folder::mark(dir)?;
    if args.deliver {
        return Box::pin(deliver::run(dir, invocation)).with_subscriber(NoSubscriber::new()).await;
    }
    tracing::info!("Simulating {NIGHTS} nights of twelve games in {}", dir.display());
    // The gate's warnings about simulated days are in the reports, and would only break up the progress bar.
    let outcome = Box::pin(simulate(dir, invocation.clock.now())).with_subscriber(NoSubscriber::new()).await?;
    invocation.print(&outcome, || describe(&outcome, dir))
}

async fn simulate(dir: &Path, now: Time) -> Result<Outcome> {
    let last = add_days(now.date_naive(), -1);
    let first = add_days(last, 1 - NIGHTS);
    let mut portfolio = portfolio(first);
    let settings = format!("# {SIMULATED}\n\n{}", portfolio.config());
    std::fs::write(dir.join(FILE_NAME), settings).context(|| dir.display())?;
    let morning =
        |night: Date| (add_days(night, 1).and_time(NaiveTime::MIN).and_utc() + TimeDelta::minutes(150)).min(now);
    let workspace = Workspace::open(dir, Clock::starting_at(morning(first))).await?;
    let (runner, bar) = (Runner::new(&workspace), output::progress(NIGHTS as u64));

    let mut date = first;
    let night = loop {
        bar.set_message(format!("simulated night of {date}"));
        portfolio.write_days(dir, if date == first { add_days(first, -HISTORY_DAYS) } else { date }..=date)?;
        workspace.clock.set(morning(date));
        let night = Box::pin(nightly::run(&runner, date)).await?;
        bar.inc(1);
        if date == last {
            break night;
        }
        workspace.clock.set(morning(date) + TimeDelta::hours(7));
        reviewer::ship_winners(&workspace, &mut portfolio, date).await?;
        if date <= add_days(last, -UNREVIEWED_NIGHTS) {
            reviewer::decide(&workspace, &mut portfolio).await?;
        }
        date = add_days(date, 1);
    };
    bar.finish_and_clear();

    let state = workspace.ledger.state().await?;
    Ok(Outcome {
        simulated: true,
        settled_bets: state.proposals_in(BetState::Settled).await?.len(),
        pending_bets: state.proposals_in(BetState::Pending).await?.len(),
        lessons: state.count_memories(Layer::Lesson).await?,
        workspace: workspace.root,
        night,
    })
}

fn portfolio(first_night: Date) -> Portfolio {
    let day = |offset| add_days(first_night, offset);
    let mut portfolio = Portfolio::new(Scenario {
        levels: 20,
        holidays: vec![day(-12), day(13)],
        launches: vec![(11, day(4))],
        ..Scenario::new(SEED, day(-HISTORY_DAYS))
    });
    for (problem, game, offset) in PROBLEMS {
        portfolio.plant(game, day(offset), problem);
    }
    portfolio
}

fn describe(outcome: &Outcome, dir: &Path) -> String {
    let (summary, reckon) = (&outcome.night.summary, format!("reckon -C {}", deliver::quoted(dir)));
    format!(
        "{SIMULATED}\n{NIGHTS} nights left {}, {} and {}.\n\n{}\n{}\n\nReport: {}\n\nTry:\n  \
         {reckon} review list\n  {reckon} scorecard\n  {reckon} kb search retention",
        counted(outcome.settled_bets, "settled bet"),
        counted(outcome.pending_bets, "pending bet"),
        counted(outcome.lessons, "lesson"),
        summary.title,
        summary.text.trim_end(),
        summary.path.display(),
    )
}
