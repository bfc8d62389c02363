//! Per-player rows, in one pass on all cores. Memory holds six bytes a player, for the check for repeats.
//!
//! A second pass runs only where the first shows the need: to confirm repeated keys, to apply caps,
//! or because a column that began like numbers turned out to be text.

mod keys;
mod labels;
mod moments;
mod pages;
mod plan;
mod repeats;
mod slab;
mod store;
mod tally;
mod totals;

use std::collections::BTreeMap;
use std::fs::File;

use self::plan::Plan;
pub use self::plan::Request;
use self::repeats::Hashes;
use self::slab::Slab;
use self::store::{RowGroup, Store};
use self::tally::{Caps, Tally};
use self::totals::Total;
use super::faults::{Faults, Reading, Stop, problem};
use super::format::{Piece, Sheet};
use super::parallel::in_order;
use super::reader::Reader;
use crate::domain::ExperimentId;
use crate::lake::rows::Columns;
use crate::stats::ExperimentSummary;

/// The files that hold the rows, each of which can be opened again.
pub struct Input<'a> {
    pub names: Vec<String>,
    pub open: &'a (dyn Fn(usize) -> Reading<Sheet> + Sync),
}

pub struct Summaries {
    pub experiments: BTreeMap<ExperimentId, ExperimentSummary>,
    /// Of each file.
    pub rows: Vec<u64>,
    pub columns: Columns,
}

/// What a pass has found so far, or what one piece adds to it.
#[derive(Default)]
struct Findings {
    tally: Tally,
    hashes: Vec<Hashes>,
    totals: Vec<Total>,
    faults: Faults,
    /// For each number column, the cells that are words.
    words: Vec<u64>,
    odd_rows: usize,
}

/// Summarizes the rows, and writes them to `parquet` if given. None, with the faults, if the header will not do.
pub fn read(
    input: &Input,
    reader: &Reader,
    request: &Request,
    parquet: Option<&File>,
    faults: &mut Faults,
) -> Reading<Option<Summaries>> {
    let Some(name) = input.names.first() else { return Ok(None) };
    let (mut sheet, mut at_header) = (input.sheet(0)?, Faults::default());
    at_header.warnings.append(&mut sheet.warnings);
    let plan = Plan::new(&mut sheet, reader, request, &mut at_header).map_err(|stop| stop.in_file(name));
    faults.merge(at_header, name);
    let Some(mut plan) = plan? else { return Ok(None) };

    let (mut found, mut rows) = pass(input, Some(sheet), &plan, &Caps::new(), parquet)?;
    if plan.demote(&found.words, found.tally.known()) {
        (found, rows) = pass(input, None, &plan, &Caps::new(), parquet)?;
    }
    totals::check(&found.totals, &found.tally, &plan, &input.names, &mut found.faults);
    found.tally.check_arm_names(name, &mut found.faults);
    let in_two_arms = repeats::check(input, &plan, std::mem::take(&mut found.hashes), &mut found.faults)?;
    let caps = found.tally.caps(&plan);
    if !caps.is_empty() && found.faults.is_sound() {
        found.tally = pass(input, None, &plan, &caps, None)?.0.tally;
    }
    faults.merge(found.faults, name);
    Ok(Some(Summaries { experiments: found.tally.summaries(&plan, &in_two_arms), rows, columns: plan.columns() }))
}

impl Input<'_> {
    fn sheet(&self, file: usize) -> Reading<Sheet> {
        (self.open)(file).map_err(|stop| stop.in_file(&self.names[file]))
    }

    /// Runs `work` on every piece of every file, and `combine` on the results in order.
    fn each_piece<T: Send>(
        &self,
        mut first: Option<Sheet>,
        plan: &Plan,
        work: impl Fn(usize, Piece) -> Reading<T> + Sync,
        mut combine: impl FnMut(usize, T) -> Reading<()> + Send,
    ) -> Reading<()> {
        for (file, name) in self.names.iter().enumerate() {
            let sheet = first.take().map_or_else(|| self.sheet(file), Ok)?;
            let result = if sheet.headers == plan.headers {
                in_order(sheet.pieces, |piece| work(file, piece?), |result| combine(file, result))
            } else {
                let message = format!("has other columns than {}", self.names[0]);
                Err(problem("missing_column", sheet.header_line, message, "give every part the same header").into())
            };
            result.map_err(|stop: Stop| stop.in_file(name))?;
        }
        Ok(())
    }
}

fn pass(
    input: &Input,
    first: Option<Sheet>,
    plan: &Plan,
    caps: &Caps,
    parquet: Option<&File>,
) -> Reading<(Findings, Vec<u64>)> {
    let mut store = parquet.map(|file| Store::create(file, &plan.columns())).transpose()?;
    let schema = store.as_ref().map(Store::schema);
    let work = |file: usize, piece: Piece| {
        let (mut found, mut groups) =
            (Findings { words: vec![0; plan.numbers.len()], ..Findings::default() }, Vec::new());
        let mut blocks = piece.peekable();
        while blocks.peek().is_some() {
            let slab = Slab::fill(&mut blocks, plan, file, schema.is_some(), &mut found)?;
            found.tally.merge(Tally::of(&slab, plan, caps)?)?;
            found.hashes.extend(caps.is_empty().then(|| Hashes::of(&slab.keys.hashes)));
            if let Some(schema) = schema.as_ref().filter(|_| slab.rows() > 0) {
                groups.push(RowGroup::of(&slab, schema)?);
            }
        }
        Ok((found, groups))
    };
    let (mut all, mut rows) =
        (Findings { words: vec![0; plan.numbers.len()], ..Findings::default() }, vec![0; input.names.len()]);
    let combine = |file: usize, (mut found, groups): (Findings, Vec<RowGroup>)| {
        rows[file] += found.tally.players();
        all.tally.merge(found.tally)?;
        all.hashes.append(&mut found.hashes);
        all.totals.append(&mut found.totals);
        all.faults.merge(found.faults, &input.names[file]);
        all.words.iter_mut().zip(found.words).for_each(|(all, more)| *all += more);
        Ok(store.iter_mut().zip([groups]).try_for_each(|(store, groups)| store.append(groups))?)
    };
    input.each_piece(first, plan, work, combine)?;
    store.map(Store::finish).transpose()?;
    Ok((all, rows))
}
