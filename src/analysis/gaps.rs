//! What the analysts could not check, for want of a report, a column, history or another game.

use itertools::Itertools;

use super::Analyst;
use super::readings::Panels;
use crate::catalog::Catalog;
use crate::domain::{Date, Language, Source, Tier};
use crate::error::Result;
use crate::ledger::findings::Unchecked;
use crate::metrics::{Definition, Panel};

/// A step needs a week before it, and a day of its own.
const LEAST_DAYS: usize = 8;

/// Each check that needs optional columns: its analyst, report and metric, and its name in English and Chinese.
const NEEDS: [(Analyst, Source, &str, &str, &str); 6] = [
    (Analyst::Levels, Source::Levels, "clear_rate", "levels' clear rates", "关卡通关率"),
    (Analyst::Traffic, Source::Placements, "entry_rate", "entry rates", "入口进入率"),
    (Analyst::Traffic, Source::Placements, "retention", "the mix of placements", "入口结构"),
    (Analyst::Monetisation, Source::Games, "ad_views", "ad load", "广告频次"),
    (Analyst::Monetisation, Source::Games, "revenue", "revenue", "收入"),
    (Analyst::Changes, Source::Games, "retention", "games' retention", "游戏留存"),
];

pub(super) fn unchecked(catalog: &Catalog, panels: &Panels, date: Date) -> Result<Vec<Unchecked>> {
    let config = &catalog.workspace().config;
    let pick = |english: String, chinese: String| if config.language == Language::Zh { chinese } else { english };
    let mut notes = Vec::new();
    for (analyst, source, metric, english, chinese) in NEEDS {
        let is_summed = |(tier, panel): &(Tier, Panel)| *tier == Tier::Game && panel.definition.name == metric;
        if !(source == Source::Games && panels.by_tier.iter().any(is_summed)) {
            let check = pick(english.into(), chinese.into());
            notes.extend(
                Definition::find(config, metric, source)?
                    .and_then(|own| lack(catalog, &own, &check))
                    .map(|note| (analyst, note)),
            );
        }
    }
    for (name, _) in
        config.metrics.iter().filter(|(name, metric)| metric.sql.is_some() && NEEDS.iter().all(|need| need.2 != *name))
    {
        notes.extend(
            Definition::named(config, name)?
                .and_then(|own| lack(catalog, &own, name))
                .map(|note| (Analyst::Changes, note)),
        );
    }

    let all = || panels.by_tier.iter().flat_map(|(_, panel)| &panel.series);
    let longest =
        all().into_grouping_map_by(|series| &series.game).fold(0, |days, _, series| series.points.len().max(days));
    let young = longest.iter().filter(|(_, days)| **days < LEAST_DAYS).map(|(game, _)| game).sorted().join(", ");
    let others = [
        (
            !longest.is_empty() && !catalog.has_rows(Source::Changes),
            "No change could be blamed: no `changes` have been published.".into(),
            "无法归因到任何改动：尚未发布 `changes`。".into(),
        ),
        (
            longest.len() == 1,
            "There is no other game to compare with, so a holiday that is not in the calendar can look like a problem."
                .into(),
            "没有其他游戏可作对照，日历之外的节假日可能被当成问题。".into(),
        ),
        (
            !young.is_empty(),
            format!("Could not look for onsets in {young}: that needs {LEAST_DAYS} days of reports."),
            format!("无法在 {young} 中查找变化起点：至少需要 {LEAST_DAYS} 天的数据。"),
        ),
    ];
    let applying = others.into_iter().filter(|(applies, ..)| *applies);
    notes.extend(applying.map(|(_, english, chinese)| (Analyst::Changes, pick(english, chinese))));
    Ok(notes.into_iter().map(|(analyst, note)| Unchecked { date, analyst: analyst.to_string(), note }).collect())
}

fn lack(catalog: &Catalog, definition: &Definition, check: &str) -> Option<String> {
    let source = definition.source;
    let missing = definition.columns.iter().filter(|column| !catalog.has_column(source, column));
    let missing = missing.map(|column| format!("`{column}`")).join(", ");
    (!definition.is_available(catalog)).then(|| match (catalog.workspace().config.language, catalog.has_rows(source)) {
        (Language::En, true) => format!("Could not check {check}: `{source}` has no {missing}."),
        (Language::En, false) => format!("Could not check {check}: there is no `{source}` report."),
        (Language::Zh, true) => format!("未能检查{check}：`{source}` 缺少 {missing}。"),
        (Language::Zh, false) => format!("未能检查{check}：没有 `{source}` 报表。"),
    })
}
