//! `[delivery]` and `[games.<name>.delivery]`.

use serde::{Deserialize, Serialize};

use super::Config;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Delivery {
    /// The environment variable that holds the team's own webhook's URL.
    pub webhook_env: Option<String>,
    /// The environment variable that holds the secret for signing jobs and checking callbacks.
    pub secret_env: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GameDelivery {}

pub(super) fn problems(_config: &Config) -> Vec<String> {
    Vec::new()
}
