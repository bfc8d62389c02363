//! A full-text index that cannot drift from the ledger, because nothing has to update it.
//!
//! A segment is immutable and says only what was true between two commits. A search asks the ledger
//! which of its memories have been replaced since, and reads those written after the last segment
//! directly. Folding that tail into a segment changes the time a search takes, and never its result.

mod codec;
mod rank;
pub(super) mod terms;

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use self::rank::Part;
use super::mirror::Unrecorded;
use crate::domain::MemoryId;
use crate::error::{Error, Result};
use crate::ledger::memories::{Facet, Memory, Page, Segment};
use crate::ledger::{Blob, Effects, Record, State};

/// A tail with more text than this is folded; a search tokenizes this much in a few milliseconds.
const TAIL_BYTES: usize = 128 << 10;
/// A segment with more outdated memories than this is built again.
const MOST_OUTDATED: usize = 4_096;

/// Oldest first.
async fn segments(state: &State) -> Result<Vec<Segment>> {
    let segments = state.all::<Segment>().await?.into_iter().filter(|segment| segment.format == codec::FORMAT);
    Ok(segments.sorted_by_key(|segment| segment.through).collect())
}

async fn tail(state: &State, segments: &[Segment]) -> Result<Vec<Memory>> {
    state.memories_written_after(segments.last().map_or(0, |segment| segment.through)).await
}

pub(super) async fn rank(
    state: &State,
    unrecorded: &Unrecorded,
    terms: &BTreeMap<String, u32>,
    wanted: impl Fn(&Facet) -> bool,
    limit: usize,
) -> Result<Vec<(MemoryId, f64)>> {
    let segments = segments(state).await?;
    let changed: HashSet<&MemoryId> = unrecorded.ids().collect();
    let tail = tail(state, &segments).await?;
    let fresh = tail.iter().filter(|memory| !changed.contains(&memory.id)).chain(&unrecorded.written);
    let (segment, pages) = codec::encode(fresh, 0, 0);
    let by_number = |pages: Vec<Page>| pages.into_iter().map(|page| (page.number, page)).collect();
    let mut parts = vec![Part { segment, pages: by_number(pages), outdated: Vec::new() }];

    for segment in segments {
        let numbers = terms.keys().map(|term| codec::page_of(term, segment.pages)).unique();
        let keys = numbers
            .map(|number| Page { segment: segment.through, number, postings: Blob::default() }.key())
            .collect_vec();
        let pages = state.get_many::<Page>(&keys).await?;
        if pages.len() < keys.len() {
            return Err(Error::failed("a page of the search index is missing from the ledger")
                .hint("restore a backup, or empty the table memory_segments to have the index built again"));
        }
        let mut outdated = state.outdated_in(&segment).await?;
        outdated.extend(unrecorded.ids().cloned());
        parts.push(Part { segment, pages: by_number(pages), outdated });
    }
    Ok(rank::best(&parts, terms, wanted, limit))
}

/// Folds a long tail into a segment. It takes in the newest segments while they are under twice its
/// size, so there are logarithmically many, and a memory is indexed logarithmically often.
pub(super) async fn fold(state: &State) -> Result<Effects> {
    let mut effects = state.effects();
    let mut kept = segments(state).await?;
    let mut memories = tail(state, &kept).await?;
    if memories.iter().map(|memory| memory.claim.len() + memory.basis.len()).sum::<usize>() <= TAIL_BYTES {
        return Ok(effects);
    }
    let mut sound = 0;
    while sound < kept.len() && state.outdated_in(&kept[sound]).await?.len() <= MOST_OUTDATED {
        sound += 1;
    }
    let mut size = memories.len();
    while let Some(segment) = kept.last().filter(|last| kept.len() > sound || (last.size as usize) < 2 * size) {
        size += segment.size as usize;
        effects.remove(segment);
        kept.pop();
    }
    if size > memories.len() {
        drop(memories);
        memories = tail(state, &kept).await?;
    }
    let (after, through) = (kept.last().map_or(0, |segment| segment.through), state.seq());
    let (segment, pages) = tokio::task::spawn_blocking(move || codec::encode(memories.iter(), after, through)).await?;
    effects.require_unchanged::<Segment>();
    effects.put(&segment);
    pages.into_iter().for_each(|page| effects.put(&page));
    Ok(effects)
}
