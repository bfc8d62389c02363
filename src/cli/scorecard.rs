//! `reckon scorecard`.

use super::Invocation;
use super::output::{self, maybe};
use crate::bets::{self, Gain, Scorecard, TrackRecord};
use crate::domain::format::{counted, figure, lift, percent};
use crate::error::Result;

/// Show the track record of bets by author, lever and game, and what shipped changes have gained
#[derive(clap::Args)]
#[command(after_help = "\
Honest 80% intervals cover 80% of measured lifts. Skill compares their interval score with that of a
forecast from history alone: 0% is no better, so a wide interval earns nothing.")]
pub struct Args {}

pub async fn run(_args: Args, invocation: &Invocation) -> Result<()> {
    let workspace = invocation.workspace().await?;
    let scorecard = bets::scorecard(&workspace, &workspace.ledger.state().await?).await?;
    invocation.print(&scorecard, || text(&scorecard))
}

fn text(card: &Scorecard) -> String {
    let mut parts = vec![format!("All bets: {}.", summary(&card.overall))];
    if card.overall.settled > 0 {
        parts.extend([
            records("author", &card.by_author),
            records("lever", &card.by_lever),
            records("game", &card.by_game),
        ]);
    }
    if !card.gains.is_empty() {
        let row = |gain: &Gain| {
            vec![
                gain.metric.clone(),
                gain.shipped.to_string(),
                gain.games.to_string(),
                lift(gain.measured),
                lift(gain.shrunk),
            ]
        };
        let table = output::table(&["metric", "shipped", "games", "measured", "shrunk"], card.gains.iter().map(row));
        parts.push(format!("Total gain from experiments decided `ship`, in the average game:\n{table}"));
    }
    parts.join("\n\n")
}

fn records(group: &str, records: &[TrackRecord]) -> String {
    let row = |record: &TrackRecord| {
        let counts = [record.settled, record.confirmed, record.falsified, record.inconclusive, record.void];
        let scores = [record.interval_score, record.history_score].map(|score| maybe(score, |score| figure(score, 3)));
        let mut cells = vec![record.name.clone()];
        cells.extend(counts.map(|count| count.to_string()));
        cells.extend([maybe(record.coverage, percent)].into_iter().chain(scores).chain([maybe(record.skill, lift)]));
        cells
    };
    let header =
        [group, "settled", "confirmed", "falsified", "inconclusive", "void", "coverage", "score", "history", "skill"];
    output::table(&header, records.iter().map(row))
}

pub(super) fn summary(record: &TrackRecord) -> String {
    let TrackRecord { settled, confirmed, falsified, covered, scored, .. } = *record;
    if settled == 0 {
        return "none settled yet".into();
    }
    let skill = record.skill.map(|skill| format!("; skill against history {}", lift(skill))).unwrap_or_default();
    format!(
        "{settled} settled, {confirmed} confirmed, {falsified} falsified; {covered} of {} covered{skill}",
        counted(scored, "interval")
    )
}
