//! One request from a known reviewer.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse};
use serde_json::{Value, json};

use super::access::Identity;
use super::{App, Failure, Reply};
use crate::catalog::Catalog;
use crate::domain::BetState;
use crate::error::{Error, Result};
use crate::ledger::{Record, State};
use crate::report::Templates;
use crate::workspace::Workspace;

pub struct Visit {
    /// With `reckon.toml` as it now is, so that a bet meets the same boundaries here as on the command line.
    pub workspace: Workspace,
    /// The ledger when the request arrived. A night that commits meanwhile doesn't change the page.
    pub state: State,
    /// The name that decisions are recorded under.
    pub reviewer: String,
    has_token: bool,
    uri: Uri,
    templates: Arc<Templates>,
}

impl FromRequestParts<App> for Visit {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let unknown = || Failure::new(StatusCode::UNAUTHORIZED, Error::refused("this needs a reviewer"));
        let Identity { name, has_token } = parts.extensions.get().cloned().ok_or_else(unknown)?;
        let workspace = app.workspace.reload().unwrap_or_else(|_| app.workspace.clone());
        let (uri, templates) = (parts.uri.clone(), app.templates(&parts.headers));
        Ok(Self { state: workspace.ledger.state().await?, workspace, reviewer: name, has_token, uri, templates })
    }
}

impl Visit {
    /// Renders a template of `reports/templates/`. The layout's own data is added to `data` as `visit`.
    pub async fn page(&self, template: &str, mut data: Value) -> Reply {
        let visit = json!({
            "reviewer": self.reviewer,
            "has_token": self.has_token,
            "pending": self.state.count_proposals_in(BetState::Pending).await?,
            "uri": self.uri.path_and_query().map_or("/", |path| path.as_str()),
        });
        if let Some(fields) = data.as_object_mut() {
            fields.insert("visit".into(), visit);
        }
        Ok(Html(self.templates.render(template, &data)?).into_response())
    }

    /// The same, with the status of `failure`, and its error as `error`.
    pub async fn page_with(&self, failure: Failure, template: &str, mut data: Value) -> Reply {
        data["error"] = json!(failure.error);
        Ok((failure.status, self.page(template, data).await?).into_response())
    }

    pub async fn catalog(&self) -> Result<Catalog> {
        Catalog::open(&self.workspace, &self.state).await
    }

    /// The record with this key, or "there is no `noun` `key`".
    pub async fn find<R: Record>(&self, noun: &str, key: &str) -> Result<R, Failure> {
        self.state.get(key).await?.ok_or_else(|| Failure::missing(format!("{noun} {key}")))
    }
}
