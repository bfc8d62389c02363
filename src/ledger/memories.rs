//! The four layers of memory, and the trace between lessons and those who relied on them.

mod index;
mod sources;

use serde::{Deserialize, Serialize};

pub use self::index::{Facet, Page, Segment};
pub use self::sources::{Bookmark, Touched};
use super::{State, View, args, json_column, record};
use crate::domain::{AuthorKind, Date, EvidenceLevel, Layer, MemoryId, MemoryStatus, Move, ProposalId, words};
use crate::error::Result;

pub const VIEWS: &[View] =
    &[View::of::<Memory>("memories"), View::of::<Question>("memory_questions"), View::of::<Recall>("memory_recalls")];

/// The scope of a lesson that is about every game.
pub const PORTFOLIO: &str = "portfolio";

words! {
    /// What a lesson claims of its move.
    pub enum Direction { Helps, Harms }

    /// What an entry in the archive is a record of.
    pub enum ArchiveKind { Settlement, Bet, Transcript, Document }
}

json_column!(Ruling, Suggested);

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
        pub direction: Option<Direction>,
        pub evidence: Option<EvidenceLevel>,
        /// The probability that the effect has the claimed direction and is worth having.
        pub confidence: Option<f64>,
        pub status: MemoryStatus,
        /// The pooled lift, shrunk towards zero.
        pub lift: Option<f64>,
        /// How many valid experiments a lesson's key has, and how many of them showed its claim.
        pub experiments: Option<u32>,
        pub supporting: Option<u32>,
        /// When a lesson was last borne out, or when an archived event happened.
        pub date: Option<Date>,
        pub kind: Option<ArchiveKind>,
        /// The archive ids of a lesson's latest experiments and its conversation, or a document's file.
        pub sources: Vec<String>,
        pub suggested: Option<Suggested>,
        /// A person's latest decision.
        pub ruling: Option<Ruling>,
        /// The playbook or dossier that carries this lesson while it is active.
        pub promoted_to: Option<MemoryId>,
        /// How many experiments supported it when a person last declined to promote it.
        pub declined_at: Option<u32>,
        pub version: u32,
        /// Why this version was written.
        pub cause: String,
        /// The night, or the day of a person's action, that wrote this version of a lesson.
        pub changed_on: Option<Date>,
        /// The latest published batch, and the settings, when it was written.
        pub batch_date: Option<Date>,
        pub batch_version: Option<u32>,
        pub config_version: Option<String>,
    }

    /// A falsified bet's doubt about a lesson that it cited.
    pub struct Question in "memory_questions" keyed by (lesson, bet) {
        pub lesson: MemoryId,
        pub bet: ProposalId,
        pub date: Date,
        /// Who then approved or retired the lesson.
        pub answered_by: Option<String>,
    }

    /// A memory that was loaded into a conversation. It is no evidence.
    pub struct Recall in "memory_recalls" keyed by (memory, conversation) {
        pub memory: MemoryId,
        pub conversation: String,
        pub task: String,
        pub version: u32,
    }
}

/// A lesson in the words of whoever suggested it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suggested {
    pub by: String,
    pub kind: AuthorKind,
    pub date: Date,
    pub claim: String,
    pub basis: String,
    pub evidence: EvidenceLevel,
    /// Its transcript holds the prompts that produced the suggestion.
    pub conversation: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    /// Approved, or else retired.
    pub approved: bool,
    pub by: String,
    pub date: Date,
    pub note: Option<String>,
}

impl std::fmt::Display for Ruling {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} by {}", if self.approved { "approved" } else { "retired" }, self.by)?;
        self.note.iter().try_for_each(|note| write!(out, ": {note}"))
    }
}

impl Memory {
    /// The first version of an active memory with no key and no governance.
    pub fn new(id: impl Into<MemoryId>, layer: Layer, claim: impl Into<String>, basis: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            layer,
            claim: claim.into(),
            basis: basis.into(),
            scope: None,
            lever: None,
            r#move: None,
            metric: None,
            direction: None,
            evidence: None,
            confidence: None,
            status: MemoryStatus::Active,
            lift: None,
            experiments: None,
            supporting: None,
            date: None,
            kind: None,
            sources: Vec::new(),
            suggested: None,
            ruling: None,
            promoted_to: None,
            declined_at: None,
            version: 1,
            cause: String::new(),
            changed_on: None,
            batch_date: None,
            batch_version: None,
            config_version: None,
        }
    }

    /// This as the version after `old`; none if the two differ only in when and why they were written.
    pub fn after(self, old: Option<&Self>) -> Option<Self> {
        let Some(old) = old else { return Some(Self { version: 1, ..self }) };
        let restamped = Self {
            version: old.version,
            cause: old.cause.clone(),
            changed_on: old.changed_on,
            batch_date: old.batch_date,
            batch_version: old.batch_version,
            config_version: old.config_version.clone(),
            ..self.clone()
        };
        (restamped != *old).then(|| Self { version: old.version + 1, ..self })
    }

    pub fn is_retired(&self) -> bool {
        self.status == MemoryStatus::Retired
    }
}

impl State {
    pub async fn memories_in(&self, layer: Layer) -> Result<Vec<Memory>> {
        self.select("where layer = $1 order by key", args![layer]).await
    }

    /// The lessons of a game and of the portfolio.
    pub async fn lessons_of(&self, game: &str) -> Result<Vec<Memory>> {
        self.select("where layer = 'lesson' and scope in ($1, $2) order by key", args![game, PORTFOLIO]).await
    }

    /// The lessons, in every scope, about one move's effect on one metric.
    pub async fn lessons_about(&self, lever: &str, r#move: Move, metric: &str) -> Result<Vec<Memory>> {
        let tail = r#"where layer = 'lesson' and lever = $1 and "move" = $2 and metric = $3"#;
        self.select(tail, args![lever, r#move, metric]).await
    }

    pub async fn lessons_changed_on(&self, date: Date) -> Result<Vec<Memory>> {
        self.select("where layer = 'lesson' and changed_on = $1 order by key", args![date]).await
    }

    pub async fn promoted_lessons(&self) -> Result<Vec<Memory>> {
        self.select("where promoted_to is not null and status = 'active' order by promoted_to, key", Vec::new()).await
    }

    /// A game's bets and settlements, newest first.
    pub async fn latest_tried(&self, game: &str, limit: u32) -> Result<Vec<Memory>> {
        let tail = "where layer = 'archive' and scope = $1 and kind in ('bet', 'settlement') and status = 'active' \
                    and date is not null order by date desc, key limit $2";
        self.select(tail, args![game, limit]).await
    }

    pub async fn questions_about(&self, lesson: &MemoryId) -> Result<Vec<Question>> {
        self.select("where lesson = $1 order by date, key", args![lesson]).await
    }

    pub async fn open_questions(&self) -> Result<Vec<Question>> {
        self.select("where answered_by is null order by date, key", Vec::new()).await
    }

    /// The latest conversations that loaded a memory.
    pub async fn recalls_of(&self, memory: &MemoryId, limit: u32) -> Result<Vec<Recall>> {
        self.select("where memory = $1 order by seq desc, key limit $2", args![memory, limit]).await
    }
}
