//! From text to terms: stemmed words, and single and paired characters of scripts that have no spaces.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Longer runs of letters are hashes or encoded data, and their start tells them apart.
const WORD_BYTES: usize = 64;

/// Function words. "up" and "down" are not among them, since they name a lever's move.
const STOP_WORDS: &str = "a about after again all also am an and any are as at be because been before being between \
    both but by can could did do does doing during each for from further had has have having he her here him his how i \
    if in into is it its itself just me my no nor not of on once only or other our own s same she should so some such \
    t than that the their them then there these they this those through to too until very was we were what when where \
    which while who whom why will with would you your 的 了 吗 呢 是 什么 为什 怎么 如何 哪些 是否 我们";

static STOP: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split_whitespace().collect());

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token {
    /// A word, a pair of characters, or a character that stands alone.
    Whole,
    /// One character of a longer run. It is indexed so that a query of one character can find it.
    Part,
}

fn is_unspaced(character: char) -> bool {
    // Thai and Lao, kana, Han, Hangul, and Han's supplements.
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{3ffff}')
}

/// Lower case, with full-width forms made plain and accents dropped.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfkd()
        .filter(|character| !('\u{300}'..='\u{36f}').contains(character))
        .nfc()
        .flat_map(char::to_lowercase)
        .collect()
}

/// Calls `each` with every token of `text`, not yet stemmed.
pub(super) fn tokenize(text: &str, mut each: impl FnMut(&str, Token)) {
    let text = fold(text);
    let is_separator =
        |character: char| !character.is_alphanumeric() && (character.is_ascii() || !is_combining_mark(character));
    for mut rest in text.split(is_separator) {
        while let Some(first) = rest.chars().next() {
            let end = rest.find(|character| is_unspaced(character) != is_unspaced(first)).unwrap_or(rest.len());
            let (run, after) = rest.split_at(end);
            if is_unspaced(first) && run.len() > first.len_utf8() {
                pairs(run, &mut each);
            } else {
                each(&run[..run.floor_char_boundary(WORD_BYTES)], Token::Whole);
            }
            rest = after;
        }
    }
}

fn pairs(run: &str, each: &mut impl FnMut(&str, Token)) {
    let mut previous = None;
    for (start, character) in run.char_indices() {
        let end = start + character.len_utf8();
        each(&run[start..end], Token::Part);
        if let Some(previous) = previous.replace(start) {
            each(&run[previous..end], Token::Whole);
        }
    }
}

pub(super) fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

pub(super) fn is_stop_word(word: &str) -> bool {
    STOP.contains(word)
}

/// A query's terms and how often each occurs. Stop words count only where it has nothing else.
pub(in crate::memory) fn of_query(text: &str) -> BTreeMap<String, u32> {
    let (mut content, mut stop) = (BTreeMap::new(), BTreeMap::new());
    tokenize(text, |word, token| {
        if token == Token::Whole {
            *if is_stop_word(word) { &mut stop } else { &mut content }.entry(stem(word)).or_default() += 1;
        }
    });
    if content.is_empty() { stop } else { content }
}

/// How many of `terms` occur in `text`.
pub(in crate::memory) fn matches(text: &str, terms: &BTreeMap<String, u32>) -> usize {
    let mut found = HashSet::new();
    tokenize(text, |word, _| found.extend(terms.get_key_value(&stem(word)).map(|(term, _)| term)));
    found.len()
}
