//! The write gate: a conclusion and its basis, in words that fit the evidence.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::domain::EvidenceLevel;

const CLAIM_CHARACTERS: usize = 300;
const BASIS_CHARACTERS: usize = 800;

/// Word boundaries are ASCII ones, so that an English word counts in the middle of Chinese text.
const STRONG: &str = r"(?ix)
    (?-u:\b) (?: significant(?:ly)? | always | never | prove[sdn]? | proving | proof | guarantee[sd]? | certainly
        | definite(?:ly)? | undoubtedly | invariably | inevitabl[ey] | conclusive(?:ly)? | without\s+fail ) (?-u:\b)
    | 显著 | 顯著 | 必然 | 必定 | 总是 | 總是 | 永远 | 永遠 | 绝对 | 絕對 | 一定会 | 一定能 | 肯定会 | 证明 | 證明 | 毫无疑问";

const AGING: &str = r"(?ix)
    \d{4}[-/.]\d{1,2}[-/.]\d{1,2} | \d{1,2}/\d{1,2}/\d{2,4} | \d{1,2}\s*月\s*\d{1,2}\s*[日号]
    | (?-u:\b) (?: \d{1,2}\s+ (?:jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec) (?:uary|ruary|ch|il|e|y|ust|tember|ober|ember)?
        | (?:january|february|march|april|june|july|august|september|october|november|december) \s+\d{1,4}
        | yesterday | today | tonight | (?:last|this)\s+(?:night|week|month) ) (?-u:\b)
    | 昨天 | 昨日 | 今天 | 上周 | 本周 | 上个月 | 本月
    | \d+(?:\.\d+)?\s*(?: % | percent | 个百分点 | 万 ) | (?-u:\b)0\.\d+ | \d{1,3}(?:,\d{3})+ | [$¥€£]\s*\d+";

static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [STRONG, AGING, r"\p{Cf}"].map(|pattern| Regex::new(pattern).expect("the patterns are constants"))
});

/// Every reason to refuse these words.
pub(super) fn problems(claim: &str, basis: &str, evidence: EvidenceLevel) -> Vec<String> {
    let [strong, aging, invisible] = &*PATTERNS;
    let mut problems = Vec::new();
    for (part, text, limit) in [("claim", claim, CLAIM_CHARACTERS), ("basis", basis, BASIS_CHARACTERS)] {
        if text.is_empty() {
            problems.push(format!("the {part} is empty: a lesson is a claim and what it rests on"));
        } else if text.chars().nth(limit).is_some() {
            problems.push(format!("the {part} is over {limit} characters: import the details as a document"));
            continue;
        }
        let text: String = invisible.replace_all(text, "").nfkc().collect();
        let found =
            |pattern: &Regex| pattern.find_iter(&text).map(|word| format!("{:?}", word.as_str())).unique().join(", ");
        let (strong, aging) = (found(strong), found(aging));
        if evidence < EvidenceLevel::Mechanism && !strong.is_empty() {
            problems.push(format!("the {part} says {strong}, which is stronger than an {evidence} supports"));
        }
        if !aging.is_empty() {
            problems.push(format!("the {part} holds {aging}: dates and figures age, so leave them to the archive"));
        }
    }
    problems
}
