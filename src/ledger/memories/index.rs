//! The search index's rows.

use serde::{Deserialize, Serialize};

use super::{ArchiveKind, Memory};
use crate::domain::{Layer, MemoryId, MemoryStatus};
use crate::error::Result;
use crate::ledger::{Blob, Seq, State, args, record};

record! {
    /// Indexes the memories that were written after one commit and were current at another.
    pub struct Segment in "memory_segments" keyed by (through) {
        pub written_after: Seq,
        pub through: Seq,
        /// Of the tokenizer and the encoding that made it.
        pub format: u32,
        pub size: u32,
        pub pages: u32,
        pub facets: Vec<Facet>,
        /// Each memory's id, length and facet, by id.
        pub documents: Blob,
    }

    /// The postings of a segment's terms that hash to one number. Only its segment leads to it.
    pub struct Page in "memory_pages" keyed by (segment, number) {
        pub segment: Seq,
        pub number: u32,
        pub postings: Blob,
    }
}

/// All that a search can filter on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Facet {
    pub layer: Layer,
    pub status: MemoryStatus,
    pub kind: Option<ArchiveKind>,
    pub scope: Option<String>,
    pub lever: Option<String>,
}

impl State {
    /// The memories in `segment` that have since been replaced or removed.
    pub async fn outdated_in(&self, segment: &Segment) -> Result<Vec<MemoryId>> {
        let sql = "select id from memories where superseded > $1 and superseded <= $2 and +seq > $3 and +seq <= $4";
        self.values(sql.into(), args![segment.through, self.seq, segment.written_after, segment.through]).await
    }

    /// Read by id, a few at a time: after a large import, one result set would take several times their size.
    pub async fn memories_written_after(&self, seq: Seq) -> Result<Vec<Memory>> {
        let sql = format!("select id from {} where seq > $1", self.table::<Memory>());
        let ids: Vec<MemoryId> = self.values(sql, args![seq]).await?;
        self.get_many(&ids.iter().map(|id| &**id).collect::<Vec<_>>()).await
    }
}
