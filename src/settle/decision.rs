//! Ship, roll back, or no call. A guardrail must be shown to hold; not being shown to fail is not enough.

use super::names;
use crate::domain::format::{figure, lift};
use crate::domain::{Decision, Outcome};
use crate::ledger::settlements::{Rules, Settlement};
use crate::stats::Interval;

enum Finding {
    Holds,
    Fails(String),
    Unproven(String),
}

/// Gives one variant's rows its decision.
pub(super) fn decide(rows: &mut [Settlement], rules: &Rules) {
    let (mut fails, mut unproven) = (Vec::new(), Vec::new());
    let guardrails = rules.guardrails.iter().map(|(name, tolerated)| guardrail(name, *tolerated, rows));
    for finding in rows.iter().filter(|row| row.is_primary).map(primary).chain(guardrails) {
        match finding {
            Finding::Holds => {}
            Finding::Fails(why) => fails.push(why),
            Finding::Unproven(what) => unproven.push(what),
        }
    }
    let (decision, reason) = match (fails.is_empty(), unproven.is_empty()) {
        (false, _) => (Decision::RollBack, Some(fails.join("; "))),
        (true, false) => (Decision::NoCall, Some(unproven.join("; "))),
        (true, true) => (Decision::Ship, None),
    };
    for row in rows {
        (row.decision, row.decision_reason) = (Some(decision), reason.clone());
    }
}

fn primary(row: &Settlement) -> Finding {
    match row.result {
        Outcome::Win => Finding::Holds,
        Outcome::Loss => Finding::Fails(format!("{} is worse ({})", row.metric, change(row))),
        Outcome::Inconclusive => Finding::Unproven(format!("a gain in {} is unproven", row.metric)),
        Outcome::Void => Finding::Unproven(format!("the result for {} is void", row.metric)),
    }
}

fn guardrail(name: &str, tolerated: f64, rows: &[Settlement]) -> Finding {
    let metric = names::find(name, rows.iter().map(|row| row.metric.as_str()));
    let Some(row) = rows.iter().find(|row| Some(&*row.metric) == metric) else {
        return Finding::Unproven(format!("the guardrail {name} was not measured"));
    };
    let limit = format!("its tolerated loss of {}%", figure(tolerated * 100.0, 3));
    match gain_and_loss(row, tolerated) {
        None => Finding::Unproven(format!("the result for the guardrail {name} is void")),
        Some((gain, loss)) if gain.low >= -loss => Finding::Holds,
        Some((gain, loss)) if gain.high < -loss => {
            Finding::Fails(format!("the guardrail {name} ({}) is beyond {limit}", change(row)))
        }
        Some(_) => Finding::Unproven(format!("the guardrail {name} is not shown to be within {limit}")),
    }
}

/// The interval of the gain, and the tolerated loss in the same unit: as lifts, or as effects where the
/// control is too near zero for a lift's interval.
fn gain_and_loss(row: &Settlement, tolerated: f64) -> Option<(Interval, f64)> {
    let effect = Interval { low: row.effect_low?, high: row.effect_high? };
    let (change, loss) = match row.lift_interval() {
        Some(lift) => (lift, tolerated),
        None => (effect, tolerated * row.control_mean?.abs()),
    };
    (row.result != Outcome::Void).then(|| (change.times(row.better.sign()), loss))
}

fn change(row: &Settlement) -> String {
    row.lift.map_or_else(|| format!("by {}", figure(row.effect.unwrap_or_default().abs(), 3)), lift)
}
