//! A file cut at the end of a line still parses. What shows is that busy levels or placements are gone.

use itertools::Itertools;

use super::history::{Day, History, PLAYERS};
use crate::config::Config;
use crate::domain::format::{clip, counted};
use crate::domain::{Date, GameId, Source};
use crate::intake::fault::{Fault, Nature};

/// With this many players expected, a day with none has a chance of e⁻¹⁰.
const BUSY_PLAYERS: f64 = 10.0;
const STEADY_DAYS: usize = 7;
/// Fewer rows than this, or a smaller share, may have been taken out of the game on purpose.
const LEAST_ROWS: usize = 3;
const LEAST_SHARE: f64 = 0.25;
/// Rows that are gone from the very end of a file, and from nowhere else, need only be this many.
const LEAST_LAST_ROWS: usize = 2;

struct Loss<'a> {
    game: &'a GameId,
    gone: Vec<&'a str>,
    /// Those that are gone, less any that are new: renaming loses nothing.
    net: usize,
    had: usize,
    /// Whether they all came after the rows that are left.
    were_last: bool,
}

pub(super) fn cut_off(config: &Config, tier: &History, tiers: &[History]) -> Vec<Fault> {
    let Some(subject) = tier.source.key().get(2) else { return Vec::new() };
    let (mut losses, mut had) = (Vec::new(), 0);
    for (game, days, today) in tier.tonight() {
        let from = tier.counts_from(game, subject, tier.date);
        let earlier =
            days.earlier(tier.date).into_iter().filter(|(date, _)| *date >= from).take(STEADY_DAYS).collect_vec();
        had += earlier.first().map_or(0, |(_, day)| day.rows.len());
        losses.extend(loss(game, today, &earlier));
    }
    let is_large = |lost: usize, had: usize| lost >= LEAST_ROWS && lost as f64 >= LEAST_SHARE * had as f64;
    let last_game = tier.tonight().max_by_key(|(.., day)| day.rows.last()).map(|(game, ..)| game);
    let ends_early =
        matches!(&losses[..], [loss] if Some(loss.game) == last_game && loss.were_last && loss.net >= LEAST_LAST_ROWS);
    let is_short = ends_early || is_large(losses.iter().map(|loss| loss.net).sum(), had);

    // Placements that add up to the game's players are all there, however few they are.
    let games = tiers.iter().find(|other| other.source == Source::Games);
    let adds_up = tier.source == Source::Placements && !config.checks.placements_overlap;
    let is_reconciled = |game| adds_up && games.is_some_and(|games| games.tonight().any(|(id, ..)| id == game));
    let fault = |Loss { game, gone, net, had, .. }| {
        let (count, names) = (counted(Vec::len(&gone), subject), clip(&gone.iter().take(20).join(", "), 80));
        let message = format!("\"{game}\" has no row for {count} that had players every day: {names}");
        let fault = if (is_short || is_large(net, had)) && !is_reconciled(game) {
            let advice = "export the whole file again, or waive this rule if they were taken out of the game";
            Fault::new(Nature::Suspect, "cut_off", format!("the file looks cut off: {message}"), advice)
        } else {
            Fault::new(Nature::Warning, "missing_rows", message, "check that they were taken out on purpose")
        };
        fault.in_source(tier.source).in_game(game.clone()).resetting(tier.date, game, subject)
    };
    losses.into_iter().map(fault).collect()
}

fn loss<'a>(game: &'a GameId, today: &Day, earlier: &[(Date, &'a Day)]) -> Option<Loss<'a>> {
    let order = earlier.first()?.1.subjects().collect_vec();
    let had = order.len();
    let fewer = had.checked_sub(today.rows.len()).filter(|fewer| *fewer > 0)?;
    let (today, earlier) = (today.by_subject(), earlier.iter().map(|(_, day)| day.by_subject()).collect_vec());
    let players = |figures: Option<&Vec<Option<f64>>>| figures.and_then(|all| *all.get(PLAYERS)?).unwrap_or(0.0);

    // When traffic falls, thin levels empty by themselves.
    let previous = earlier.first()?;
    let then: f64 = today.keys().map(|name| players(previous.get(name))).sum();
    let traffic = (today.values().map(|figures| players(Some(figures))).sum::<f64>() / then).min(1.0);
    let is_busy = |name: &&str| earlier.iter().all(|day| players(day.get(name)) * traffic >= BUSY_PLAYERS);
    let gone = order.iter().copied().filter(|name| !today.contains_key(name)).filter(is_busy).collect_vec();
    let were_last = order.iter().skip_while(|name| gone.first() != Some(name)).all(|name| !today.contains_key(name));
    (!gone.is_empty()).then(|| Loss { game, net: gone.len().min(fewer), gone, had, were_last })
}
