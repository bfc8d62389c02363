//! The ledger: all state but the lake's rows, on SQLite or PostgreSQL, with one set of queries.
//!
//! Every table is append-only. A row has a `key`, the commit `seq` that wrote it, and the commit
//! that `superseded` it, if any. A [`State`] is the ledger at one commit, so reads need no
//! transaction, and history and `--as-of` need no second mechanism. Writes are [`Effects`], which
//! commit whole, and only if nothing they replace has changed since the state they came from.
//!
//! Each subject has a file with its records and their queries, and a file in `migrations/`.

pub mod batches;
pub mod deliveries;
pub mod findings;
pub mod leases;
pub mod manifest;
pub mod memories;
pub mod outbox;
pub mod pages;
pub mod proposals;
pub mod reviewers;
pub mod settlements;
pub mod tasks;
pub mod transcripts;

mod column;
mod connect;
mod copy;
mod counts;
mod effects;
mod record;
mod state;

pub use column::{Blob, Column, ColumnKind, Value};
pub use connect::Ledger;
pub use effects::Effects;
pub use record::{Record, View};
pub use state::{Seq, State, Version};
pub(crate) use {column::args, column::json_column, record::record};

/// Every view of the ledger that SQL can read.
pub fn views() -> impl Iterator<Item = &'static View> {
    [
        batches::VIEWS,
        deliveries::VIEWS,
        findings::VIEWS,
        manifest::VIEWS,
        memories::VIEWS,
        outbox::VIEWS,
        proposals::VIEWS,
        settlements::VIEWS,
        tasks::VIEWS,
        transcripts::VIEWS,
    ]
    .into_iter()
    .flatten()
}
