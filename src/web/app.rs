//! What every request shares.

use std::sync::Arc;

use axum::http::{HeaderMap, header};

use super::access::Policy;
use crate::domain::{Language, Word};
use crate::error::Result;
use crate::report::Templates;
use crate::workspace::Workspace;

pub(super) const LANGUAGE_COOKIE: &str = "reckon_language";

/// Cheap to clone.
#[derive(Clone)]
pub struct App {
    /// With the settings as they were at the start.
    pub workspace: Workspace,
    pub(super) policy: Arc<Policy>,
    english: Arc<Templates>,
    chinese: Arc<Templates>,
}

impl App {
    pub(super) fn new(workspace: Workspace, policy: Policy) -> Result<Self> {
        let load = |language| Templates::load(&workspace, language, Some("")).map(Arc::new);
        Ok(Self { english: load(Language::En)?, chinese: load(Language::Zh)?, policy: Arc::new(policy), workspace })
    }

    /// In the language that this browser chose, or else the workspace's.
    pub(super) fn templates(&self, headers: &HeaderMap) -> Arc<Templates> {
        match cookie(headers, LANGUAGE_COOKIE).and_then(Language::from_word).unwrap_or(self.workspace.config.language) {
            Language::En => self.english.clone(),
            Language::Zh => self.chinese.clone(),
        }
    }
}

pub(super) fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let lines = headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    let mut pairs = lines.filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='));
    pairs.find_map(|(key, value)| (key == name).then_some(value))
}
