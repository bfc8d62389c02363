//! The lake: immutable Parquet files, on disk or in an object store, named by the ledger's manifest.
//!
//! A batch's files are kept whole. Beside them the manifest lists each source's *live* files, whose
//! rows are exactly the current ones. Usually a batch's file is live as it is. A [`Revision`]
//! rewrites the live files that a restatement or retraction touches, and merges small ones, so that
//! reading never has to resolve versions and a lake table is a stock Parquet table.

mod draft;
mod revision;
pub mod rows;
mod store;
mod tidy;

pub use draft::Draft;
pub use revision::{Candidate, Part, Revision, Units};
pub use store::Lake;
pub use tidy::{tidy, unnamed};
