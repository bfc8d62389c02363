//! The four layers of memory.

use super::{View, record};
use crate::domain::{EvidenceLevel, Layer, MemoryId, MemoryStatus, Move};

pub const VIEWS: &[View] = &[View::of::<Memory>("memories")];

record! {
    pub struct Memory in "memories" keyed by (id) {
        pub id: MemoryId,
        pub layer: Layer,
        /// A lesson's conclusion, or a document's title.
        pub claim: String,
        /// What a lesson rests on, or a document's text.
        pub basis: String,
        /// A game, or `portfolio`.
        pub scope: Option<String>,
        pub lever: Option<String>,
        pub r#move: Option<Move>,
        pub metric: Option<String>,
        pub evidence: Option<EvidenceLevel>,
        pub confidence: Option<f64>,
        pub status: MemoryStatus,
        pub version: u32,
        /// Why this version was written.
        pub cause: String,
    }
}
