//! Each arm's moments, for a slab and then for the whole file.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::labels::Labels;
use super::moments::{self, joint, known};
use super::plan::{MAX_SEGMENT_VALUES, Plan};
use super::slab::{Slab, Text};
use crate::domain::ExperimentId;
use crate::domain::format::count;
use crate::intake::read::faults::{Faults, Reading, Stop, problem, shown};
use crate::intake::read::names::folded;
use crate::ledger::batches::Problem;
use crate::stats::{ArmSummary, Capped, ExperimentSummary, Joint, MetricSummary, Moments};

const MAX_ARMS: usize = 5_000;

/// By experiment and by the metric's place in the plan.
pub type Caps = BTreeMap<(String, usize), f64>;

#[derive(Default)]
pub struct Tally {
    /// By experiment and variant.
    arms: BTreeMap<(String, String), Arm>,
    /// The text columns, by their place in the plan, that have too many values to be segments.
    crowded: BTreeSet<usize>,
    values: BTreeMap<usize, BTreeSet<String>>,
    /// For each number column, the cells that are known.
    known: Vec<u64>,
    /// The non-zero values of capped metrics, until their caps are known.
    non_zero: BTreeMap<(String, usize), Vec<f64>>,
}

/// Its lists follow the plan's.
#[derive(Default)]
struct Arm {
    players: u64,
    metrics: Vec<MetricSummary>,
    ratios: Vec<Joint>,
    /// By text column and value.
    segments: BTreeMap<(usize, String), Vec<Moments>>,
}

impl Tally {
    pub fn of(slab: &Slab, plan: &Plan, caps: &Caps) -> Reading<Self> {
        let known = slab.numbers.iter().map(|values| known(values).len() as u64).collect();
        let mut tally = Self { known, ..Self::default() };
        let mut segments = Vec::new();
        for (index, text) in slab.texts.iter().enumerate() {
            match text {
                Text::Segment(labels) if labels.names.len() <= MAX_SEGMENT_VALUES => {
                    tally.values.insert(index, labels.names.iter().cloned().collect());
                    segments.push((index, labels));
                }
                _ => _ = tally.crowded.insert(index),
            }
        }
        let groups = arms(slab)?;
        let key = |rows: &Vec<u32>| {
            let name = |labels: &Labels| labels.name(rows[0] as usize).to_owned();
            (name(&slab.keys.experiments), name(&slab.keys.variants))
        };
        let keys = groups.iter().map(key).collect_vec();
        let mut arms = groups.iter().map(|rows| Arm { players: rows.len() as u64, ..Arm::default() }).collect_vec();
        // One column at a time, so that it stays in the cache while every arm takes its rows.
        let (mut values, mut others) = (Vec::new(), Vec::new());
        for (index, metric) in plan.metrics.iter().enumerate() {
            for (rows, (experiment, _), arm) in itertools::izip!(&groups, &keys, &mut arms) {
                gather(&slab.numbers[metric.column], rows, &mut values);
                let pre = metric.pre.map(|pre| gather(&slab.numbers[pre], rows, &mut others));
                let cap = metric.cap.map(|_| (experiment.clone(), index));
                arm.metrics.push(measure(&values, pre, cap.as_ref().and_then(|key| caps.get(key))));
                if let Some(key) = cap.filter(|_| caps.is_empty()) {
                    tally.non_zero.entry(key).or_default().extend(values.iter().filter(|value| value.abs() > 0.0));
                }
            }
        }
        for (rows, arm) in groups.iter().zip(&mut arms) {
            for ratio in &plan.ratios {
                let denominators = gather(&slab.numbers[ratio.denominator], rows, &mut others);
                arm.ratios.push(joint(denominators, gather(&slab.numbers[ratio.numerator], rows, &mut values)));
            }
            segments.iter().for_each(|(index, labels)| arm.add_segments(*index, labels, rows, slab, plan));
        }
        tally.arms = keys.into_iter().zip(arms).collect();
        Ok(tally)
    }

