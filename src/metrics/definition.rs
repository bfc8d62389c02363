//! The built-in metrics and the user's, each as a numerator and a denominator over one report.

use std::collections::BTreeSet;

use super::expression::Terms;
use crate::catalog::Catalog;
use crate::config::Config;
use crate::domain::Source;
use crate::error::{Context, Result};

/// What sort of number a metric is, which decides its sampling noise and how it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A part of its denominator, from 0 to 1.
    Share,
    /// An amount for each unit of its denominator.
    Ratio,
    /// A day's figure, with no denominator. Never add it across days.
    Total,
}

/// One metric over one report.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub name: String,
    pub source: Source,
    pub kind: Kind,
    /// SQL over one of the report's rows.
    pub numerator: String,
    pub denominator: Option<String>,
    /// The report's columns that it reads.
    pub columns: BTreeSet<String>,
}

/// Each is defined over every report that has its columns.
const BUILT_IN: [(&str, Kind, &str, Option<&str>); 8] = [
    ("retention", Kind::Share, "retained", Some("prior_players")),
    ("players", Kind::Total, "players", None),
    ("play_seconds", Kind::Ratio, "play_seconds", Some("players")),
    ("ad_views", Kind::Ratio, "ad_views", Some("players")),
    ("revenue", Kind::Ratio, "revenue", Some("players")),
    ("entry_rate", Kind::Share, "players", Some("impressions")),
    ("clear_rate", Kind::Share, "cleared", Some("players")),
    ("win_rate", Kind::Share, "wins", Some("attempts")),
];

impl Definition {
    /// The metric over this report, if it is defined there. The user's SQL replaces a built-in metric of its name.
    pub fn find(config: &Config, name: &str, source: Source) -> Result<Option<Self>> {
        let own = config.metrics.get(name).and_then(|metric| Some((metric.sql.as_ref()?, metric.report)));
        let Some((sql, report)) = own else { return Ok(Self::built_in(name, source)) };
        let Terms { numerator, denominator, columns } =
            Terms::parse(sql).context(|| format!("metrics.{name}.sql cannot be used"))?;
        let kind = if denominator.is_some() { Kind::Ratio } else { Kind::Total };
        let definition = Self { name: name.into(), source, kind, numerator, denominator, columns };
        let fits = |tier: &Source| definition.columns.iter().all(|column| knows(*tier, column));
        let report = report.or_else(|| PREFERRED.into_iter().find(fits)).unwrap_or(Source::Games);
        Ok((report == source).then_some(definition))
    }

    /// The metric over the report that describes it best: `games` if it is defined there.
    pub fn named(config: &Config, name: &str) -> Result<Option<Self>> {
        PREFERRED.into_iter().find_map(|source| Self::find(config, name, source).transpose()).transpose()
    }

    /// Every metric over this report, the built-in ones first.
    pub fn all(config: &Config, source: Source) -> Result<Vec<Self>> {
        let built_in = BUILT_IN.iter().map(|(name, ..)| *name);
        let names = itertools::Itertools::unique(built_in.chain(config.metrics.keys().map(String::as_str)));
        names.filter_map(|name| Self::find(config, name, source).transpose()).collect()
    }

    /// The built-in metric over this report, whatever the settings say.
    pub fn built_in(name: &str, source: Source) -> Option<Self> {
        let &(_, kind, numerator, denominator) = BUILT_IN.iter().find(|(known, ..)| *known == name)?;
        let columns: BTreeSet<String> = denominator.into_iter().chain([numerator]).map(String::from).collect();
        let (numerator, denominator) = (numerator.into(), denominator.map(String::from));
        (Source::TIERS.contains(&source) && columns.iter().all(|column| knows(source, column))).then(|| Self {
            name: name.into(),
            source,
            kind,
            numerator,
            denominator,
            columns,
        })
    }

    /// Whether the published reports have the columns that it reads.
    pub fn is_available(&self, catalog: &Catalog) -> bool {
        catalog.has_rows(self.source) && self.columns.iter().all(|column| catalog.has_column(self.source, column))
    }

    /// SQL for its value in one row. It is null where the denominator is zero.
    pub fn row_sql(&self) -> String {
        match &self.denominator {
            Some(denominator) => format!("cast({} as double) / nullif({denominator}, 0)", self.numerator),
            None => self.numerator.clone(),
        }
    }

    /// SQL for its value over the rows that a query picks: a ratio of sums, or a total's mean by row.
    pub fn aggregate_sql(&self) -> String {
        match &self.denominator {
            Some(denominator) => format!("cast(sum({}) as double) / nullif(sum({denominator}), 0)", self.numerator),
            None => format!("avg({})", self.numerator),
        }
    }

    /// The column that names a row within its game and day: `placement` or `level`.
    pub fn subject_column(&self) -> Option<&'static str> {
        self.source.key().get(2).copied()
    }
}

pub(super) const PREFERRED: [Source; 3] = [Source::Games, Source::Placements, Source::Levels];

fn knows(source: Source, column: &str) -> bool {
    source.columns().iter().any(|known| known.name == column)
}
