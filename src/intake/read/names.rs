//! Names of columns, metrics and games, whatever their case or spacing.

use std::collections::BTreeMap;

use unicode_normalization::UnicodeNormalization;

use crate::config::Config;

/// The name under which a column or metric is known: `Play Seconds` and `playSeconds` are `play_seconds`.
pub fn column_name(header: &str) -> String {
    let letters: Vec<char> = header.replace('%', " pct ").nfkc().collect();
    let mut name = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let before = index.checked_sub(1).and_then(|index| letters.get(index));
        let opens_word = letter.is_uppercase() && letters.get(index + 1).is_some_and(|next| next.is_lowercase());
        let is_break = before.is_some_and(|before| {
            !before.is_alphanumeric()
                || (letter.is_uppercase() && before.is_lowercase())
                || (opens_word && before.is_numeric())
        });
        if letter.is_alphanumeric() {
            name.extend((is_break && !name.is_empty()).then_some('_'));
            name.extend(letter.to_lowercase());
        }
    }
    name
}

/// Equal for two spellings of one name.
pub fn key(name: &str) -> String {
    column_name(name).replace('_', "")
}

/// Whether a column of this name holds ids or versions, which are text even when they are all digits.
pub fn is_identifier(name: &str) -> bool {
    const LAST_WORDS: [&str; 8] = ["id", "ids", "uid", "uuid", "guid", "version", "zip", "openid"];
    const OWNERS: [&str; 9] = ["user", "player", "device", "account", "session", "client", "role", "game", "unit"];
    name.rsplit('_').next().is_some_and(|word| LAST_WORDS.contains(&word))
        || name.strip_suffix("id").is_some_and(|owner| OWNERS.contains(&owner) || !owner.is_ascii())
        || ["index", "row", "row_number", "unnamed_0", "index_level_0", "序号", "编号", "版本"].contains(&name)
        || name.starts_with("id_")
}

/// The other headers that mean one of our columns.
pub fn synonyms(column: &str) -> &'static [&'static str] {
    match column {
        "date" => &["日期", "统计日期", "数据日期", "时间"],
        "game" => &["游戏", "游戏名", "游戏名称"],
        "placement" => &["场域", "场域名称", "入口"],
        "level" => &["关卡", "关卡号", "关卡编号", "关卡id"],
        "players" => &["玩家", "玩家数", "玩家人数", "用户数", "人数", "活跃用户", "活跃用户数", "活跃人数", "日活"],
        "impressions" => &["曝光", "曝光量", "曝光数", "曝光次数"],
        "new_players" => &["新增", "新增玩家", "新增玩家数", "新增用户", "新增用户数", "新玩家"],
        "prior_players" => &["前日玩家", "前日玩家数", "昨日玩家", "昨日玩家数", "前一日玩家数"],
        "retained" => &["留存人数", "留存玩家", "留存玩家数", "留存用户数", "留存数"],
        "play_seconds" => &["游戏秒数", "游戏时长秒", "时长秒"],
        "ad_views" => &["广告次数", "广告观看次数", "广告观看数", "广告展示次数"],
        "revenue" => &["收入", "营收", "流水"],
        "cleared" => &["通关人数", "过关人数"],
        "attempts" => &["尝试次数", "挑战次数"],
        "wins" => &["胜利次数", "通关次数", "成功次数"],
        "quit" => &["流失人数", "退出人数"],
        "change_id" => &["变更编号", "变更id", "改动编号"],
        "summary" => &["摘要", "变更内容", "说明"],
        "version" => &["版本", "版本号"],
        "lever" => &["杠杆"],
        "move" => &["方向"],
        "experiment" => &["实验", "实验名称", "实验编号", "实验id"],
        "start_date" => &["开始日期"],
        "end_date" => &["结束日期"],
        "control" => &["对照组"],
        "primary_metric" => &["主指标", "核心指标"],
        "split" => &["分流比例"],
        "variant" => &["分组", "实验组", "组别"],
        "unit" => &["用户id", "玩家id"],
        "metric" => &["指标"],
        "n" => &["样本量", "样本数"],
        "mean" => &["均值", "平均值"],
        "variance" => &["方差"],
        "sum" => &["总和"],
        "sum_squares" => &["sumofsquares", "sumsq", "sumsquare", "sumsquared", "sumofsq", "sum2", "平方和"],
        "conversions" => &["conversion", "converted", "successes", "转化数", "转化人数"],
        "sd" => &["std", "stdev", "stddev", "standarddeviation", "标准差"],
        _ => &[],
    }
}

