//! `reckon demo --deliver`: the whole loop on a real game, from a wall to a lesson.

mod audience;

use std::path::Path;

use chrono::NaiveTime;

use self::audience::{Audience, GAME, WinRates};
use crate::catalog::Catalog;
use crate::cli::{Invocation, output};
use crate::clock::Clock;
use crate::config::FILE_NAME;
use crate::deliver::{self, Git, shell};
use crate::domain::format::lift;
use crate::domain::{Bet, BetState, Change, Date, Move, Time, add_days};
use crate::error::{Context, Error, Result};
use crate::jobs::runner::Runner;
use crate::jobs::{delivery, nightly};
use crate::ledger::deliveries::{Delivery, DeliveryState};
use crate::ledger::proposals::Proposal;
use crate::sim::{Portfolio, Scenario};
use crate::workspace::Workspace;
use crate::{bets, memory};

const SEED: u64 = 7;
const REVIEWER: &str = "simulated reviewer";
const HISTORY_DAYS: i64 = 35;
/// The careless release: this many days before the first night, it takes three moves from one level.
const RELEASE_AGE: i64 = 3;
const WALL: (&str, u32, u32) = ("5", 14, 11);
/// The first night is this long ago, which leaves room for the longest experiment that the rules propose.
const DAYS_AGO: i64 = 31;

/// `dir` is a folder that has been cleared for the demo.
pub async fn run(dir: &Path, invocation: &Invocation) -> Result<()> {
    let first_night = add_days(invocation.clock.now().date_naive(), -DAYS_AGO);
    let mut demo = Box::pin(Demo::begin(dir, first_night)).await?;
    let mut story = vec![
        "The players and the reviewer are simulated. The game, its change and its play gates are real.".to_owned(),
    ];
    let mut tell = |line: String| story.push(line);
    let bet = Box::pin(demo.find_the_wall(&mut tell)).await?;
    let delivery = Box::pin(demo.deliver(&bet, &mut tell)).await?;
    let (bet, report) = Box::pin(demo.settle(&bet, &mut tell)).await?;
    let lessons = memory::lessons_for(&demo.workspace.ledger.state().await?, &bet.game).await?;
    lessons.iter().for_each(|lesson| tell(format!("Lesson ({}): {}", lesson.status, lesson.claim)));

    let (dir, id, branch) = (quoted(dir), &bet.id, delivery.branch());
    let data = serde_json::json!({ "workspace": demo.workspace.root, "bet": bet, "branch": branch, "lessons": lessons, "report": report });
    invocation.print(&data, || {
        format!(
            "{}\n\nReport: {}\n\nTry:\n  reckon -C {dir} deliver show {id}\n  git -C {dir}/games/{GAME} show {branch}\n  reckon -C {dir} deliver play games/{GAME}",
            story.join("\n"),
            report.display()
        )
    })
}

/// The folder as one word of a shell's command.
pub(super) fn quoted(dir: &Path) -> String {
    let folder = dir.display().to_string();
    let is_plain = folder.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if is_plain { folder } else { format!("'{}'", folder.replace('\'', r"'\''")) }
}

struct Demo {
    workspace: Workspace,
    others: Portfolio,
    audience: Audience,
    /// The last day that has been reported.
    day: Date,
}

impl Demo {
    /// A portfolio with the sample game in it, and one batch that holds their past weeks.
    async fn begin(dir: &Path, first_night: Date) -> Result<Self> {
        let (start, released) = (add_days(first_night, -HISTORY_DAYS), add_days(first_night, -RELEASE_AGE));
        let repo = dir.join("games").join(GAME);
        shell::write(&repo, morning(start)).await?;
        let healthy = WinRates::measure(&repo).await?;
        let release = release(&repo, released).await?;
        let audience = Audience::new(SEED, healthy, release, WinRates::measure(&repo).await?);

        let others = Portfolio::new(Scenario {
            games: 3,
            levels: 10,
            walls: false,
            experiment_every: None,
            ..Scenario::new(SEED, start)
        });
        let config =
            format!("{}\n[games.{GAME}]\nrepo = \"games/{GAME}\"\n\n[games.{GAME}.delivery]\n", others.config());
        std::fs::write(dir.join(FILE_NAME), config).context(|| dir.display())?;
        others.write_days(dir, start..=first_night)?;
        audience.append(dir, start..=first_night)?;
        Ok(Self { workspace: Workspace::open(dir, Clock::default()).await?, others, audience, day: first_night })
    }

    async fn night(&self) -> Result<nightly::Night> {
        self.workspace.clock.set(morning(add_days(self.day, 1)));
        Box::pin(nightly::run(&Runner::new(&self.workspace), self.day)).await
    }

