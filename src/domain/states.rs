//! The closed sets of words in the public interface.

super::words! {
    pub enum Source { Placements, Games, Levels, Changes, Experiments, AbSnapshots, AbUnits }

    pub enum Tier { Placement, Game, Level }

    /// Which way a lever goes.
    pub enum Move { Up, Down }

    /// Which direction of a metric is the good one.
    #[derive(Default)]
    pub enum Better { #[default] Higher, Lower }

    #[derive(Default)]
    pub enum Language { #[default] En, Zh }

    pub enum BatchState { Published, Refused, Retracted }

    pub enum TaskState { Pending, Running, Done, Failed, Skipped }

    /// A settlement's `result`.
    pub enum Outcome { Win, Loss, Inconclusive, Void }

    pub enum Decision { Ship, RollBack, NoCall }

    pub enum BetState { Pending, Approved, Running, Settled, Rejected, Snoozed, Expired, Cancelled }

    pub enum Verdict { Confirmed, Falsified, Inconclusive, Void }

    /// Who wrote a bet: a person, the analysts' rules, or a model.
    pub enum AuthorKind { Person, Rule, Model }

    pub enum Layer { Charter, Playbook, Lesson, Archive }

    pub enum EvidenceLevel { Inference, Observation, Mechanism }

    pub enum MemoryStatus { Candidate, Active, Retired }
}

impl Source {
    /// The three daily reports.
    pub const TIERS: [Self; 3] = [Self::Placements, Self::Games, Self::Levels];
}

impl Tier {
    pub fn source(self) -> Source {
        match self {
            Self::Placement => Source::Placements,
            Self::Game => Source::Games,
            Self::Level => Source::Levels,
        }
    }
}

impl Move {
    pub fn opposite(self) -> Self {
        match self {
            Self::Up => Self::Down,
            Self::Down => Self::Up,
        }
    }
}

impl Better {
    /// Multiplying a lift by this gives a gain: positive is good.
    pub fn sign(self) -> f64 {
        match self {
            Self::Higher => 1.0,
            Self::Lower => -1.0,
        }
    }
}
