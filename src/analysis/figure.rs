//! A finding's figures, each with a query that gives it again from the published reports alone.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use minijinja::{Environment, context};

use super::scan::{Line, Step};
use super::wording;
use crate::catalog::{Catalog, quote_text};
use crate::config::Defaults;
use crate::domain::{Date, Evidence, GameId, Language, add_days};
use crate::error::{Context, Result};
use crate::metrics::{self, Definition, Series};

/// A metric pooled over some days.
#[derive(Clone, Debug)]
pub(super) struct Figure {
    pub definition: Definition,
    pub subject: Option<String>,
    pub dates: RangeInclusive<Date>,
    value: f64,
}

/// The SQL in `queries/analysts`.
pub(super) struct Queries {
    rate: Cow<'static, str>,
    daily: Cow<'static, str>,
}

impl Queries {
    pub fn load(defaults: &Defaults) -> Result<Self> {
        Ok(Self {
            rate: defaults.read("queries/analysts/rate.sql")?,
            daily: defaults.read("queries/analysts/daily.sql")?,
        })
    }
}

/// A game's metric over the week to `date`, as evidence for a bet. None if no report has it.
pub async fn recent_figure(catalog: &Catalog, game: &GameId, metric: &str, date: Date) -> Result<Option<Evidence>> {
    let (workspace, week) = (catalog.workspace(), add_days(date, -6)..=date);
    let panel = metrics::game_panel(catalog, metric, week.clone()).await?;
    let figure = panel.and_then(|panel| Figure::new(&panel.definition, panel.find(game, None)?, &week));
    let queries = Queries::load(&workspace.defaults)?;
    figure.map(|figure| figure.evidence(game, &queries, workspace.config.language)).transpose()
}

impl Figure {
    pub fn new(definition: &Definition, series: &Series, dates: &RangeInclusive<Date>) -> Option<Self> {
        let value = series.pooled(dates.clone())?;
        Some(Self { definition: definition.clone(), subject: series.subject.clone(), dates: dates.clone(), value })
    }

    pub fn of(line: Line<'_>, dates: &RangeInclusive<Date>) -> Option<Self> {
        Self::new(line.definition, line.series, dates)
    }

    /// The figure after a step, and the one before it.
    pub fn across(line: Line<'_>, step: &Step) -> Vec<Self> {
        [&step.after, &step.before].into_iter().filter_map(|dates| Self::of(line, dates)).collect()
    }

    pub fn evidence(&self, game: &GameId, queries: &Queries, language: Language) -> Result<Evidence> {
        let Definition { source, numerator, denominator, .. } = &self.definition;
        let mut rows = format!("game = {}", quote_text(game));
        if let Some((column, subject)) = self.definition.subject_column().zip(self.subject.as_ref()) {
            rows += &format!(" and {column} = {}", quote_text(subject));
        }
        let (report, first, last) = (source.to_string(), self.dates.start().to_string(), self.dates.end().to_string());
        let terms = context! { numerator => numerator.as_str(), denominator => denominator.as_deref(), report, rows, first, last };
        let template = if denominator.is_some() { &queries.rate } else { &queries.daily };
        let query = Environment::empty().render_str(template, terms).context(|| "a query in queries/analysts")?;
        // Four significant digits, since the gate compares a figure at the precision that it is written in.
        let value = format!("{:.3e}", self.value).parse()?;
        let value = if self.value.abs() >= 1000.0 { self.value.round() } else { value };
        Ok(Evidence { claim: wording::claim(self, game, language), query, value })
    }
}
