//! A report, its columns and each of its open games are expected every day once they have been published.

use super::history::{Game, History, PLAYERS};
use crate::config::Config;
use crate::domain::{Date, GameId, Source, add_days};
use crate::intake::fault::{Fault, Nature};
use crate::intake::offered::Offered;

/// The baseline that a waived absence resets: the game is not expected again until it has reported.
const PRESENCE: &str = "game";

pub(super) fn sources_and_games(config: &Config, offered: &Offered, tier: &History, tiers: &[History]) -> Vec<Fault> {
    let History { source, date, .. } = *tier;
    let absent = tier.games.iter().filter(|(id, game)| !game.reports_on(date) && config.is_open(id, date));
    let absent = absent.filter(|(id, _)| !is_idle(tiers, id));
    let absent: Vec<_> = absent.filter_map(|(id, game)| Some((id, last_expected(tier, tiers, id, game)?))).collect();
    let excusing =
        |fault: Fault| absent.iter().fold(fault.in_source(source), |all, (id, _)| all.resetting(date, id, PRESENCE));

    if tier.tonight().next().is_none() {
        let (rule, message, advice) = match (offered.table(source), absent.iter().map(|(_, last)| last).max()) {
            _ if offered.damaged.contains(&source) => return Vec::new(),
            (None, None) => return Vec::new(),
            (Some(_), None) if tier.games.keys().any(|id| !config.is_open(id, date)) => return Vec::new(),
            (None, Some(last)) => (
                "missing_source",
                format!("the {source} report is missing; it was last published for {last}"),
                "add its file, or waive this rule if the report has ended",
            ),
            (Some(_), _) => (
                "missing_day",
                format!("no rows for {date}, the batch's own date"),
                "export the report again, and check that it is in the right day's folder",
            ),
        };
        return vec![excusing(Fault::new(Nature::Suspect, rule, message, advice))];
    }

    let mut missing: Vec<_> = absent.iter().map(|&(id, last)| (id, format!("reported on {last}"))).collect();
    if source == Source::Games {
        for (other, id) in reported_only_elsewhere(config, tier, tiers) {
            if missing.iter().all(|(known, _)| *known != id) {
                missing.push((id, format!("has players in {other}")));
            }
        }
    }
    let fault = |(id, why): (&GameId, String)| {
        let advice = "add its rows; if it has closed or was renamed, set `closed` or `aliases` under [games.<name>]";
        let fault = Fault::new(Nature::Suspect, "missing_game", format!("no row for \"{id}\", which {why}"), advice);
        fault.in_source(source).in_game(id.clone()).resetting(date, id, PRESENCE)
    };
    missing.into_iter().map(fault).chain(arrivals_and_departures(config, tier)).collect()
}

/// A game that `games` shows with no players has no placement or level to report.
fn is_idle(tiers: &[History], id: &GameId) -> bool {
    let games = tiers.iter().filter(|tier| tier.source == Source::Games);
    games.flat_map(History::tonight).any(|(game, _, day)| game == id && day.total(PLAYERS) == Some(0.0))
}

/// The game's last day, if that makes it expected. Imported history may hold games that have closed,
/// so it does that only if it reaches the day before, or if another report shows the game alive.
fn last_expected(tier: &History, tiers: &[History], id: &GameId, game: &Game) -> Option<Date> {
    let is_alive =
        tiers.iter().filter_map(|other| other.games.get(id)).any(|game| game.offered.contains_key(&tier.date));
    let imported = game.offered.keys().next_back().copied().filter(|day| is_alive || *day == add_days(tier.date, -1));
    let last = imported.max(game.published.range(..tier.date).next_back().map(|(day, _)| *day))?;
    (last >= tier.counts_from(id, PRESENCE, tier.date)).then_some(last)
}

