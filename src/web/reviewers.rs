//! Reviewers' tokens.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::error::{Error, Result};
use crate::ledger::reviewers::Reviewer;
use crate::workspace::Workspace;

const NAME_CHARACTERS: usize = 100;

/// Adds a reviewer, and gives their token.
pub async fn add(workspace: &Workspace, name: &str, by: &str) -> Result<String> {
    let name = checked_name(name)
        .ok_or_else(|| Error::usage(format!("a reviewer's name is one line of 1 to {NAME_CHARACTERS} characters")))?;
    let token = format!("rk_{}", URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()));
    let reviewer =
        &Reviewer { name: name.into(), token_hash: hash(&token), added_by: by.into(), added_at: workspace.clock.now() };
    let add = |state: crate::ledger::State| async move {
        if state.get::<Reviewer>(name).await?.is_some() {
            return Err(Error::refused(format!("{name} is a reviewer already"))
                .hint("for a new token, remove them and add them again"));
        }
        let mut effects = state.effects();
        effects.put(reviewer);
        Ok((effects, ()))
    };
    workspace.ledger.update(&format!("{by} added the reviewer {name}"), add).await?;
    Ok(token)
}

/// The token stops working at once. The reviewer's past decisions keep their name.
pub async fn remove(workspace: &Workspace, name: &str, by: &str) -> Result<Reviewer> {
    let remove = |state: crate::ledger::State| async move {
        let reviewer = state.get::<Reviewer>(name.trim()).await?.ok_or_else(|| {
            Error::refused(format!("there is no reviewer called {name}"))
                .hint("`reckon reviewer list` shows their names")
        })?;
        let mut effects = state.effects();
        effects.remove(&reviewer);
        Ok((effects, reviewer))
    };
    workspace.ledger.update(&format!("{by} removed the reviewer {name}"), remove).await
}

pub(super) fn holder<'a>(reviewers: &'a [Reviewer], token: &str) -> Option<&'a Reviewer> {
    let hash = hash(token.trim());
    reviewers.iter().find(|reviewer| reviewer.token_hash.as_bytes().ct_eq(hash.as_bytes()).into())
}

pub(super) fn checked_name(name: &str) -> Option<&str> {
    let name = name.trim();
    ((1..=NAME_CHARACTERS).contains(&name.chars().count()) && !name.contains(char::is_control)).then_some(name)
}

/// A token is 256 random bits, so a slow or salted hash would add nothing.
fn hash(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}
