//! A local file on its way into the lake.

use std::fs::File;
use std::path::Path;

use tempfile::NamedTempFile;

use crate::error::{Context, Result};

/// Deleted when dropped, unless the lake keeps it. It is locked, so that a sweep spares it.
#[derive(Debug)]
pub struct Draft(pub(super) NamedTempFile);

impl Draft {
    pub(super) fn create(folder: &Path) -> Result<Self> {
        let create = || {
            std::fs::create_dir_all(folder)?;
            let file = tempfile::Builder::new().prefix("draft-").suffix(".parquet").tempfile_in(folder)?;
            file.as_file().lock().map(|()| Self(file))
        };
        create().context(|| format!("could not create a file in {}", folder.display()))
    }

    pub fn file(&self) -> &File {
        self.0.as_file()
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}
