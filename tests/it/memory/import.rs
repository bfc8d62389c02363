//! Documents come in whole, under their own ids, or not at all.

use serde_json::{Value, json};

use crate::support::Site;

fn found(site: &Site, query: &str) -> Vec<Value> {
    let hits = site.run(&["kb", "search", query, "--layer", "archive", "--json"]).ok().json();
    hits.as_array().unwrap().iter().map(|hit| hit["id"].clone()).collect()
}

#[test]
fn ids_are_kept_and_a_second_import_changes_only_what_changed() {
    let site = Site::new();
    let import = |text: &str| {
        let lines =
            [json!({"id": "007", "title": "One", "text": text}), json!({"ID": 8, "Text": "wombat", "extra": []})];
        site.write("notes.jsonl", format!("\u{feff}{}\r\n\r\n{}", lines[0], lines[1]));
        site.run(&["kb", "import", "notes.jsonl", "--json"]).ok().json()
    };
    assert_eq!(import("quokka"), json!({"added": 2, "replaced": 0, "unchanged": 0}));
    assert_eq!((found(&site, "quokka"), found(&site, "wombat")), (vec![json!("007")], vec![json!("8")]));
    assert_eq!(import("numbat"), json!({"added": 0, "replaced": 1, "unchanged": 1}));
    assert_eq!((found(&site, "quokka"), found(&site, "numbat")), (vec![], vec![json!("007")]));
    assert_eq!(site.run(&["kb", "history", "007", "--json"]).ok().json()[0]["basis"], "quokka");

    site.run(&["kb", "retire", "007"]).ok();
    import("numbat");
    assert!(found(&site, "numbat").is_empty());
}

#[test]
fn markdown_is_named_by_its_file_or_its_front_matter() {
    let site = Site::new();
    site.write("charter.md", "# The *spring* event\n\nA quokka.\n");
    site.write("b.MD", "---\r\nid: pm-12\r\ngame: zuma\r\n---\r\n\r\nLaunch\r\n======\r\n\r\nA wombat.");
    site.run(&["kb", "import", "charter.md", "b.MD"]).ok().says("2 new documents");
    assert_eq!(site.run(&["kb", "show", "charter", "--json"]).ok().json()["claim"], "The spring event");
    let shown = site.run(&["kb", "show", "pm-12", "--json"]).ok().json();
    assert_eq!((&shown["claim"], &shown["scope"]), (&json!("Launch"), &json!("zuma")));
}

#[test]
fn every_bad_line_is_named_and_nothing_is_imported() {
    let site = Site::new();
    let lines = [
        r#"{"id": "a", "text": "quokka"}"#,
        r#"{"id": "b", "text": "cut"#,
        r#"{"text": "anonymous"}"#,
        r#"{"id": "a", "text": "another"}"#,
        r#"{"id": "c", "text": ["list"]}"#,
        r#"{"id": "lesson:1", "text": "forged"}"#,
        r#"{"id": "d", "text": " "}"#,
    ];
    site.write("bad.jsonl", lines.join("\n"));
    site.run(&["kb", "import", "bad.jsonl"])
        .exits(3)
        .says("bad.jsonl:2  not one JSON object")
        .says("bad.jsonl:3  there is no `id`")
        .says("bad.jsonl:4  the id \"a\" is also at bad.jsonl:1")
        .says("bad.jsonl:5  `text` must be text")
        .says("bad.jsonl:6  ids that start with \"lesson:\"")
        .says("bad.jsonl:7  the title and the text are both empty");
    assert!(found(&site, "quokka").is_empty());

    site.write("latin.md", b"# Title\ncaf\xe9");
    site.run(&["kb", "import", "latin.md"]).exits(3).says("latin.md:2  this is not UTF-8");
    site.write("array.json", "[\n{}\n]");
    site.run(&["kb", "import", "array.json"]).exits(3).says("JSON array");
    site.write("slides.pdf", "%PDF");
    site.run(&["kb", "import", "slides.pdf"]).exits(3).says("only Markdown");
}
