//! The words that every floor shares: ids, states, and the shapes of a bet and an experiment.

mod bet;
mod experiment;
pub mod format;
mod ids;
pub mod schema;
pub mod signature;
mod states;
mod word;

pub use bet::*;
pub use experiment::{Change, Experiment, Snapshot};
pub use ids::*;
pub use states::*;
pub use word::Word;
pub(crate) use word::{text_id, words};

/// A day in the workspace's time zone.
pub type Date = chrono::NaiveDate;
pub type Time = chrono::DateTime<chrono::Utc>;

/// The day `days` later, or earlier if negative; it stops at the calendar's ends.
pub fn add_days(date: Date, days: i64) -> Date {
    chrono::TimeDelta::try_days(days).and_then(|delta| date.checked_add_signed(delta)).unwrap_or(if days < 0 {
        Date::MIN
    } else {
        Date::MAX
    })
}

/// A short, stable digest of some content, for ids and fingerprints. Not for secrets.
pub fn digest(content: impl AsRef<[u8]>) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(content.as_ref()))
}
