//! Reading users' files as they are.
//!
//! | Step | Module |
//! |---|---|
//! | Find or download a date's files | `inbox` |
//! | Turn any format into a header and blocks of cells | `format` |
//! | Match the header to a source's columns | `layout`, `names` |
//! | Read numbers, dates and text as people write them | `cell` |
//! | Build a typed table in memory | `table` |
//! | Or stream per-player rows into moments and Parquet | `units` |
//!
//! What is wrong with a file is a [`Problem`], and reading goes on so that all of them come together.

mod batch;
mod cell;
mod draft;
mod faults;
mod figures;
mod format;
mod inbox;
mod layout;
mod names;
mod parallel;
mod reader;
mod table;
mod units;

use std::collections::BTreeMap;

use arrow::array::{Int64Array, RecordBatch, StringArray};

pub use self::batch::contents;
pub use self::draft::{Draft, draft};
pub use self::figures::{Figures, FileOptions, figures};
pub use self::inbox::{Inbox, dates, gather};
pub use self::names::{column_name, metric_name};
use crate::domain::Source;
use crate::lake::Units;
use crate::ledger::batches::{FileRead, Problem};

/// All that a date's files hold. A source whose file could not be read has a problem and no table.
#[derive(Debug, Default)]
pub struct Contents {
    pub tables: BTreeMap<Source, Rows>,
    pub units: Option<Units>,
    /// Every file, whether or not it could be read.
    pub files: Vec<FileRead>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

/// A source's rows, and where each came from. A row whose required date or text could not be read is left out.
#[derive(Clone, Debug)]
pub struct Rows {
    pub batch: RecordBatch,
    pub file: StringArray,
    pub line: Int64Array,
}
