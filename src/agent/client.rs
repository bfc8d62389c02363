//! One request to the gateway, in any of the three protocols, with a timeout and retries.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use genai::adapter::AdapterKind;
use genai::chat::{CacheControl, ChatOptions, ChatRequest, ReasoningEffort};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget, webc};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use url::Url;

use super::reply::Reply;
use crate::clock::Clock;
use crate::config::models::{Model, Protocol, Reasoning, is_loopback};
use crate::config::secret;
use crate::domain::format::clip;
use crate::error::{Error, Result};
use crate::workspace::Workspace;

const FIRST_DELAY: Duration = Duration::from_millis(500);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// A provider that asks for a longer wait than this is taken to be down for the night.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// How providers and gateways say that the account has run dry, which waiting does not mend.
const OUT_OF_QUOTA: [&str; 5] =
    ["insufficient_quota", "credit balance", "billing_error", "spend_limit", "budget_exceeded"];

pub(super) struct Client {
    genai: genai::Client,
    target: ServiceTarget,
    options: ChatOptions,
    retries: u32,
    clock: Clock,
}

/// A request that gave no reply.
pub(super) struct Fault {
    pub summary: String,
    /// The provider's own words, which may repeat a secret.
    pub detail: String,
    passing: bool,
    retry_after: Option<Duration>,
}

impl Client {
    pub fn new(workspace: &Workspace, model: &Model) -> Result<Self> {
        let settings = &workspace.config.models;
        let base = settings.base_url.as_deref().ok_or_else(|| Error::failed("models.base_url is not set"))?;
        let base = Url::parse(&format!("{}/", base.trim_end_matches('/')))?;
        let key = match &settings.api_key_env {
            Some(variable) => secret(variable, "models.api_key_env")?.trim().to_owned(),
            None => "none".into(),
        };
        // A redirect would carry the key and the data to an address that nobody configured.
        let mut http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(Duration::from_secs(settings.timeout_seconds.into()));
        if is_loopback(&base) {
            http = http.no_proxy();
        }
        let adapter = match model.protocol {
            Protocol::OpenaiChat => AdapterKind::OpenAI,
            Protocol::OpenaiResponses => AdapterKind::OpenAIResp,
            Protocol::Anthropic => AdapterKind::Anthropic,
        };
        // genai reads an ending such as `-max` as a reasoning effort; the body carries the true name.
        let suffix = if ReasoningEffort::from_model_name(&model.name).0.is_some() { "." } else { "" };
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(base.as_str()),
            auth: AuthData::from_single(key),
            model: ModelIden::new(adapter, format!("{}{suffix}", model.name)),
        };
        let genai = genai::Client::builder().with_reqwest(http.build()?).build()?;
        Ok(Self { genai, target, options: options(model), retries: settings.retries, clock: workspace.clock.clone() })
    }

    /// The reply, and the number of requests that it took. `on_retry` hears of each one that is repeated.
    pub async fn ask(
        &self,
        mut request: ChatRequest,
        on_retry: impl Fn(&Fault, Duration),
    ) -> (Result<Reply, Fault>, u32) {
        // Anthropic caches a conversation only up to a marked message.
        if let Some(last) =
            request.messages.last_mut().filter(|_| self.target.model.adapter_kind == AdapterKind::Anthropic)
        {
            last.options = Some(CacheControl::Ephemeral.into());
        }
        let mut attempts = 1;
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_DELAY)
            .with_max_times(self.retries as usize)
            .with_factor(3.0);
        let reply = (|| self.send(request.clone()))
            .retry(backoff.with_jitter())
            .when(|fault| fault.passing)
            .adjust(|fault, delay| {
                delay.map(|own| fault.retry_after.unwrap_or(own)).filter(|wait| *wait <= LONGEST_WAIT)
            })
            .notify(|fault, wait| {
                attempts += 1;
                on_retry(fault, wait);
            })
            .await;
        (reply, attempts)
    }

    async fn send(&self, request: ChatRequest) -> Result<Reply, Fault> {
        let (body, content) = match self.genai.exec_chat(self.target.clone(), request, Some(&self.options)).await {
            Ok(mut response) => (response.captured_raw_body.take().unwrap_or_default(), Some(response)),
            // One malformed tool call fails the whole parse, but the reply was still made and billed.
            Err(genai::Error::ChatResponseGeneration { response_body, .. }) => (*response_body, None),
            Err(genai::Error::WebModelCall { webc_error, .. }) => return Err(self.classify(webc_error)),
            Err(other) => return Err(Fault::new("the request could not be made", other.to_string(), false)),
        };
        if let Some(error) = body.get("error").filter(|error| !error.is_null()) {
            return Err(Fault::reported("the model's server reported an error", &error.to_string(), true));
        }
        Reply::read(&body, content, self.options.max_tokens.unwrap_or(u32::MAX))
            .ok_or_else(|| Fault::new(NOT_A_REPLY, body.to_string(), false))
    }

    fn classify(&self, error: webc::Error) -> Fault {
        match error {
            webc::Error::ResponseFailedStatus { status, body, headers } => {
                let passing = matches!(status.as_u16(), 408 | 409 | 429 | 500..);
                let fault = Fault::reported(&format!("the model's server answered {status}"), &body, passing);
                Fault { retry_after: self.retry_after(&headers), ..fault }
            }
            webc::Error::Reqwest(error) => {
                let summary = if error.is_timeout() { "did not answer in time" } else { "could not be reached" };
                let passing = !error.is_builder();
                Fault::new(&format!("the model's server {summary}"), Error::from(error).message, passing)
            }
            webc::Error::ResponseFailedInvalidJson { cause, .. } => Fault::new(NOT_A_REPLY, cause, true),
            other => Fault::new(NOT_A_REPLY, other.to_string(), false),
        }
    }

    /// `Retry-After` is a number of seconds or a date (RFC 9110, section 10.2.3).
    fn retry_after(&self, headers: &HeaderMap) -> Option<Duration> {
        let text = headers.get(reqwest::header::RETRY_AFTER)?.to_str().ok()?;
        match text.parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => (chrono::DateTime::parse_from_rfc2822(text).ok()?.to_utc() - self.clock.now()).to_std().ok(),
        }
    }
}