/// Headers that often mean one of our columns. They are only ever suggested.
pub fn lookalikes(column: &str) -> &'static [&'static str] {
    match column {
        "date" => &["day", "dt", "ds", "dayindex", "eventdate", "reportdate", "datum", "timestamp", "time"],
        "game" => &["app", "appname", "appid", "gamename", "gameid", "title", "product"],
        "placement" => &["channel", "source", "entry", "entrypoint", "surface"],
        "level" => &["levelid", "levelnumber", "levelname", "stage"],
        "players" => &["dau", "users", "activeusers", "activeplayers", "totalusers", "uniqueusers", "uv"],
        "new_players" => &["newusers", "installs", "dnu"],
        "retained" => &["retainedusers", "retainedplayers"],
        "ad_views" => &["adimpressions", "adswatched"],
        "revenue" => &["totalrevenue", "grossrevenue", "income"],
        "attempts" => &["numattempts", "tries", "starts"],
        "wins" => &["numsuccess", "successes", "completions"],
        "change_id" => &["id", "change", "ticket"],
        "summary" => &["description", "notes"],
        "experiment" => &["experimentid", "experimentname", "test", "testid", "testname"],
        "start_date" => &["start", "started"],
        "end_date" => &["end", "ends"],
        "primary_metric" => &["primary", "goal"],
        "variant" => &["variantid", "variation", "arm", "group", "bucket", "version"],
        "unit" => &["userid", "playerid", "uid", "deviceid", "user", "player"],
        "metric" => &["metricid", "metricname"],
        "n" => &["count", "users", "players", "samplesize"],
        "mean" => &["avg", "average"],
        "variance" => &["var"],
        _ => &[],
    }
}

/// The spellings that the settings give to games and metrics, which files' spellings give way to.
#[derive(Clone, Debug, Default)]
pub struct Spellings {
    games: BTreeMap<String, String>,
    metrics: BTreeMap<String, String>,
}

impl Spellings {
    pub fn of(config: &Config) -> Self {
        let mut spellings =
            Self::of_metrics(config.guardrails.keys().chain([&config.north_star]).chain(config.metrics.keys()));
        for (id, game) in &config.games {
            for name in game.aliases.iter().chain([&id.0]) {
                spellings.games.insert(folded(name), id.0.clone());
            }
        }
        // Exact names come last, so that two games which differ only in case stay two.
        spellings.games.extend(config.games.keys().map(|id| (id.0.clone(), id.0.clone())));
        spellings
    }

    pub fn of_metrics<'a>(names: impl IntoIterator<Item = &'a String>) -> Self {
        Self { games: BTreeMap::new(), metrics: names.into_iter().map(|name| (key(name), name.clone())).collect() }
    }

    pub fn game(&self, written: &str) -> Option<&str> {
        self.games.get(written).or_else(|| self.games.get(&folded(written))).map(String::as_str)
    }

    pub fn metric(&self, written: &str) -> String {
        let name = self.metrics.get(&key(written)).cloned().unwrap_or_else(|| column_name(written));
        if name.is_empty() { written.to_owned() } else { name }
    }
}

/// The name that files give to the metric which a person wrote so: the settings' spelling, or else its column name.
pub fn metric_name(config: &Config, written: &str) -> String {
    Spellings::of(config).metric(written)
}

/// Equal for two ids that differ only in the case or width of their letters.
pub fn folded(id: &str) -> String {
    id.nfkc().flat_map(char::to_lowercase).collect()
}
