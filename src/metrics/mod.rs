//! What each metric means, its daily figures, and the one baseline that says which figures are usual.
//!
//! A [`Definition`] says how a metric is computed from one report. [`panel`] reads it by game,
//! subject and day, and [`baseline`] adds to each day what the days before it led one to expect.

mod baseline;
mod definition;
mod expression;
mod panel;

pub use baseline::{Baseline, HISTORY_DAYS, baseline, baselines};
pub use definition::{Definition, Kind};
pub use panel::{Panel, Point, Series, game_panel, panel};
