//! Testing one step. Each rival account of it (a trend, the peers, few players) gives a size or a
//! score of its own, and the least of them counts.

use std::ops::{Range, RangeInclusive};

use itertools::Itertools;

use super::noise::Noise;
use super::peers::ENOUGH_PEERS;
use super::segments::Sums;
use super::steps::sign;
use super::track::{Day, Track};
use super::{Line, Step, median, robust_spread};
use crate::domain::{Date, Move};
use crate::stats::t_p_value;

/// One day alone may be a freak, so its score is marked down.
const LONE_DAY: f64 = 0.75;
/// A rival account is only a check on the plain contrast, so its score is marked up.
const RIVAL: f64 = 1.2;
/// How unequally games feel a shared event, as a share of it: where the peers are too few to show, and the bounds.
const UNEQUAL: (f64, f64, f64) = (0.2, 0.07, 0.3);
/// An even sample of this many peers gives their median, and keeps the cost linear in a game's levels.
const MOST_PEERS: usize = 100;

/// What the peers did across a step, where that is the way that it went.
#[derive(Default)]
struct Shared {
    size: f64,
    /// How far from that an unaffected series may lie.
    spread: f64,
    /// The standard error of `size`, where it rests on few siblings.
    error: f64,
}

impl Line<'_> {
    /// `most` caps the rise, on the track's scale.
    pub(super) fn contrast(&self, before: Range<usize>, after: Range<usize>, way: Move, most: f64) -> Option<Step> {
        let (old, new) = (self.track.days.get(before)?, self.track.days.get(after)?);
        let (before, after) = (old.first()?.date..=old.last()?.date, new.first()?.date..=new.last()?.date);
        let noise = self.noise_around(*after.start())?;
        let (from, to) = (Sums::of(old, noise), Sums::of(new, noise));
        let base = Some(from.mean()).filter(|level| *level > 0.0)?;
        let slow = 2.0 * noise.slow_variance(self.others_wander());
        let error = |variance: f64| (variance * self.track.inflation + slow).sqrt() / base;
        let plain_error = error(from.weight.recip() + to.weight.recip());

        let (own, shared) = (sign(way) * self.track.raw_change(&before, &after)?, self.shared(&before, &after, way));
        let net = (own - shared.size) / (1.0 + sign(way) * shared.size).max(0.1);
        let size = ((sign(way) * (to.mean() - base)).min(most) / base).min(net);
        let detrended =
            beside_a_trend(old, new, noise).map(|(rise, variance)| sign(way) * rise / base / error(variance));
        let rivals = [detrended, count_score(old, new).map(|score| score / noise.dispersion.sqrt())];
        let score = rivals.into_iter().flatten().fold(size / plain_error.hypot(shared.spread), |a, b| a.min(RIVAL * b));
        // Siblings that are few and small can miss a move that the whole game made.
        let score = if size < 3.0 * shared.error { 0.0 } else { score };

        let score = if new.len() == 1 { score * LONE_DAY } else { score };
        let p_value = if score > 0.0 { t_p_value(score, noise.freedom) / 2.0 } else { 1.0 };
        let onset = *after.start();
        Some(Step { onset, onsets: vec![(onset, 1.0)], before, after, size, p_value })
    }

    fn shared(&self, before: &RangeInclusive<Date>, after: &RangeInclusive<Date>, way: Move) -> Shared {
        let group = &self.scan.groups[self.track.group];
        let members = group.iter().step_by(group.len().div_ceil(MOST_PEERS)).map(|index| &self.scan.tracks[*index]);
        let peers = members.filter(|peer| !std::ptr::eq(*peer, self.track));
        let moves = peers.filter_map(|peer| Some((peer, sign(way) * peer.raw_change(before, after)?))).collect_vec();
        let Some(middle) = median(moves.iter().map(|(_, size)| *size)) else { return Shared::default() };
        let error = |peer: &Track| Some(Sums::of(peer.between(after), peer.noise?).weight.sqrt().recip());
        // An event is shared only if it moved all of a few peers. Otherwise those that moved have troubles of their own.
        let unmoved = moves.iter().filter(|(peer, size)| {
            moves.len() <= ENOUGH_PEERS
                && error(peer).is_some_and(|error| *size < middle / 4.0 && size + 3.0 * error < middle)
        });
        let (size, (guess, least, most)) = (unmoved.map(|(_, size)| *size).fold(middle, f64::min).max(0.0), UNEQUAL);
        let seen = robust_spread(moves.iter().map(|(_, size)| size - middle)).filter(|_| moves.len() > ENOUGH_PEERS);
        let are_few_siblings = self.track.group > 0 && moves.len() <= ENOUGH_PEERS && self.is_also_game_wide();
        let errors = moves.iter().filter(|_| are_few_siblings).filter_map(|(peer, _)| error(peer));
        Shared {
            size,
            spread: seen.map_or(guess * size, |seen| seen.clamp(least * size, most * size)),
            error: errors.reduce(f64::min).unwrap_or_default(),
        }
    }

    /// Whether the same move in every sibling is an everyday thing, and will be found for the whole game.
    fn is_also_game_wide(&self) -> bool {
        ["retention", "players", "play_seconds"].contains(&self.metric())
    }
}

/// The step and its variance, by weighted least squares with one slope through both sides.
fn beside_a_trend(old: &[Day], new: &[Day], noise: Noise) -> Option<(f64, f64)> {
    let origin = new.first()?.date;
    let time = |day: &Day| (day.date - origin).num_days() as f64;
    let (mut across, mut along) = (0.0, 0.0);
    let [(from, from_time), (to, to_time)] = [old, new].map(|days| {
        let sums = Sums::of(days, noise);
        let centre = days.iter().map(|day| time(day) / noise.variance(day)).sum::<f64>() / sums.weight;
        for day in days {
            across += (time(day) - centre) * (day.value - sums.mean()) / noise.variance(day);
            along += (time(day) - centre).powi(2) / noise.variance(day);
        }
        (sums, centre)
    });
    let apart = to_time - from_time;
    let variance = from.weight.recip() + to.weight.recip() + apart * apart / along;
    Some((to.mean() - from.mean() - across / along * apart, variance))
}

/// The root of the likelihood-ratio statistic for two shares, which holds where counts are too small to be normal.
fn count_score(old: &[Day], new: &[Day]) -> Option<f64> {
    let totals = |days: &[Day]| days.iter().filter_map(|day| day.counts).reduce(|a, b| (a.0 + b.0, a.1 + b.1));
    let likelihood = |(part, whole): (f64, f64)| -> f64 {
        [part, whole - part].iter().filter(|count| **count > 0.0).map(|count| count * (count / whole).ln()).sum()
    };
    let (a, b) = (totals(old)?, totals(new)?);
    Some((2.0 * (likelihood(a) + likelihood(b) - likelihood((a.0 + b.0, a.1 + b.1)))).max(0.0).sqrt())
}
