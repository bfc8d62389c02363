//! Text into Markdown, and Markdown into HTML, so that what people and models wrote stays text.

use std::sync::LazyLock;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

/// One line that Markdown shows as it is. What has no meaning where it stands, such as the
/// underscore in `play_seconds`, is left alone, since people read the file unrendered too.
pub(super) fn escape(text: &str) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[\\`*\[\]|~<]|&#?\w+;|\b_+|_+\b|^[#>]|^[-+]+(?: |$)|^\d+[.)] ").expect("the pattern is valid")
    });
    let line = itertools::join(text.split(char::is_control).filter(|part| !part.is_empty()), " ");
    let escape = |c: char| match c {
        '<' => "&lt;".to_owned(),
        _ if c.is_ascii_punctuation() => format!("\\{c}"),
        _ => c.into(),
    };
    MARKUP.replace_all(line.trim_start(), |found: &Captures| found[0].chars().map(escape).collect::<String>()).into()
}

/// Inline code, between more backticks than the text has.
pub(super) fn code(text: &str) -> String {
    let (fence, line) = ("`".repeat(text.matches('`').count() + 1), text.replace(char::is_control, " "));
    let space = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{space}{line}{space}{fence}")
}

/// A document below a page's own title. Raw HTML is shown as text, and links and images are only their words.
pub(super) fn to_html(text: &str) -> String {
    let level = HeadingLevel::H2;
    let events = Parser::new_ext(text, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Html(raw) | Event::InlineHtml(raw) => Some(Event::Text(raw)),
        Event::Start(Tag::Link { .. } | Tag::Image { .. }) | Event::End(TagEnd::Link | TagEnd::Image) => None,
        Event::Start(Tag::Heading { .. }) => {
            Some(Event::Start(Tag::Heading { level, id: None, classes: Vec::new(), attrs: Vec::new() }))
        }
        Event::End(TagEnd::Heading(_)) => Some(Event::End(TagEnd::Heading(level))),
        other => Some(other),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}
