//! Figures as people read them, the same in the terminal, the report and the pages.

/// A whole number with thousands separators: `12,453,556`.
pub fn count(value: i64) -> String {
    let digits = value.unsigned_abs().to_string();
    let mut text = String::from(if value < 0 { "-" } else { "" });
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A number with `digits` significant digits, though its whole part is never cut.
pub fn figure(value: f64, digits: usize) -> String {
    let size = value.abs();
    if size == 0.0 || !size.is_finite() {
        return value.to_string();
    }
    if !(1e-5..1e15).contains(&size) {
        return format!("{value:.0$e}", digits.clamp(1, 3) - 1);
    }
    let decimals = (digits as i64 - 1 - size.log10().floor() as i64).max(0) as usize;
    if decimals == 0 {
        return count(value.round() as i64);
    }
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// A share: `41.3%`.
pub fn percent(fraction: f64) -> String {
    format!("{:.1}%", fraction * 100.0)
}

/// A relative change, with its sign: `+1.25%`, `-12.3%`.
pub fn lift(fraction: f64) -> String {
    let decimals = if fraction.abs() < 0.1 { 2 } else { 1 };
    format!("{:+.decimals$}%", fraction * 100.0)
}

/// `1 problem`, `2 problems`.
pub fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number as i64), if number == 1 { "" } else { "s" })
}

/// At most `limit` characters of `text`, ending in an ellipsis if it was cut.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some(_) => text.chars().take(limit.saturating_sub(1)).chain(['…']).collect(),
        None => text.to_owned(),
    }
}
