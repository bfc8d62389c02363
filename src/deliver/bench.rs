//! One delivery's worktrees. They can always be made again from its commits, so none is trusted after a kill.

use std::path::{Path, PathBuf};

use super::{Git, build};
use crate::agent::Fence;
use crate::config::delivery::GameDelivery;
use crate::error::{Context, Error, Result};
use crate::ledger::deliveries::Delivery;
use crate::workspace::Workspace;

const BEFORE: &str = "before";
const AFTER: &str = "after";

pub struct Bench<'a> {
    pub(super) delivery: &'a Delivery,
    pub(super) settings: &'a GameDelivery,
    pub(super) git: Git,
    folder: PathBuf,
}

impl<'a> Bench<'a> {
    pub fn new(workspace: &'a Workspace, delivery: &'a Delivery) -> Result<Self> {
        let game = workspace.config.games.get(&delivery.game);
        let (repo, settings) =
            game.and_then(|game| game.repo.as_ref().zip(game.delivery.as_ref())).ok_or_else(|| {
                Error::failed(format!(
                    "the built-in runner needs games.{0}.repo and [games.{0}.delivery]",
                    delivery.game
                ))
            })?;
        let git = Git::new(&workspace.root.join(repo), delivery.opened_at);
        Ok(Self { delivery, settings, git, folder: workspace.scratch("worktrees").join(&*delivery.id) })
    }

    pub(super) fn base(&self) -> Result<&'a str> {
        self.delivery.base.as_deref().ok_or_else(|| Error::refused(format!("{} has no worktree yet", self.delivery.id)))
    }

    pub(super) fn revision(&self) -> Result<&'a str> {
        self.delivery
            .revision
            .as_deref()
            .ok_or_else(|| Error::refused(format!("{} has no change yet", self.delivery.id)))
    }

    pub(super) fn browser_profile(&self) -> PathBuf {
        self.folder.join("browser")
    }

    /// Checks out the commit that changes start from, and gives it.
    pub(super) async fn start(&self) -> Result<String> {
        if !self.git.run(&["rev-parse", "--show-prefix"]).await?.is_empty() {
            return Err(Error::failed(format!(
                "games.{}.repo is not the top folder of a git repository",
                self.delivery.game
            )));
        }
        let base =
            self.git.resolve(&self.settings.base).await.context(|| format!("no revision {:?}", self.settings.base))?;
        self.check_out(BEFORE, &base).await?;
        Ok(base)
    }

    /// A clean worktree of the change so far.
    pub(super) async fn worktree(&self) -> Result<PathBuf> {
        self.check_out(AFTER, self.revision().or(self.base())?).await
    }

    /// Makes all that is in the worktree one commit on top of the base. No branch moves.
    pub(super) async fn commit(&self, worktree: &Path, message: &str) -> Result<String> {
        let git = Git::new(worktree, self.delivery.opened_at);
        git.run(&["reset", "--quiet", "--soft", self.base()?]).await?;
        git.commit_all(message).await
    }

    /// The built game before and after the change, and the output of whatever had to be built for that.
    pub async fn built(&self) -> Result<([Fence; 2], Vec<String>)> {
        let before = self.build(BEFORE, self.base()?).await.context(|| "before the change")?;
        let after = self.build(AFTER, self.revision()?).await?;
        Ok(([before.0, after.0], after.1))
    }

    async fn build(&self, side: &str, commit: &str) -> Result<(Fence, Vec<String>)> {
        let (mark, wanted) = (self.mark(side), format!("{commit} {:?}", self.settings.build));
        let mut log = Vec::new();
        if !tokio::fs::read_to_string(&mark).await.is_ok_and(|built| built == wanted) {
            log = build::run(&self.settings.build, &self.check_out(side, commit).await?, &self.folder.join("home"))
                .await?;
            tokio::fs::write(&mark, wanted).await.context(|| mark.display())?;
        }
        let output = Fence::new(&self.folder.join(side))?.resolve(&self.settings.output)?;
        if !output.is_dir() {
            return Err(Error::refused(format!("the build left no folder {}", self.settings.output)));
        }
        Ok((Fence::new(&output)?, log))
    }

    fn mark(&self, side: &str) -> PathBuf {
        self.folder.join(format!("{side}.built"))
    }

    async fn check_out(&self, side: &str, commit: &str) -> Result<PathBuf> {
        let path = self.folder.join(side);
        absent(tokio::fs::remove_file(self.mark(side)).await).context(|| path.display())?;
        absent(tokio::fs::remove_dir_all(&path).await).context(|| path.display())?;
        // Forced twice, git also replaces a worktree that a killed `add` left locked.
        self.git
            .run(&["worktree", "add", "--quiet", "--force", "--force", "--detach", &path.to_string_lossy(), commit])
            .await?;
        Ok(path)
    }

    /// Removes the worktrees, here and from the repository's list.
    pub(super) async fn clear(&self) -> Result<()> {
        for path in [BEFORE, AFTER].map(|side| self.folder.join(side)).iter().filter(|path| path.exists()) {
            if let Err(error) =
                self.git.run(&["worktree", "remove", "--force", "--force", &path.to_string_lossy()]).await
            {
                tracing::warn!("{error}");
            }
        }
        absent(tokio::fs::remove_dir_all(&self.folder).await).context(|| self.folder.display())
    }
}

fn absent(removal: std::io::Result<()>) -> std::io::Result<()> {
    removal.or_else(|error| if error.kind() == std::io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
