//! Faults in how an experiment was run or counted: a broken split, players in two arms, counts that fall.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::names;
use super::series::Reading;
use crate::domain::Experiment;
use crate::domain::format::{count, counted, figure};
use crate::ledger::settlements::Settlement;
use crate::stats::{Share, split_p_value};

pub(super) const SPLIT_VOIDS: f64 = 0.001;
const SPLIT_WARNS: f64 = 0.01;
/// Above this share of players, contamination or a falling count voids; up to it, it warns.
const TOLERATED_SHARE: f64 = 0.01;

#[derive(Clone, Debug)]
struct Fault {
    text: String,
    voids: bool,
}

/// What holds for the whole experiment.
#[derive(Debug, Default)]
pub(super) struct Validity {
    /// Every arm that was planned or has had players.
    pub arms: Vec<String>,
    srm_p: Option<f64>,
    faults: Vec<Fault>,
}

impl Validity {
    pub fn of(reading: &Reading, split: Option<&str>, running: bool) -> Self {
        let arms = reading.players.keys().chain(&reading.vanished).map(|arm| (*arm).to_owned()).collect();
        let mut validity = Self { arms, ..Self::default() };
        match validity.weights(reading, split) {
            Ok(weights) => validity.check_split(reading, &weights, running),
            Err(text) => validity.faults.push(Fault { text, voids: true }),
        }
        validity.faults.extend(contamination(reading));
        validity
    }

    /// The planned weights of the arms whose size is known. A planned arm that never had a row has no players.
    fn weights(&mut self, reading: &Reading, split: Option<&str>) -> Result<BTreeMap<String, f64>, String> {
        let Some(split) = split.filter(|split| !split.trim().is_empty()) else {
            return Ok(reading.players.keys().map(|arm| ((*arm).to_owned(), 1.0)).collect());
        };
        let mut weights = BTreeMap::new();
        for (name, weight) in Experiment::parse_split(split).map_err(|error| error.message)? {
            match names::find(&name, self.arms.iter().map(String::as_str)) {
                Some(arm) if reading.vanished.contains(arm) => {}
                Some(arm) => drop(weights.insert(arm.to_owned(), weight)),
                None => drop(weights.insert(name, weight)),
            }
        }
        if let Some((arm, _)) = reading.players.iter().find(|(arm, n)| **n > 0 && !weights.contains_key(**arm)) {
            return Err(format!("{arm} has players but is not in the planned split, {split}"));
        }
        let unseen = weights.iter().filter(|(arm, weight)| **weight > 0.0 && !reading.players.contains_key(&***arm));
        self.arms.extend(unseen.map(|(arm, _)| arm.clone()));
        Ok(weights)
    }

    fn check_split(&mut self, reading: &Reading, weights: &BTreeMap<String, f64>, running: bool) {
        let players = |arm: &str| reading.players.get(arm).copied().unwrap_or(0);
        let shares = weights.iter().map(|(arm, weight)| Share { players: players(arm), weight: *weight }).collect_vec();
        self.srm_p = split_p_value(&shares, running);
        let Some(p) = self.srm_p.filter(|p| *p < SPLIT_WARNS) else { return };
        let voids = p < SPLIT_VOIDS;
        let text = format!(
            "the split is {} (p = {}): {}, planned {}",
            if voids { "broken" } else { "suspect" },
            figure(p, 2),
            weights.keys().map(|arm| format!("{arm} has {}", count(players(arm) as i64))).join(", "),
            weights.values().join(":"),
        );
        self.faults.push(Fault { text, voids });
    }

    /// Sets the row's `srm_p`, and adds each fault that touches it to its `reason` or its warnings.
    pub fn apply(&self, row: &mut Settlement, reading: &Reading) {
        row.srm_p = self.srm_p;
        let fall = |arm: &str| {
            let share = reading.falls.get(&(&row.metric, arm)).copied().filter(|share| *share > 0.0)?;
            let text = format!("the cumulative count of {arm} fell by {}%", figure(share * 100.0, 3));
            Some(Fault { text, voids: share > TOLERATED_SHARE })
        };
        let falls = [fall(&row.control), fall(&row.variant)];
        for Fault { text, voids } in self.faults.iter().cloned().chain(falls.into_iter().flatten()) {
            if voids {
                row.reason = Some(row.reason.take().into_iter().chain([text]).join("; "));
            } else {
                row.warnings.push(text);
            }
        }
    }
}

fn contamination(reading: &Reading) -> Option<Fault> {
    let units = reading.units.filter(|units| units.players_in_two_arms > 0)?;
    let (twice, rows) = (units.players_in_two_arms, units.arms.values().map(|arm| arm.players).sum::<u64>());
    let share = twice as f64 / rows.saturating_sub(twice).max(twice) as f64;
    let text = format!("{} ({}%) in more than one arm", counted(twice as usize, "player"), figure(share * 100.0, 3));
    Some(Fault { text, voids: share > TOLERATED_SHARE })
}
