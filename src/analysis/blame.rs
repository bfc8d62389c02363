//! Which logged change, if any, explains a step. Only its date, lever, move and level count: a
//! summary says what its author meant, not what the change did.

use itertools::Itertools;

use super::readings::{DIFFICULTY, PASS_RATE, Readings};
use super::scan::{Line, Step};
use crate::domain::{Bet, Change, ChangeId, Date, GameId, Move, Tier, add_days};

/// A change's weight is how well it fits the site times how well it fits the onset. These are the fits.
const NAMES_THE_LEVEL: f64 = 30.0;
const SAME_LEVER: f64 = 4.0;
const GAME_WIDE_LEVER: f64 = 2.2;
const UNSTATED: f64 = 1.0;
const OTHER_LEVER: f64 = 0.45;
/// Traffic mostly moves for reasons outside the log, so a change of unknown kind must be of the very day.
const UNKNOWN_FOR_EXPOSURE: f64 = 0.3;
/// On a change whose stated move should have had the opposite effect.
const WRONG_WAY: f64 = 0.3;
/// On a change of the day before the onset. Retention is about the day after, so there it is likelier.
const DAY_BEFORE: f64 = 0.1;
const DAY_BEFORE_RETENTION: f64 = 0.22;
/// A change is a suspect from this weight, and is blamed if it has twice that of the next.
const LEAST_WEIGHT: f64 = 0.08;

#[derive(Clone, Debug)]
pub(super) struct Blame {
    pub change: Option<Change>,
    /// Where several fit and none stands out.
    pub suspects: Vec<ChangeId>,
    /// The step's onset, moved to the change's day where the figures allow either.
    pub onset: Date,
}

/// Where a step happened, which decides the changes that could have reached it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Site<'a> {
    pub game: &'a GameId,
    pub metric: &'a str,
    pub reach: Reach<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Reach<'a> {
    /// One level, or all of them.
    Levels(Option<&'a str>),
    /// How a placement does with those it is shown to.
    Placement,
    /// How often a placement is shown, which no build of the game decides.
    Exposure,
    Ads(Move),
    Game,
}

#[derive(Clone, Copy, PartialEq)]
enum Lever {
    Levels,
    Placement,
    Ads,
    /// Rewards and onboarding, which have no tier of their own.
    GameWide,
    Other,
    Unstated,
}

impl<'a> Site<'a> {
    pub fn of(readings: &Readings, line: Line<'a>, way: Move) -> Self {
        let reach = match (line.tier, line.metric()) {
            (Tier::Level, _) => Reach::Levels(line.subject()),
            (Tier::Placement, "players") if way == Move::Up || readings.beside(line, "entry_rate").is_some() => {
                Reach::Exposure
            }
            (Tier::Placement, _) | (_, "entry_rate") => Reach::Placement,
            (_, "ad_views") => Reach::Ads(way),
            (_, metric) if DIFFICULTY.contains(&metric) => Reach::Levels(None),
            (Tier::Game, _) => Reach::Game,
        };
        Self { game: line.game(), metric: line.metric(), reach }
    }

    fn fit(&self, readings: &Readings, change: &Change) -> f64 {
        let going = |way: Move| if change.r#move == Some(way.opposite()) { WRONG_WAY } else { 1.0 };
        let has = |tier, metric| !readings.lines(tier, metric, self.game).is_empty();
        match (self.reach, Lever::of(change)) {
            (Reach::Levels(level), Lever::Levels) => match (level, stated(&change.level)) {
                (Some(level), Some(named)) if names(named, level) => NAMES_THE_LEVEL * going(Move::Up),
                (Some(_), Some(_)) => 0.0,
                (None, Some(named)) if Bet::levels(named).len() == 1 => 0.0,
                _ => SAME_LEVER * going(Move::Up),
            },
            (Reach::Placement | Reach::Exposure, Lever::Placement) => SAME_LEVER,
            (Reach::Ads(way), Lever::Ads) => SAME_LEVER * going(way),
            (Reach::Exposure, Lever::Unstated) if !readings.levers_are_logged => UNKNOWN_FOR_EXPOSURE,
            (Reach::Exposure, _) => 0.0,
            (_, Lever::Unstated) | (Reach::Game, Lever::Other) => UNSTATED,
            (_, Lever::Other) => OTHER_LEVER,
            (Reach::Game, Lever::GameWide) => GAME_WIDE_LEVER,
            (Reach::Game, Lever::Ads) if self.metric == "revenue" => GAME_WIDE_LEVER,
            (Reach::Game, Lever::Placement) if self.metric == "players" => GAME_WIDE_LEVER,
            // A change to one tier would have shown there first, unless that tier is not reported.
            (Reach::Game, Lever::Ads) if !has(Tier::Game, "ad_views") => GAME_WIDE_LEVER,
            (Reach::Game, Lever::Placement) if !has(Tier::Placement, "players") => UNSTATED,
            (Reach::Game, Lever::Levels)
                if !DIFFICULTY.iter().any(|metric| *metric != PASS_RATE && has(Tier::Level, metric)) =>
            {
                if stated(&change.level).is_some() { UNSTATED } else { GAME_WIDE_LEVER }
            }
            _ => 0.0,
        }
    }
}

