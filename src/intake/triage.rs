//! Which faults block a batch, once waivers, tolerances and quarantine have had their say.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::fault::{Fault, Nature};
use super::offered::{Aside, Offered, days};
use crate::config::checks::Checks;
use crate::domain::format::counted;
use crate::domain::{GameId, Source};
use crate::ledger::batches::{BaselineReset, Waiver};

#[derive(Default)]
pub(super) struct Triage {
    pub blocking: Vec<Fault>,
    pub warnings: Vec<Fault>,
    pub aside: Aside,
    pub resets: Vec<BaselineReset>,
    pub quarantined: Vec<GameId>,
    /// The faults that would have blocked without the quarantine.
    pub quarantine_causes: Vec<Fault>,
}

pub(super) fn triage(checks: &Checks, waivers: &[Waiver], offered: &Offered, faults: Vec<Fault>) -> Triage {
    let mut triage = Triage::default();
    triage.add(offered, faults);
    triage.waive(waivers);
    triage.tolerate(checks, offered);
    if checks.quarantine {
        triage.quarantine(offered);
    }
    triage
}

impl Fault {
    pub(super) fn is_waived_by(&self, waiver: &Waiver) -> bool {
        self.nature != Nature::Broken
            && self.problem.rule == waiver.rule
            && (waiver.game.is_none() || waiver.game == self.problem.game)
    }
}

impl Triage {
    pub fn add(&mut self, offered: &Offered, faults: Vec<Fault>) {
        for mut fault in faults {
            offered.locate(&mut fault);
            if fault.nature == Nature::Warning { &mut self.warnings } else { &mut self.blocking }.push(fault);
        }
    }

    fn waive(&mut self, waivers: &[Waiver]) {
        for mut fault in std::mem::take(&mut self.blocking) {
            let Some(waiver) = waivers.iter().find(|waiver| fault.is_waived_by(waiver)) else {
                self.blocking.push(fault);
                continue;
            };
            self.resets.append(&mut fault.resets);
            let why = format!("waived by {} ({})", waiver.author, waiver.reason);
            if fault.nature == Nature::Impossible {
                self.set_aside(fault, &format!("set aside, {why}"));
            } else {
                fault.problem.advice.clear();
                self.warnings.push(fault.excused(&why));
            }
        }
    }

    /// A tolerance covers all of a rule's rows in a source, or none. A fault with no rows has nothing to set aside.
    fn tolerate(&mut self, checks: &Checks, offered: &Offered) {
        let group = |fault: &Fault| (fault.problem.source, fault.problem.rule.clone());
        let mut tolerated = std::collections::BTreeMap::new();
        for ((source, rule), faults) in self.blocking.iter().into_group_map_by(|fault| group(fault)) {
            let all = source.and_then(|source| offered.table(source)).map_or(0, |table| table.num_rows());
            let bad = faults.iter().flat_map(|fault| &fault.rows).unique().count();
            if faults.iter().all(|fault| !fault.rows.is_empty()) && checks.tolerates(&rule, bad, all) {
                tolerated.insert((source, rule), format!("{} set aside within tolerance", counted(bad, "row")));
            }
        }
        for fault in std::mem::take(&mut self.blocking) {
            match tolerated.get(&group(&fault)) {
                Some(why) => self.set_aside(fault, why),
                None => self.blocking.push(fault),
            }
        }
    }

    /// Leaves the failing games out of every tier, if each fault is one game's and a sound game remains.
    fn quarantine(&mut self, offered: &Offered) {
        let in_tier = |fault: &Fault| fault.problem.source.is_some_and(|source| Source::TIERS.contains(&source));
        let failing: Option<BTreeSet<GameId>> =
            self.blocking.iter().map(|fault| fault.problem.game.clone().filter(|_| in_tier(fault))).collect();
        let Some(failing) = failing.filter(|games| !games.is_empty()) else { return };

        let (mut aside, mut any_left) = (self.aside.clone(), false);
        for (source, table) in Source::TIERS.into_iter().filter_map(|source| Some((source, offered.table(source)?))) {
            let is_tonight = |&row: &usize| days(table).and_then(|days| days.value_as_date(row)) == Some(offered.date);
            for (game, rows) in offered.by_game(source, 0..table.num_rows()) {
                match game {
                    Some(game) if !failing.contains(&game) => any_left |= rows.iter().any(is_tonight),
                    _ => aside.entry(source).or_default().extend(rows),
                }
            }
        }
        if any_left {
            self.aside = aside;
            self.resets.retain(|reset| !failing.contains(&reset.game));
            self.quarantine_causes = std::mem::take(&mut self.blocking);
            self.warnings.extend(self.quarantine_causes.iter().cloned().map(|fault| {
                let why = format!("{} is quarantined", fault.problem.game.clone().unwrap_or_default());
                fault.excused(&why)
            }));
            self.quarantined = failing.into_iter().collect();
        }
    }

    fn set_aside(&mut self, fault: Fault, why: &str) {
        if let Some(source) = fault.problem.source {
            self.aside.entry(source).or_default().extend(&fault.rows);
        }
        self.warnings.push(fault.excused(why));
    }
}
