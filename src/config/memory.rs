//! `[memory]`.

use serde::{Deserialize, Serialize};

use super::Config;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Memory {
    /// A lesson that no experiment or person has borne out for this long comes up for review.
    pub review_after_days: u32,
    /// How many experiments must support a lesson before it is offered for a playbook.
    pub promote_after: u32,
    pub charter_tokens: usize,
    /// The budget of each playbook and each dossier.
    pub playbook_tokens: usize,
}

impl Default for Memory {
    fn default() -> Self {
        Self { review_after_days: 180, promote_after: 3, charter_tokens: 2_000, playbook_tokens: 4_000 }
    }
}

pub(super) fn problems(config: &Config) -> Vec<String> {
    let memory = &config.memory;
    [
        ("review_after_days", memory.review_after_days as usize, 1),
        ("promote_after", memory.promote_after as usize, 2),
        ("charter_tokens", memory.charter_tokens, 200),
        ("playbook_tokens", memory.playbook_tokens, 200),
    ]
    .into_iter()
    .filter(|(_, value, least)| value < least)
    .map(|(name, _, least)| format!("memory.{name} must be at least {least}"))
    .collect()
}
