//! A folder that a model may look into and cannot get out of. Everything here blocks.

use std::fmt::Write;
use std::path::{Component, Path, PathBuf};

use regex::RegexBuilder;
use walkdir::WalkDir;

use crate::domain::format::{clip, count};
use crate::error::{Context, Error, Result};

const LARGEST_FILE: u64 = 2 << 20;
const MOST_FILES: usize = 50_000;
const LINES_PER_READ: usize = 400;
const MOST_LISTED: usize = 500;
const MOST_MATCHES: usize = 100;
const LONGEST_LINE: usize = 2_000;
const LONGEST_MATCH: usize = 240;

/// Hidden files and folders count as outside: they hold git's hooks, and often keys.
#[derive(Clone, Debug)]
pub struct Fence {
    root: PathBuf,
}

impl Fence {
    pub fn new(root: &Path) -> Result<Self> {
        Ok(Self { root: root.canonicalize().context(|| root.display())? })
    }

    /// Where `path` really is, links followed, if that is inside. The file need not exist yet.
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        let outside = || {
            Error::refused(format!("{:?} is outside the folder, or hidden", clip(path, 200)))
                .hint("give a path relative to the folder, with no `..`")
        };
        let mut real = self.root.clone();
        for part in Path::new(path).components() {
            match part {
                Component::CurDir => continue,
                Component::Normal(name) => real.push(name),
                _ => return Err(outside()),
            }
            // A link that leads nowhere is refused too: a write would create its target.
            if real.symlink_metadata().is_ok() {
                real = real.canonicalize().map_err(|_| outside())?;
            }
            if !real.strip_prefix(&self.root).is_ok_and(|inside| !inside.iter().any(is_hidden)) {
                return Err(outside());
            }
        }
        Ok(real)
    }

    /// The whole of a text file.
    pub fn text(&self, path: &str) -> Result<String> {
        read_text(&self.resolve(path)?).context(|| path.to_owned())
    }

    /// A file's numbered lines from `first_line`, or the files under a folder.
    pub fn read(&self, path: &str, first_line: usize) -> Result<String> {
        let real = self.resolve(path)?;
        if real.is_dir() {
            return Ok(some(self.files(&real).map(|(name, _)| name), MOST_LISTED, "name a folder to see the rest"));
        }
        let (text, skipped) = (self.text(path)?, first_line.saturating_sub(1));
        let lines = text.lines().zip(1..).skip(skipped);
        let lines = lines.map(|(line, number): (_, usize)| format!("{number}\t{}", clip(line, LONGEST_LINE)));
        Ok(some(lines, LINES_PER_READ, &format!("read on from line {}", skipped.saturating_add(LINES_PER_READ + 1))))
    }

    /// The lines under `path` that match a regular expression, in any letter case.
    pub fn search(&self, pattern: &str, path: &str) -> Result<String> {
        let regex = RegexBuilder::new(pattern).case_insensitive(true).size_limit(1 << 20).build();
        let regex = regex.map_err(|error| Error::refused(error.to_string()))?;
        let matches = self.files(&self.resolve(path)?).flat_map(|(name, real)| {
            let text = read_text(&real).unwrap_or_default();
            let lines = text.lines().zip(1usize..).filter(|(line, _)| regex.is_match(line)).take(MOST_MATCHES + 1);
            lines
                .map(|(line, number)| format!("{name}:{number}: {}", clip(line.trim(), LONGEST_MATCH)))
                .collect::<Vec<_>>()
        });
        Ok(some(matches, MOST_MATCHES, "narrow the pattern or the path"))
    }

    /// Each ordinary file under `start`, by name. Links are not followed.
    fn files(&self, start: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<'_> {
        let is_wanted = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !(is_hidden(entry.file_name()) || entry.file_name() == "node_modules")
        };
        let entries = WalkDir::new(start).sort_by_file_name().into_iter().filter_entry(is_wanted);
        let files = entries.flatten().filter(|entry| entry.file_type().is_file()).take(MOST_FILES);
        files.filter_map(|file| {
            Some((file.path().strip_prefix(&self.root).ok()?.display().to_string(), file.into_path()))
        })
    }
}

fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn read_text(path: &Path) -> Result<String> {
    let about = path.metadata().map_err(|error| Error::refused(error.to_string()))?;
    if !about.is_file() || about.len() > LARGEST_FILE {
        return Err(Error::refused(format!("not a file of at most {} bytes", count(LARGEST_FILE as i64))));
    }
    std::fs::read_to_string(path).map_err(|error| Error::refused(error.to_string()))
}

/// The first `most` lines, and what to do if there are more.
fn some(mut lines: impl Iterator<Item = String>, most: usize, advice: &str) -> String {
    let mut text = itertools::join(lines.by_ref().take(most), "\n");
    if lines.next().is_some() {
        let _ = write!(text, "\n[there is more; {advice}]");
    }
    text
}
