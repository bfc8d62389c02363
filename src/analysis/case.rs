//! One game's signals, as the analysts turn them into causes.

use itertools::Itertools;

use super::cause::Cause;
use super::figure::Figure;
use super::readings::{DIFFICULTY, Readings};
use super::scan::{Line, Step};
use super::signals::{Signal, worse};
use crate::domain::{Change, Date, GameId, add_days};
use crate::ledger::findings::FindingKind;
use crate::metrics::Kind;

/// One look, on a day that another series chose, needs no correction for a search.
const CONFIRMING_P: f64 = 0.01;
/// A player's share of a metric other than retention, head count and the north star counts as this much of a player.
const SIDE_METRIC: f64 = 0.25;
/// Players who are lost stay lost, so head count goes on falling for days, to a few times the daily loss.
const COMPOUNDING: f64 = 4.0;
const AFTERMATH_DAYS: i64 = 14;

pub(super) struct Case<'a> {
    pub readings: &'a Readings,
    pub game: &'a GameId,
    pub changes: &'a [Change],
    /// Those that no analyst has taken yet.
    pub signals: Vec<Signal<'a>>,
    pub causes: Vec<Cause>,
}

impl<'a> Case<'a> {
    pub fn new(readings: &'a Readings, game: &'a GameId, changes: &'a [Change], signals: Vec<Signal<'a>>) -> Self {
        Self { readings, game, changes, signals, causes: Vec::new() }
    }

    pub fn take(&mut self, wanted: impl Fn(&Signal<'a>) -> bool) -> Vec<Signal<'a>> {
        self.signals.extract_if(.., |signal| wanted(signal)).collect()
    }

    /// The players a day that a signal costs, where its tier has no better measure.
    pub fn stake(&self, signal: &Signal<'_>) -> f64 {
        let (line, config) = (signal.line, &self.readings.config);
        let counts_players = ["retained", "players"].contains(&line.definition.numerator.as_str());
        if counts_players && line.definition.kind != Kind::Ratio {
            return signal.daily_gap();
        }
        let weight = if line.metric() == config.north_star { 1.0 } else { SIDE_METRIC };
        self.readings.players(line, &signal.step.after) * signal.step.size.min(1.0) * weight
    }

    /// How much worse the game's metric has been since `onset`, or since the day after, if it clearly has.
    pub fn harm_to(&self, metric: &str, onset: Date) -> Option<(Line<'a>, Step)> {
        let (line, way) = (self.readings.game_line(metric, self.game)?, worse(&self.readings.config, metric));
        let steps = [onset, add_days(onset, 1)].into_iter().filter_map(|onset| line.step_at(onset, way));
        let step = steps.min_by(|a, b| a.p_value.total_cmp(&b.p_value))?;
        (step.p_value < CONFIRMING_P).then_some((line, step))
    }

    /// Adds a cause, with what it has been seen to do to the north star or, failing that, should do.
    pub fn add(&mut self, mut cause: Cause) {
        let north_star = &self.readings.config.north_star;
        let harm = cause.onset().and_then(|onset| self.harm_to(north_star, onset));
        if let Some((line, step)) = harm.filter(|_| cause.loss.is_none()) {
            cause.loss = Some(step.size);
            cause.figures.extend(Figure::across(line, &step));
        } else if cause.kind == FindingKind::Regression {
            cause.loss = cause.loss.or(self.readings.share_of_retained(self.game, cause.stake));
        }
        self.causes.push(cause);
    }

    /// Adds one cause for each origin among these, named for the subject with the most players at stake.
    pub fn add_by_origin<'b>(&mut self, causes: impl IntoIterator<Item = (&'b Signal<'b>, Cause)>) {
        let mut origins: Vec<Cause> = Vec::new();
        for (signal, cause) in causes.into_iter().sorted_by(|a, b| b.1.stake.total_cmp(&a.1.stake)) {
            match origins.iter_mut().find(|origin| origin.shares_origin(signal)) {
                Some(origin) => {
                    origin.stake += cause.stake;
                    origin.also.extend(cause.subject);
                }
                None => origins.push(cause),
            }
        }
        origins.into_iter().for_each(|cause| self.add(cause));
    }

    /// The likelier causes before their likelier symptoms: how play goes, then the north star, and head count last.
    pub fn roots_first(&self, mut signals: Vec<Signal<'a>>) -> Vec<Signal<'a>> {
        signals.sort_by_key(|signal| {
            let depth = match signal.line.metric() {
                metric if metric == "entry_rate" || DIFFICULTY.contains(&metric) => 0,
                metric if metric == self.readings.config.north_star => 1,
                "retention" => 2,
                "ad_views" | "players" => 4,
                _ => 3,
            };
            (depth, signal.onset())
        });
        signals
    }

    /// Whether the signal is a symptom of a cause already found, whose stake is then at least the symptom's.
    pub fn absorb(&mut self, signal: &Signal<'_>) -> bool {
        let stake = self.stake(signal);
        let (is_retention, is_head_count) = (signal.line.metric() == "retention", signal.line.metric() == "players");
        let explains = |cause: &&mut Cause| {
            let Some(onset) = cause.onset() else { return false };
            if cause.kind == FindingKind::Mix && is_retention && 2.0 * cause.loss.unwrap_or_default() < signal.step.size
            {
                return false;
            }
            let is_after = (onset..=add_days(onset, AFTERMATH_DAYS)).contains(&signal.onset());
            let is_within_reach = match is_head_count {
                true => stake <= COMPOUNDING * cause.stake,
                false => stake <= cause.stake && !signal.blame.is_specific(),
            };
            signal.is_near(onset) || (is_after && is_within_reach)
        };
        let Some(cause) = self.causes.iter_mut().filter(explains).max_by(|a, b| a.stake.total_cmp(&b.stake)) else {
            return false;
        };
        if is_retention {
            cause.stake = cause.stake.max(stake);
        }
        true
    }
}

impl Readings {
    /// So many players a day as a share of those whom the game retains, if retention is the north star.
    pub fn share_of_retained(&self, game: &GameId, players: f64) -> Option<f64> {
        let line = self.game_line("retention", game).filter(|_| self.config.north_star == "retention")?;
        let week = add_days(self.date, -6)..=self.date;
        let retained = line.series.pooled(week.clone())? * line.daily_base(&week);
        (retained > 0.0).then(|| players / (players + retained))
    }
}
