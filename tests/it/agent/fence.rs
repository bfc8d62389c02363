//! No path leads out of a fenced folder.

use std::os::unix::fs::symlink;

use proptest::prelude::*;
use reckon::agent::Fence;

use crate::support::{Site, property_cases};

fn fenced() -> (Site, Fence) {
    let site = Site::new();
    site.write("game/levels/17.json", "{\n  \"moves\": 22\n}\n");
    site.write("game/.env", "moves=hidden");
    site.write("private/notes.txt", "moves: outside");
    for (target, link) in [("../private", "out"), ("../private/absent", "dangling"), (".env", "env"), ("levels", "in")]
    {
        symlink(target, site.path("game").join(link)).unwrap();
    }
    let fence = Fence::new(&site.path("game")).unwrap();
    (site, fence)
}

#[test]
fn paths_and_links_that_leave_are_refused() {
    let (site, fence) = fenced();
    let absolute = site.path("private/notes.txt");
    for path in [
        "../private/notes.txt",
        "out/notes.txt",
        "out/new",
        "dangling",
        ".env",
        "env",
        ".git/hooks/x",
        absolute.to_str().unwrap(),
    ] {
        assert!(fence.resolve(path).is_err(), "{path}");
    }
    assert!(fence.resolve("levels/new/18.json").is_ok());
    assert_eq!(fence.read("./in/17.json", 2).unwrap(), "2\t  \"moves\": 22\n3\t}");
}

#[test]
fn listing_and_search_see_only_what_is_inside() {
    let (_site, fence) = fenced();
    assert_eq!(fence.read("", 1).unwrap(), "levels/17.json");
    assert_eq!(fence.search("MOVES", ".").unwrap(), "levels/17.json:2: \"moves\": 22");
    assert!(fence.search("(", "").is_err());
}

#[test]
fn whatever_resolves_is_inside() {
    let (site, fence) = fenced();
    let root = site.path("game").canonicalize().unwrap();
    let part =
        prop::sample::select(vec!["..", ".", "", "out", "in", "levels", "dangling", "new", "17.json", "game", "\0"]);
    proptest!(property_cases(300), |(parts in prop::collection::vec(part, 0..5))| {
        if let Ok(path) = fence.resolve(&parts.join("/")) {
            let existing = path.ancestors().find_map(|path| path.canonicalize().ok()).unwrap();
            prop_assert!(existing.starts_with(&root));
        }
    });
}
