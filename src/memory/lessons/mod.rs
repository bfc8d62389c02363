//! Lessons follow the settlements on their key, whatever order those arrived in.

mod phrases;
mod standing;
mod trial;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use itertools::Itertools;
use strum::VariantArray;

pub(super) use self::phrases::other_words;
pub(super) use self::standing::{Standing, settle_unkeyed};
pub(super) use self::trial::Trial;
use super::bookmark;
use crate::config::Config;
use crate::domain::{Date, ExperimentId, Layer, MemoryId, Move, digest};
use crate::error::Result;
use crate::ledger::batches::Batch;
use crate::ledger::memories::{Bookmark, Direction, Memory, PORTFOLIO, Touched};
use crate::ledger::{Effects, State};
use crate::workspace::Workspace;

/// A lesson that holds in this many games is raised to the portfolio.
const GAMES_TO_RAISE: usize = 3;

/// A key without its scope. Its lessons are reconsidered together, since the portfolio's rest on the games'.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Family {
    pub lever: String,
    pub r#move: Move,
    pub metric: String,
}

impl Family {
    pub fn of(lesson: &Memory) -> Option<Self> {
        Some(Self { lever: lesson.lever.clone()?, r#move: lesson.r#move?, metric: lesson.metric.clone()? })
    }

    /// The two claims on a key have ids of their own, so that what a bet cited never turns into its opposite.
    pub fn lesson(&self, scope: &str, direction: Direction) -> Memory {
        let id = lesson_id(&[scope, &self.lever, self.r#move.into(), &self.metric, direction.into()]);
        Memory {
            scope: Some(scope.into()),
            lever: Some(self.lever.clone()),
            r#move: Some(self.r#move),
            metric: Some(self.metric.clone()),
            direction: Some(direction),
            ..Memory::new(id, Layer::Lesson, "", "")
        }
    }

    /// Every lesson of the family as it should stand, each with its status's reason as its cause.
    /// `known` brings what people have said.
    pub fn reconsider(&self, config: &Config, trials: &[Trial], known: &BTreeMap<MemoryId, Memory>) -> Vec<Memory> {
        let mut games: BTreeMap<&str, Vec<&Trial>> =
            known.values().filter_map(|lesson| Some((lesson.scope.as_deref()?, Vec::new()))).collect();
        trials.iter().for_each(|trial| games.entry(&trial.game).or_default().push(trial));
        games.remove(PORTFOLIO);

        let mut lessons = Vec::new();
        for &direction in Direction::VARIANTS {
            let start = |scope: &str, is_born: bool| {
                let blank = self.lesson(scope, direction);
                known.get(&blank.id).cloned().or(is_born.then_some(blank))
            };
            let (mut shown_in, mut holds_in) = (0, 0);
            for (game, trials) in &games {
                let is_shown = trials.iter().any(|trial| trial.shows(direction));
                let Some(lesson) = start(game, is_shown) else { continue };
                let lesson = Standing::of(config, &lesson, trials, None).apply(config, lesson, trials);
                shown_in += usize::from(is_shown);
                holds_in += usize::from(is_shown && standing::holds(&lesson));
                lessons.push(lesson);
            }
            if let Some(lesson) = start(PORTFOLIO, shown_in >= GAMES_TO_RAISE) {
                let trials = trials.iter().collect_vec();
                lessons.push(Standing::of(config, &lesson, &trials, Some(holds_in)).apply(config, lesson, &trials));
            }
        }
        lessons
    }

    pub async fn stored(&self, state: &State) -> Result<BTreeMap<MemoryId, Memory>> {
        let lessons = state.lessons_about(&self.lever, self.r#move, &self.metric).await?;
        Ok(lessons.into_iter().map(|lesson| (lesson.id.clone(), lesson)).collect())
    }

    /// Its valid experiments, by end date.
    pub async fn trials(&self, state: &State) -> Result<Vec<Trial>> {
        trial::load(state, self).await
    }
}

pub(super) fn lesson_id(parts: &[&str]) -> MemoryId {
    format!("lesson:{:.12}", digest(parts.join("\0"))).into()
}

/// What a lesson's new version records of where it came from.
pub(super) struct Stamp {
    date: Date,
    batch: Option<Batch>,
    config_version: String,
}

impl Stamp {
    pub async fn new(workspace: &Workspace, state: &State, date: Date) -> Result<Self> {
        Ok(Self { date, batch: state.latest_published().await?, config_version: workspace.config.version.clone() })
    }

    /// Writes `lesson` if it differs from `old`, and gives what then stands.
    pub fn write(&self, effects: &mut Effects, lesson: Memory, old: Option<&Memory>, event: &str) -> Option<Memory> {
        let stamped = Memory {
            cause: [event, &lesson.cause].into_iter().filter(|part| !part.is_empty()).dedup().join("; "),
            changed_on: Some(self.date),
            batch_date: self.batch.as_ref().map(|batch| batch.date),
            batch_version: self.batch.as_ref().map(|batch| batch.version),
            config_version: Some(self.config_version.clone()),
            ..lesson
        };
        stamped.after(old).inspect(|lesson| effects.put(lesson)).or_else(|| old.cloned())
    }
}

pub(super) async fn learn(workspace: &Workspace, state: &State, night: Date) -> Result<Effects> {
    let config = &workspace.config;
    let bookmark = bookmark::find(state, "lessons", &settings(config)).await?;
    let mut changed: BTreeMap<Family, Vec<(String, ExperimentId)>> = BTreeMap::new();
    for Touched { experiment, game, lever, r#move, metric } in state.keys_touched_after(bookmark.through).await? {
        changed.entry(Family { lever, r#move, metric }).or_default().push((game.0, experiment));
    }
    for bet in state.proposals_written_after(bookmark.through).await? {
        if bet.mechanism.is_some() && bet.experiment.is_some() {
            changed.entry(Family { lever: bet.lever, r#move: bet.r#move, metric: bet.metric }).or_default();
        }
    }
    let mut effects = state.effects();
    // The bookmark also moves past settlements that have no key, so that no night reads them again.
    if changed.is_empty() && state.settlements_changed_since(bookmark.through).await?.is_empty() {
        return Ok(effects);
    }

    let stamp = Stamp::new(workspace, state, night).await?;
    let is_new_settings = bookmark.through == 0 && state.get::<Bookmark>(&bookmark.name).await?.is_some();
    for (family, touched) in changed {
        let (trials, known) = (family.trials(state).await?, family.stored(state).await?);
        let events = events(&trials, &touched);
        for lesson in family.reconsider(config, &trials, &known) {
            let event = events.get(lesson.scope.as_deref().unwrap_or_default()).map_or("", String::as_str);
            let old = known.get(&lesson.id);
            let event = if is_new_settings && old.is_some() { "the settings changed" } else { event };
            stamp.write(&mut effects, lesson, old, event);
        }
    }
    effects.put(&Bookmark { through: state.seq(), ..bookmark });
    Ok(effects)
}

/// A digest of the settings that lessons depend on.
fn settings(config: &Config) -> String {
    let metrics = config.metrics.iter().map(|(name, metric)| (name, metric.better, metric.min_lift)).collect_vec();
    digest(format!("{:?}", (config.language, metrics)))
}

/// For each scope, what happened to its experiments, in a few words.
fn events<'a>(trials: &[Trial], touched: &'a [(String, ExperimentId)]) -> BTreeMap<&'a str, String> {
    const NAMED: usize = 3;
    let valid: HashSet<(&str, &str)> = trials.iter().map(|trial| (&*trial.game, &*trial.experiment)).collect();
    let restated: HashSet<&str> =
        trials.iter().filter(|trial| trial.version > 1).map(|trial| &*trial.experiment).collect();
    let mut scopes: BTreeMap<&str, BTreeSet<(&str, &str)>> = BTreeMap::new();
    for (game, experiment) in touched {
        let what = match (valid.contains(&(&**game, &**experiment)), restated.contains(&**experiment)) {
            (false, _) => "no longer counts",
            (true, true) => "was restated",
            (true, false) => "settled",
        };
        for scope in [game, PORTFOLIO] {
            scopes.entry(scope).or_default().insert((experiment, what));
        }
    }
    let describe = |events: BTreeSet<(&str, &str)>| match events.len() {
        ..=NAMED => events.iter().map(|(experiment, what)| format!("experiment {experiment} {what}")).join(", "),
        many => format!("{many} experiments settled or changed"),
    };
    scopes.into_iter().map(|(scope, events)| (scope, describe(events))).collect()
}
