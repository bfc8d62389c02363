//! The morning report, and the templates, words and charts that the pages share with it.
//!
//! A report is gathered from one [`State`] and reads no clock, so the same state gives the same bytes.

mod card;
mod chart;
mod filters;
mod games;
mod markdown;
mod morning;
mod picture;
mod results;
mod templates;
mod trust;
mod words;

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

pub use self::card::Card;
pub use self::filters::segment;
pub use self::games::{GameTrend, game_query};
pub use self::morning::Morning;
pub use self::picture::LevelCurve;
pub use self::templates::Templates;
use crate::domain::Date;
use crate::error::{Context, Result};
use crate::ledger::State;
use crate::workspace::Workspace;

/// The report's first screen, for the terminal and for notifications.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The HTML report.
    pub path: PathBuf,
    pub title: String,
    pub text: String,
}

/// Writes `reports/<date>.html` and `.md`, whatever happened that night.
pub async fn write(workspace: &Workspace, state: &State, date: Date) -> Result<Summary> {
    let morning = Morning::gather(workspace, state, date).await?;
    let workspace = workspace.clone();
    tokio::task::spawn_blocking(move || {
        let templates = Templates::load(&workspace, workspace.config.language, workspace.config.web.url.as_deref())?;
        let folder = workspace.root.join("reports");
        for extension in ["md", "html"] {
            let (path, text) = (
                folder.join(format!("{date}.{extension}")),
                templates.render(&format!("report.{extension}"), &morning)?,
            );
            replace(&folder, &path, &text).context(|| format!("could not write {}", path.display()))?;
        }
        let summary = templates.render("summary.txt", &morning)?;
        let (title, text) = summary.split_once('\n').unwrap_or((&summary, ""));
        Ok(Summary { path: folder.join(format!("{date}.html")), title: title.into(), text: text.trim().into() })
    })
    .await?
}

/// A reader sees the old report or the new one, never a part.
fn replace(folder: &Path, path: &Path, text: &str) -> std::io::Result<()> {
    if std::fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    std::fs::create_dir_all(folder)?;
    // Made by `File::create_new`, since a temporary file's own permissions would hide the report from other users.
    let mut draft = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_data()?;
    draft.persist(path)?;
    Ok(())
}
