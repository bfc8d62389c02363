//! From a settlement to a bet's verdict and score.

use itertools::Itertools;

use crate::catalog::Catalog;
use crate::config::Config;
use crate::domain::{BetState, Date, Outcome, Verdict, digest, format};
use crate::error::Result;
use crate::ledger::proposals::Proposal;
use crate::ledger::settlements::Settlement;
use crate::settle::names;
use crate::stats::Interval;

/// A digest of the settings that decide what a metric's result will be.
pub(super) fn method(config: &Config, metric: &str) -> String {
    let own = config.metrics.get(metric).cloned().unwrap_or_default();
    digest(serde_json::json!([own.ratio, own.cap, config.settlement.alpha()]).to_string())
}

/// A bound bet as its experiment's settlement now leaves it: settled, or running if there is none.
pub(super) async fn follow(catalog: &Catalog, proposal: Proposal, night: Date) -> Result<Proposal> {
    let Some(experiment) = &proposal.experiment else { return Ok(proposal) };
    let rows = catalog.state().settlements_of(experiment).await?;
    let mut bet = Proposal {
        state: BetState::Running,
        verdict: None,
        verdict_note: None,
        too_small: false,
        settlement_version: rows.iter().map(|row| row.version).max(),
        lift: None,
        covered: None,
        interval_score: None,
        history_score: None,
        settled_on: None,
        ..proposal.clone()
    };
    if rows.is_empty() {
        return Ok(bet);
    }

    // The bet takes the reports' spelling of its arm, since lessons and the scorecard join on it.
    let arms = rows.iter().map(|row| row.variant.as_str()).unique();
    bet.variant = bet.variant.map(|arm| names::find(&arm, arms).unwrap_or(&arm).into());
    // A restatement is judged under the method that its first verdict was.
    let method = method(&catalog.workspace().config, &bet.metric);
    if proposal.verdict.is_none() && bet.method.as_ref().is_some_and(|frozen| *frozen != method) {
        bet.no_credit
            .get_or_insert("the metric's cap or ratio, or the confidence level, changed after approval".into());
    }
    let (verdict, note) = match own_row(&bet, &rows) {
        Ok(row) => judge(&mut bet, row),
        Err(why) => (Verdict::Void, why),
    };
    let unchanged = (proposal.verdict, proposal.lift) == (Some(verdict), bet.lift);
    let settled_on = proposal.settled_on.filter(|_| unchanged).or(Some(night));
    Ok(Proposal { state: BetState::Settled, verdict: Some(verdict), verdict_note: Some(note), settled_on, ..bet })
}

fn own_row<'a>(bet: &Proposal, rows: &'a [Settlement]) -> Result<&'a Settlement, String> {
    let own = rows
        .iter()
        .filter(|row| row.metric == bet.metric && bet.variant.as_ref().is_none_or(|arm| *arm == row.variant));
    match own.at_most_one() {
        Ok(Some(row)) if row.game.as_ref().is_some_and(|game| *game != bet.game) => {
            Err("its experiment is in another game".into())
        }
        Ok(Some(row)) => Ok(row),
        Ok(None) => {
            let arm = bet.variant.as_ref().map(|arm| format!(" in the arm {arm}")).unwrap_or_default();
            Err(format!("its experiment has no result for {}{arm}", bet.metric))
        }
        Err(several) => {
            Err(format!("it names none of its experiment's arms: {}", several.map(|row| &row.variant).join(", ")))
        }
    }
}

fn judge(bet: &mut Proposal, row: &Settlement) -> (Verdict, String) {
    if row.result == Outcome::Void {
        return (Verdict::Void, row.reason.clone().unwrap_or_else(|| "its experiment is void".into()));
    }
    bet.lift = row.lift;
    if let Some(why) = &bet.no_credit {
        return (Verdict::Void, format!("no credit: {why}"));
    }
    score(bet, row);

    // The direction is the frozen one, so `result` says only whether the effect is significant.
    let sign = bet.better.sign();
    let is_win =
        row.result != Outcome::Inconclusive && row.effect.or(row.lift).is_some_and(|effect| effect * sign > 0.0);
    let best_end = if sign > 0.0 { row.lift_high } else { row.lift_low }.map(|end| end * sign);
    let needed = format::lift(bet.min_lift);
    match (row.lift.map(|lift| lift * sign), best_end) {
        (_, Some(best)) if best < bet.min_lift => {
            bet.too_small = is_win;
            let lead = if is_win { "a win, but too small: " } else { "" };
            (
                Verdict::Falsified,
                format!("{lead}the gain is at best {}, under the {needed} worth having", format::lift(best)),
            )
        }
        (Some(gain), _) if is_win && gain >= bet.min_lift => {
            (Verdict::Confirmed, format!("a win, and its gain of {} reaches {needed}", format::lift(gain)))
        }
        (Some(gain), _) if is_win => (
            Verdict::Inconclusive,
            format!("a win, but its gain of {} is short of {needed}, which is not ruled out", format::lift(gain)),
        ),
        (Some(_), _) => (Verdict::Inconclusive, format!("no win, and a gain of {needed} is not ruled out")),
        (None, _) => (Verdict::Inconclusive, "the lift is undefined, since the control's mean is zero".into()),
    }
}

fn score(bet: &mut Proposal, row: &Settlement) {
    let Some(lift) = row.lift else { return };
    let own = Interval { low: bet.low, high: bet.high };
    let (frozen, sized) = (bet.forecast_low.zip(bet.forecast_high), row.forecast_low.zip(row.forecast_high));
    // A forecast frozen without the experiment's noise is too narrow, and would be too easy to beat.
    let history = if bet.lift_error.is_some() { frozen } else { sized.or(frozen) };
    bet.covered = Some(own.contains(lift));
    bet.interval_score = Some(own.score(lift));
    bet.history_score = history.map(|(low, high)| Interval { low, high }.score(lift));
}
