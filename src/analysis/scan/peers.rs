//! Peers as controls: taking out of a series what its peers did on the same day.

use std::collections::BTreeMap;

use super::noise::Noise;
use super::track::{Day, Track};
use crate::domain::Date;

/// The median of fewer peers follows any one of them that has a problem of its own.
pub(super) const ENOUGH_PEERS: usize = 3;
/// A control under this share of its usual value is an outage, and dividing by it would magnify noise.
const LEAST_CONTROL: f64 = 0.1;

/// Controls the tracks of `group` by the other `members`. The control applies on every day if that
/// makes the series quieter, and otherwise only on days of a shared event.
pub(super) fn control(tracks: &mut [Track], group: usize, members: &[usize]) {
    if members.len() < 2 || members.iter().all(|index| tracks[*index].group != group) {
        return;
    }
    let mut by_date: BTreeMap<Date, Vec<f64>> = BTreeMap::new();
    for day in members.iter().flat_map(|index| &tracks[*index].days) {
        by_date.entry(day.date).or_default().push(day.raw);
    }
    by_date.values_mut().for_each(|values| values.sort_unstable_by(f64::total_cmp));
    for index in members {
        let track = &mut tracks[*index];
        if track.group == group {
            let common = |day: &Day| by_date.get(&day.date).and_then(|values| median_of_others(values, day.raw));
            let controls: Vec<f64> =
                track.days.iter().map(|day| common(day).unwrap_or(1.0).max(LEAST_CONTROL)).collect();
            apply(&mut track.days, &controls, members.len() - 1);
        }
    }
}

fn apply(days: &mut [Day], controls: &[f64], peers: usize) {
    let spread = |value: fn(f64, f64) -> f64| {
        let changed = days.iter().zip(controls).map(|(day, control)| Day { value: value(day.raw, *control), ..*day });
        Noise::of(&changed.collect::<Vec<_>>(), None).map_or(f64::INFINITY, |noise| noise.spread())
    };
    let own = spread(|raw, _| raw);
    let always = peers >= ENOUGH_PEERS && spread(|raw, control| raw / control) < own;
    let common = if always { 0.0 } else { spread(|_, control| control) };
    let mut yesterday = 1.0;
    for (day, control) in days.iter_mut().zip(controls) {
        let theirs = control - 1.0;
        let goes_along = |mine: f64| mine * theirs > 0.0 && mine.abs() > 2.0 * own;
        // A fall of its own can hide the series' part in an event. So several peers that agree are
        // proof enough, and beside a single peer its move also counts from where it stood.
        let is_shared = goes_along(day.raw - 1.0) || goes_along(if peers > 1 { theirs } else { day.raw - yesterday });
        if always || (is_shared && theirs.abs() > 3.0 * common) {
            day.value = day.raw / control;
        }
        yesterday = day.value;
    }
}

/// The median of `sorted` without one value that equals `own`. Of just two others, it is the move that both made.
pub(super) fn median_of_others(sorted: &[f64], own: f64) -> Option<f64> {
    let (place, others) = (sorted.partition_point(|value| *value < own), sorted.len().checked_sub(1)?);
    let other = |rank: usize| sorted.get(rank + usize::from(rank >= place));
    let (low, high) = (*other(others.checked_sub(1)? / 2)?, *other(others / 2)?);
    Some(if others == 2 { 1.0_f64.clamp(low, high) } else { low.midpoint(high) })
}
