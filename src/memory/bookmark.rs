//! Where each part of memory left off, so that a night reads only what is new.

use crate::error::Result;
use crate::ledger::State;
use crate::ledger::memories::Bookmark;

/// Gives the stored bookmark, or one at the ledger's start if there is none for these settings.
pub(super) async fn find(state: &State, name: &str, settings: &str) -> Result<Bookmark> {
    let stored = state.get::<Bookmark>(name).await?.filter(|bookmark| bookmark.settings == settings);
    Ok(stored.unwrap_or_else(|| Bookmark { name: name.into(), through: 0, settings: settings.into() }))
}
