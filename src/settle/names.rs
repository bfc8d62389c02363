//! The arms and metrics that people name in one file and spell a little differently in another.

use itertools::Itertools;

/// The candidate that is `name`, or else the only one that differs from it just in case and separators.
pub fn find<'a>(name: &str, candidates: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    let exact = candidates.clone().find(|candidate| *candidate == name);
    exact.or_else(|| candidates.filter(|candidate| letters(candidate).eq(letters(name))).exactly_one().ok())
}

/// Only a separator that follows a letter is dropped, so `-10` is not `10`.
fn letters(name: &str) -> impl Iterator<Item = char> {
    let pairs = " ".chars().chain(name.chars()).tuple_windows();
    let kept = pairs.filter(|(before, letter): &(char, char)| !(before.is_alphabetic() && " _-".contains(*letter)));
    kept.flat_map(|(_, letter)| letter.to_lowercase())
}
