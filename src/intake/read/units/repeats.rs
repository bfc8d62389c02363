//! Players who appear twice. Equal hashes only raise the suspicion; the keys themselves decide.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;

use super::Input;
use super::keys::Keys;
use super::plan::Plan;
use crate::intake::read::faults::{Fault, Faults, Reading, shown};
use crate::intake::read::format::Piece;

/// Hashes are kept by their first bits, so that one bucket of all the file's fits a core's cache.
const BUCKET_BITS: u32 = 9;
const BUCKETS: usize = 1 << BUCKET_BITS;
/// With the bucket that is 57 bits: two of 100 million players share them by chance in one file out of thirty.
const KEPT_BYTES: usize = 6;
const KEPT_BITS: u64 = !(u64::MAX >> BUCKET_BITS) | ((1 << (8 * KEPT_BYTES)) - 1);
/// So many suspects are confirmed in one pass, which bounds the keys held in memory.
const SUSPECTS_IN_PASS: usize = 1 << 21;

/// One slab's hashes, bucket by bucket.
pub struct Hashes {
    values: Box<[[u8; KEPT_BYTES]]>,
    ends: Box<[u32; BUCKETS]>,
}

/// One row of a suspect.
struct Sighting {
    /// The experiment and the player, with a NUL between them.
    key: Box<str>,
    variant: Box<str>,
    line: u64,
}

impl Hashes {
    pub fn of(hashes: &[u64]) -> Self {
        let bucket = |hash: u64| (hash >> (64 - BUCKET_BITS)) as usize;
        let (mut values, mut ends) = (vec![[0; KEPT_BYTES]; hashes.len()].into_boxed_slice(), Box::new([0; BUCKETS]));
        hashes.iter().for_each(|hash| ends[bucket(*hash)] += 1);
        ends.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
        for &hash in hashes {
            let end = &mut ends[bucket(hash)];
            values[*end as usize].copy_from_slice(&hash.to_le_bytes()[..KEPT_BYTES]);
            *end += 1;
        }
        Self { values, ends }
    }

    /// The kept bits of each hash in it.
    fn bucket(&self, bucket: usize) -> impl Iterator<Item = u64> {
        let start = bucket.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.values[start as usize..self.ends[bucket] as usize].iter().map(move |&[a, b, c, d, e, f]| {
            u64::from_le_bytes([a, b, c, d, e, f, 0, 0]) | (bucket as u64) << (64 - BUCKET_BITS)
        })
    }
}

/// Reports players who are twice in one arm, and counts each experiment's players who are in several.
pub fn check(input: &Input, plan: &Plan, hashes: Vec<Hashes>, faults: &mut Faults) -> Reading<BTreeMap<String, u64>> {
    let (suspects, mut in_two_arms) = (suspects(hashes), BTreeMap::new());
    for suspects in suspects.chunks(SUSPECTS_IN_PASS) {
        if confirm(input, plan, &suspects.iter().copied().collect(), &mut in_two_arms, faults)? {
            break;
        }
    }
    Ok(in_two_arms)
}

fn suspects(hashes: Vec<Hashes>) -> Vec<u64> {
    let repeated = |seen: &mut HashSet<u64>, bucket: usize| {
        seen.clear();
        let all = hashes.iter().flat_map(|hashes| hashes.bucket(bucket));
        all.filter(|hash| !seen.insert(*hash)).sorted_unstable().dedup().collect_vec()
    };
    (0..BUCKETS).into_par_iter().map_init(HashSet::default, repeated).flatten_iter().collect()
}

/// Reads the keys again. True if some player is twice in one arm.
fn confirm(
    input: &Input,
    plan: &Plan,
    suspects: &HashSet<u64>,
    in_two_arms: &mut BTreeMap<String, u64>,
    faults: &mut Faults,
) -> Reading<bool> {
    let (mut seen, mut has_repeats) = (HashMap::<Box<str>, Vec<(Box<str>, usize, u64)>>::default(), false);
    let judge = |file: usize, sightings: Vec<Sighting>| {
        let mut own = Faults::default();
        for Sighting { key, variant, line } in sightings {
            let mut entry = match seen.entry(key) {
                Entry::Occupied(entry) => entry,
                Entry::Vacant(entry) => {
                    entry.insert(vec![(variant, file, line)]);
                    continue;
                }
            };
            let (experiment, unit) = entry.key().split_once('\0').unwrap_or_default();
            if let Some((_, first_file, first_line)) = entry.get().iter().find(|(arm, ..)| *arm == variant) {
                has_repeats = true;
                own.add("duplicate_key", "", line, || {
                    let place = if *first_file == file { "line " } else { &format!("{}:", input.names[*first_file]) };
                    Fault {
                        message: format!(
                            "duplicate unit {} in {experiment}, {variant}: it repeats {place}{first_line}",
                            shown(unit)
                        ),
                        advice: "give each player one row for each experiment, with cumulative figures",
                        cells: [experiment, &variant, unit].map(str::to_owned).into(),
                    }
                });
                continue;
            }
            if entry.get().len() == 1 {
                *in_two_arms.entry(experiment.to_owned()).or_default() += 1;
            }
            entry.get_mut().push((variant, file, line));
        }
        faults.merge(own, &input.names[file]);
        Ok(())
    };
    input.each_piece(None, plan, |_, piece| sightings(piece, plan, suspects), judge)?;
    Ok(has_repeats)
}

fn sightings(piece: Piece, plan: &Plan, suspects: &HashSet<u64>) -> Reading<Vec<Sighting>> {
    let (mut keys, mut sightings) = (Keys::new(), Vec::new());
    for block in piece {
        let (mut block, start) = (block?, keys.hashes.len());
        let units = keys.extend(&mut block, plan, &mut Vec::new())?;
        sightings.extend(keys.hashes[start..].iter().positions(|hash| suspects.contains(&(hash & KEPT_BITS))).map(
            |row| Sighting {
                key: [keys.experiments.name(start + row), &units.cleaned(row)].join("\0").into(),
                variant: keys.variants.name(start + row).into(),
                line: block.lines[row],
            },
        ));
    }
    Ok(sightings)
}
