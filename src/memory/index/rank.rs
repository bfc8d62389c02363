//! Okapi BM25 over segments. Its statistics count only live memories, so a score does not depend
//! on how they are divided among segments.

use std::collections::{BTreeMap, HashMap};

use super::codec::{self, Document};
use crate::domain::MemoryId;
use crate::ledger::memories::{Facet, Page, Segment};

/// The customary values (Robertson and Zaragoza, 2009).
const K1: f64 = 1.2;
const B: f64 = 0.75;

/// A segment, with the pages that one query needs.
pub(super) struct Part {
    pub segment: Segment,
    pub pages: HashMap<u32, Page>,
    /// Its memories that have a newer version, or none.
    pub outdated: Vec<MemoryId>,
}

struct Tally<'a> {
    part: &'a Part,
    documents: Vec<Document<'a>>,
    live: Vec<bool>,
    scores: Vec<f64>,
}

impl<'a> Tally<'a> {
    fn new(part: &'a Part) -> Self {
        let documents = codec::documents(&part.segment);
        let mut live = vec![true; documents.len()];
        for id in &part.outdated {
            if let Ok(number) = documents.binary_search_by_key(&id.as_bytes(), |document| document.id) {
                live[number] = false;
            }
        }
        Self { part, scores: vec![0.0; documents.len()], documents, live }
    }

    fn postings(&self, term: &str) -> Vec<(usize, u32)> {
        let page = self.part.pages.get(&codec::page_of(term, self.part.segment.pages));
        let postings = page.into_iter().flat_map(|page| codec::postings(page, term));
        postings.filter(|(number, _)| self.live.get(*number) == Some(&true)).collect()
    }
}

/// The best `limit` of the memories that `wanted` lets through, best first; ties go by id.
pub(super) fn best(
    parts: &[Part],
    terms: &BTreeMap<String, u32>,
    wanted: impl Fn(&Facet) -> bool,
    limit: usize,
) -> Vec<(MemoryId, f64)> {
    let mut tallies: Vec<Tally> = parts.iter().map(Tally::new).collect();
    let live = tallies.iter().flat_map(|tally| tally.documents.iter().zip(&tally.live)).filter(|(_, live)| **live);
    let (count, length) =
        live.fold((0.0, 0.0), |(count, sum), (document, _)| (count + 1.0, sum + f64::from(document.length)));
    let mean_length = f64::max(length / count, 1.0);

    for (term, repeats) in terms {
        let postings: Vec<_> = tallies.iter().map(|tally| tally.postings(term)).collect();
        let holders = postings.iter().map(Vec::len).sum::<usize>() as f64;
        let weight = f64::from(*repeats) * ((count - holders + 0.5) / (holders + 0.5)).ln_1p();
        for (tally, postings) in tallies.iter_mut().zip(postings) {
            for (number, frequency) in postings {
                let (frequency, length) = (f64::from(frequency), f64::from(tally.documents[number].length));
                tally.scores[number] +=
                    weight * frequency * (K1 + 1.0) / (frequency + K1 * (1.0 - B + B * length / mean_length));
            }
        }
    }

    let mut found = Vec::new();
    for tally in &tallies {
        let passes: Vec<bool> = tally.part.segment.facets.iter().map(&wanted).collect();
        let matching = tally.documents.iter().zip(&tally.scores).filter(|(_, score)| **score > 0.0);
        let matching = matching.filter(|(document, _)| passes.get(document.facet as usize) == Some(&true));
        found.extend(matching.map(|(document, score)| (document.id, *score)));
    }
    let best = itertools::Itertools::k_smallest_relaxed_by(found.iter(), limit.min(found.len()), |a, b| {
        b.1.total_cmp(&a.1).then(a.0.cmp(b.0))
    });
    best.map(|(id, score)| (String::from_utf8_lossy(id).into_owned().into(), *score)).collect()
}