    pub fn merge(&mut self, other: Self) -> Reading<()> {
        merge_lists(&mut self.known, other.known, |all, more| *all += more);
        self.crowded.extend(other.crowded);
        for (column, values) in other.values {
            let all = self.values.entry(column).or_default();
            all.extend(values.into_iter().filter(|_| !self.crowded.contains(&column)));
            self.crowded.extend((all.len() > MAX_SEGMENT_VALUES).then_some(column));
        }
        other.non_zero.into_iter().for_each(|(key, values)| self.non_zero.entry(key).or_default().extend(values));
        for (key, more) in other.arms {
            let arm = self.arms.entry(key).or_default();
            arm.players += more.players;
            merge_lists(&mut arm.metrics, more.metrics, moments::merge);
            merge_lists(&mut arm.ratios, more.ratios, |all, more| all.merge(&more));
            for (key, more) in more.segments.into_iter().filter(|((column, _), _)| !self.crowded.contains(column)) {
                merge_lists(arm.segments.entry(key).or_default(), more, |all, more| all.merge(&more));
            }
        }
        if self.arms.len() > MAX_ARMS { Err(too_many_arms()) } else { Ok(()) }
    }

    pub fn players(&self) -> u64 {
        self.arms.values().map(|arm| arm.players).sum()
    }

    pub fn known(&self) -> &[u64] {
        &self.known
    }

    /// A metric's moments over the arms that `within` chooses by experiment and variant.
    pub fn pooled(&self, metric: usize, within: impl Fn(&str, &str) -> bool) -> Moments {
        let mut all = Moments::default();
        let arms = self.arms.iter().filter(|((experiment, variant), _)| within(experiment, variant));
        arms.for_each(|(_, arm)| all.merge(&arm.metrics[metric].moments));
        all
    }

    pub fn caps(&mut self, plan: &Plan) -> Caps {
        let cap = |(key, mut values): ((String, usize), Vec<f64>)| {
            let cap = moments::quantile(&mut values, plan.metrics[key.1].cap?)?;
            Some((key, cap))
        };
        std::mem::take(&mut self.non_zero).into_iter().filter_map(cap).collect()
    }

    /// `Control` beside `control` is a slip, and would be settled as one more arm.
    pub fn check_arm_names(&self, file: &str, faults: &mut Faults) {
        let mut seen = BTreeMap::new();
        for (experiment, variant) in self.arms.keys() {
            if let Some(other) = seen.insert((experiment, folded(variant)), variant) {
                let message = format!("an arm of {experiment} is spelled both {} and {}", shown(other), shown(variant));
                faults.push(Problem {
                    file: Some(file.into()),
                    ..problem("two_spellings", None, message, "spell it one way")
                });
            }
        }
    }

    pub fn summaries(
        self,
        plan: &Plan,
        in_two_arms: &BTreeMap<String, u64>,
    ) -> BTreeMap<ExperimentId, ExperimentSummary> {
        let mut summaries = BTreeMap::new();
        for (experiment, arms) in &self.arms.into_iter().chunk_by(|((experiment, _), _)| experiment.clone()) {
            let arms = arms.map(|((_, variant), arm)| (variant, arm)).collect_vec();
            // In a file of several experiments, a column that only the others fill is not this one's metric.
            let is_own = |index: usize| {
                self.known[plan.metrics[index].column] == 0
                    || arms.iter().any(|(_, arm)| arm.metrics[index].moments.n > 0)
            };
            let metrics = (0..plan.metrics.len()).filter(|index| is_own(*index)).collect_vec();
            let values = arms.iter().flat_map(|(_, arm)| arm.segments.keys()).unique().counts_by(|(column, _)| *column);
            let players = arms.iter().map(|(_, arm)| arm.players as usize).sum::<usize>();
            let is_segment = |column: usize| {
                !self.crowded.contains(&column)
                    && values.get(&column).is_some_and(|values| (2..=players / 2).contains(values))
            };
            let mut summary = ExperimentSummary::default();
            summary
                .arms
                .extend(arms.iter().map(|(variant, arm)| (variant.clone(), arm.summary(plan, &metrics, is_segment))));
            summary.players_in_two_arms = in_two_arms.get(&experiment).copied().unwrap_or(0);
            summaries.insert(experiment.into(), summary);
        }
        summaries
    }
}