const NOT_A_REPLY: &str = "the answer is not a model's reply; check models.base_url and models.protocol";

impl Fault {
    fn new(summary: &str, detail: String, passing: bool) -> Self {
        Self { summary: summary.into(), detail, passing, retry_after: None }
    }

    fn reported(summary: &str, body: &str, passing: bool) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let message = json.get("error").unwrap_or(&json).get("message").and_then(Value::as_str).unwrap_or(body);
        if OUT_OF_QUOTA.iter().any(|sign| body.contains(sign)) {
            return Self::new("the account's quota is used up", message.into(), false);
        }
        Self::new(summary, message.into(), passing)
    }

    /// One line for people. The detail is scrubbed before it is cut, so that no half of a secret is left.
    pub fn describe(&self, secrets: &super::Secrets) -> String {
        let detail = itertools::join(secrets.scrub(&self.detail).split_whitespace(), " ");
        if detail.is_empty() { self.summary.clone() } else { format!("{}: {}", self.summary, clip(&detail, 300)) }
    }
}

fn options(model: &Model) -> ChatOptions {
    let mut body = json!({ "model": model.name });
    if model.protocol == Protocol::OpenaiResponses && model.reasoning.is_some() {
        // Nothing is stored at the provider, so reasoning can be sent back only if it comes encrypted.
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    let reasoning_effort = model.reasoning.map(|reasoning| match reasoning {
        Reasoning::Low => ReasoningEffort::Low,
        Reasoning::Medium => ReasoningEffort::Medium,
        Reasoning::High => ReasoningEffort::High,
    });
    let options = ChatOptions { reasoning_effort, ..ChatOptions::default() };
    options.with_max_tokens(model.max_output_tokens).with_capture_raw_body(true).with_extra_body(body)
}
