//! What in memory waits for a person.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Serialize;

use super::{bookmark, knowledge, tokens};
use crate::config::Config;
use crate::domain::{Date, Layer, MemoryId, MemoryStatus, Verdict, format, words};
use crate::error::Result;
use crate::ledger::memories::{Bookmark, Memory, PORTFOLIO, Question};
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::proposals::Proposal;
use crate::ledger::{Effects, State};
use crate::workspace::Workspace;

/// The confidence from which a lesson with enough support is offered for a playbook.
const PROMOTION_CONFIDENCE: f64 = 0.9;

words! {
    /// Why a memory is in the queue, the most pressing first.
    pub enum Concern { Questioned, OverBudget, Suggested, Stale, Promotion }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct QueueItem {
    pub id: MemoryId,
    pub claim: String,
    pub status: MemoryStatus,
    pub concern: Concern,
    pub reason: String,
}

/// Each memory once, with its most pressing concern.
pub async fn governance_queue(workspace: &Workspace, state: &State) -> Result<Vec<QueueItem>> {
    let config = &workspace.config;
    let item = |memory: Memory, (concern, reason)| QueueItem {
        id: memory.id,
        claim: memory.claim,
        status: memory.status,
        concern,
        reason,
    };
    let questions = state.open_questions().await?.into_iter().into_group_map_by(|question| question.lesson.clone());
    let mut queue = Vec::new();
    for lesson in state.memories_in(Layer::Lesson).await?.into_iter().filter(|lesson| !lesson.is_retired()) {
        let questions = questions.get(&lesson.id).map_or(&[][..], Vec::as_slice);
        queue.extend(concern(config, workspace.today(), &lesson, questions).map(|concern| item(lesson, concern)));
    }
    for page in knowledge::pages(workspace, state, BTreeSet::new()).await?.0 {
        let (size, budget) = (tokens(&knowledge::text(&page)), knowledge::budget(config, &page));
        if size > budget {
            let reason = format!("it has about {size} tokens, and agents see only the first {budget}");
            queue.push(item(page, (Concern::OverBudget, reason)));
        }
    }
    queue.sort_by_key(|item| item.concern);
    Ok(queue)
}

fn concern(config: &Config, today: Date, lesson: &Memory, questions: &[Question]) -> Option<(Concern, String)> {
    if !questions.is_empty() {
        let bets = questions.iter().map(|question| &question.bet).join(", ");
        return Some((Concern::Questioned, format!("a bet that cited it was falsified: {bets}")));
    }
    if let Some(words) = lesson.suggested.as_ref().filter(|_| lesson.status == MemoryStatus::Candidate) {
        return Some((Concern::Suggested, format!("{} suggested it on {}", words.by, words.date)));
    }
    let borne_out = lesson.date.max(lesson.ruling.as_ref().map(|ruling| ruling.date));
    if let Some(date) = borne_out.filter(|date| (today - *date).num_days() > config.memory.review_after_days.into()) {
        return Some((Concern::Stale, format!("nothing has borne it out since {date}")));
    }
    let supporting = lesson.supporting?;
    let keeps_holding = lesson.status == MemoryStatus::Active
        && supporting >= config.memory.promote_after
        && lesson.confidence? >= PROMOTION_CONFIDENCE;
    (keeps_holding && lesson.promoted_to.is_none() && lesson.declined_at < Some(supporting)).then(|| {
        let support = format::counted(supporting as usize, "experiment");
        (Concern::Promotion, format!("{support} showed it, so it could join {}", home(lesson)))
    })
}

/// The page that a lesson is promoted to: its game's dossier, or its lever's playbook.
pub(super) fn home(lesson: &Memory) -> MemoryId {
    game(lesson).map_or_else(|| knowledge::playbook_id(task(lesson)), knowledge::dossier_id)
}

pub(super) fn game(lesson: &Memory) -> Option<&str> {
    lesson.scope.as_deref().filter(|scope| *scope != PORTFOLIO)
}

pub(super) fn task(lesson: &Memory) -> &'static str {
    match lesson.lever.as_deref() {
        Some("level-difficulty") => "levels",
        Some("placement" | "onboarding") => "traffic",
        Some("ad-load" | "reward") => "monetisation",
        Some("rollback") => "changes",
        _ => "host",
    }
}

/// Puts the lessons that falsified bets cited before a person, and takes the question back if the
/// verdict is restated. It moves no confidence: the bet's experiment has already counted on its own key.
pub async fn question_cited(workspace: &Workspace, state: &State) -> Result<Effects> {
    let bookmark = bookmark::find(state, "questions", "").await?;
    let bets = state.citing_proposals_written_after(bookmark.through).await?;
    let mut effects = state.effects();
    if bets.is_empty() {
        return Ok(effects);
    }
    let asked = state.questions_from(&bets.iter().map(|bet| &bet.id).collect_vec()).await?;
    let asked = asked.into_iter().into_group_map_by(|question| question.bet.clone());
    for bet in &bets {
        // A win that was too small falsifies a bet, but agrees with the lessons behind it.
        if bet.verdict != Some(Verdict::Falsified) || bet.too_small {
            asked.get(&bet.id).into_iter().flatten().for_each(|question| effects.remove(question));
            continue;
        }
        let date = bet.settled_on.unwrap_or_else(|| workspace.yesterday());
        let cited = state.get_many::<Memory>(&bet.cites.iter().map(|id| &**id).collect_vec()).await?;
        for lesson in cited.iter().filter(|memory| memory.layer == Layer::Lesson) {
            effects.put_once(&Question { lesson: lesson.id.clone(), bet: bet.id.clone(), date, answered_by: None });
            if !lesson.is_retired() {
                effects.put_once(&notice(lesson, bet, date));
            }
        }
    }
    effects.put(&Bookmark { through: state.seq(), ..bookmark });
    Ok(effects)
}

fn notice(lesson: &Memory, bet: &Proposal, date: Date) -> Notice {
    let id = &lesson.id;
    Notice {
        event: format!("questioned:{id}:{}", bet.id),
        kind: NoticeKind::NeedsPerson,
        date,
        title: format!("Bet {} was falsified, and it relied on {id}", bet.id),
        text: format!(
            "{} Keep it with `reckon kb approve {id}`, or drop it with `reckon kb retire {id}`.",
            lesson.claim
        ),
    }
}