impl Blame {
    pub fn find(readings: &Readings, changes: &[Change], site: Site<'_>, step: &Step) -> Self {
        let day_before = if site.metric == "retention" { DAY_BEFORE_RETENTION } else { DAY_BEFORE };
        let weigh = |change: &Change| {
            let timings = step.onsets.iter().filter_map(|&(onset, likelihood)| match onset {
                _ if onset == change.date => Some((likelihood, onset)),
                _ if onset == add_days(change.date, 1) => Some((likelihood * day_before, onset)),
                _ => None,
            });
            let (timing, onset) = timings.max_by(|a, b| a.0.total_cmp(&b.0))?;
            Some((timing * site.fit(readings, change), onset)).filter(|(weight, _)| *weight >= LEAST_WEIGHT)
        };
        let mut fitting = changes.iter().filter_map(|change| Some((change, weigh(change)?))).collect_vec();
        let best = fitting.iter().map(|(_, (weight, _))| *weight).fold(0.0, f64::max);
        fitting.retain(|(_, (weight, _))| 2.0 * weight > best);
        match fitting[..] {
            [(change, (_, onset))] => Self { change: Some(change.clone()), suspects: Vec::new(), onset },
            _ => {
                let suspects = fitting.iter().map(|(change, _)| change.change_id.clone()).sorted().collect();
                Self { change: None, suspects, onset: step.onset }
            }
        }
    }

    pub fn change_id(&self) -> Option<&ChangeId> {
        self.change.as_ref().map(|change| &change.change_id)
    }

    /// Whether the blamed change set out to show fewer ads.
    pub fn is_a_cut_in_ads(&self) -> bool {
        self.change.as_ref().is_some_and(|change| Lever::of(change) == Lever::Ads && change.r#move == Some(Move::Down))
    }

    /// Whether the blamed change says what it touched.
    pub fn is_specific(&self) -> bool {
        self.change.as_ref().is_some_and(|change| Lever::of(change) != Lever::Unstated)
    }
}

impl Lever {
    /// Teams spell their levers in their own ways, so this goes by the words in one.
    fn of(change: &Change) -> Self {
        let lever = stated(&change.lever).map(str::to_lowercase);
        let has = |known: &[&str]| {
            lever.iter().flat_map(|lever| lever.split(|c: char| !c.is_alphanumeric())).any(|word| known.contains(&word))
        };
        match () {
            () if has(&["ad", "ads", "广告"]) => Self::Ads,
            () if has(&["placement", "placements", "traffic", "acquisition", "入口"]) => Self::Placement,
            () if stated(&change.level).is_some() || has(&["level", "levels", "difficulty", "关卡", "难度"]) => {
                Self::Levels
            }
            () if has(&["reward", "rewards", "onboarding", "奖励", "引导"]) => Self::GameWide,
            () if lever.is_some() => Self::Other,
            () => Self::Unstated,
        }
    }
}

pub(super) fn stated(cell: &Option<String>) -> Option<&str> {
    cell.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// Whether a change's `level` cell, which may be a list or a range, takes in this level.
fn names(cell: &str, level: &str) -> bool {
    let number = |text: &str| text.trim_start_matches(|c: char| !c.is_ascii_digit()).parse::<u64>().ok();
    let is_listed = cell.split([',', ';', '|', '、']).any(|item| item.trim().eq_ignore_ascii_case(level));
    is_listed || number(level).is_some_and(|own| Bet::levels(cell).iter().any(|named| number(named) == Some(own)))
}
