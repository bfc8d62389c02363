//! From a series' runs to its steps, and the days on which each may have begun.

use std::ops::Range;

use itertools::Itertools;

use super::noise::{Noise, differences};
use super::segments::{Sums, runs};
use super::track::Day;
use super::{Line, Step, mean, median};
use crate::domain::{Date, Move, add_days};

/// Cuts the same way that are no more than this many days apart are one staged rollout.
const RAMP_DAYS: usize = 3;
/// A rollout begins on the first day that shows this much of it.
const RAMP_START: f64 = 0.15;
/// A step is still with us while this much of it is; an experiment on its cure mends half.
const LASTING: f64 = 0.3;
/// A level that has held no longer than this may be a promotion or an experiment, whose end is no step.
const LONGEST_BOOST: usize = 14;

pub(super) fn sign(way: Move) -> f64 {
    if way == Move::Up { 1.0 } else { -1.0 }
}

impl Line<'_> {
    /// The abrupt moves this way, of at least the size `least`, that began since `earliest` and have not been undone.
    pub fn steps(&self, way: Move, earliest: Date, least: f64) -> Vec<Step> {
        let (days, Some(noise)) = (&self.track.days, self.track.noise) else { return Vec::new() };
        let runs = runs(&self.track.cuts, days.len());
        let levels = runs.iter().map(|run| sign(way) * Sums::of(&days[run.clone()], noise).mean()).collect_vec();
        let rises = |run: usize| levels.get(run).is_some_and(|level| *level > levels[run - 1]);
        let goes_on = |run: usize| run > 0 && rises(run) && runs[run].len() <= RAMP_DAYS && rises(run + 1);

        let step = |first: usize| {
            let last = (first..).find(|run| !goes_on(*run))?;
            let (from, rise) = (levels[first - 1], levels[last] - levels[first - 1]);
            let begun = &runs[(first..=last).find(|run| levels[*run] - from >= RAMP_START * rise)?];
            let (at, end) = (begun.start, runs[last].end);
            if days[at].date < earliest || levels.last()? - from < LASTING * rise {
                return None;
            }
            let usual = median(days[..at].iter().map(|day| sign(way) * day.value))?;
            let from = if runs[first - 1].len() <= LONGEST_BOOST { from.max(usual) } else { from };
            let before = self.before(at)?;
            let step = self.contrast(before.clone(), at..end, way, levels[last] - from)?;
            (step.size >= least && is_abrupt(days, &before, at..end, way))
                .then(|| Step { onsets: onsets(&days[before.start..begun.end], noise), ..step })
        };
        (1..runs.len()).filter(|run| rises(*run) && !goes_on(run - 1)).filter_map(step).collect()
    }

    /// How far it moved this way from a day that something else has singled out.
    pub fn step_at(&self, onset: Date, way: Move) -> Option<Step> {
        let days = &self.track.days;
        let at = days.partition_point(|day| day.date < onset);
        let end = self.track.cuts.iter().copied().find(|cut| *cut > at + RAMP_DAYS).unwrap_or(days.len());
        self.contrast(self.before(at)?, at..end, way, f64::INFINITY)
    }

    /// The days to compare with: up to four weeks of one run, and at least a week.
    fn before(&self, at: usize) -> Option<Range<usize>> {
        let latest = at.checked_sub(7)?;
        let cut = self.track.cuts.iter().copied().rfind(|cut| *cut <= latest);
        Some(cut.unwrap_or_default().max(at.saturating_sub(28))..at)
    }
}

/// Whether the step is more than the series' drift, and also shows against the same weekdays.
fn is_abrupt(days: &[Day], before: &Range<usize>, after: Range<usize>, way: Move) -> bool {
    let check = || {
        let (before, after) = (&days[before.clone()], &days[after]);
        let level = |days: &[Day]| mean(days.iter().map(|day| day.value));
        let rise = sign(way) * (level(after)? - level(before)?);
        let weekly_drift = median(differences(days, 7, Some(after.first()?.date))).unwrap_or_default();
        let apart = (after.last()?.date - before.first()?.date).num_days() as f64 / 2.0;
        let against_weekday = after.iter().filter_map(|day| {
            let same = before.iter().filter(|other| (day.date - other.date).num_days() % 7 == 0);
            Some(sign(way) * (day.value - mean(same.map(|other| other.value))?))
        });
        Some(sign(way) * weekly_drift / 7.0 * apart < rise / 2.0 && mean(against_weekday).unwrap_or(rise) > rise / 2.0)
    };
    check().unwrap_or_default()
}

/// The likelihood of each day as the first at a new level. Days with no figure share that of the next one.
fn onsets(days: &[Day], noise: Noise) -> Vec<(Date, f64)> {
    // Tempered, since the noise is only estimated and its tails are heavier than a normal's.
    const TEMPER: f64 = 3.0;
    let saving = |at: usize| Sums::of(&days[..at], noise).saving() + Sums::of(&days[at..], noise).saving();
    let savings = (1..days.len()).map(saving).collect_vec();
    let best = savings.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let dates = days.iter().tuple_windows().zip(savings).flat_map(|((last, first), saving)| {
        let gap = add_days(last.date, 1).iter_days().take_while(|date| *date <= first.date);
        gap.map(move |date| (date, ((saving - best) / TEMPER).exp()))
    });
    dates.filter(|(_, likelihood)| *likelihood > 0.01).collect()
}
