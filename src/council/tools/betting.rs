//! A model's bet on its way to the gate.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Desk, lines};
use crate::agent::Tool;
use crate::bets::{self, Admitted, Origin};
use crate::catalog::Catalog;
use crate::domain::{AuthorKind, Bet, Date, FindingId};
use crate::error::Result;
use crate::ledger::proposals::Proposal;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    pub bet: Bet,
    /// The id of the finding that it answers, if any.
    pub finding: Option<FindingId>,
}

impl Submission {
    pub async fn admit(&self, catalog: &Catalog, author: &str, date: Date, earlier: &[Admitted]) -> Result<Admitted> {
        bets::admit(catalog, self.bet.clone(), &self.origin(author, date), earlier).await
    }

    fn origin(&self, author: &str, date: Date) -> Origin {
        Origin { author: author.into(), kind: AuthorKind::Model, date, finding: self.finding.clone() }
    }
}

/// What the gate attaches to a bet.
#[derive(Serialize)]
pub struct Outlook {
    history_forecast: Option<(f64, f64)>,
    days_needed: Option<u32>,
    inconclusive_chance: Option<f64>,
    flags: Vec<String>,
}

impl Outlook {
    pub fn of(proposal: &Proposal) -> Self {
        Self {
            history_forecast: proposal.forecast_low.zip(proposal.forecast_high),
            days_needed: proposal.days_needed,
            inconclusive_chance: proposal.inconclusive_chance,
            flags: proposal.flags.clone(),
        }
    }
}

impl Desk {
    /// Why the submission cannot be tied to the finding that it names.
    pub(super) async fn misattribution(&self, submission: &Submission) -> Result<Option<String>> {
        let Some(id) = &submission.finding else { return Ok(None) };
        let findings = self.catalog.state().findings_on(self.latest).await?;
        let fits = findings.iter().any(|finding| finding.id == *id && finding.game == submission.bet.game);
        Ok((!fits).then(|| format!("{id} is not a finding of {} on {}", submission.bet.game, self.latest)))
    }
}

pub(super) fn for_assistant(desk: &Desk, author: &str) -> Vec<Tool> {
    let (checker, placer) = (author.to_owned(), author.to_owned());
    let check = "Ask the gate whether it would admit a bet, and how long its experiment would need. Changes nothing.";
    let submit = "Put a bet through the gate and into the review queue, where it waits for a person.";
    vec![
        desk.tool("check_bet", check, move |desk, bet| offer(desk, bet, checker.clone(), false)).read_only(),
        desk.tool(super::handing_in::SUBMIT_BET, submit, move |desk, bet| offer(desk, bet, placer.clone(), true)),
    ]
}

async fn offer(desk: Desk, submission: Submission, author: String, commit: bool) -> Result<String> {
    super::handing_in::refuse(desk.misattribution(&submission).await?)?;
    if !commit {
        let admitted = submission.admit(&desk.catalog, &author, desk.date, &[]).await?;
        return Ok(format!("The gate would admit it.\n{}", lines([Outlook::of(admitted.proposal())])?));
    }
    let origin = submission.origin(&author, desk.date);
    let proposal = bets::place(desk.catalog.workspace(), submission.bet, origin).await?;
    Ok(format!("{} is pending, and waits for a person's review.\n{}", proposal.id, lines([Outlook::of(&proposal)])?))
}
