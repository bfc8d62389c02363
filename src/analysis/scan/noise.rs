//! How much a series moves when nothing has happened. It is read from differences between days,
//! which a step disturbs only where they cross it.

use super::track::Day;
use super::{mean, robust_spread};
use crate::domain::{Date, add_days};

/// Fewer pairs of consecutive days say too little.
const LEAST_PAIRS: usize = 6;
/// A difference beyond this many robust deviations is an event, not noise.
const OUTLIER: f64 = 4.0;
/// No day is taken to be surer than this share of its value.
const LEAST_SPREAD: f64 = 0.002;
/// With this many successes and as many failures a day, a share is close to normal.
const LARGE_COUNTS: f64 = 20.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Noise {
    /// Half the variance of a difference over one day, and over one week.
    daily: f64,
    weekly: f64,
    /// The mean of the days' sampling variances.
    sampling: f64,
    /// The share of the sampling variance that is believed. Figures that were smoothed or scaled up show less.
    pub dispersion: f64,
    pub freedom: f64,
}

impl Noise {
    /// Leaves out the differences that cross `onset`.
    pub fn of(days: &[Day], onset: Option<Date>) -> Option<Self> {
        let (daily, weekly) = (differences(days, 1, onset), differences(days, 7, onset));
        if daily.len() < LEAST_PAIRS {
            return None;
        }
        let sampling = mean(days.iter().map(|day| day.sampling))?;
        let freedom = 0.5 * (daily.len() + weekly.len()) as f64;
        let daily = half_variance(&daily, sampling)?;
        let weekly = half_variance(&weekly, sampling).filter(|_| weekly.len() >= LEAST_PAIRS).unwrap_or(daily);
        let rarer = mean(days.iter().filter_map(|day| day.counts).map(|(part, whole)| part.min(whole - part)));
        let is_normal = sampling > 0.0 && rarer.is_none_or(|count| count >= LARGE_COUNTS);
        let dispersion = if is_normal { (3.0 * daily.max(weekly) / sampling).clamp(0.25, 1.0) } else { 1.0 };
        Some(Self { daily, weekly, sampling, dispersion, freedom })
    }

    /// One day's variance: its own sampling noise, and whatever more the series has shown.
    pub fn variance(&self, day: &Day) -> f64 {
        let shown = self.daily.midpoint(self.weekly.min(2.0 * self.daily));
        self.dispersion * day.sampling + (shown - self.dispersion * self.sampling).max(LEAST_SPREAD.powi(2))
    }

    pub fn spread(&self) -> f64 {
        self.daily.sqrt()
    }

    /// About 1 where days are independent, and more where the series wanders.
    pub fn wander(&self) -> f64 {
        (self.weekly + LEAST_SPREAD.powi(2)) / (self.daily + LEAST_SPREAD.powi(2))
    }

    /// The variance of the slow part, which more days do not average away.
    pub fn slow_variance(&self, others_wander: f64) -> f64 {
        self.daily * beyond_chance(self.wander(), 1).max(others_wander)
    }
}

/// How far the median wander of so many series exceeds what independent days would show by chance.
pub(super) fn beyond_chance(wander: f64, series: usize) -> f64 {
    (wander - 1.0 - (0.8 / (series as f64).sqrt()).max(0.25)).max(0.0)
}

/// Each day's value less that of `lag` days before.
pub(super) fn differences(days: &[Day], lag: i64, onset: Option<Date>) -> Vec<f64> {
    let mut earlier = days.iter().peekable();
    let difference = |day: &Day| {
        let wanted = add_days(day.date, -lag);
        while earlier.next_if(|other| other.date < wanted).is_some() {}
        let other = earlier.peek().filter(|other| other.date == wanted)?;
        onset.is_none_or(|onset| onset <= wanted || day.date < onset).then_some(day.value - other.value)
    };
    days.iter().filter_map(difference).collect()
}

fn half_variance(differences: &[f64], sampling: f64) -> Option<f64> {
    let bound = OUTLIER * robust_spread(differences.iter().copied())?.max((2.0 * sampling).sqrt());
    mean(differences.iter().filter(|step| step.abs() <= bound).map(|step| step * step / 2.0))
}
