//! Delivery: the runner, its gates and its coder, and the contract with a team's own system.

mod coder;
mod demo;
mod gates;
mod runner;
mod webhook;

use std::path::PathBuf;

use reckon::deliver::{Git, shell};
use reckon::domain::Bet;
use serde_json::Value;

use crate::support::{NOW, Output, Site};

/// Tests that need Chromium pass at once without `RECKON_TEST_BROWSER`.
fn has_browser() -> bool {
    std::env::var_os("RECKON_TEST_BROWSER").is_some()
}

/// A workspace with the sample game, and one approved bet on it.
struct Studio {
    site: Site,
    id: String,
    repo: PathBuf,
}

impl Studio {
    /// `config` goes on from `[games.flood.delivery]`.
    async fn new(config: &str) -> Self {
        Self::with_change(config, "moves: 14 -> 16").await
    }

    async fn with_change(config: &str, change: &str) -> Self {
        let site = Site::with_config(&format!("[games.flood]\nrepo = 'flood'\n[games.flood.delivery]\n{config}"));
        let repo = site.path("flood");
        shell::write(&repo, NOW.parse().unwrap()).await.unwrap();
        Self { id: approved(&site, change).await, site, repo }
    }

    async fn git(&self, arguments: &[&str]) -> String {
        Git::new(&self.repo, NOW.parse().unwrap()).run(arguments).await.unwrap()
    }

    /// Changes the game on its main branch.
    async fn alter(&self, file: &str, old: &str, new: &str) {
        let text = self.site.read(&format!("flood/{file}"));
        assert!(text.contains(old), "{file} has no {old:?}");
        self.site.write(&format!("flood/{file}"), text.replace(old, new));
        self.git(&["commit", "--all", "--message", "Alter"]).await;
    }

    fn deliver(&self, action: &str) -> Output {
        self.site.run(&["deliver", action, &self.id])
    }

    /// Runs the delivery up to the play step, which finds no browser.
    fn run_without_browser(&self) -> Output {
        Output::of(self.site.command(&["deliver", "run"]).env("RECKON_CHROMIUM", self.site.path("no-browser")))
    }

    fn shown(&self) -> Value {
        self.site.run(&["deliver", "show", &self.id, "--json"]).ok().json()
    }

    /// How many branches, changes and experiments delivery has left.
    async fn emitted(&self) -> [usize; 3] {
        let rows = |view| self.site.sql(&format!("select * from {view}")).len();
        [self.git(&["branch", "--list", "reckon/*"]).await.lines().count(), rows("changes"), rows("experiments")]
    }
}

async fn approved(site: &Site, change: &str) -> String {
    let workspace = site.open().await;
    let bet = Bet {
        game: "flood".into(),
        target: "level 5".into(),
        change: change.into(),
        evidence: Vec::new(),
        ..crate::bets::bet()
    };
    let id = crate::bets::place(&workspace, bet).await.unwrap().id;
    reckon::bets::approve(&workspace, &id, "lead", None).await.unwrap();
    id.0
}
