//! The architecture's one rule, checked on the source.

use std::collections::BTreeSet;
use std::path::Path;

/// From the ground up. A module may import those on earlier lines, and none on its own.
const FLOORS: &[&[&str]] = &[
    &["error"],
    &["domain"],
    &["clock", "stats"],
    &["config"],
    &["ledger"],
    &["lake"],
    &["workspace"],
    &["catalog"],
    &["metrics"],
    &["intake", "report", "agent", "settle"],
    &["memory"],
    &["bets"],
    &["analysis"],
    &["council", "deliver"],
    &["jobs", "sim"],
    &["web", "mcp"],
    &["cli"],
];

#[test]
fn imports_go_down_the_floors_and_only_the_demo_uses_the_simulator() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let floor = |module: &str| FLOORS.iter().position(|floor| floor.contains(&module));
    let import = regex::Regex::new(r"(?m)^[^/\n]*\bcrate::(\w+|\{[^}]*\})").unwrap();
    let mut wrong = BTreeSet::new();
    for entry in walkdir::WalkDir::new(&source).into_iter().map(Result::unwrap) {
        let path = entry.path().strip_prefix(&source).unwrap();
        let Some(module) = path.iter().next().and_then(|part| Path::new(part).file_stem()?.to_str()) else { continue };
        if path.extension().is_none_or(|extension| extension != "rs") || ["lib", "main"].contains(&module) {
            continue;
        }
        for found in import.captures_iter(&std::fs::read_to_string(entry.path()).unwrap()) {
            for used in
                found[1].split(|c: char| !c.is_alphanumeric()).filter(|used| *used != module && floor(used).is_some())
            {
                if floor(used) >= floor(module) || (used == "sim" && !path.starts_with("cli/demo")) {
                    wrong.insert(format!("{} imports {used}", path.display()));
                }
            }
        }
    }
    assert_eq!(wrong, BTreeSet::new());
}
