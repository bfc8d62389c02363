//! Figures that are unusual but possible. They are published, since they may be the thing to analyse.

use crate::catalog::Catalog;
use crate::domain::format::{figure, lift, percent};
use crate::domain::{Source, add_days};
use crate::error::{Kind as ErrorKind, Result};
use crate::intake::fault::{Fault, Nature};
use crate::intake::offered::Offered;
use crate::metrics::{self, Definition, HISTORY_DAYS, Kind, Panel, Series};

/// Some hundred figures are looked at each night, and their noise has heavier tails than a normal's.
const SURPRISE: f64 = 5.0;
const LEAST_CHANGE: f64 = 0.1;

/// Warns on the metrics of the batch's coarsest report, and on the user's own, game by game.
pub(in crate::intake) async fn unusual(preview: &Catalog, offered: &Offered) -> Result<Vec<Fault>> {
    let (config, date) = (&preview.workspace().config, offered.date);
    let tiers = [Source::Games, Source::Placements, Source::Levels].into_iter().filter(|tier| offered.has_rows(*tier));
    let (mut faults, mut panels) = (Vec::new(), Vec::new());
    for (rank, source) in tiers.enumerate() {
        for definition in Definition::all(config, source)? {
            let is_own = config.metrics.get(&definition.name).is_some_and(|metric| metric.sql.is_some());
            if is_own && !definition.is_available(preview) {
                faults.push(unavailable(preview, &definition));
            } else if is_own || rank == 0 {
                match metrics::panel(preview, &definition, add_days(date, -HISTORY_DAYS)..=date).await {
                    Ok(panel) => panels.push(panel.by_game()),
                    Err(error) if error.kind == ErrorKind::Refused => {
                        let advice = format!("fix metrics.{}.sql in reckon.toml", definition.name);
                        faults.push(Fault::new(Nature::Broken, "core_report", error.message, advice));
                    }
                    Err(error) => return Err(error),
                }
            }
        }
    }
    for panel in metrics::baselines(preview, panels).await? {
        faults.extend(panel.series.iter().filter_map(|series| warning(&panel, series, offered)));
    }
    Ok(faults)
}

fn unavailable(preview: &Catalog, Definition { name, source, columns, .. }: &Definition) -> Fault {
    let lacking = itertools::join(columns.iter().filter(|column| !preview.has_column(*source, column)), ", ");
    let message = format!("the metric {name} cannot be computed, since {source} has no {lacking}");
    Fault::new(
        Nature::Warning,
        "metric_unavailable",
        message,
        format!("check `sql` and `report` under [metrics.{name}]"),
    )
}

fn warning(Panel { definition, .. }: &Panel, series: &Series, offered: &Offered) -> Option<Fault> {
    let point = series.on(offered.date).filter(|point| point.surprise().is_some_and(|size| size.abs() >= SURPRISE))?;
    let change = point.change().filter(|change| change.abs() >= LEAST_CHANGE)?;
    let show = |value| if definition.kind == Kind::Share { percent(value) } else { figure(value, 3) };
    let (value, expected) = (show(point.value), show(point.baseline?.expected));
    let message =
        format!("{} in \"{}\" is {value}, {} from the usual {expected}", definition.name, series.game, lift(change));
    let fault = Fault::new(Nature::Warning, "unusual", message, "if the figure is wrong, deliver corrected files");
    Some(fault.in_source(definition.source).in_game(series.game.clone()))
}
