//! A workspace: its folder, its settings and its two stores.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::clock::Clock;
use crate::config::{Config, Defaults};
use crate::domain::{Date, add_days};
use crate::error::{Context, Result};
use crate::lake::Lake;
use crate::ledger::Ledger;

const STATE_FOLDER: &str = ".reckon";

/// Cheap to clone. Opening one starts no query engine.
#[derive(Clone, Debug)]
pub struct Workspace {
    pub root: PathBuf,
    pub config: Arc<Config>,
    pub defaults: Defaults,
    pub clock: Clock,
    pub ledger: Ledger,
    pub lake: Lake,
}

impl Workspace {
    pub async fn open(root: &Path, clock: Clock) -> Result<Self> {
        let config = Config::load(root)?;
        let root = root.canonicalize().context(|| root.display())?;
        let state = root.join(STATE_FOLDER);
        std::fs::create_dir_all(&state).context(|| state.display())?;
        let url = std::env::var("RECKON_LEDGER").ok().filter(|url| !url.is_empty()).or(config.storage.ledger.clone());
        let ledger = match url {
            Some(url) => Ledger::open_postgres(&url, clock.clone()).await?,
            None => Ledger::open_sqlite(&Self::ledger_path(&root), clock.clone()).await?,
        };
        let lake = Lake::open(&state, config.storage.lake.as_deref())?;
        Ok(Self { defaults: Defaults::new(&root), root, config: Arc::new(config), clock, ledger, lake })
    }

    pub fn ledger_path(root: &Path) -> PathBuf {
        root.join(STATE_FOLDER).join("ledger.sqlite")
    }

    /// A folder under `.reckon/` for working files, such as `locks` or `worktrees`. It may not exist yet.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.root.join(STATE_FOLDER).join(name)
    }

    pub fn today(&self) -> Date {
        self.config.date_at(self.clock.now())
    }

    pub fn yesterday(&self) -> Date {
        add_days(self.today(), -1)
    }
}
