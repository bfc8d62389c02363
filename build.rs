//! Rebuilds the library when a compiled-in default is added or changed.

fn main() {
    for folder in ["jobs", "queries", "knowledge", "migrations", "reports", "src/deliver/shell"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