fn reported_only_elsewhere<'a>(config: &Config, games: &History, tiers: &'a [History]) -> Vec<(Source, &'a GameId)> {
    let is_lacking = |id: &GameId| {
        !games.games.get(id).is_some_and(|game| game.reports_on(games.date))
            && config.is_open(id, games.date)
            && games.counts_from(id, PRESENCE, games.date) == Date::MIN
    };
    let reported = tiers.iter().flat_map(|tier| tier.tonight().map(|(id, _, day)| (tier.source, id, day)));
    let lacking = reported.filter(|(_, id, day)| day.total(PLAYERS) > Some(0.0) && is_lacking(id));
    lacking.map(|(source, id, _)| (source, id)).collect()
}

/// Warns of a name that nobody announced, and of a game whose imported history stops short.
fn arrivals_and_departures<'a>(config: &'a Config, tier: &'a History) -> impl Iterator<Item = Fault> + 'a {
    let has_history = tier.games.values().any(|game| !game.published.is_empty());
    tier.games.iter().filter(|(_, game)| game.published.is_empty()).filter_map(move |(id, game)| {
        let last = *game.offered.keys().next_back()?;
        let (rule, message, advice) = if last < add_days(tier.date, -1) && config.is_open(id, tier.date) {
            let advice = "if it has closed, set `closed` under [games.<name>]; otherwise it is expected from now on";
            ("game_stopped", format!("\"{id}\" has no rows after {last}"), advice)
        } else if has_history && !config.games.contains_key(id) {
            let advice = "if this is another name for a game, add it to that game's `aliases`";
            ("new_game", format!("\"{id}\" is new, and is expected every day from now on"), advice)
        } else {
            return None;
        };
        Some(Fault::new(Nature::Warning, rule, message, advice).in_source(tier.source).in_game(id.clone()))
    })
}

pub(super) fn columns(offered: &Offered, tier: &History) -> Vec<Fault> {
    let rows: Vec<usize> = tier.tonight().flat_map(|(.., day)| &day.rows).copied().collect();
    let Some(table) = offered.table(tier.source).filter(|_| !rows.is_empty()) else { return Vec::new() };
    let fault = |(name, known): &(String, usize)| {
        let is_figure = tier.fields.iter().any(|field| field.name == name);
        let advice = "restore it, map its new name under [sources], or waive this rule if it is gone for good";
        let (nature, rule, message) = match table.column_by_name(name) {
            None => (Nature::Suspect, "missing_column", format!("the column {name} is missing; the last batch had it")),
            Some(cells)
                if is_figure
                    && !offered.damaged.contains(&tier.source)
                    && rows.iter().all(|&row| cells.is_null(row)) =>
            {
                // One unknown cell is only that, even where it is the whole column.
                let nature = if rows.len().min(*known) > 1 { Nature::Suspect } else { Nature::Warning };
                (nature, "empty_column", format!("the column {name} has no values; the last batch had them"))
            }
            Some(_) => return None,
        };
        Some(Fault::new(nature, rule, message, advice).in_source(tier.source))
    };
    let mut faults: Vec<_> = tier.columns.iter().filter(|(_, known)| *known > 0).filter_map(fault).collect();
    if !offered.damaged.contains(&tier.source) {
        faults.extend(empty_in_some_games(tier));
    }
    faults
}

/// Warns where one game has lost a column that others still fill.
fn empty_in_some_games(tier: &History) -> impl Iterator<Item = Fault> {
    let is_filled = |(field, _): &(usize, _)| tier.tonight().any(|(.., day)| day.total(*field).is_some());
    tier.fields.iter().enumerate().filter(is_filled).flat_map(move |(field, column)| {
        tier.tonight().filter(move |(.., day)| day.total(field).is_none()).filter_map(move |(id, game, day)| {
            let (last, _) = *game.earlier(tier.date).first().filter(|(_, day)| day.total(field).is_some())?;
            let message = format!("\"{id}\" has no {}, which it had on {last}", column.name);
            let fault =
                Fault::new(Nature::Warning, "empty_column", message, "deliver corrected files once it is known");
            Some(fault.in_source(tier.source).in_game(id.clone()).at(day.rows.clone()))
        })
    })
}
