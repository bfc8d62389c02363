//! The demo's folder: new, empty, or an earlier demo's.

use std::io::ErrorKind;
use std::path::Path;

use crate::config::FILE_NAME;
use crate::error::{Context, Error, Result};

const MARKER: &str = ".reckon-demo";
/// All that a demo writes. The marker goes last, so that a clearing that was killed can be finished.
const WRITTEN: [&str; 6] = [FILE_NAME, "inbox", "reports", "games", ".reckon", MARKER];

/// Removes what an earlier demo wrote, and refuses any other folder that has something in it.
pub(super) fn clear(dir: &Path) -> Result<()> {
    let is_empty = match dir.read_dir() {
        Err(error) if error.kind() == ErrorKind::NotFound => true,
        entries => entries.context(|| dir.display())?.next().is_none(),
    };
    if !is_empty && !dir.join(MARKER).is_file() {
        return Err(Error::refused(format!("{} is not empty, and is not an earlier demo", dir.display()))
            .hint("name a new folder: `reckon demo DIR`"));
    }
    for path in WRITTEN.map(|name| dir.join(name)).iter().filter(|path| path.exists()) {
        let removed = if path.is_dir() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) };
        removed.context(|| path.display())?;
    }
    Ok(())
}

pub(super) fn mark(dir: &Path) -> Result<()> {
    let note = "This workspace holds simulated data. `reckon demo` replaces it unless this file is removed.\n";
    std::fs::create_dir_all(dir).and_then(|()| std::fs::write(dir.join(MARKER), note)).context(|| dir.display())
}