impl Arm {
    fn add_segments(&mut self, column: usize, labels: &Labels, rows: &[u32], slab: &Slab, plan: &Plan) {
        let (mut groups, mut values) = (vec![Vec::new(); labels.names.len()], Vec::new());
        for &row in rows {
            if let Some(group) = groups.get_mut(labels.ids[row as usize] as usize) {
                group.push(row);
            }
        }
        for (name, rows) in labels.names.iter().zip(&groups).filter(|(_, rows)| !rows.is_empty()) {
            let columns = plan.metrics.iter().map(|metric| &slab.numbers[metric.column]);
            let all = columns.map(|column| moments::moments(&known(gather(column, rows, &mut values))));
            self.segments.insert((column, name.clone()), all.collect());
        }
    }

    fn summary(&self, plan: &Plan, metrics: &[usize], is_segment: impl Fn(usize) -> bool) -> ArmSummary {
        let name = |index: &usize| plan.metrics[*index].name.clone();
        let mut summary = ArmSummary { players: self.players, ..Default::default() };
        summary.metrics.extend(metrics.iter().map(|index| (name(index), self.metrics[*index].clone())));
        summary.ratios.extend(plan.ratios.iter().map(|ratio| ratio.name.clone()).zip(self.ratios.iter().copied()));
        for ((column, value), all) in self.segments.iter().filter(|((column, _), _)| is_segment(*column)) {
            let values = summary.segments.entry(plan.texts[*column].name.clone()).or_default();
            values.insert(value.clone(), metrics.iter().map(|index| (name(index), all[*index])).collect());
        }
        summary
    }
}

fn measure(values: &[f64], pre: Option<&[f64]>, cap: Option<&f64>) -> MetricSummary {
    let capped = |&cap: &f64| {
        let values = values.iter().map(|&value| if value > cap { cap } else { value }).collect_vec();
        Capped { cap, moments: moments::moments(&known(&values)), with_pre: pre.map(|pre| joint(pre, &values)) }
    };
    MetricSummary { with_pre: pre.map(|pre| joint(pre, values)), capped: cap.map(capped), ..moments::summary(values) }
}

/// The rows of each arm that has any.
fn arms(slab: &Slab) -> Reading<Vec<Vec<u32>>> {
    let (experiments, variants) = (&slab.keys.experiments, &slab.keys.variants);
    if experiments.names.len().max(variants.names.len()) > MAX_ARMS {
        return Err(too_many_arms());
    }
    // For each pair, one more than its place among the groups.
    let mut places = vec![0u16; experiments.names.len() * variants.names.len()];
    let mut groups: Vec<Vec<u32>> = Vec::new();
    for (row, (&experiment, &variant)) in (0..).zip(experiments.ids.iter().zip(&variants.ids)) {
        let place = &mut places[experiment as usize * variants.names.len() + variant as usize];
        if *place == 0 {
            if groups.len() == MAX_ARMS {
                return Err(too_many_arms());
            }
            groups.push(Vec::with_capacity(slab.rows() / experiments.names.len().max(variants.names.len()) / 2));
            *place = groups.len() as u16;
        }
        groups[usize::from(*place) - 1].push(row);
    }
    Ok(groups)
}

fn gather<'a>(column: &[f64], rows: &[u32], into: &'a mut Vec<f64>) -> &'a [f64] {
    into.clear();
    into.extend(rows.iter().map(|row| column[*row as usize]));
    into
}

fn merge_lists<T>(all: &mut Vec<T>, more: Vec<T>, merge: impl Fn(&mut T, T)) {
    if all.is_empty() {
        *all = more;
    } else {
        all.iter_mut().zip(more).for_each(|(all, more)| merge(all, more));
    }
}

fn too_many_arms() -> Stop {
    let message = format!("has more than the limit of {} arms", count(MAX_ARMS as i64));
    problem("too_large", None, message, "check that the variant and experiment columns are the right ones").into()
}
