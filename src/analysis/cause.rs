//! A cause as the analysts describe it, and the finding that it becomes.

use itertools::Itertools;

use super::blame::Blame;
use super::figure::{Figure, Queries};
use super::scan::{Line, Step};
use super::signals::Signal;
use super::{Analyst, wording};
use crate::domain::{Date, GameId, Language, Tier, digest};
use crate::error::Result;
use crate::ledger::findings::{Finding, FindingKind};
use crate::metrics::Kind;

/// More days of data may move an onset this far without making it another cause.
const ONSET_DRIFT_DAYS: i64 = 3;

#[derive(Clone, Debug)]
pub(super) struct Cause {
    pub kind: FindingKind,
    pub game: GameId,
    pub tier: Tier,
    pub subject: Option<String>,
    /// Other subjects that the same cause hit.
    pub also: Vec<String>,
    pub metric: String,
    pub metric_kind: Kind,
    pub usual: f64,
    pub observed: f64,
    /// The relative change in what drives it: ad load, or a placement's share of the players.
    pub driver: Option<f64>,
    /// None if long-standing.
    pub blame: Option<Blame>,
    pub stake: f64,
    /// The share of the north star that it costs.
    pub loss: Option<f64>,
    pub figures: Vec<Figure>,
}

impl Cause {
    /// A cause in this line's place and metric, with nothing measured yet.
    pub fn at(kind: FindingKind, line: Line<'_>, stake: f64) -> Self {
        Self {
            kind,
            game: line.game().clone(),
            tier: line.tier,
            subject: line.subject().map(String::from),
            also: Vec::new(),
            metric: line.metric().to_owned(),
            metric_kind: line.definition.kind,
            usual: 0.0,
            observed: 0.0,
            driver: None,
            blame: None,
            stake,
            loss: None,
            figures: Vec::new(),
        }
    }

    pub fn across(kind: FindingKind, line: Line<'_>, step: &Step, blame: &Blame, stake: f64) -> Self {
        Self {
            usual: line.series.pooled(step.before.clone()).unwrap_or_default(),
            observed: line.series.pooled(step.after.clone()).unwrap_or_default(),
            blame: Some(blame.clone()),
            figures: Figure::across(line, step),
            ..Self::at(kind, line, stake)
        }
    }

    pub fn of(kind: FindingKind, signal: &Signal<'_>, stake: f64) -> Self {
        Self::across(kind, signal.line, &signal.step, &signal.blame, stake)
    }

    pub fn onset(&self) -> Option<Date> {
        self.blame.as_ref().map(|blame| blame.onset)
    }

    /// Whether the signal began with this cause and points to the same change, or like it to none.
    pub fn shares_origin(&self, signal: &Signal<'_>) -> bool {
        self.blame.as_ref().is_some_and(|own| signal.is_near(own.onset) && own.change_id() == signal.blame.change_id())
    }

    /// `earlier` are the findings of recent nights, the latest first.
    pub fn into_finding(
        self,
        date: Date,
        rank: u32,
        earlier: &[Finding],
        queries: &Queries,
        language: Language,
    ) -> Result<Finding> {
        let seen = earlier.iter().find(|finding| self.continues(finding));
        let identity = format!("{}|{}|{:?}|{}|{:?}", self.game, self.tier, self.subject, self.metric, self.onset());
        let figures = self.figures.iter().map(|figure| figure.evidence(&self.game, queries, language));
        let evidence: Vec<_> = figures.try_collect()?;
        Ok(Finding {
            date,
            id: seen.map_or_else(|| format!("finding-{:.8}", digest(identity)).into(), |seen| seen.id.clone()),
            rank,
            onset: self.onset(),
            change_id: self.blame.as_ref().and_then(Blame::change_id).cloned(),
            players_at_stake: (self.stake * 10.0).round() / 10.0,
            analyst: self.analyst().to_string(),
            summary: wording::summary(&self, language),
            evidence: evidence.into_iter().unique_by(|item| item.query.clone()).collect(),
            first_seen: seen.map_or(date, |seen| seen.first_seen),
            suspects: self.blame.map(|blame| blame.suspects).unwrap_or_default(),
            game: self.game,
            metric: self.metric,
            tier: self.tier,
            subject: self.subject,
            kind: self.kind,
            usual: self.usual,
            observed: self.observed,
            north_star_loss: self.loss,
        })
    }

    fn continues(&self, finding: &Finding) -> bool {
        let same_time = match (self.onset(), finding.onset) {
            (Some(own), Some(other)) => (own - other).num_days().abs() <= ONSET_DRIFT_DAYS,
            // A regression that outlives the lookback goes on as a wall.
            (own, _) => own.is_none(),
        };
        let is_hit = |subject: &String| self.subject.iter().chain(&self.also).contains(subject);
        same_time
            && finding.game == self.game
            && finding.tier == self.tier
            && finding.subject.as_ref().is_none_or(is_hit)
    }

    fn analyst(&self) -> Analyst {
        match (self.kind, self.tier) {
            (FindingKind::Regression | FindingKind::Wall, _) => Analyst::Levels,
            (FindingKind::Entry, _) | (_, Tier::Placement) => Analyst::Traffic,
            (FindingKind::AdLoad, _) => Analyst::Monetisation,
            _ if ["revenue", "ad_views"].contains(&self.metric.as_str()) => Analyst::Monetisation,
            _ => Analyst::Changes,
        }
    }
}
