//! Ids are text: `058875` keeps its zero.

super::text_id! {
    pub struct GameId;
    pub struct ExperimentId;
    pub struct ChangeId;
    pub struct ProposalId;
    pub struct MemoryId;
    pub struct FindingId;
}
