//! A workspace: its folder, its settings and its two stores.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::clock::Clock;
use crate::config::{Config, Defaults};
use crate::domain::{Date, add_days};
use crate::error::{Context, Error, Result};
use crate::lake::Lake;
use crate::ledger::Ledger;

const STATE_FOLDER: &str = ".reckon";

fn ledger_from_env() -> Option<String> {
    std::env::var("RECKON_LEDGER").ok().filter(|url| !url.is_empty())
}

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
        Self::open_with(root, clock, ledger_from_env()).await
    }

    /// `ledger` is a PostgreSQL URL that overrides the one in the settings.
    pub async fn open_with(root: &Path, clock: Clock, ledger: Option<String>) -> Result<Self> {
        let workspace = Self::connect(root, clock, ledger).await?;
        if workspace.lake.has_local_files() && workspace.ledger.state().await?.seq() == 0 {
            return Err(Error::failed(format!("{} has a lake, but its ledger is empty", workspace.root.display()))
                .hint(
                    "check `storage.ledger` and RECKON_LEDGER, or run `reckon restore BACKUP`; nothing was changed",
                ));
        }
        Ok(workspace)
    }

    /// Opens even a workspace whose lake has lost its ledger.
    pub async fn open_to_restore(root: &Path, clock: Clock) -> Result<Self> {
        Self::connect(root, clock, ledger_from_env()).await
    }

    async fn connect(root: &Path, clock: Clock, ledger: Option<String>) -> Result<Self> {
        let config = Config::load(root)?;
        let root = root.canonicalize().context(|| root.display())?;
        let state = root.join(STATE_FOLDER);
        std::fs::create_dir_all(&state).context(|| state.display())?;
        let ledger = match ledger.or(config.storage.ledger.clone()) {
            Some(url) => Ledger::open_postgres(&url, clock.clone()).await?,
            None => Ledger::open_sqlite(&Self::ledger_path(&root), clock.clone()).await?,
        };
        let lake = Lake::open(&state, config.storage.lake.as_deref())?;
        Ok(Self { defaults: Defaults::new(&root), root, config: Arc::new(config), clock, ledger, lake })
    }

    /// The same stores, with `reckon.toml` as it now is. A change to `[storage]` needs a restart.
    pub fn reload(&self) -> Result<Self> {
        let config = Config { storage: self.config.storage.clone(), ..Config::load(&self.root)? };
        Ok(Self { config: Arc::new(config), ..self.clone() })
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
