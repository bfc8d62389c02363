//! One request to the outside. No error names its URL, which holds a token.

use std::time::Duration;

use chrono::TimeDelta;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, RequestBuilder};
use url::Url;

use super::formats;
use crate::config::notify::{Format, Target};
use crate::config::secret;
use crate::domain::format::clip;
use crate::domain::{Time, digest, signature};
use crate::error::{Context, Error, Result};
use crate::ledger::outbox::Outgoing;
use crate::workspace::Workspace;

const TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_BYTES: usize = 4_096;

pub(super) struct Failure {
    pub cause: String,
    pub retry_after: TimeDelta,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { cause: error.message, retry_after: TimeDelta::zero() }
    }
}

pub(super) async fn post(target: &Target, message: &Outgoing, now: Time) -> Result<(), Failure> {
    let mut response = request(target, message, now)?.send().await.map_err(hide_url)?;
    let status = response.status();
    let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u16>().ok());
    let mut answer = Vec::new();
    while answer.len() < ANSWER_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        answer.extend(chunk);
    }
    let answer = String::from_utf8_lossy(&answer);
    if status.is_success() && formats::is_taken(target.format, &answer) {
        return Ok(());
    }
    Err(Failure {
        cause: format!("{status}: {}", clip(answer.trim(), 200)),
        retry_after: TimeDelta::seconds(seconds.unwrap_or(0).into()),
    })
}

fn request(target: &Target, message: &Outgoing, now: Time) -> Result<RequestBuilder> {
    let mut url = url_in(&target.url_env, "url_env")?;
    let key = target.secret_env.as_deref().map(|variable| secret(variable, "secret_env")).transpose()?;
    let mut body = message.body.clone();
    match (target.format, &key) {
        (Format::Dingtalk, Some(key)) => formats::sign_dingtalk(&mut url, key, now),
        (Format::Feishu, Some(key)) => body = formats::sign_feishu(&body, key, now),
        _ => {}
    }
    let mut request = client()?.post(url).header(CONTENT_TYPE, "application/json; charset=utf-8");
    if let (Format::Webhook, Some(key)) = (target.format, &key) {
        // An event's name may hold users' text, which has no place in a header.
        let id = format!("msg_{}", digest(&message.event));
        request = request
            .header(signature::SIGNATURE_HEADER, signature::sign(key, &id, now.timestamp(), body.as_bytes()))
            .header(signature::TIMESTAMP_HEADER, now.timestamp())
            .header(signature::ID_HEADER, id);
    }
    Ok(request.body(body))
}

/// Fetches the heartbeat URL, if there is one. The service behind it raises the alarm when these stop.
pub async fn heartbeat(workspace: &Workspace) -> Result<()> {
    let Some(variable) = &workspace.config.notify.heartbeat_env else { return Ok(()) };
    let response = client()?.get(url_in(variable, "notify.heartbeat_env")?).send().await;
    response
        .and_then(reqwest::Response::error_for_status)
        .map(drop)
        .map_err(hide_url)
        .context(|| "the heartbeat failed")
}

fn url_in(variable: &str, setting: &str) -> Result<Url> {
    Url::parse(&secret(variable, setting)?).context(|| format!("{variable} does not hold a URL"))
}

/// A redirect is not followed, since it would carry a signed message somewhere nobody named.
fn client() -> Result<Client> {
    Ok(Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none()).build()?)
}

fn hide_url(error: reqwest::Error) -> Error {
    error.without_url().into()
}
