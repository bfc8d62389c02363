//! A model's bet on its way to the gate.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::handing_in::{SUBMIT_BET, unless};
use super::{Desk, lines};
use crate::agent::Tool;
use crate::bets::{self, Admitted, Origin};
use crate::catalog::Catalog;
use crate::domain::{AuthorKind, Bet, Date, FindingId};
use crate::error::Result;
use crate::ledger::proposals::Proposal;

/// How to write a bet's figures, and how to read an [`Outlook`].
pub(super) const READING: &str = "Lifts are relative: 0.01 takes a retention of 40% to 40.4%. In the answer, \
    `history_forecast` is the 80% interval from earlier experiments alone, and is wide when there are few; \
    `days_needed` is for a gain as small as `min_lift`, and for the guardrails; `inconclusive_chance` is for your own \
    `days` and interval. If that chance is low, the bet need not run for `days_needed`.";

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
        let (game, mut findings) = (&submission.bet.game, self.findings(self.latest).await?);
        findings.retain(|finding| finding.game == *game);
        let fits = findings.iter().any(|finding| finding.id == *id);
        let advice = "give an id from `findings`, or leave `finding` out";
        Ok((!fits).then(|| format!("{id} is not a finding of {game} on {}; {advice}", self.latest)))
    }
}

pub(super) fn for_assistant(desk: &Desk, author: &str) -> Vec<Tool> {
    let (checker, placer) = (author.to_owned(), author.to_owned());
    let check = format!("Ask the gate whether it would admit a bet. Changes nothing. {READING}");
    let submit = "Put a bet through the gate and into the review queue, where it waits for a person. \
                  It cannot be taken back here, so try `check_bet` first.";
    vec![
        desk.tool("check_bet", &check, move |desk, bet| offer(desk, bet, checker.clone(), false)).read_only(),
        desk.tool(SUBMIT_BET, submit, move |desk, bet| offer(desk, bet, placer.clone(), true)),
    ]
}

async fn offer(desk: Desk, submission: Submission, author: String, commit: bool) -> Result<String> {
    let problems = Vec::from_iter(desk.misattribution(&submission).await?);
    if !commit || !problems.is_empty() {
        let admitted = unless(problems, submission.admit(&desk.catalog, &author, desk.date, &[]).await)?;
        return Ok(format!("The gate would admit it.\n{}", lines([Outlook::of(admitted.proposal())])?));
    }
    let origin = submission.origin(&author, desk.date);
    let proposal = bets::place(desk.catalog.workspace(), submission.bet, origin).await?;
    Ok(format!("{} is pending, and waits for a person's review.\n{}", proposal.id, lines([Outlook::of(&proposal)])?))
}
