//! Token budgets. Counts are estimates, since each model has its own tokenizer.

const ASCII_PER_TOKEN: usize = 4;
const CUT_MARK: &str = "\n[cut to fit its budget]\n";

fn weight(character: char) -> usize {
    if character.is_ascii() { 1 } else { ASCII_PER_TOKEN }
}

/// One token for four ASCII characters, and one for each other character. The counts of a text's
/// parts never add up to less than the count of the whole.
pub fn tokens(text: &str) -> usize {
    text.chars().map(weight).sum::<usize>().div_ceil(ASCII_PER_TOKEN)
}

/// The start of a text that is over `budget`, cut at a line's end where one is near, and marked as cut.
pub(super) fn cut(text: &str, budget: usize) -> String {
    let Some(room) = budget.checked_sub(tokens(CUT_MARK)) else { return String::new() };
    let mut used = 0;
    let end = text.char_indices().find(|(_, character)| {
        used += weight(*character);
        used.div_ceil(ASCII_PER_TOKEN) > room
    });
    let kept = &text[..end.map_or(text.len(), |(index, _)| index)];
    let whole_lines = kept.rsplit_once('\n').map(|(lines, _)| lines).filter(|lines| lines.len() * 2 > kept.len());
    format!("{}{CUT_MARK}", whole_lines.unwrap_or(kept))
}
