//! How memory reads the other subjects: only what has changed since it last looked.

use super::Question;
use crate::domain::{ExperimentId, GameId, MemoryId, Move, ProposalId};
use crate::error::Result;
use crate::ledger::proposals::Proposal;
use crate::ledger::settlements::Settlement;
use crate::ledger::transcripts::Transcript;
use crate::ledger::{Column, Record, Seq, State, args, record};

record! {
    /// The commit up to which one part of memory has read its sources.
    pub struct Bookmark in "memory_bookmarks" keyed by (name) {
        pub name: String,
        pub through: Seq,
        /// A digest of the settings that it read them with.
        pub settings: String,
    }

    /// The key that a settlement bears on, or bore on before it was restated or withdrawn.
    pub struct Touched in "settlements" keyed by (experiment) {
        pub experiment: ExperimentId,
        pub game: GameId,
        pub lever: String,
        pub r#move: Move,
        pub metric: String,
    }
}

const HAS_KEY: &str = r#"is_primary = 1 and game is not null and lever is not null and "move" is not null"#;

impl State {
    pub async fn keys_touched_after(&self, seq: Seq) -> Result<Vec<Touched>> {
        let select = format!(r#"select experiment, game, lever, "move", metric from settlements where {HAS_KEY}"#);
        let sql =
            format!("{select} and seq > $1 and seq <= $2 union {select} and superseded > $3 and superseded <= $4");
        let kinds = Touched::COLUMNS.iter().map(|(_, kind)| *kind).collect();
        let rows = self.ledger.fetch(sql, args![seq, self.seq, seq, self.seq], kinds).await?;
        rows.into_iter().map(Touched::from_values).collect()
    }

    /// The valid settlements, in every game, of one move on one primary metric.
    pub async fn settlements_about(&self, lever: &str, r#move: Move, metric: &str) -> Result<Vec<Settlement>> {
        let tail = format!(r#"where lever = $1 and "move" = $2 and metric = $3 and result <> 'void' and {HAS_KEY}"#);
        self.select(&tail, args![lever, r#move, metric]).await
    }

    pub async fn proposals_written_after(&self, seq: Seq) -> Result<Vec<Proposal>> {
        self.select("where seq > $1", args![seq]).await
    }

    pub async fn citing_proposals_written_after(&self, seq: Seq) -> Result<Vec<Proposal>> {
        self.select("where seq > $1 and cites <> '[]'", args![seq]).await
    }

    pub async fn transcripts_ended_after(&self, seq: Seq) -> Result<Vec<Transcript>> {
        self.select("where seq > $1 and state <> 'running'", args![seq]).await
    }

    /// The bound bets, on one move and metric, that named an intermediate metric.
    pub async fn proposals_with_mechanism(&self, lever: &str, r#move: Move, metric: &str) -> Result<Vec<Proposal>> {
        let tail =
            r#"where mechanism is not null and experiment is not null and lever = $1 and "move" = $2 and metric = $3"#;
        self.select(tail, args![lever, r#move, metric]).await
    }

    pub async fn proposals_that_cite(&self, lesson: &MemoryId) -> Result<Vec<Proposal>> {
        let mut proposals: Vec<Proposal> = self.select("where cites <> '[]' order by date, key", Vec::new()).await?;
        proposals.retain(|proposal| proposal.cites.contains(lesson));
        Ok(proposals)
    }

    pub async fn questions_from(&self, bets: &[&ProposalId]) -> Result<Vec<Question>> {
        self.select_in("bet", bets.iter().map(|bet| bet.to_value()).collect()).await
    }
}
