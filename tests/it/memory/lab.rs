//! Settlements and bets put straight into a ledger, so that a test states only the evidence.

use reckon::domain::{AuthorKind, Bet, Layer, MemoryId, Move, Outcome, add_days};
use reckon::ledger::proposals::Proposal;
use reckon::ledger::settlements::Settlement;
use reckon::ledger::{Record, State};
use reckon::memory::{self, Concern, Direction, Memory, Query};
use reckon::workspace::Workspace;

use crate::support::{Site, date};

/// The standard error of every lift here, and the default smallest worthwhile lift.
pub const ERROR: f64 = 0.005;

/// An easier-levels experiment in zuma whose retention lift is `z` standard errors. It ends on day `day`.
pub fn trial(day: i64, z: f64) -> Settlement {
    Settlement {
        game: Some("zuma".into()),
        end_date: Some(add_days(date("2026-01-01"), day)),
        lever: Some("level-difficulty".into()),
        r#move: Some(Move::Down),
        is_primary: true,
        control_n: Some(10_000),
        variant_n: Some(10_000),
        effect: Some(z * ERROR * 0.4),
        lift: Some(z * ERROR),
        lift_error: Some(ERROR),
        result: match z {
            1.96.. => Outcome::Win,
            ..-1.96 => Outcome::Loss,
            _ => Outcome::Inconclusive,
        },
        reason: None,
        version: 1,
        ..Settlement::blank(format!("e{day}").into(), "control", "easy", "retention")
    }
}

pub fn in_game(game: &str, row: Settlement) -> Settlement {
    Settlement { experiment: format!("{game}-{}", row.experiment).into(), game: Some(game.into()), ..row }
}

pub fn bet(id: &str, cites: &[&MemoryId]) -> Proposal {
    let bet = Bet {
        cites: cites.iter().map(|id| (*id).clone()).collect(),
        ..toml::from_str(
            "game = 'zuma'\nlever = 'level-difficulty'\nmove = 'down'\ntarget = 'level 17'\nchange = 'moves: 22 -> 26'\n\
             reason = 'The volcano is a wall.'\nmetric = 'retention'\nlow = 0.0\nhigh = 0.03\nmin_lift = 0.01\ndays = 7",
        )
        .unwrap()
    };
    Proposal::new(id.into(), bet, "tester", AuthorKind::Person, date("2026-03-01"))
}

pub struct Lab {
    pub site: Site,
    pub workspace: Workspace,
}

impl Lab {
    pub async fn new() -> Self {
        Self::with_config("").await
    }

    pub async fn with_config(config: &str) -> Self {
        let site = Site::with_config(config);
        Self { workspace: site.open().await, site }
    }

    pub async fn state(&self) -> State {
        self.workspace.ledger.state().await.unwrap()
    }

    pub async fn put<R: Record>(&self, records: &[R]) {
        let mut effects = self.state().await.effects();
        records.iter().for_each(|record| effects.put(record));
        self.workspace.ledger.commit("test", effects).await.unwrap();
    }

    pub async fn remove<R: Record>(&self, record: &R) {
        let mut effects = self.state().await.effects();
        effects.remove(record);
        self.workspace.ledger.commit("test", effects).await.unwrap();
    }

    pub async fn learn(&self) {
        let effects = memory::learn(&self.workspace, &self.state().await, date("2026-03-01")).await.unwrap();
        self.workspace.ledger.commit("learn", effects).await.unwrap();
    }

    pub async fn settle(&self, rows: &[Settlement]) {
        self.put(rows).await;
        self.learn().await;
    }

    pub async fn lessons(&self) -> Vec<Memory> {
        self.state().await.memories_in(Layer::Lesson).await.unwrap()
    }

    pub async fn find(&self, scope: &str, direction: Direction) -> Option<Memory> {
        let mut lessons = self.lessons().await.into_iter();
        lessons.find(|lesson| lesson.scope.as_deref() == Some(scope) && lesson.direction == Some(direction))
    }

    /// The lesson that the move helps in zuma.
    pub async fn helps(&self) -> Memory {
        self.find("zuma", Direction::Helps).await.unwrap()
    }

    pub async fn queue(&self) -> Vec<(MemoryId, Concern)> {
        let items = memory::governance_queue(&self.workspace, &self.state().await).await.unwrap();
        items.into_iter().map(|item| (item.id, item.concern)).collect()
    }

    pub async fn ids(&self, query: Query) -> Vec<String> {
        let hits = memory::search(&self.workspace, &self.state().await, &query).await.unwrap();
        hits.into_iter().map(|hit| hit.id.0).collect()
    }
}

pub fn words(text: &str) -> Query {
    Query { text: text.into(), ..Query::default() }
}
