//! A bet's sentences, in English and Chinese.

use itertools::Itertools;

use super::idea::Idea;
use super::sceptic::Objection;
use crate::analysis::place_name;
use crate::domain::Language::{self, En, Zh};
use crate::domain::{Change, Move, format};
use crate::ledger::findings::Finding;
use crate::ledger::memories::Memory;

const QUOTED_CHARACTERS: usize = 200;

pub(super) enum Action<'a> {
    Ease,
    FewerAds,
    /// Shows a placement more, or less.
    Show(Move),
    Turn(&'a str, Move),
    RollBack(&'a Change),
}

fn pick(language: Language, english: impl Into<String>, chinese: impl Into<String>) -> String {
    if language == Zh { chinese.into() } else { english.into() }
}

fn place(finding: Option<&Finding>, language: Language) -> Option<String> {
    finding.and_then(|finding| Some(place_name(finding.tier, finding.subject.as_ref()?, language)))
}

pub(super) fn target(finding: Option<&Finding>, action: &Action<'_>, language: Language) -> String {
    match (action, place(finding, language)) {
        (Action::RollBack(Change { change_id, .. }), place) => {
            let place = place.map(|place| format!(" ({place})")).unwrap_or_default();
            pick(language, format!("change {change_id}{place}"), format!("改动 {change_id}{place}"))
        }
        (_, Some(place)) => place,
        (_, None) => pick(language, "the whole game", "整个游戏"),
    }
}

/// A move in words has exactly one percentage, which the gate and the delivery runner read.
pub(super) fn change(finding: Option<&Finding>, action: &Action<'_>, share: f64, language: Language) -> String {
    let by = format!("{}%", (share * 1e4).floor() / 100.0);
    let or_all = |english, chinese| place(finding, language).unwrap_or_else(|| pick(language, english, chinese));
    let (english, chinese) = match action {
        Action::Ease => {
            let place = or_all("every level", "所有关卡");
            (format!("Make {place} about {by} easier"), format!("将{place}的难度降低约 {by}"))
        }
        Action::FewerAds => (format!("Show about {by} fewer ads per player"), format!("将人均广告次数减少约 {by}")),
        Action::Show(way) => {
            let place = or_all("every placement", "所有入口");
            let (more, raise) = if *way == Move::Up { ("more", "提高") } else { ("less", "降低") };
            (format!("Give {place} about {by} {more} prominence"), format!("将{place} 的曝光{raise}约 {by}"))
        }
        Action::Turn(lever, way) => {
            let raise = if *way == Move::Up { "调高" } else { "调低" };
            (format!("Turn {lever} {way} by about {by}"), format!("将 {lever} {raise}约 {by}"))
        }
        Action::RollBack(Change { change_id, date, .. }) => {
            (format!("Roll back change {change_id} of {date}"), format!("回滚 {date} 的改动 {change_id}"))
        }
    };
    pick(language, english, chinese)
}

pub(super) fn undoing(language: Language) -> &'static str {
    match language {
        En => "End the experiment and give every player the control's settings.",
        Zh => "结束实验，让所有玩家回到对照组的设置。",
    }
}

pub(super) fn carried_over(lesson: &Memory, language: Language) -> String {
    let claim = &lesson.claim;
    pick(
        language,
        format!("This game has not tested what held in others: {claim}"),
        format!("这款游戏尚未验证在其他游戏中成立的经验：{claim}"),
    )
}

pub(super) fn why_first(idea: &Idea, runner_up: Option<&Idea>, language: Language) -> String {
    let players = |idea: &Idea| format::count(idea.stake.round() as i64);
    let own = players(idea);
    let Some(next) = runner_up else {
        return pick(
            language,
            format!("About {own} players a day are at stake, and nothing else is worth changing tonight."),
            format!("每天约涉及 {own} 名玩家，今晚没有其他值得改动之处。"),
        );
    };
    let (other, target, game) = (players(next), &next.target, &next.game);
    let (english, chinese) = match next.stake > idea.stake {
        true => (" That one is the less sure of the two.", "但后者的把握更小。"),
        false => ("", ""),
    };
    pick(
        language,
        format!(
            "About {own} players a day are at stake, against {other} for the runner-up, {target} in {game}.{english}"
        ),
        format!("每天约涉及 {own} 名玩家，次选（{game} {target}）约为 {other} 名。{chinese}"),
    )
}

pub(super) fn objection(objection: &Objection<'_>, language: Language) -> String {
    let quote = |text: &str| format::clip(text, QUOTED_CHARACTERS);
    let say = |english: &str, chinese: &str| pick(language, english, chinese);
    match objection {
        Objection::Lesson(Memory { id, claim, .. }) => say(
            &format!("Lesson {id} points the other way: {}", quote(claim)),
            &format!("经验 {id} 的结论与此相反：{}", quote(claim)),
        ),
        Objection::Rejected(note) => say(
            format!("A reviewer lately rejected the same move in this game. {}", quote(note)).trim_end(),
            &format!("评审人最近否决过这款游戏中的同类改动。{}", quote(note)),
        ),
        Objection::Underpowered => say(
            "The expected gain is small for this game's audience, so the experiment may well end with no answer.",
            "相对于这款游戏的玩家规模，预期收益偏小，实验很可能得不出结论。",
        ),
        Objection::Young(days) => say(
            &format!("It rests on {} of data, and may pass by itself.", format::counted(*days as usize, "day")),
            &format!("目前只有 {days} 天的数据，问题可能自行消失。"),
        ),
        Objection::Suspects(changes) => {
            let changes = quote(&changes.iter().join(", "));
            say(
                &format!("Several changes fit ({changes}), so this may treat a symptom."),
                &format!("有多个改动都吻合（{changes}），此举可能只是治标。"),
            )
        }
        Objection::Unexplained => say(
            "No logged change explains it, so the cause may be a fault that tuning will not mend.",
            "没有已记录的改动能解释它，原因可能是调参无法修复的故障。",
        ),
        Objection::MayBeMeant => say(
            "The level has always been hard. It may be meant to be, and some players stay for the challenge.",
            "这一关一直很难，可能是有意为之，也有玩家正是为挑战而留下。",
        ),
        Objection::Income => say(
            "Fewer ads earn less for each player, and the players kept may not make up for it.",
            "广告减少会降低人均收入，多留下的玩家未必能弥补。",
        ),
        Objection::FewerPlayers => say(
            "A better mix raises the rate without keeping anyone longer, and may leave the game with fewer players.",
            "调整入口结构只是抬高比率，并不会让玩家留得更久，还可能减少玩家总数。",
        ),
        Objection::OtherGames => {
            say("The evidence is from other games, whose players may differ.", "证据来自其他游戏，玩家群体可能不同。")
        }
        Objection::Coincidence => say(
            "The change is blamed for its timing and tier alone, and undoing it also gives up whatever it was for.",
            "归因只依据时间和层级；撤销该改动也会失去它原本要带来的好处。",
        ),
    }
}
