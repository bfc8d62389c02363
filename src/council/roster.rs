//! `jobs/council.toml`: who sits, and what each conversation may spend.

use itertools::Itertools;
use serde::Deserialize;

use crate::agent::Budget;
use crate::error::{Error, Result};
use crate::workspace::Workspace;

const FILE: &str = "jobs/council.toml";

pub(super) const HOST: &str = "host";
pub(super) const SCEPTIC: &str = "sceptic";
pub(super) const PITCH: &str = "pitch";
/// Names that no expert may take: the other roles, delivery's among them.
const OTHER_ROLES: [&str; 4] = [HOST, SCEPTIC, PITCH, "coder"];

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Roster {
    pub budgets: Budgets,
    pub experts: Vec<Expert>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Budgets {
    pub triage: Budget,
    pub expert: Budget,
    pub challenge: Budget,
    pub host: Budget,
    pub pitch: Budget,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Expert {
    pub name: String,
    pub remit: String,
}

impl Roster {
    /// None if no role has a model.
    pub fn load(workspace: &Workspace) -> Result<Option<Self>> {
        let models = &workspace.config.models;
        if models.base_url.is_none() {
            return Ok(None);
        }
        let roster = Self::read(workspace)?;
        let known: Vec<&str> = roster.members().chain(OTHER_ROLES).unique().collect();
        let unknown = models.roles.keys().filter(|role| !known.contains(&role.as_str()));
        let mut problems: Vec<_> =
            unknown.map(|role| format!("models.roles.{role} is none of {}", known.join(", "))).collect();
        if roster.sits(workspace) {
            let playbooks = roster.experts.iter().map(|expert| format!("knowledge/playbooks/{}.md", expert.name));
            let absent = playbooks.filter(|path| workspace.defaults.read(path).is_err());
            problems
                .extend(absent.map(|path| format!("{FILE} names an expert whose playbook, {path}, cannot be read")));
            let silent = roster.members().filter(|role| models.of(role).is_none());
            problems.extend(
                silent.map(|role| format!("{role} has no model; set models.model, or models.roles.{role}.model")),
            );
        }
        checked(roster, problems).map(Some)
    }

    pub fn read(workspace: &Workspace) -> Result<Self> {
        let roster: Self = workspace.defaults.toml(FILE)?;
        let names = || roster.experts.iter().map(|expert| expert.name.as_str());
        let is_word = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        let taken = names().chain(OTHER_ROLES).chain([super::rules::AUTHOR]).duplicates();
        let problems = (taken.map(|name| format!("{FILE}: the name {name:?} is taken")))
            .chain(
                names().filter(|name| !is_word(name)).map(|name| format!("{FILE}: the name {name:?} is not one word")),
            )
            .collect();
        checked(roster, problems)
    }

    /// Whether the nightly council is one of models.
    pub fn sits(&self, workspace: &Workspace) -> bool {
        self.members().any(|role| workspace.config.models.of(role).is_some())
    }

    fn members(&self) -> impl Iterator<Item = &str> {
        self.experts.iter().map(|expert| expert.name.as_str()).chain([HOST, SCEPTIC])
    }
}

fn checked(roster: Roster, problems: Vec<String>) -> Result<Roster> {
    if problems.is_empty() { Ok(roster) } else { Err(Error::failed("the council cannot be seated").details(problems)) }
}
