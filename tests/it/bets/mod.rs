//! The gate, review, binding, verdicts and scores.

mod evidence;
mod gate;
mod review;
mod verdicts;

use reckon::bets::{self, Draft, Origin};
use reckon::catalog::Catalog;
use reckon::domain::{AuthorKind, Bet, Source};
use reckon::error::Result;
use reckon::ledger::proposals::Proposal;
use reckon::workspace::Workspace;

use crate::support::{Site, date, publish};

pub const BET: &str = r#"
game = "zuma"
lever = "level-difficulty"
move = "down"
target = "level 17"
change = "moves: 22 -> 26"
reason = "Level 17 is a wall."
metric = "retention"
low = 0.002
high = 0.030
min_lift = 0.01
days = 7
cites = []

[[evidence]]
claim = "Clear rate at level 17"
query = "select cleared * 1.0 / players from levels where game = 'zuma' and level = '17' and date = '2026-03-01'"
value = 0.41
"#;

const LEVELS: &str = "date,game,level,players,cleared,quit
2026-02-27,zuma,16,1200,1080,0
2026-02-27,zuma,17,1000,800,0
2026-02-28,zuma,16,1210,1090,0
2026-02-28,zuma,17,1010,420,0
2026-03-01,zuma,16,1190,1075,0
2026-03-01,zuma,17,1000,412,0
2026-03-01,zuma,18,400,350,0
2026-03-01,luxor,17,500,450,0";

const GAMES: &str = "date,game,players,new_players,prior_players,retained
2026-02-28,zuma,20000,4000,20000,8000
2026-03-01,zuma,20000,4000,20000,8000
2026-03-01,luxor,9000,900,9000,3000";

/// A workspace with a wall at level 17 of zuma, on the morning of 2 March.
async fn portfolio(config: &str) -> (Site, Workspace) {
    let site = Site::with_config(config);
    let workspace = site.open().await;
    publish(&workspace, "2026-03-01", &[(Source::Levels, LEVELS), (Source::Games, GAMES)]).await;
    (site, workspace)
}

pub fn bet() -> Bet {
    Draft::parse(BET).unwrap().bet
}

fn plain_bet(level: usize) -> Bet {
    Bet { target: format!("level {level}"), evidence: Vec::new(), ..bet() }
}

pub fn origin(workspace: &Workspace, kind: AuthorKind) -> Origin {
    Origin { author: kind.to_string(), kind, date: workspace.today(), finding: None }
}

pub async fn place(workspace: &Workspace, bet: impl Into<Draft>) -> Result<Proposal> {
    bets::place(workspace, bet, origin(workspace, AuthorKind::Person)).await
}

async fn refusal(workspace: &Workspace, bet: impl Into<Draft>) -> String {
    let error = place(workspace, bet).await.unwrap_err();
    assert_eq!(error.kind.exit_code(), 3, "{error}");
    error.to_string()
}

async fn catalog(workspace: &Workspace) -> Catalog {
    Catalog::open(workspace, &workspace.ledger.state().await.unwrap()).await.unwrap()
}

/// Tracks the bets on `night`, shows that a second pass finds nothing to do, and gives `bet` as it then stands.
async fn track(workspace: &Workspace, night: &str, bet: &Proposal) -> Proposal {
    let effects = bets::track(&catalog(workspace).await, date(night)).await.unwrap();
    workspace.ledger.commit("track", effects).await.unwrap();
    let again = bets::track(&catalog(workspace).await, date(night)).await.unwrap();
    assert_eq!(again.written::<Proposal>().unwrap(), []);
    bets::find(&workspace.ledger.state().await.unwrap(), &bet.id).await.unwrap()
}
