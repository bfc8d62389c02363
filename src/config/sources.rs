//! `[sources.<name>]` and `[limits]`.

use serde::{Deserialize, Serialize};

use super::Config;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceConfig {}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {}

pub(super) fn problems(_config: &Config) -> Vec<String> {
    Vec::new()
}
