//! Dividing a series into runs of days at one level.

use std::ops::Range;

use itertools::Itertools;

use super::noise::Noise;
use super::track::Day;

/// What a cut must save in chi-squared: about three standard errors. Whether it is real is tested later.
const PENALTY: f64 = 10.0;
/// A run this short, after which the series is back where it was, is a passing event such as a holiday.
const LONGEST_EXCURSION: usize = 7;

/// Weighted sums over some days.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sums {
    pub weight: f64,
    total: f64,
}

impl Sums {
    pub fn of(days: &[Day], noise: Noise) -> Self {
        days.iter().fold(Self::default(), |sums, day| sums.and(day, noise))
    }

    fn and(self, day: &Day, noise: Noise) -> Self {
        let weight = noise.variance(day).recip();
        Self { weight: self.weight + weight, total: self.total + weight * day.value }
    }

    pub fn mean(self) -> f64 {
        self.total / self.weight
    }

    /// The chi-squared that giving these days a mean of their own saves, against a level of 1.
    pub fn saving(self) -> f64 {
        (self.total - self.weight).powi(2) / self.weight
    }
}

/// Removes the days of passing events, and gives the cuts between the runs that are left.
pub(super) fn without_excursions(days: &mut Vec<Day>, noise: Noise) -> Vec<usize> {
    loop {
        let cuts = cuts(days, noise);
        let level = |run: &Range<usize>| Sums::of(&days[run.clone()], noise).mean();
        let excursion = runs(&cuts, days.len()).into_iter().tuple_windows().find(|(before, run, after)| {
            let is_back = (level(after) - level(before)).abs() < 0.3 * (level(run) - level(before)).abs();
            run.len() <= LONGEST_EXCURSION && run.len() <= before.len() && is_back
        });
        match excursion {
            Some((_, run, _)) => drop(days.drain(run)),
            None => return cuts,
        }
    }
}

pub(super) fn runs(cuts: &[usize], days: usize) -> Vec<Range<usize>> {
    itertools::chain!([0], cuts.iter().copied(), [days]).tuple_windows().map(|(start, end)| start..end).collect()
}

/// Optimal partitioning (Jackson et al. 2005): the cuts that save the most, each at the price of [`PENALTY`].
fn cuts(days: &[Day], noise: Noise) -> Vec<usize> {
    let mut sums = vec![Sums::default()];
    // For each count of days: the most that can be saved, and where the last run then begins.
    let mut best = vec![(0.0, 0)];
    for (index, day) in days.iter().enumerate() {
        let all = sums[index].and(day, noise);
        let mut choice = (f64::NEG_INFINITY, 0);
        for start in 0..=index {
            let run = Sums { weight: all.weight - sums[start].weight, total: all.total - sums[start].total };
            let saved = best[start].0 + run.saving() - PENALTY;
            if saved > choice.0 {
                choice = (saved, start);
            }
        }
        sums.push(all);
        best.push(choice);
    }
    let starts = std::iter::successors(Some(best[days.len()].1), |start| Some(best[*start].1));
    starts.take_while(|start| *start > 0).sorted().collect()
}
