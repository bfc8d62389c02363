//! The sceptic: dead ends, clashes with open bets, and the best reason not to believe an idea.

use strum::VariantArray;

use super::idea::{Idea, ROLLBACK};
use super::sizing::Size;
use crate::catalog::Catalog;
use crate::domain::{Bet, BetState, ChangeId, Date, GameId, MemoryStatus, Verdict, add_days};
use crate::error::Result;
use crate::ledger::findings::FindingKind;
use crate::ledger::memories::{Direction, Memory, PORTFOLIO};
use crate::ledger::proposals::Proposal;
use crate::memory;

const BETS_REMEMBERED: u32 = 100;
/// Factors on an idea's priority.
const SUPPORTED: f64 = 1.5;
const DOUBTED: f64 = 0.5;
const SPECULATIVE: f64 = 0.5;
/// A step with fewer days than this behind it may yet pass.
const SETTLED_DAYS: i64 = 3;

/// What a game has tried, and what was learned.
pub(super) struct Past {
    bets: Vec<Proposal>,
    lessons: Vec<Memory>,
    /// A bet that ended on or after this day is recent.
    lately: Date,
}

pub(super) enum Objection<'a> {
    Lesson(&'a Memory),
    Rejected(&'a str),
    Underpowered,
    Young(i64),
    Suspects(&'a [ChangeId]),
    Unexplained,
    MayBeMeant,
    Income,
    FewerPlayers,
    OtherGames,
    Coincidence,
}

impl Past {
    pub async fn read(catalog: &Catalog, game: &GameId, date: Date) -> Result<Self> {
        let state = catalog.state();
        let mut lessons = memory::lessons_for(state, game).await?;
        lessons.retain(|lesson| lesson.status != MemoryStatus::Retired);
        // A game's own lesson outweighs the portfolio's.
        lessons.sort_by_key(|lesson| lesson.scope.as_deref() == Some(PORTFOLIO));
        let bets = state.latest_proposals(BetState::VARIANTS, Some(game), BETS_REMEMBERED).await?;
        Ok(Self { bets, lessons, lately: add_days(date, -i64::from(catalog.workspace().config.bets.quiet_days)) })
    }

    /// The idea with its lessons and its priority, unless it is taken care of or a dead end.
    pub fn weigh(&self, mut idea: Idea) -> Option<Idea> {
        if self.bets.iter().any(|bet| self.settles(bet, &idea)) {
            return None;
        }
        match self.lesson_on(&idea).map(|lesson| (lesson, lesson.direction)) {
            Some((lesson, Some(Direction::Harms)))
                if lesson.status == MemoryStatus::Active || idea.is_speculative() =>
            {
                return None;
            }
            Some((lesson, Some(Direction::Harms))) => idea.warning = Some(lesson.clone()),
            Some((lesson, Some(Direction::Helps))) => idea.support = Some(lesson.clone()),
            _ => {}
        }
        let rejected = self
            .bets
            .iter()
            .find(|bet| bet.state == BetState::Rejected && self.is_recent(bet) && pulls_alike(bet, &idea));
        idea.rejected =
            rejected.map(|bet| bet.reviews.last().and_then(|review| review.note.clone()).unwrap_or_default());
        let factors = [
            (idea.support.is_some() && idea.is_speculative(), SUPPORTED),
            (idea.warning.is_some(), DOUBTED),
            (idea.rejected.is_some(), DOUBTED),
            (idea.is_speculative(), SPECULATIVE),
        ];
        idea.priority *= factors.iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor).product::<f64>();
        Some(idea)
    }

    /// Whether an earlier bet leaves no room for this idea.
    fn settles(&self, bet: &Proposal, idea: &Idea) -> bool {
        let same_finding = idea.finding.as_ref().is_some_and(|finding| bet.finding.as_ref() == Some(&finding.id));
        let same_level = Bet::levels(&idea.target).iter().any(|level| Bet::levels(&bet.target).contains(level));
        let same_idea = pulls_alike(bet, idea) && (same_level || bet.target == idea.target);
        match (bet.state, bet.verdict) {
            _ if bet.is_open() => same_finding || same_level || same_idea,
            // A void experiment tested nothing. After one with no gain, another remedy may still work.
            (BetState::Settled, Some(Verdict::Void)) => false,
            (BetState::Settled, Some(Verdict::Falsified | Verdict::Inconclusive)) => {
                same_idea && (same_finding || idea.is_speculative())
            }
            // A person's no, or their silence, is to the remedy under any name; a confirmed one only waits to ship.
            _ => self.is_recent(bet) && (same_finding || (same_idea && idea.is_speculative())),
        }
    }

    /// Each rollback undoes a different change, so no lesson speaks for the next.
    fn lesson_on(&self, idea: &Idea) -> Option<&Memory> {
        let key = (Some(idea.lever.as_str()), Some(idea.r#move), Some(idea.metric.as_str()));
        let mut relevant = self.lessons.iter().filter(|_| idea.lever != ROLLBACK);
        relevant.find(|lesson| (lesson.lever.as_deref(), lesson.r#move, lesson.metric.as_deref()) == key)
    }

    fn is_recent(&self, bet: &Proposal) -> bool {
        let reviewed = bet.reviews.last().map(|review| review.at.date_naive());
        bet.settled_on.or(reviewed).unwrap_or(bet.date) >= self.lately
    }
}

fn pulls_alike(bet: &Proposal, idea: &Idea) -> bool {
    bet.lever == idea.lever && bet.r#move == idea.r#move
}

pub(super) fn strongest_objection<'a>(idea: &'a Idea, size: &Size, date: Date) -> Objection<'a> {
    let from_the_past =
        idea.warning.as_ref().map(Objection::Lesson).or(idea.rejected.as_deref().map(Objection::Rejected));
    if let Some(objection) = from_the_past.or((!size.can_answer).then_some(Objection::Underpowered)) {
        return objection;
    }
    let Some(finding) = &idea.finding else { return Objection::OtherGames };
    match (finding.kind, finding.onset.map(|onset| (date - onset).num_days() + 1)) {
        (_, None) => Objection::MayBeMeant,
        (_, Some(days)) if days < SETTLED_DAYS => Objection::Young(days),
        (FindingKind::AdLoad, _) => Objection::Income,
        (FindingKind::Mix, _) => Objection::FewerPlayers,
        _ if !finding.suspects.is_empty() => Objection::Suspects(&finding.suspects),
        _ if finding.change_id.is_none() => Objection::Unexplained,
        _ => Objection::Coincidence,
    }
}
