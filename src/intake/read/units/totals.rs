//! Rows of totals among players: each figure must be the sum or the mean of the players it stands for.

use super::keys::{Keyless, is_no_key};
use super::plan::Plan;
use super::tally::Tally;
use crate::domain::format::figure;
use crate::intake::read::faults::{Fault, Faults};
use crate::intake::read::format::Place;
use crate::intake::read::table::agrees;

pub struct Total {
    pub file: usize,
    pub row: Keyless,
}

pub fn check(totals: &[Total], tally: &Tally, plan: &Plan, names: &[String], faults: &mut Faults) {
    for Total { file, row } in totals {
        let covers = |written: &str, name: &str| is_no_key(written) || written == name;
        let within = |experiment: &str, variant: &str| covers(&row.key[0], experiment) && covers(&row.key[1], variant);
        let mut own = Faults::default();
        for (index, metric) in plan.metrics.iter().enumerate() {
            let column = &plan.numbers[metric.column];
            let Some(written) = (if let Place::Column(place) = column.place { row.cells.get(place) } else { None })
            else {
                continue;
            };
            let Some(stated) = column.style.read(written.as_bytes()).ok().filter(|stated| !stated.is_nan()) else {
                continue;
            };
            let all = tally.pooled(index, within);
            let sum = all.mean * all.n as f64;
            if !agrees(written, stated, sum, false) && (stated - all.mean).abs() > 0.005 + 0.001 * all.mean.abs() {
                let (stated, sum) = (figure(stated, 9), figure(sum, 9));
                own.add("totals_row", "", row.line, || Fault {
                    message: format!("the totals row says {} is {stated}, but its rows add up to {sum}", column.name),
                    advice: "export the whole file again; if the row is no total, give it a key",
                    cells: row.cells.clone(),
                });
                break;
            }
        }
        faults.merge(own, &names[*file]);
    }
}
