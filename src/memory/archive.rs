//! Settlements, bets and conversations, written out as text that can be searched and cited.

use std::collections::HashMap;

use itertools::Itertools;

use super::bookmark;
use crate::domain::{ExperimentId, Layer, MemoryId, MemoryStatus, format};
use crate::error::Result;
use crate::ledger::State;
use crate::ledger::memories::{ArchiveKind, Bookmark, Memory};
use crate::ledger::proposals::Proposal;
use crate::ledger::settlements::Settlement;
use crate::ledger::transcripts::{Transcript, Turn, TurnKind};

/// How much of a conversation can be searched. All of it stays in `turns`.
const CONVERSATION_CHARACTERS: usize = 6_000;

pub(super) fn id(kind: ArchiveKind, name: &str) -> MemoryId {
    format!("{kind}:{name}").into()
}

/// The entries whose sources have changed, and the bookmark to store with them if it has to move.
pub(super) async fn changes(state: &State) -> Result<(Vec<Memory>, Option<Bookmark>)> {
    let bookmark = bookmark::find(state, "archive", "").await?;
    let experiments = state.settlements_changed_since(bookmark.through).await?;
    let settled =
        state.settlements_of_all(&experiments).await?.into_iter().into_group_map_by(|row| row.experiment.clone());
    let mut entries: Vec<Memory> = settled.iter().filter_map(|(name, rows)| settlement(name, rows)).collect();
    entries.extend(state.proposals_written_after(bookmark.through).await?.iter().map(bet));
    for transcript in state.transcripts_ended_after(bookmark.through).await? {
        entries.push(conversation(&transcript, &state.turns(&transcript.id).await?));
    }
    let withdrawn = experiments.iter().filter(|name| !settled.contains_key(*name));
    let withdrawn: Vec<MemoryId> = withdrawn.map(|name| id(ArchiveKind::Settlement, name)).collect();
    if entries.is_empty() && withdrawn.is_empty() {
        return Ok((entries, None));
    }

    let ids: Vec<&str> = entries.iter().map(|entry| &entry.id).chain(&withdrawn).map(|id| &**id).collect();
    let stored: HashMap<MemoryId, Memory> =
        state.get_many::<Memory>(&ids).await?.into_iter().map(|entry| (entry.id.clone(), entry)).collect();
    entries.extend(withdrawn.iter().filter_map(|id| stored.get(id)).map(|entry| Memory {
        status: MemoryStatus::Retired,
        cause: "the settlement was withdrawn".into(),
        ..entry.clone()
    }));
    let changed = entries.into_iter().filter_map(|entry| {
        let old = stored.get(&entry.id);
        entry.after(old)
    });
    Ok((changed.collect(), Some(Bookmark { through: state.seq(), ..bookmark })))
}

fn entry(kind: ArchiveKind, name: &str, title: String, text: String) -> Memory {
    Memory { kind: Some(kind), ..Memory::new(id(kind, name), Layer::Archive, title, text) }
}

fn settlement(name: &ExperimentId, rows: &[Settlement]) -> Option<Memory> {
    let rows = rows.iter().sorted_by_key(|row| (!row.is_primary, &row.metric, &row.variant)).collect_vec();
    let first = rows.first()?;
    let results = rows.iter().filter(|row| row.metric == first.metric).map(|row| row.result).unique().join(" and ");
    let place = first.game.as_ref().map(|game| format!(" in {game}")).unwrap_or_default();
    let change = first.lever.as_ref().zip(first.r#move).map(|(lever, way)| format!(", {lever} {way}"));
    let title = format!("Experiment {name}{place}{}: {results} on {}", change.unwrap_or_default(), first.metric);
    Some(Memory {
        scope: first.game.as_ref().map(ToString::to_string),
        lever: first.lever.clone(),
        r#move: first.r#move,
        metric: Some(first.metric.clone()),
        date: first.end_date,
        cause: if first.version > 1 { "restated" } else { "settled" }.into(),
        ..entry(ArchiveKind::Settlement, name, title, rows.iter().map(|row| result_line(row)).join("\n"))
    })
}

fn result_line(row: &Settlement) -> String {
    let interval = row.lift_low.zip(row.lift_high);
    let parts = [
        Some(row.result.to_string()),
        row.reason.clone(),
        row.lift.map(|lift| format!("lift {}", format::lift(lift))),
        interval.map(|(low, high)| format!("from {} to {}", format::lift(low), format::lift(high))),
        row.decision.filter(|_| row.is_primary).map(|decision| format!("decision {decision}")),
    ];
    format!("- {}, {} against {}: {}", row.metric, row.variant, row.control, parts.into_iter().flatten().join(", "))
}

fn bet(bet: &Proposal) -> Memory {
    let standing = bet.verdict.map_or_else(|| bet.state.to_string(), |verdict| verdict.to_string());
    let title =
        format!("Bet on {}, {} {}, {}: {} ({standing})", bet.game, bet.lever, bet.r#move, bet.target, bet.change);
    let (low, high) = (format::lift(bet.low), format::lift(bet.high));
    let reviews = bet.reviews.iter().map(|review| {
        let note = review.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        Some(format!("Review by {}, {}{note}", review.by, review.state))
    });
    let lines = [
        Some(bet.reason.clone()),
        Some(format!("{} by {} predicted {low} to {high} on {}.", bet.id, bet.author, bet.metric)),
        bet.objection.as_ref().map(|objection| format!("Objection: {objection}")),
        bet.experiment.as_ref().map(|experiment| format!("Experiment: {experiment}")),
        bet.lift.map(|lift| format!("Measured: {}", format::lift(lift))),
        bet.verdict_note.clone(),
    ];
    Memory {
        scope: Some(bet.game.to_string()),
        lever: Some(bet.lever.clone()),
        r#move: Some(bet.r#move),
        metric: Some(bet.metric.clone()),
        date: Some(bet.date),
        cause: format!("the bet is {standing}"),
        ..entry(ArchiveKind::Bet, &bet.id, title, lines.into_iter().chain(reviews).flatten().join("\n"))
    }
}

/// Only what the model wrote, conclusions first. Its prompts and its tools' results are on record elsewhere.
fn conversation(transcript: &Transcript, turns: &[Turn]) -> Memory {
    let replies = turns.iter().rev().filter(|turn| turn.kind == TurnKind::Reply);
    let said = replies.flat_map(|turn| {
        let calls = turn.calls.iter().map(|call| format!("{} {}", call.tool, call.arguments));
        calls.chain([turn.text.clone()])
    });
    let text = transcript.note.iter().cloned().chain(said).filter(|text| !text.is_empty()).join("\n\n");
    let title = format!("Conversation of {}: {} ({})", transcript.date, transcript.title, transcript.state);
    Memory {
        date: Some(transcript.date),
        cause: format!("the conversation with {} ended", transcript.model),
        ..entry(ArchiveKind::Transcript, &transcript.id, title, format::clip(&text, CONVERSATION_CHARACTERS))
    }
}
