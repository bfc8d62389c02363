//! Experiments: those that test approved bets, and the team's own.

use itertools::Itertools;
use serde::Serialize;

use super::events::Event;
use super::game::{Dials, Game};
use super::{Effect, Portfolio, Treatment};
use crate::domain::{Change, Date, Experiment, ExperimentId, Move, ProposalId, Snapshot, add_days};

const ARMS: [&str; 2] = ["control", "treatment"];
/// The share of a day's players who join an experiment.
const ENROLLED: f64 = 0.5;
/// The share of those offered a game who enter it, while nothing has changed.
const ENTERING: f64 = 0.2;
const OWN_DAYS: i64 = 7;
const OWN_LEVERS: [(&str, Move); 3] = [("reward", Move::Up), ("onboarding", Move::Down), ("ad-load", Move::Down)];
const UNITS_PER_ARM: usize = 1_500;
/// The standard deviation of a player's play time, over its mean.
const PLAY_VARIATION: f64 = 1.2;

#[derive(Clone, Debug)]
pub(super) struct Trial {
    pub row: Experiment,
    pub treatment: Treatment,
    pub shipped: bool,
    game: usize,
    effects: Vec<Effect>,
    pub per_player: bool,
}

/// What is true of one arm's players.
#[derive(Clone, Copy)]
struct Arm {
    variant: &'static str,
    retention: f64,
    play_seconds: f64,
    entered: f64,
}

#[derive(Serialize)]
pub(super) struct Unit {
    experiment: ExperimentId,
    variant: &'static str,
    unit: String,
    retention: u8,
    play_seconds: u64,
    pre_play_seconds: u64,
    platform: &'static str,
}

impl Portfolio {
    /// Gives half of a game's players the treatment for `days` from `start`. None if the game is not here.
    pub fn test(
        &mut self,
        treatment: Treatment,
        start: Date,
        days: u32,
        proposal: Option<ProposalId>,
    ) -> Option<Experiment> {
        let game = self.games.iter().find(|game| game.id == treatment.game)?;
        let id = format!("bet-{:03}", self.trials.len() + 1);
        let mut trial = self.trial(id.into(), game, treatment, start, days.into());
        trial.row.proposal = proposal;
        let half = trial.effects.iter().map(|effect| effect.powf(0.5)).collect();
        let change = Change { experiment: Some(trial.row.experiment.clone()), ..self.logged(&trial, start, "Testing") };
        let row = trial.row.clone();
        self.events.push(Event { game: trial.game, days: start..=row.end_date, effects: half, change: Some(change) });
        self.trials.push(trial);
        Some(row)
    }

    /// Gives a tested treatment to every player from `date`. Does nothing for any other experiment, or twice.
    pub fn ship(&mut self, experiment: &ExperimentId, date: Date) {
        let found = self.trials.iter_mut().find(|trial| trial.row.experiment == *experiment && !trial.shipped);
        let Some(trial) = found else { return };
        trial.shipped = true;
        let trial = trial.clone();
        let change = Some(self.logged(&trial, date, "Shipped"));
        self.events.push(Event { game: trial.game, days: date..=Date::MAX, effects: trial.effects, change });
    }

