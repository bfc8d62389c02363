//! A segment's bytes. Numbers are LEB128, and a byte string is its length and then its bytes.
//!
//! - documents: for each memory, by id, its id, its length and the number of its facet
//! - a page: for each of its terms, the term and its postings
//! - postings: for each memory that has the term, the gap from the last one's number, and the count

use std::collections::HashMap;

use foldhash::fast::RandomState;
use itertools::Itertools;

use super::terms::{self, Token};
use crate::ledger::memories::{Facet, Memory, Page, Segment};
use crate::ledger::{Blob, Seq};
use crate::memory::lessons;

/// Raise it when the tokens or the bytes change: segments of another format are ignored and rebuilt.
pub(super) const FORMAT: u32 = 1;
const PAGE_BYTES: usize = 16 << 10;
/// BM25F's simple form (Robertson, Zaragoza and Taylor, 2004): a word in a title counts twice.
const TITLE_WEIGHT: u32 = 2;

pub(super) struct Document<'a> {
    pub id: &'a [u8],
    pub length: u32,
    pub facet: u32,
}

#[derive(Default)]
struct Postings {
    bytes: Vec<u8>,
    last_document: u32,
    /// In the document that is being read.
    count: u32,
}

#[derive(Default)]
struct Builder {
    /// Each spelling's place in `postings`, and whether it adds to a length; so it is stemmed once.
    spellings: HashMap<Box<str>, (usize, bool), RandomState>,
    terms: HashMap<String, usize, RandomState>,
    postings: Vec<Postings>,
}

impl Builder {
    /// Gives the memory's length.
    fn add(&mut self, number: u32, memory: &Memory) -> u32 {
        let key = [&memory.scope, &memory.lever, &memory.metric].into_iter().flatten().map(String::as_str);
        let key = key.chain(lessons::other_words(memory).map(|words| -> &str { words })).map(|text| (text, 1));
        let (mut length, mut seen) = (0, Vec::new());
        for (text, weight) in [(&*memory.claim, TITLE_WEIGHT), (&*memory.basis, 1)].into_iter().chain(key) {
            terms::tokenize(text, |word, token| {
                let (place, has_content) = self.spellings.get(word).copied().unwrap_or_else(|| self.learn(word));
                if self.postings[place].count == 0 {
                    seen.push(place);
                }
                self.postings[place].count += weight;
                length += if has_content && token == Token::Whole { weight } else { 0 };
            });
        }
        for place in seen {
            let postings = &mut self.postings[place];
            put_number(&mut postings.bytes, number - std::mem::replace(&mut postings.last_document, number));
            put_number(&mut postings.bytes, std::mem::take(&mut postings.count));
        }
        length
    }

    fn learn(&mut self, word: &str) -> (usize, bool) {
        let place = *self.terms.entry(terms::stem(word)).or_insert_with(|| {
            self.postings.push(Postings::default());
            self.postings.len() - 1
        });
        *self.spellings.entry(word.into()).or_insert((place, !terms::is_stop_word(word)))
    }

    fn pages(self, segment: Seq) -> Vec<Page> {
        let bytes: usize = self.terms.iter().map(|(term, place)| term.len() + self.postings[*place].bytes.len()).sum();
        let count = (bytes / PAGE_BYTES + 1) as u32;
        let mut pages = (0..count).map(|number| Page { segment, number, postings: Blob::default() }).collect_vec();
        for (term, place) in self.terms.iter().sorted_unstable_by_key(|(_, place)| **place) {
            let page = &mut pages[page_of(term, count) as usize].postings.0;
            put_bytes(page, term.as_bytes());
            put_bytes(page, &self.postings[*place].bytes);
        }
        pages
    }
}

pub(super) fn encode<'a>(
    memories: impl Iterator<Item = &'a Memory>,
    written_after: Seq,
    through: Seq,
) -> (Segment, Vec<Page>) {
    let (mut builder, mut documents, mut size) = (Builder::default(), Vec::new(), 0);
    let mut numbers: HashMap<Facet, u32> = HashMap::new();
    for memory in memories.sorted_unstable_by_key(|memory| &memory.id) {
        let Memory { layer, status, kind, .. } = *memory;
        let facet = Facet { layer, status, kind, scope: memory.scope.clone(), lever: memory.lever.clone() };
        let next = numbers.len() as u32;
        put_bytes(&mut documents, memory.id.as_bytes());
        put_number(&mut documents, builder.add(size, memory));
        put_number(&mut documents, *numbers.entry(facet).or_insert(next));
        size += 1;
    }
    let facets = numbers.into_iter().sorted_unstable_by_key(|(_, number)| *number).map(|(facet, _)| facet).collect();
    let (pages, documents) = (builder.pages(through), Blob(documents));
    (Segment { written_after, through, format: FORMAT, size, pages: pages.len() as u32, facets, documents }, pages)
}

pub(super) fn page_of(term: &str, pages: u32) -> u32 {
    (xxhash_rust::xxh3::xxh3_64(term.as_bytes()) % u64::from(pages.max(1))) as u32
}

pub(super) fn documents(segment: &Segment) -> Vec<Document<'_>> {
    let mut reader = Reader(&segment.documents.0);
    std::iter::from_fn(|| Some(Document { id: reader.bytes()?, length: reader.number()?, facet: reader.number()? }))
        .collect()
}

/// The number of each document that has `term`, with the term's count there.
pub(super) fn postings<'a>(page: &'a Page, term: &str) -> impl Iterator<Item = (usize, u32)> + use<'a> {
    let mut entries = Reader(&page.postings.0);
    let entry = std::iter::from_fn(|| entries.bytes().zip(entries.bytes())).find(|(name, _)| *name == term.as_bytes());
    let (mut reader, mut document) = (Reader(entry.map_or(&[], |(_, postings)| postings)), 0);
    std::iter::from_fn(move || {
        document += reader.number()? as usize;
        Some((document, reader.number()?))
    })
}

fn put_number(out: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_number(out, bytes.len() as u32);
    out.extend_from_slice(bytes);
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn number(&mut self) -> Option<u32> {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = *self.0.split_off_first()?;
            number |= u32::from(byte & 0x7f).checked_shl(shift)?;
            if byte < 0x80 {
                return Some(number);
            }
            shift += 7;
        }
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.number()? as usize;
        self.0.split_off(..length)
    }
}
