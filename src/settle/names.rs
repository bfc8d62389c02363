//! The arms and metrics that people name in one file and spell a little differently in another.

use itertools::Itertools;

/// The candidate that is `name`, or else the only one that differs from it just in case and separators.
pub(super) fn find<'a>(name: &str, candidates: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    let exact = candidates.clone().find(|candidate| *candidate == name);
    exact.or_else(|| candidates.filter(|candidate| letters(candidate).eq(letters(name))).exactly_one().ok())
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|letter| !" _-".contains(*letter)).flat_map(char::to_lowercase)
}
