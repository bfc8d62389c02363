//! `[notify]`. A webhook's URL is itself a secret, so the file names the variable that holds it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Config;
use crate::domain::words;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    pub targets: BTreeMap<String, Target>,
    /// The variable that holds a URL to fetch after each patrol that did all its work.
    pub heartbeat_env: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    #[serde(default)]
    pub format: Format,
    pub url_env: String,
    /// The variable that holds the signing secret.
    pub secret_env: Option<String>,
}

words! {
    #[derive(Default)]
    pub enum Format { #[default] Webhook, Slack, Dingtalk, Feishu }
}

/// The name under which delivery jobs share the outbox.
pub const DELIVERY_TARGET: &str = "delivery";

pub(super) fn problems(config: &Config) -> Vec<String> {
    let mut problems = Vec::new();
    for (name, target) in &config.notify.targets {
        if name == DELIVERY_TARGET {
            problems.push(format!("notify.targets.{name}: that name is taken by [delivery]"));
        }
        if target.url_env.contains("://") {
            problems.push(format!("notify.targets.{name}.url_env must name an environment variable, not hold the URL"));
        }
        if target.format == Format::Webhook && target.secret_env.is_none() {
            problems.push(format!("notify.targets.{name} needs `secret_env`, since a webhook is signed"));
        }
    }
    problems
}