    async fn find_the_wall(&self, tell: &mut impl FnMut(String)) -> Result<Proposal> {
        self.night().await?;
        let state = self.workspace.ledger.state().await?;
        let is_on_wall = |bet: &Proposal| &*bet.game == GAME && Bet::levels(&bet.target) == [WALL.0];
        let bet = state.proposals_in(BetState::Pending).await?.into_iter().find(is_on_wall);
        let bet = bet.ok_or_else(|| Error::failed("the council proposed nothing for the wall in the sample game"))?;
        let finding =
            state.findings_on(self.day).await?.into_iter().find(|finding| Some(&finding.id) == bet.finding.as_ref());
        finding.iter().for_each(|finding| tell(format!("Found on {}: {}", self.day, finding.summary)));
        tell(format!(
            "Bet {}, approved: {}; {} {} to {}",
            bet.id,
            bet.change,
            bet.metric,
            lift(bet.low),
            lift(bet.high)
        ));
        bets::approve(&self.workspace, &bet.id, REVIEWER, None).await
    }

    async fn deliver(&mut self, bet: &Proposal, tell: &mut impl FnMut(String)) -> Result<Delivery> {
        let (workspace, runner) = (&self.workspace, Runner::new(&self.workspace));
        let current =
            async || Ok::<_, Error>(deliver::evidence(&workspace.ledger.state().await?, &bet.id).await?.delivery);
        delivery::advance(&runner).await?;
        let played = current().await?;
        if played.state != DeliveryState::Review {
            return Err(Error::failed(format!("the change for {} could not be made", bet.id)).details(played.problems));
        }
        let [_, changed] = deliver::Bench::new(workspace, &played)?.built().await?.0;
        let eased = WinRates::measure(&changed.resolve(".")?).await?;
        tell(format!("Changed {}, and passed {} play gates", played.summary.unwrap_or_default(), played.gates.len()));

        deliver::accept(workspace, &bet.id, REVIEWER, None).await?;
        delivery::advance(&runner).await?;
        let experiments = Catalog::open(workspace, &workspace.ledger.state().await?).await?.experiments().await?;
        let experiment = experiments.into_iter().find(|row| row.proposal.as_ref() == Some(&bet.id));
        let (experiment, emitted) =
            (experiment.ok_or_else(|| Error::failed("no experiment was emitted"))?, current().await?);
        tell(format!(
            "Accepted: branch {}, experiment {} from {} to {}",
            emitted.branch(),
            experiment.experiment,
            experiment.start_date,
            experiment.end_date
        ));
        self.audience.test(experiment, eased);
        Ok(emitted)
    }

    /// Runs night after night until the bet has its verdict, and gives it with that night's report.
    async fn settle(
        &mut self,
        bet: &Proposal,
        tell: &mut impl FnMut(String),
    ) -> Result<(Proposal, std::path::PathBuf)> {
        let nights = u64::from(bet.days) + 1;
        let progress = output::progress(nights);
        for _ in 0..nights {
            self.day = add_days(self.day, 1);
            self.others.write_day(&self.workspace.root, self.day)?;
            self.audience.append(&self.workspace.root, self.day..=self.day)?;
            let night = self.night().await?;
            progress.inc(1);
            let bet = bets::find(&self.workspace.ledger.state().await?, &bet.id).await?;
            if let Some(verdict) = bet.verdict {
                progress.finish_and_clear();
                tell(format!(
                    "Verdict on {}: {verdict}; {}",
                    self.day,
                    bet.verdict_note.as_deref().unwrap_or_default()
                ));
                return Ok((bet, night.summary.path));
            }
        }
        Err(Error::failed(format!("{} did not settle when its experiment ended", bet.id)))
    }
}

/// Commits the release that makes the wall, and gives its row of the change log.
async fn release(repo: &Path, date: Date) -> Result<Change> {
    let ((level, old, new), path) = (WALL, repo.join("game/levels.json"));
    let tighten = |line: &str| match line.contains(&format!("\"{level}\":")) {
        true => line.replace(&format!("\"moves\": {old}"), &format!("\"moves\": {new}")),
        false => line.to_owned(),
    };
    let levels: String = std::fs::read_to_string(&path)?.split_inclusive('\n').map(tighten).collect();
    std::fs::write(&path, levels).context(|| path.display())?;
    let summary = format!("Rebalance level {level}, moves: {old} -> {new}");
    Git::new(repo, morning(date)).commit_all(&summary).await?;
    Ok(Change {
        change_id: format!("{GAME}-1.1").into(),
        date,
        game: GAME.into(),
        summary,
        version: Some("1.1".into()),
        lever: Some("level-difficulty".into()),
        r#move: Some(Move::Up),
        level: Some(level.into()),
        experiment: None,
    })
}

fn morning(date: Date) -> Time {
    date.and_time(NaiveTime::MIN).and_utc() + chrono::TimeDelta::hours(3)
}
