//! Finding lasting steps in a panel's series, against their own past and against their peers.
//!
//! A level's peers are its game's other levels, a placement's are its game's other placements, and
//! a game's are the other games.

mod contrast;
mod noise;
mod peers;
mod segments;
mod steps;
mod track;

use std::ops::RangeInclusive;

use itertools::Itertools;
use statrs::statistics::{Data, OrderStatistics};

use self::noise::Noise;
use self::track::Track;
use crate::config::Config;
use crate::domain::{Date, GameId, Tier};
use crate::metrics::{Definition, Panel, Series};

/// A panel, ready to be asked about steps.
#[derive(Debug)]
pub(super) struct Scan {
    pub panel: Panel,
    pub tier: Tier,
    /// One for each series, in the same order.
    tracks: Vec<Track>,
    /// Sets of peers, by index. A track names its own.
    groups: Vec<Vec<usize>>,
    /// Each series' [`Noise::wander`], sorted.
    wanders: Vec<f64>,
}

/// One series of a [`Scan`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Line<'a> {
    pub definition: &'a Definition,
    pub series: &'a Series,
    pub tier: Tier,
    scan: &'a Scan,
    track: &'a Track,
}

/// A move in a series from one day on.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub onset: Date,
    /// The days on which it may have begun, each with its likelihood against the likeliest.
    pub onsets: Vec<(Date, f64)>,
    pub before: RangeInclusive<Date>,
    pub after: RangeInclusive<Date>,
    /// How far it went the way that was asked about, as a share of where it was, net of what its peers did.
    pub size: f64,
    /// One-sided, for this onset alone.
    pub p_value: f64,
}

impl Scan {
    pub fn new(panel: Panel, tier: Tier, config: &Config) -> Self {
        let mut groups = vec![(0..panel.series.len()).collect_vec()];
        let mut tracks = Vec::new();
        for siblings in panel.series.chunk_by(|a, b| a.game == b.game) {
            let group = if siblings.len() > 1 { groups.len() } else { 0 };
            groups.extend((group > 0).then(|| (tracks.len()..).take(siblings.len()).collect()));
            tracks.extend(siblings.iter().map(|series| Track::new(series, &panel.definition, group, config)));
        }
        for (group, members) in groups.iter().enumerate() {
            peers::control(&mut tracks, group, members);
        }
        tracks.iter_mut().for_each(Track::divide);
        let wanders = tracks.iter().filter_map(|track| Some(track.noise?.wander())).sorted_by(f64::total_cmp).collect();
        Self { panel, tier, tracks, groups, wanders }
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.lines_among(0..self.tracks.len())
    }

    pub fn lines_of<'a>(&'a self, game: &GameId) -> impl Iterator<Item = Line<'a>> + use<'a> {
        let series = &self.panel.series;
        self.lines_among(
            series.partition_point(|own| own.game < *game)..series.partition_point(|own| own.game <= *game),
        )
    }

    fn lines_among(&self, range: std::ops::Range<usize>) -> impl Iterator<Item = Line<'_>> {
        let (definition, tier) = (&self.panel.definition, self.tier);
        let pairs = self.panel.series[range.clone()].iter().zip(&self.tracks[range]);
        pairs.map(move |(series, track)| Line { definition, series, tier, scan: self, track })
    }
}

impl<'a> Line<'a> {
    pub fn game(&self) -> &'a GameId {
        &self.series.game
    }

    pub fn subject(&self) -> Option<&'a str> {
        self.series.subject.as_deref()
    }

    pub fn metric(&self) -> &'a str {
        &self.definition.name
    }

    /// Whether it has days enough for a step to be looked for.
    pub fn is_testable(&self) -> bool {
        self.track.noise.is_some()
    }

    /// Its denominator on an average one of these days.
    pub fn daily_base(&self, dates: &RangeInclusive<Date>) -> f64 {
        mean(self.series.between(dates.clone()).iter().map(|point| point.denominator)).unwrap_or_default()
    }

    /// Its relative change across another series' step, with its sign and with no control.
    pub fn change_across(&self, step: &Step) -> Option<f64> {
        self.track.raw_change(&step.before, &step.after)
    }

    /// How much the panel's other series wander, beyond chance. Its own figure would count its step as noise.
    fn others_wander(&self) -> f64 {
        let wanders = &self.scan.wanders;
        let middle = self.track.noise.and_then(|own| peers::median_of_others(wanders, own.wander()));
        middle.map_or(0.0, |wander| noise::beyond_chance(wander, wanders.len() - 1))
    }

    fn noise_around(&self, onset: Date) -> Option<Noise> {
        Noise::of(&self.track.days, Some(onset))
    }
}

pub(super) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    Some(Data::new(values.into_iter().collect_vec()).median()).filter(|median| median.is_finite())
}

/// The standard deviation of normal values whose distances from their centre are these.
pub(super) fn robust_spread(distances: impl IntoIterator<Item = f64>) -> Option<f64> {
    median(distances.into_iter().map(f64::abs)).map(|middle| 1.4826 * middle)
}

fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}
