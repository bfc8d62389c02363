//! What a bet truly does. Mending a real problem helps; beyond that each game's players have
//! tastes of their own, so some bets help, some do nothing and some harm.

use super::game::{Dials, Game};
use super::{Effect, Portfolio};
use crate::domain::{Bet, Date, GameId, Move};

/// A change to try, as a bet words it.
#[derive(Clone, Debug)]
pub struct Treatment {
    pub game: GameId,
    pub lever: String,
    pub r#move: Move,
    /// Names a level by its number, a placement, or the change to roll back.
    pub target: String,
    /// The experiment's primary metric.
    pub metric: String,
}

impl From<Bet> for Treatment {
    fn from(Bet { game, lever, r#move, target, metric, .. }: Bet) -> Self {
        Self { game, lever, r#move, target, metric }
    }
}

/// Each repeat of a move that has shipped gains this much of what the one before gained.
const REPEAT_GAIN: f64 = 0.5;

impl Portfolio {
    pub(super) fn effects_of(&self, game: &Game, treatment: &Treatment, date: Date) -> Vec<Effect> {
        let dials = self.dials(game, date);
        let up = treatment.r#move == Move::Up;
        let taste = Effect::Retention(1.0 + self.taste(game, treatment));
        match treatment.lever.as_str() {
            "rollback" => self.undo(game, &treatment.target),
            "level-difficulty" => match level_in(&treatment.target, game) {
                Some(level) if up => vec![Effect::ClearRate(level, 0.85)],
                Some(level) if dials.clear[level] < 0.95 => vec![Effect::ClearRate(level, dials.clear[level].recip())],
                Some(level) => vec![ease(game, level, &dials), taste],
                None => Vec::new(),
            },
            "ad-load" if up => vec![Effect::AdLoad(1.2)],
            "ad-load" if dials.ad_load > 1.05 => vec![Effect::AdLoad(dials.ad_load.recip())],
            "ad-load" => vec![Effect::AdLoad(0.9), taste],
            "placement" => match game.placements.iter().position(|placement| treatment.target.contains(placement.name))
            {
                Some(index) if up && dials.entry[index] < 1.0 => {
                    vec![Effect::EntryRate(index, dials.entry[index].recip())]
                }
                Some(index) if up => vec![Effect::Impressions(index, 1.15)],
                Some(index) => vec![Effect::Impressions(index, dials.impressions[index].recip().min(0.85))],
                None => Vec::new(),
            },
            _ => vec![taste],
        }
    }

    /// The hidden lift in retention from a move, apart from anything that it mends.
    fn taste(&self, game: &Game, treatment: &Treatment) -> f64 {
        let (lever, way) = (treatment.lever.as_str(), treatment.r#move);
        let mut chance = self.chance(("taste", game.index, lever, way));
        let lift = match chance.index(3) {
            0 => chance.between(0.01..0.035),
            1 => 0.0,
            _ => -chance.between(0.015..0.05),
        };
        let same = |other: &Treatment| other.game == game.id && other.lever == lever && other.r#move == way;
        let repeats = self.trials.iter().filter(|trial| trial.shipped && same(&trial.treatment)).count();
        if lift > 0.0 { lift * REPEAT_GAIN.powi(repeats as i32) } else { lift }
    }

    /// The reverse of the change that `target` names. A decoy has nothing to reverse.
    fn undo(&self, game: &Game, target: &str) -> Vec<Effect> {
        let undone = self.trials.iter().any(|trial| trial.shipped && trial.treatment.target == target);
        let named = self.events.iter().filter(|event| {
            event.game == game.index && event.change.as_ref().is_some_and(|change| target.contains(&*change.change_id))
        });
        named.filter(|_| !undone).flat_map(|event| &event.effects).map(|effect| effect.powf(-1.0)).collect()
    }
}

/// Closes most of the gap between a wall and its neighbours. A fair level has none.
fn ease(game: &Game, level: usize, dials: &Dials) -> Effect {
    let gap = game.levels[level].fair_rate / game.clear_rate(level, dials);
    Effect::ClearRate(level, gap.max(1.0).powf(0.8))
}

fn level_in(target: &str, game: &Game) -> Option<usize> {
    let number: usize = Bet::levels(target).first()?.parse().ok()?;
    number.checked_sub(1).filter(|level| *level < game.levels.len())
}
