//! The one registry of tools, for the council's models and for a person's assistant over MCP.
//!
//! A tool returns data, and no tool can approve a bet or change a lesson.

mod betting;
mod data;
pub(super) mod handing_in;
mod knowledge;
mod scope;
mod source;

use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

pub(super) use self::betting::{Outlook, Submission};
pub(super) use self::handing_in::Terms;
use crate::agent::Tool;
use crate::catalog::{Catalog, Limits};
use crate::domain::Date;
use crate::error::Result;
use crate::ledger::State;
use crate::workspace::Workspace;

const QUERY_TIME: Duration = Duration::from_secs(20);
const QUERY_ROWS: usize = 1_000;
const QUERY_MEMORY: usize = 256 << 20;

/// What the tools work on: one state of the workspace. Cheap to clone.
#[derive(Clone)]
pub struct Desk {
    /// For our own queries.
    pub(super) catalog: Catalog,
    /// For a model's.
    limited: Catalog,
    /// The date that a bet made here carries.
    pub(super) date: Date,
    /// The latest published day up to then.
    latest: Date,
}

impl Desk {
    pub async fn open(workspace: &Workspace, state: &State, date: Date) -> Result<Self> {
        let catalog = Catalog::open(workspace, state).await?;
        let per_player = workspace.config.models.share_player_rows;
        let limited =
            catalog.with_limits(Limits { time: QUERY_TIME, rows: QUERY_ROWS, memory_bytes: QUERY_MEMORY, per_player });
        let latest = state.latest_published().await?.map_or(date, |batch| batch.date.min(date));
        Ok(Self { catalog, limited, date, latest })
    }

    /// The tools that only look.
    pub fn research(&self) -> Vec<Tool> {
        [data::tools(self), knowledge::tools(self), source::tools(self)].concat()
    }

    /// All that a person's assistant has. What it submits is recorded under `author`.
    pub fn for_assistant(&self, author: &str) -> Vec<Tool> {
        [self.research(), knowledge::for_assistant(self, author), betting::for_assistant(self, author)].concat()
    }

    fn tool<A, F>(&self, name: &str, description: &str, run: impl Fn(Self, A) -> F + Send + Sync + 'static) -> Tool
    where
        A: DeserializeOwned + JsonSchema,
        F: Future<Output = Result<String>> + Send + 'static,
    {
        let desk = self.clone();
        Tool::new(name, description, move |arguments| run(desk.clone(), arguments))
    }
}

/// One line of JSON for each row.
pub(super) fn lines<T: serde::Serialize>(rows: impl IntoIterator<Item = T>) -> Result<String> {
    let lines: Vec<String> = rows.into_iter().map(|row| serde_json::to_string(&row)).collect::<Result<_, _>>()?;
    Ok(if lines.is_empty() { "None.".into() } else { lines.join("\n") })
}
