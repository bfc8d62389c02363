//! A finding's sentences, in English and Chinese.

use itertools::Itertools;

use super::blame::Blame;
use super::cause::Cause;
use super::figure::Figure;
use super::readings::{PASS_RATE, QUIT_RATE};
use crate::domain::Language::{self, En, Zh};
use crate::domain::{GameId, Source, Tier, format};
use crate::ledger::findings::FindingKind;
use crate::metrics::Kind;

const METRICS: [(&str, &str, &str); 10] = [
    ("retention", "retention", "留存率"),
    ("players", "daily players", "日玩家数"),
    ("play_seconds", "play time per player", "人均时长"),
    ("ad_views", "ad views per player", "人均广告次数"),
    ("revenue", "revenue per player", "人均收入"),
    ("entry_rate", "entry rate", "进入率"),
    ("clear_rate", "clear rate", "通关率"),
    ("win_rate", "win rate", "胜率"),
    (QUIT_RATE, "quit rate", "流失率"),
    (PASS_RATE, "share who reach the next level", "进入下一关的比例"),
];
const SUMMARY_CHARACTERS: usize = 80;
const MOST_LISTED: usize = 8;

/// A metric as a sentence names it. The user's own keep their names.
fn metric_name(metric: &str, language: Language) -> &str {
    let known = METRICS.iter().find(|(name, ..)| *name == metric);
    known.map_or(metric, |(_, english, chinese)| if language == Zh { chinese } else { english })
}

/// `level 17` or `placement feed`.
pub fn place_name(tier: Tier, subject: &str, language: Language) -> String {
    match (tier, language) {
        (Tier::Level, Zh) => format!("第 {subject} 关"),
        (_, Zh) => format!("入口 {subject}"),
        (_, En) => format!("{tier} {subject}"),
    }
}

pub(super) fn summary(cause: &Cause, language: Language) -> String {
    let blame = cause.blame.as_ref().map(|blame| attribution(blame, language));
    let also = (!cause.also.is_empty()).then(|| {
        let places = cause.also.iter().take(MOST_LISTED).map(|subject| place_name(cause.tier, subject, language));
        let places = places.chain((cause.also.len() > MOST_LISTED).then(|| "…".into())).join(", ");
        if language == Zh {
            format!("同时受影响的还有：{places}。")
        } else {
            format!("It also hit {places}.")
        }
    });
    itertools::chain!([observation(cause, language)], also, blame).join(if language == Zh { "" } else { " " })
}

fn observation(cause: &Cause, language: Language) -> String {
    let show = |value| if cause.metric_kind == Kind::Share { format::percent(value) } else { format::figure(value, 3) };
    let (usual, observed, metric) = (show(cause.usual), show(cause.observed), metric_name(&cause.metric, language));
    let place = place(&cause.game, cause.tier, cause.subject.as_deref(), language);
    let onset = cause.onset().map(|onset| onset.to_string()).unwrap_or_default();
    let driver = cause.driver.unwrap_or_default();
    let by = format::percent(driver.abs());
    let way = |rose: bool| match language {
        En => ["fell", "rose"][usize::from(rose)],
        Zh => ["下降", "上升"][usize::from(rose)],
    };
    let (went, shifted) = (way(cause.observed > cause.usual), way(driver > 0.0));
    match (cause.kind, language) {
        (FindingKind::Wall, En) => {
            format!("The {metric} at {place} has long been {observed}, against {usual} at its neighbours.")
        }
        (FindingKind::Wall, Zh) => format!("{place} 的{metric}长期只有 {observed}，相邻关卡为 {usual}。"),
        (FindingKind::Mix, En) => format!(
            "The share of players who come through {place} {shifted} on {onset}. \
             The new mix alone takes the game's {metric} from {usual} to {observed}."
        ),
        (FindingKind::Mix, Zh) => {
            format!(
                "{place} 的玩家占比自 {onset} 起{shifted}。仅入口结构的变化就使整个游戏的{metric}从 {usual} 降至 {observed}。"
            )
        }
        (FindingKind::AdLoad, En) => {
            format!(
                "Ad views per player in {place} rose by {by} on {onset}, and {metric} fell from {usual} to {observed}."
            )
        }
        (FindingKind::AdLoad, Zh) => {
            format!("{place} 的人均广告次数自 {onset} 起上升 {by}，{metric}从 {usual} 降至 {observed}。")
        }
        (_, En) => {
            let at = if cause.subject.is_some() { "At" } else { "In" };
            format!("{at} {place}, {metric} {went} from {usual} to {observed} on {onset}.")
        }
        (_, Zh) => format!("{place} 的{metric}自 {onset} 起从 {usual} {went}到 {observed}。"),
    }
}

fn attribution(blame: &Blame, language: Language) -> String {
    let suspects = blame.suspects.iter().take(MOST_LISTED).join(", ");
    let change = blame.change.as_ref().map(|change| (change, format::clip(&change.summary, SUMMARY_CHARACTERS)));
    match (change, language) {
        (Some((change, says)), En) => {
            format!("Change {} of {} (\"{says}\") fits its timing and tier.", change.change_id, change.date)
        }
        (Some((change, says)), Zh) => {
            format!("{} 的改动 {}（“{says}”）在时间和层级上都吻合。", change.date, change.change_id)
        }
        (None, En) if suspects.is_empty() => "No logged change fits.".into(),
        (None, Zh) if suspects.is_empty() => "没有已记录的改动与之吻合。".into(),
        (None, En) => format!("These changes fit equally well: {suspects}."),
        (None, Zh) => format!("以下改动同样吻合，无法区分：{suspects}。"),
    }
}

pub(super) fn claim(figure: &Figure, game: &GameId, language: Language) -> String {
    let tier = if figure.definition.source == Source::Levels { Tier::Level } else { Tier::Placement };
    let (place, metric) =
        (place(game, tier, figure.subject.as_deref(), language), metric_name(&figure.definition.name, language));
    let (first, last) = (figure.dates.start(), figure.dates.end());
    match language {
        En if first == last => format!("{place}: {metric} on {first}"),
        En => format!("{place}: {metric} from {first} to {last}"),
        Zh if first == last => format!("{place}：{first} 的{metric}"),
        Zh => format!("{place}：{first} 至 {last} 的{metric}"),
    }
}

fn place(game: &GameId, tier: Tier, subject: Option<&str>, language: Language) -> String {
    match (subject.map(|subject| place_name(tier, subject, language)), language) {
        (None, _) => game.to_string(),
        (Some(place), En) => format!("{place} of {game}"),
        (Some(place), Zh) => format!("{game} {place}"),
    }
}
