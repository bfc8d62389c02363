//! What people and models wrote stays text.

use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag};
use reckon::domain::{Language, TaskState};
use reckon::ledger::transcripts::{ToolCall, Transcript, Turn, TurnKind};
use reckon::report::Templates;
use serde_json::json;

use super::fixture::{self, FORMULA, MARKUP, NIGHT};
use super::served::{Served, unescape};
use crate::support::{Site, date, property_cases};

/// A model's conversation, as the council would have left it.
pub async fn add_transcript(site: &Site) {
    let workspace = site.open().await;
    let mut effects = workspace.ledger.state().await.unwrap().effects();
    let id = "nightly-2026-03-01-1.levels";
    effects.put(&Transcript {
        id: id.into(),
        job: "nightly".into(),
        date: date(NIGHT),
        task: "council".into(),
        title: MARKUP.into(),
        role: "levels".into(),
        model: "small".into(),
        started_at: workspace.clock.now(),
        state: TaskState::Done,
        note: None,
    });
    for (number, kind) in (1..).zip([TurnKind::Brief, TurnKind::Reply, TurnKind::Result]) {
        let calls = vec![ToolCall { id: "1".into(), tool: MARKUP.into(), arguments: json!({ "query": MARKUP }) }];
        effects.put(&Turn {
            transcript: id.into(),
            number,
            kind,
            text: MARKUP.into(),
            calls,
            failed: false,
            wire: None,
        });
    }
    workspace.ledger.commit("a conversation", effects).await.unwrap();
}

#[tokio::test]
async fn every_link_works_in_both_languages_and_markup_stays_text_on_every_page() {
    let site = fixture::night("");
    site.write(
        "notes.md",
        format!("# {MARKUP}\n\n{MARKUP}\n\n[run](javascript:alert(1)) ![](http://example.invalid/a.png)\n"),
    );
    site.run(&["kb", "import", "notes.md"]).ok();
    add_transcript(&site).await;
    let served = Served::start(&site);
    served.place(&fixture::bet(MARKUP, MARKUP)).await;
    fixture::refuse_next(&site);

    for language in ["en", "zh"] {
        let mut pages = served.crawl(language).await;
        pages.insert("the file".into(), site.read("reports/2026-03-02.html"));
        for (path, page) in &pages {
            for raw in ["<script", "<img", "href=\"javascript", "&amp;lt;", "None<"] {
                assert!(!page.contains(raw), "{path} has {raw}");
            }
        }
        for kind in [
            "/games/",
            "/proposals/",
            "/experiments/",
            "/transcripts/",
            "/knowledge/",
            "/figures",
            "/queue",
            "the file",
        ] {
            assert!(
                pages.iter().any(|(path, page)| path.starts_with(kind) && unescape(page).contains(MARKUP)),
                "{kind}"
            );
        }
    }
    let markdown = site.read("reports/2026-03-02.md");
    let is_markup = |event: &Event| {
        matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Emphasis))
    };
    assert_eq!(Parser::new_ext(&markdown, Options::ENABLE_TABLES).find(is_markup), None);
}

#[tokio::test]
async fn a_formula_in_a_download_is_text_and_a_negative_figure_is_a_number() {
    let site = fixture::night("");
    let served = Served::start(&site);
    let cells = async |path| {
        let answer = served.get(path).await.is(200);
        assert!(answer.header("content-disposition").starts_with("attachment"));
        let rows: Vec<csv::StringRecord> =
            csv::Reader::from_reader(answer.body.as_bytes()).records().map(Result::unwrap).collect();
        rows.iter().flatten().map(String::from).collect::<Vec<_>>()
    };
    let games = cells("/downloads/games.csv").await;
    assert!(
        games.contains(&format!("'{FORMULA}")) && games.contains(&"消消乐".into()) && !games.contains(&FORMULA.into())
    );
    assert!(cells("/downloads/looks.csv").await.iter().any(|cell| cell.starts_with("-0.17")));
    served.get("/downloads/reviewers.csv").await.is(404);
}

#[tokio::test]
async fn markdown_shows_any_line_as_it_was_written() {
    let site = Site::new();
    site.write("reports/templates/line.md", "- {{ text }}\n");
    let templates = Templates::load(&site.open().await, Language::En, None).unwrap();
    proptest!(property_cases(2000), |(text in r"[!-/:-@\[-`{-~ab1留 ]{0,10}[a!#_*\\>-]")| {
        let markdown = templates.render("line.md", &json!({ "text": text })).unwrap();
        let mut shown = String::new();
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
            if let Event::Text(part) = event {
                shown += &part;
            }
        }
        prop_assert_eq!(shown, text.trim(), "{}", markdown);
    });
}