    fn logged(&self, trial: &Trial, date: Date, verb: &str) -> Change {
        let Treatment { lever, r#move, target, .. } = &trial.treatment;
        let level = trial.effects.iter().find_map(|effect| match effect {
            Effect::ClearRate(level, _) => Some((level + 1).to_string()),
            _ => None,
        });
        Change {
            summary: format!("{verb}: {lever} {move}, {target}"),
            lever: Some(lever.clone()),
            r#move: Some(*r#move),
            level,
            ..self.change(trial.game, date, &mut self.chance((verb, &trial.row.experiment)))
        }
    }

    fn trial(&self, id: ExperimentId, game: &Game, treatment: Treatment, start: Date, days: i64) -> Trial {
        let row = Experiment {
            experiment: id,
            game: game.id.clone(),
            start_date: start,
            end_date: add_days(start, days.max(1) - 1),
            control: ARMS[0].into(),
            primary_metric: treatment.metric.clone(),
            split: None,
            lever: Some(treatment.lever.clone()),
            r#move: Some(treatment.r#move),
            proposal: None,
        };
        let effects = self.effects_of(game, &treatment, start);
        Trial { row, treatment, shipped: false, game: game.index, effects, per_player: false }
    }

    /// The experiments that run on `date`. The team's own are too small to show in the daily reports.
    pub(super) fn trials_on(&self, date: Date) -> Vec<Trial> {
        let running = self.trials.iter().filter(|trial| (trial.row.start_date..=trial.row.end_date).contains(&date));
        let own = (0..OWN_DAYS).rev().filter_map(|age| self.own_trial(add_days(date, -age)));
        running.cloned().chain(own).collect()
    }

    fn own_trial(&self, start: Date) -> Option<Trial> {
        let every = usize::try_from(self.scenario.experiment_every?).ok()?;
        let day = usize::try_from((start - self.scenario.start).num_days()).ok()?;
        let number = day.checked_div(every).filter(|_| day.is_multiple_of(every))?;
        let mut chance = self.chance(("own experiment", number));
        let game = self.games.get(chance.index(self.games.len().div_ceil(2))).filter(|game| game.is_open(start))?;
        let (lever, r#move) = OWN_LEVERS[chance.index(OWN_LEVERS.len())];
        let (target, metric) = (String::new(), "retention".into());
        let treatment = Treatment { game: game.id.clone(), lever: lever.into(), r#move, target, metric };
        let trial = self.trial(format!("exp-{:03}", number + 1).into(), game, treatment, start, OWN_DAYS);
        Some(Trial { per_player: number % 3 == 2, ..trial })
    }

    fn arms(&self, trial: &Trial) -> [Arm; 2] {
        let game = &self.games[trial.game];
        let mut dials = self.dials(game, add_days(trial.row.start_date, -1));
        let arm = |variant, dials: &Dials| Arm {
            variant,
            retention: game.retention(dials),
            play_seconds: game.play_seconds * (game.retention(dials) / game.retention(&Dials::new(game))).sqrt(),
            entered: ENTERING * game.entries(dials),
        };
        let control = arm(ARMS[0], &dials);
        trial.effects.iter().for_each(|effect| dials.turn(*effect));
        [control, arm(ARMS[1], &dials)]
    }

    /// Retention, play time and, if the primary metric is neither, the share who enter under that metric's name.
    pub(super) fn snapshots(&self, trial: &Trial, date: Date) -> Vec<Snapshot> {
        let experiment = &trial.row.experiment;
        let joining = (self.games[trial.game].players * ENROLLED) as u64;
        let snapshots = |arm: Arm| {
            let (mut players, mut retained, mut entered, mut played) = (0, 0, 0, 0.0);
            for day in trial.row.start_date.iter_days().take_while(|day| *day <= date) {
                let in_control = self.chance((experiment, day)).binomial(joining, 0.5);
                let joined = if arm.variant == ARMS[0] { in_control } else { joining - in_control };
                let mut chance = self.chance((experiment, arm.variant, day));
                players += joined;
                retained += chance.binomial(joined, arm.retention);
                entered += chance.binomial(joined, arm.entered);
                played += chance.total(joined, arm.play_seconds, PLAY_VARIATION);
            }
            let count = players.max(2) as f64;
            let share = |part: u64| (part as f64 / count, part as f64 * (1.0 - part as f64 / count) / (count - 1.0));
            let figures = [
                ("retention", share(retained)),
                ("play_seconds", (played / count, (played / count * PLAY_VARIATION).powi(2))),
                (trial.row.primary_metric.as_str(), share(entered)),
            ];
            figures.into_iter().unique_by(|(metric, _)| *metric).map(move |(metric, (mean, variance))| Snapshot {
                date,
                experiment: experiment.clone(),
                variant: arm.variant.into(),
                metric: metric.into(),
                n: players as i64,
                mean: Some(mean),
                variance: Some(variance),
            })
        };
        if trial.per_player { Vec::new() } else { self.arms(trial).into_iter().flat_map(snapshots).collect() }
    }

    /// A per-player experiment's file, which arrives on its last day.
    pub(super) fn units(&self, trial: &Trial, date: Date) -> Vec<Unit> {
        if !trial.per_player || date != trial.row.end_date {
            return Vec::new();
        }
        let (arms, mut chance) = (self.arms(trial), self.chance(("units", &trial.row.experiment)));
        let unit = |number| {
            let Arm { variant, retention, play_seconds, .. } = arms[chance.index(arms.len())];
            let habit = chance.factor(0.7);
            Unit {
                experiment: trial.row.experiment.clone(),
                variant,
                unit: format!("{number:06}"),
                retention: chance.happens(retention).into(),
                play_seconds: (play_seconds * habit * chance.factor(0.5)) as u64,
                pre_play_seconds: (arms[0].play_seconds * habit * chance.factor(0.5)) as u64,
                platform: if chance.happens(0.6) { "android" } else { "ios" },
            }
        };
        (0..UNITS_PER_ARM * arms.len()).map(unit).collect()
    }
}
