//! Git, run as a program, with an identity and a time of our own.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::process::Command;

use crate::domain::Time;
use crate::error::{Context, Error, Result};

/// A repository's hooks are its own code, and a signature would ask for a person's key.
const SETTINGS: [&str; 5] =
    ["core.hooksPath=/dev/null", "core.fsmonitor=false", "commit.gpgSign=false", "gc.auto=0", "maintenance.auto=false"];

#[derive(Clone, Debug)]
pub struct Git {
    folder: PathBuf,
    /// Every commit has this time, so that making it again gives the same id.
    time: Time,
}

impl Git {
    pub fn new(folder: &Path, time: Time) -> Self {
        Self { folder: folder.into(), time }
    }

    /// What the command prints, without its last line break.
    pub async fn run(&self, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new("git");
        command.env_clear().envs(["PATH", "HOME"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        for role in ["AUTHOR", "COMMITTER"] {
            let identity = [
                ("NAME", "reckon".into()),
                ("EMAIL", "reckon@localhost".into()),
                ("DATE", format!("@{} +0000", self.time.timestamp())),
            ];
            command.envs(identity.map(|(part, value): (_, String)| (format!("GIT_{role}_{part}"), value)));
        }
        command.arg("-C").arg(&self.folder).args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
        let output =
            output.context(|| "git could not be run").map_err(|error| error.hint("delivery needs `git` on PATH"))?;
        if !output.status.success() {
            let (action, said) = (arguments.first().unwrap_or(&""), String::from_utf8_lossy(&output.stderr));
            return Err(Error::failed(format!("git {action} failed in {}: {}", self.folder.display(), said.trim())));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into())
    }

    /// Commits all that is in the folder on its current branch, and gives the commit.
    pub async fn commit_all(&self, message: &str) -> Result<String> {
        self.run(&["add", "--all"]).await?;
        self.run(&["commit", "--quiet", "--allow-empty", "--message", message]).await?;
        self.resolve("HEAD").await
    }

    pub async fn resolve(&self, revision: &str) -> Result<String> {
        self.run(&["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]).await
    }

    /// The text of a file at a commit.
    pub async fn read(&self, commit: &str, path: &str) -> Result<String> {
        self.run(&["cat-file", "blob", &format!("{commit}:./{path}")]).await
    }
}
