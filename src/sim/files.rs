//! Writing a batch's CSV files.

use std::ops::RangeInclusive;
use std::path::Path;

use itertools::Itertools;
use serde::Serialize;

use super::Portfolio;
use crate::domain::{Date, Source};
use crate::error::{Context, Result};

impl Portfolio {
    /// Writes one day's batch to `<workspace>/inbox/<date>/`.
    pub fn write_day(&self, workspace: &Path, date: Date) -> Result<()> {
        self.write_days(workspace, date..=date)
    }

    /// Writes these days as one batch, dated the last of them. A source with no rows has no file.
    pub fn write_days(&self, workspace: &Path, days: RangeInclusive<Date>) -> Result<()> {
        let folder = workspace.join("inbox").join(days.end().to_string());
        std::fs::create_dir_all(&folder).context(|| folder.display())?;
        let (mut placements, mut games, mut levels) = (Vec::new(), Vec::new(), Vec::new());
        let (mut changes, mut experiments, mut snapshots, mut units) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for date in days.start().iter_days().take_while(|date| days.contains(date)) {
            for game in self.games.iter().filter(|game| game.is_open(date)) {
                let reports = self.reports(game, date);
                placements.extend(reports.0);
                games.push(reports.1);
                levels.extend(reports.2);
            }
            changes.extend(self.changes_on(date));
            for trial in self.trials_on(date) {
                // A per-player file speaks for its batch's date, so one from an earlier day would never settle.
                if trial.per_player && trial.row.end_date < *days.end() {
                    continue;
                }
                snapshots.extend(self.snapshots(&trial, date));
                units.extend(self.units(&trial, date));
                experiments.push(trial.row);
            }
        }
        let experiments: Vec<_> = experiments.into_iter().unique_by(|row| row.experiment.clone()).collect();
        write(&folder, Source::Placements, &placements)?;
        write(&folder, Source::Games, &games)?;
        write(&folder, Source::Levels, &levels)?;
        write(&folder, Source::Changes, &changes)?;
        write(&folder, Source::Experiments, &experiments)?;
        write(&folder, Source::AbSnapshots, &snapshots)?;
        write(&folder, Source::AbUnits, &units)
    }
}

fn write(folder: &Path, source: Source, rows: &[impl Serialize]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let path = folder.join(format!("{source}.csv"));
    let mut file = csv::Writer::from_path(&path).context(|| path.display())?;
    rows.iter().try_for_each(|row| file.serialize(row)).context(|| path.display())?;
    file.flush().context(|| path.display())
}
