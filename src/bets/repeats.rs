//! A bet that is already open, and an idea that was rejected or falsified.

use super::draft::gist;
use super::{Origin, evidence};
use crate::catalog::Catalog;
use crate::domain::{AuthorKind, Bet, BetState, add_days};
use crate::error::Result;
use crate::ledger::proposals::Proposal;

/// The council measures a lasting problem afresh each night. That is news only if a figure moved by this share.
const NEWSWORTHY: f64 = 0.1;

pub(super) fn same_target(one: &str, other: &str) -> bool {
    let number = |level: &String| level.trim_start_matches('0').to_owned();
    match (Bet::levels(one), Bet::levels(other)) {
        (one, other) if !one.is_empty() && !other.is_empty() => {
            let one: std::collections::HashSet<_> = one.iter().map(number).collect();
            other.iter().any(|level| one.contains(&number(level)))
        }
        _ => gist(one) == gist(other),
    }
}

/// One idea pulls one lever one way on one target, however far; or makes the same change under another lever's name.
fn same_idea(bet: &Bet, other: &Proposal) -> bool {
    let same_pull = (&bet.lever, bet.r#move) == (&other.lever, other.r#move);
    bet.game == other.game
        && (same_pull || (bet.lever != other.lever && gist(&bet.change) == gist(&other.change)))
        && same_target(&bet.target, &other.target)
}

pub(super) async fn problems(
    catalog: &Catalog,
    bet: &Bet,
    origin: &Origin,
    others: &[Proposal],
) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    for other in others.iter().filter(|other| same_idea(bet, other)) {
        if other.is_open() {
            problems.push(format!("it is a duplicate of {}, which is {}", other.id, other.state));
        } else if !has_news(catalog, bet, origin, other).await? {
            let (fate, note) = match other.state {
                BetState::Rejected => ("rejected", other.reviews.last().and_then(|review| review.note.as_ref())),
                _ => ("falsified", other.verdict_note.as_ref()),
            };
            let note = note.map(|note| format!(" ({note})")).unwrap_or_default();
            problems.push(format!("it brings back {}, which was {fate}{note}, with no new evidence", other.id));
        }
    }
    Ok(problems)
}

async fn has_news(catalog: &Catalog, bet: &Bet, origin: &Origin, ended: &Proposal) -> Result<bool> {
    let config = &catalog.workspace().config;
    let new_cause = origin.finding.as_ref().zip(ended.finding.as_ref()).is_some_and(|(now, then)| now != then);
    let is_routine = origin.kind != AuthorKind::Person && !new_cause;
    let ended_on =
        ended.settled_on.or(ended.reviews.last().map(|review| config.date_at(review.at))).unwrap_or(ended.date);
    if is_routine && origin.date < add_days(ended_on, config.bets.quiet_days.into()) {
        return Ok(false);
    }
    'items: for item in &bet.evidence {
        for known in &ended.evidence {
            let is_known = if is_routine {
                (item.value - known.value).abs() <= known.value.abs() * NEWSWORTHY
            } else {
                evidence::same_figure(item.value, known.value)
                    && evidence::same_measure(catalog, &item.query, &known.query).await?
            };
            if is_known {
                continue 'items;
            }
        }
        return Ok(true);
    }
    Ok(false)
}
