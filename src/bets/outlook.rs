//! What history and the game's audience say of a bet before it runs.

use serde::Deserialize;

use super::evidence::unless_refused;
use crate::catalog::Catalog;
use crate::domain::{Bet, Source, add_days, format};
use crate::error::Result;
use crate::ledger::proposals::{Guardrail, Proposal};
use crate::metrics::Definition;
use crate::settle::Forecaster;
use crate::stats::{Interval, Plan};

/// Built-in metrics that are a share of players, whose variance follows from their mean.
const SHARES: [&str; 2] = ["retention", "clear_rate"];

/// Attaches the history-only forecast, the days needed and the chance of no answer, as far as they can be known.
pub(super) async fn attach(catalog: &Catalog, proposal: &mut Proposal) -> Result<()> {
    let config = &catalog.workspace().config;
    let plan = plan(catalog, proposal, &proposal.metric).await?;
    proposal.lift_error = plan.as_ref().map(|plan| plan.error(proposal.days));
    let forecaster = Forecaster::load(catalog.state(), add_days(proposal.date, 1)).await?;
    let error = proposal.lift_error.unwrap_or_default();
    let forecast = forecaster.forecast(&proposal.metric, Some(&proposal.lever), Some(proposal.r#move), error);
    (proposal.forecast_low, proposal.forecast_high) = (Some(forecast.low), Some(forecast.high));

    for (metric, &tolerated_loss) in config.guardrails.iter().filter(|(metric, _)| **metric != proposal.metric) {
        let days_needed =
            self::plan(catalog, proposal, metric).await?.and_then(|plan| plan.days_needed(tolerated_loss));
        proposal.guardrails.push(Guardrail { metric: metric.clone(), tolerated_loss, days_needed });
    }
    let Some(plan) = plan else { return Ok(()) };
    let slowest_guardrail = proposal.guardrails.iter().filter_map(|guardrail| guardrail.days_needed).max();
    proposal.days_needed =
        plan.days_needed(proposal.min_lift).map(|days| days.max(slowest_guardrail.unwrap_or_default()));
    let gain = Interval { low: proposal.low, high: proposal.high }.times(proposal.better.sign());
    let chance = plan.inconclusive_chance(proposal.days, gain, proposal.min_lift);
    proposal.inconclusive_chance = Some(chance);
    if chance > 0.5 {
        proposal.flags.push("Even if its prediction is right, it is more likely than not to end inconclusive.".into());
    }
    if let Some(needed) = slowest_guardrail.filter(|needed| *needed > proposal.days) {
        let needed = format::counted(needed as usize, "day");
        proposal.flags.push(format!("Showing that its guardrails hold would take about {needed}."));
    }
    Ok(())
}

/// The metric's noise comes from the game's last experiment on it; else from its reports and, unless the
/// metric is a share, from another game's experiment.
async fn plan(catalog: &Catalog, proposal: &Proposal, metric: &str) -> Result<Option<Plan>> {
    let alpha = catalog.workspace().config.settlement.alpha();
    let sample = catalog.state().noise_sample(&proposal.game, metric).await?.and_then(|row| {
        let (control, variant) = (row.control_n? as f64, row.variant_n? as f64);
        let spread = row.lift_error?.powi(2) / (control.recip() + variant.recip());
        let days = (row.end_date? - row.start_date?).num_days().max(0) + 1;
        let own_pace = (row.game? == proposal.game).then_some((control + variant) / days as f64);
        Some((spread, own_pace))
    });
    if let Some((spread, Some(pace))) = sample {
        return Ok(Some(Plan::new(spread, pace, alpha)));
    }
    let Some(audience) = Audience::read(catalog, proposal, metric).await? else { return Ok(None) };
    let share = audience.value.filter(|share| SHARES.contains(&metric) && *share > 0.0 && *share < 1.0);
    let spread = share.map(|share| (1.0 - share) / share).or(sample.map(|(spread, _)| spread));
    Ok(spread.zip(audience.pace(proposal.days)).map(|(spread, pace)| Plan::new(spread, pace, alpha)))
}

/// A game's, or a level's, ordinary day.
#[derive(Deserialize)]
struct Audience {
    players: Option<f64>,
    /// Those of them who are new, or at least did not play the day before.
    fresh: Option<f64>,
    value: Option<f64>,
}

impl Audience {
    async fn read(catalog: &Catalog, proposal: &Proposal, metric: &str) -> Result<Option<Self>> {
        let definition = Definition::named(&catalog.workspace().config, metric)?;
        let source = definition.as_ref().map_or(Source::Games, |definition| definition.source);
        let Some((_, last)) = catalog.dates(source) else { return Ok(None) };
        let value = definition.filter(|definition| definition.is_available(catalog));
        let value = value.map_or("cast(null as double)".into(), |definition| definition.aggregate_sql());
        let level = Bet::levels(&proposal.target).into_iter().next().unwrap_or_default();
        let (fresh, subject) = match source {
            Source::Games => ("coalesce(new_players, players - retained)", ""),
            Source::Levels => ("cleared", "and level = $level"),
            _ => ("players - retained", ""),
        };
        let sql = format!(
            "select sum(players + 0.0) / nullif(count(distinct date), 0) as players, \
             sum({fresh} + 0.0) / nullif(count(distinct date), 0) as fresh, {value} as value \
             from {source} where game = $game and date > $before {subject}"
        );
        let params = [
            ("game", (&*proposal.game).into()),
            ("before", add_days(last, -7).into()),
            ("level", level.as_str().into()),
        ];
        Ok(unless_refused(catalog.rows(&sql, &params).await)?.and_then(|mut rows| rows.pop()))
    }

    /// Distinct players a day, over an experiment of `days`. One who comes back is counted once.
    fn pace(&self, days: u32) -> Option<f64> {
        let distinct = self.players? + self.fresh.unwrap_or_default().max(0.0) * f64::from(days.saturating_sub(1));
        (distinct > 0.0).then(|| distinct / f64::from(days))
    }
}
