//! What the files and the ledger say that the `memories` table does not say yet.

use std::collections::BTreeSet;

use super::{archive, knowledge};
use crate::domain::MemoryId;
use crate::error::{Error, Result};
use crate::ledger::memories::{Bookmark, Memory};
use crate::ledger::{Effects, State};
use crate::workspace::Workspace;

pub(super) struct Unrecorded {
    pub written: Vec<Memory>,
    /// Playbooks whose files are gone.
    pub removed: Vec<Memory>,
    bookmark: Option<Bookmark>,
}

impl Unrecorded {
    pub async fn find(workspace: &Workspace, state: &State) -> Result<Self> {
        Self::with_games(workspace, state, BTreeSet::new()).await
    }

    /// Each of `games` gets a dossier too, as do those that the settings or the archive name.
    pub async fn with_games(workspace: &Workspace, state: &State, mut games: BTreeSet<String>) -> Result<Self> {
        let (mut written, bookmark) = archive::changes(state).await?;
        games.extend(written.iter().filter_map(|memory| memory.scope.clone()));
        games.extend(workspace.config.games.keys().map(ToString::to_string));
        let (pages, removed) = knowledge::changes(workspace, state, games).await?;
        written.extend(pages);
        Ok(Self { written, removed, bookmark })
    }

    pub fn effects(&self, state: &State) -> Effects {
        let mut effects = state.effects();
        self.written.iter().for_each(|memory| effects.put(memory));
        self.removed.iter().for_each(|memory| effects.remove(memory));
        self.bookmark.iter().for_each(|bookmark| effects.put(bookmark));
        effects
    }

    /// The ids whose rows in the ledger, if they have any, are out of date.
    pub fn ids(&self) -> impl Iterator<Item = &MemoryId> {
        self.written.iter().chain(&self.removed).map(|memory| &memory.id)
    }

    pub async fn get(&self, state: &State, id: &MemoryId) -> Result<Memory> {
        let memory = if self.ids().any(|changed| changed == id) {
            self.written.iter().find(|memory| memory.id == *id).cloned()
        } else {
            state.get(id).await?
        };
        memory.ok_or_else(|| unknown(id))
    }
}

pub(super) fn unknown(id: &MemoryId) -> Error {
    Error::refused(format!("no memory has the id {:?}", id.0)).hint("find it with `reckon kb search QUERY --all`")
}
