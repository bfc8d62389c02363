//! The people who may use the pages from another machine. There is no SQL view of them.

use super::record;
use crate::domain::Time;

record! {
    pub struct Reviewer in "reviewers" keyed by (name) {
        pub name: String,
        /// The token's SHA-256. The token itself is shown once and stored nowhere.
        #[serde(skip)]
        pub token_hash: String,
        pub added_by: String,
        pub added_at: Time,
    }
}
