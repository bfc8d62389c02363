//! `[checks]`.

use serde::{Deserialize, Serialize};

use super::Config;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Checks {}

pub(super) fn problems(_config: &Config) -> Vec<String> {
    Vec::new()
}
