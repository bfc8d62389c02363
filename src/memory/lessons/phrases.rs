//! A measured lesson's words. They hold no figure, so none can age.

use crate::domain::{Language, Move};
use crate::ledger::memories::{Direction, Memory, PORTFOLIO};

/// The built-in levers and metrics.
const CHINESE: [(&str, &str); 14] = [
    ("level-difficulty", "关卡难度"),
    ("reward", "奖励"),
    ("ad-load", "广告量"),
    ("placement", "入口位置"),
    ("onboarding", "新手引导"),
    ("rollback", "回滚"),
    ("retention", "留存率"),
    ("players", "玩家数"),
    ("play_seconds", "游戏时长"),
    ("ad_views", "广告观看次数"),
    ("revenue", "收入"),
    ("entry_rate", "进入率"),
    ("clear_rate", "通关率"),
    ("win_rate", "胜率"),
];

/// What people call a built-in lever's move.
const MOVES: [(&str, Move, &str); 6] = [
    ("level-difficulty", Move::Down, "easier 降低难度 简单"),
    ("level-difficulty", Move::Up, "harder 提高难度 更难"),
    ("ad-load", Move::Down, "fewer ads 减少广告"),
    ("ad-load", Move::Up, "more ads 增加广告"),
    ("reward", Move::Down, "smaller 减少奖励"),
    ("reward", Move::Up, "bigger larger 增加奖励"),
];

/// Further words, in both languages, by which a search finds a lesson, bet or experiment about a move.
/// They are indexed, so a change to them is a change of the index's format.
pub(in crate::memory) fn other_words(memory: &Memory) -> impl Iterator<Item = &'static str> {
    let (lever, metric) = (memory.lever.as_deref(), memory.metric.as_deref());
    let moves = MOVES.iter().filter(move |(name, way, _)| (Some(*name), Some(*way)) == (lever, memory.r#move));
    let names = [lever, metric].into_iter().flatten().filter(|_| memory.r#move.is_some()).filter_map(chinese);
    moves.map(|(.., words)| *words).chain(names)
}

fn chinese(name: &str) -> Option<&'static str> {
    CHINESE.iter().find(|(english, _)| *english == name).map(|(_, chinese)| *chinese)
}

pub(super) fn claim(language: Language, lesson: &Memory) -> String {
    let [scope, lever, metric] =
        [&lesson.scope, &lesson.lever, &lesson.metric].map(|word| word.as_deref().unwrap_or(""));
    let (way, direction) = (lesson.r#move.unwrap_or(Move::Up), lesson.direction.unwrap_or(Direction::Helps));
    match language {
        Language::En => {
            let place = if scope == PORTFOLIO { "Across the portfolio".into() } else { format!("In {scope}") };
            format!("{place}, moving {lever} {way} {direction} {metric}.")
        }
        Language::Zh => {
            let place = if scope == PORTFOLIO { "在各款游戏中".into() } else { format!("在 {scope} 中") };
            let way = if way == Move::Up { "调高" } else { "调低" };
            let direction = if direction == Direction::Helps { "有利于" } else { "不利于" };
            format!("{place}，{way}{}{direction}{}。", in_chinese(lever), in_chinese(metric))
        }
    }
}

fn in_chinese(name: &str) -> String {
    chinese(name).map_or_else(|| format!(" {name} "), |chinese| format!("{chinese}（{name}）"))
}

pub(super) fn basis(language: Language, supporting: usize, experiments: usize, is_explained: bool) -> String {
    let shown = match (supporting, experiments > supporting) {
        (0, _) => ("No valid experiment shows it.", "没有有效的实验支持这一结论。"),
        (1, false) => ("A single controlled experiment showed it.", "一次对照实验得到这一结果。"),
        (1, true) => {
            ("One controlled experiment showed it; the rest did not.", "一次对照实验得到这一结果，其余实验没有。")
        }
        (_, false) => ("Each of several controlled experiments showed it.", "多次对照实验都得到这一结果。"),
        (_, true) => {
            ("Several controlled experiments showed it, though not all.", "多次对照实验得到这一结果，但并非全部。")
        }
    };
    let explained =
        (" The intermediate metric named beforehand moved as predicted.", "事先指定的中间指标也如预期变化。");
    let pick = |(english, chinese)| if language == Language::Zh { chinese } else { english };
    [pick(shown), if is_explained { pick(explained) } else { "" }].concat()
}
