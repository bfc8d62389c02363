//! `[models]` and `[budgets]`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use super::Config;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Protocol {
    #[default]
    OpenaiChat,
    OpenaiResponses,
    Anthropic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reasoning {
    Low,
    Medium,
    High,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Models {
    /// The gateway. It has no default, so data goes only where someone has sent it.
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    /// The model of every role that has none of its own.
    pub model: Option<String>,
    pub protocol: Protocol,
    pub reasoning: Option<Reasoning>,
    pub context_tokens: u32,
    pub max_output_tokens: u32,
    pub timeout_seconds: u32,
    pub retries: u32,
    /// Whether a model, or an assistant over MCP, may query `ab_units`.
    pub share_player_rows: bool,
    pub roles: BTreeMap<String, RoleModel>,
    /// By model name.
    pub prices: BTreeMap<String, Price>,
    pub mcp: BTreeMap<String, McpServer>,
}

impl Default for Models {
    fn default() -> Self {
        Self {
            base_url: None,
            api_key_env: None,
            model: None,
            protocol: Protocol::default(),
            reasoning: None,
            context_tokens: 128_000,
            max_output_tokens: 8_192,
            timeout_seconds: 300,
            retries: 4,
            share_player_rows: false,
            roles: BTreeMap::new(),
            prices: BTreeMap::new(),
            mcp: BTreeMap::new(),
        }
    }
}

/// Where one role differs from `[models]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RoleModel {
    pub model: Option<String>,
    pub protocol: Option<Protocol>,
    pub reasoning: Option<Reasoning>,
    pub context_tokens: Option<u32>,
    pub max_output_tokens: Option<u32>,
}

/// Per million tokens, in the currency of `[budgets]`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// Input read from the provider's cache; as `input` if not given.
    pub cache_read: Option<f64>,
    /// Input written to it; as `input` if not given.
    pub cache_write: Option<f64>,
}

/// A user's MCP server: a program to start, or a URL.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    pub command: Vec<String>,
    /// The environment variables that the program is given, beyond `PATH` and `HOME`.
    pub pass_env: Vec<String>,
    pub url: Option<String>,
    pub token_env: Option<String>,
    /// The only tools of this server that a model is offered.
    pub allow: Vec<String>,
}

/// One role's model, with every setting filled in.
#[derive(Clone, Debug)]
pub struct Model {
    pub name: String,
    pub protocol: Protocol,
    pub reasoning: Option<Reasoning>,
    pub context_tokens: u32,
    pub max_output_tokens: u32,
    pub price: Option<Price>,
}

impl Models {
    /// The model that plays `role`, if one is set.
    pub fn of(&self, role: &str) -> Option<Model> {
        let own = self.roles.get(role).cloned().unwrap_or_default();
        let name = own.model.or_else(|| self.model.clone())?;
        Some(Model {
            price: self.prices.get(&name).copied(),
            name,
            protocol: own.protocol.unwrap_or(self.protocol),
            reasoning: own.reasoning.or(self.reasoning),
            context_tokens: own.context_tokens.unwrap_or(self.context_tokens),
            max_output_tokens: own.max_output_tokens.unwrap_or(self.max_output_tokens),
        })
    }
}

/// Ceilings on model calls. Tokens bound a model that has no price.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    pub cost_per_task: f64,
    pub cost_per_night: f64,
    pub tokens_per_task: u64,
    pub tokens_per_night: u64,
}

impl Default for Budgets {
    fn default() -> Self {
        Self { cost_per_task: 3.0, cost_per_night: 15.0, tokens_per_task: 1_000_000, tokens_per_night: 5_000_000 }
    }
}

pub(super) fn problems(config: &Config) -> Vec<String> {
    let (models, budgets) = (&config.models, &config.budgets);
    let mut problems = Vec::new();
    let mut require = |holds: bool, problem: &str| problems.extend((!holds).then(|| problem.to_owned()));
    let is_amount = |amount: f64| amount.is_finite() && amount >= 0.0;

    let roles = std::iter::once("").chain(models.roles.keys().map(String::as_str));
    let chosen: Vec<_> = roles.filter_map(|role| Some((role, models.of(role)?))).collect();
    require(
        chosen.is_empty() || models.base_url.is_some(),
        "models: a model needs `base_url`, such as \"https://api.openai.com/v1\"",
    );
    require(models.base_url.is_none() || !chosen.is_empty(), "models: `base_url` is set, but no `model` is named");
    require(models.base_url.as_deref().is_none_or(is_address), &format!("models.base_url {ADDRESS}"));
    require(models.api_key_env.as_deref().is_none_or(is_variable), &format!("models.api_key_env {VARIABLE}"));
    require(models.timeout_seconds > 0, "models.timeout_seconds must be above 0");
    for (role, model) in &chosen {
        let section = if role.is_empty() { "models".into() } else { format!("models.roles.{role}") };
        require(!model.name.trim().is_empty(), &format!("{section}.model is empty"));
        require(
            (1..=model.context_tokens / 2).contains(&model.max_output_tokens),
            &format!("{section}: `max_output_tokens` must be between 1 and half of `context_tokens`"),
        );
    }
    for (name, price) in &models.prices {
        let amounts = [Some(price.input), Some(price.output), price.cache_read, price.cache_write];
        require(amounts.into_iter().flatten().all(is_amount), &format!("models.prices.{name}: a price is below 0"));
    }
    for (name, server) in &models.mcp {
        let section = format!("models.mcp.{name}");
        require(server.command.is_empty() != server.url.is_none(), &format!("{section}: give `command` or `url`"));
        require(server.url.as_deref().is_none_or(is_address), &format!("{section}.url {ADDRESS}"));
        require(server.token_env.as_deref().is_none_or(is_variable), &format!("{section}.token_env {VARIABLE}"));
        require(!server.allow.is_empty(), &format!("{section}: `allow` must name the tools that a model may call"));
    }
    require(is_amount(budgets.cost_per_task) && is_amount(budgets.cost_per_night), "budgets: a cost is below 0");
    problems
}

const ADDRESS: &str = "must be an http or https URL with no password or query in it";
const VARIABLE: &str = "must be the name of an environment variable, not the secret itself";

fn is_address(text: &str) -> bool {
    Url::parse(text)
        .is_ok_and(|url| matches!(url.scheme(), "http" | "https") && url.password().is_none() && url.query().is_none())
}

/// Whether the URL names this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn is_variable(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
