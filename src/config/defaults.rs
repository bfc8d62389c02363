//! The compiled-in `jobs/`, `queries/`, `knowledge/` and `reports/templates/`.
//! A workspace's file of the same name overrides one, and its other files add to them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use crate::error::{Context, Error, Result};

static COMPILED: [(&str, Dir<'static>); 4] = [
    ("jobs", include_dir!("$CARGO_MANIFEST_DIR/jobs")),
    ("queries", include_dir!("$CARGO_MANIFEST_DIR/queries")),
    ("knowledge", include_dir!("$CARGO_MANIFEST_DIR/knowledge")),
    ("reports/templates", include_dir!("$CARGO_MANIFEST_DIR/reports/templates")),
];

#[derive(Clone, Debug)]
pub struct Defaults {
    workspace: PathBuf,
}

impl Defaults {
    pub fn new(workspace: &Path) -> Self {
        Self { workspace: workspace.to_owned() }
    }

    /// The text of `name`, such as `queries/checks/copied_day.sql`, if there is such a file.
    pub fn find(&self, name: &str) -> Result<Option<Cow<'static, str>>> {
        if name.split(['/', '\\']).any(|part| part.is_empty() || part == "..") {
            return Ok(None);
        }
        let path = self.workspace.join(name);
        match std::fs::read_to_string(&path) {
            Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').to_owned().into())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::compiled(name).map(Cow::from)),
            Err(error) => Err(error).context(|| path.display()),
        }
    }

    pub fn read(&self, name: &str) -> Result<Cow<'static, str>> {
        self.find(name)?.ok_or_else(|| Error::failed(format!("there is no file {name}")))
    }

    pub fn toml<T: serde::de::DeserializeOwned>(&self, name: &str) -> Result<T> {
        toml::from_str(&self.read(name)?).context(|| name)
    }

    /// The compiled-in text of `name`, whatever the workspace holds.
    pub fn compiled(name: &str) -> Option<&'static str> {
        let (dir, rest) = locate(name)?;
        dir.get_file(rest)?.contents_utf8()
    }

    /// The full names, sorted, of the files directly in `folder` that end in `suffix`.
    pub fn list(&self, folder: &str, suffix: &str) -> Result<Vec<String>> {
        let compiled =
            locate(folder).and_then(|(dir, rest)| if rest.is_empty() { Some(dir) } else { dir.get_dir(rest) });
        let mut paths: Vec<PathBuf> =
            compiled.iter().flat_map(|dir| dir.files()).map(|file| file.path().into()).collect();
        let own = self.workspace.join(folder);
        if own.is_dir() {
            for entry in std::fs::read_dir(&own).context(|| own.display())? {
                paths.push(entry?.path());
            }
        }
        let names: BTreeSet<_> = paths
            .iter()
            .filter_map(|path| path.file_name()?.to_str())
            .filter(|name| name.ends_with(suffix) && !name.starts_with('.'))
            .collect();
        Ok(names.into_iter().map(|name| format!("{folder}/{name}")).collect())
    }
}

fn locate(name: &str) -> Option<(&'static Dir<'static>, &str)> {
    COMPILED.iter().find_map(|(folder, dir)| Some((dir, name.strip_prefix(folder)?.trim_start_matches('/'))))
}
