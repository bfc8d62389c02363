//! The council without a model. Experts turn findings and lessons into ideas, the sceptic weighs
//! each against the game's past, and the host takes the best that pass the gate.

mod experts;
mod idea;
mod sceptic;
mod sizing;
mod wording;

use std::collections::HashSet;

use itertools::Itertools;

use self::idea::Idea;
use self::sceptic::Past;
use crate::bets::{self, Admitted, Origin};
use crate::catalog::Catalog;
use crate::domain::{AuthorKind, Bet, BetState, Date, GameId, add_days};
use crate::error::{Kind, Result};

/// The author of every bet made by rule.
pub const AUTHOR: &str = "analysts";
const MOST_PROPOSALS: usize = 3;
/// Findings this far down have too little at stake to reach the queue tonight.
const MOST_FINDINGS: usize = 40;
/// The gate runs queries, so a night tries only so many ideas.
const MOST_TRIES: usize = 15;

/// At most three bets from the night's findings, one for a game, the best first.
pub async fn propose(catalog: &Catalog, date: Date) -> Result<Vec<Admitted>> {
    let ideas = shortlist(catalog, date).await?;
    let waiting = catalog.state().proposals_in(BetState::Pending).await?.len();
    let (mut admitted, mut served, mut tries) = (Vec::<Admitted>::new(), HashSet::<&GameId>::new(), 0);
    for (index, idea) in ideas.iter().enumerate() {
        // What mends nothing new can wait until the reviewers have room.
        let can_wait = idea.is_speculative() && waiting + admitted.len() >= MOST_PROPOSALS;
        if can_wait || served.contains(&idea.game) {
            continue;
        }
        let runner_up = ideas[index..].iter().find(|other| other.game != idea.game && !served.contains(&other.game));
        if let Some(bet) = offer(catalog, date, idea, runner_up, &admitted).await? {
            served.insert(&idea.game);
            admitted.push(bet);
        }
        tries += 1;
        if admitted.len() == MOST_PROPOSALS || tries == MOST_TRIES {
            break;
        }
    }
    Ok(admitted)
}

/// The ideas that the sceptic lets stand, the most promising first.
async fn shortlist(catalog: &Catalog, date: Date) -> Result<Vec<Idea>> {
    let (config, changes) = (&catalog.workspace().config, catalog.changes().await?);
    let findings = catalog.state().findings_on(date).await?;
    let mut ideas: Vec<Idea> =
        findings.iter().take(MOST_FINDINGS).flat_map(|finding| experts::remedies(config, finding, &changes)).collect();
    ideas.extend(experts::transfers(catalog, date).await?);
    ideas.retain(|idea| config.boundaries.levers.contains(&idea.lever));

    let mut standing = Vec::new();
    for (game, ideas) in ideas.into_iter().into_group_map_by(|idea| idea.game.clone()) {
        if bets::obstacle(catalog, &game, add_days(date, 1)).await?.is_none() {
            let past = Past::read(catalog, &game, date).await?;
            standing.extend(ideas.into_iter().filter_map(|idea| past.weigh(idea)));
        }
    }
    standing.sort_by(|a, b| b.priority.total_cmp(&a.priority).then_with(|| a.game.cmp(&b.game)));
    Ok(standing)
}

/// The gate knows the game's audience, so a first draft goes through it to learn how long the bet must run.
async fn offer(
    catalog: &Catalog,
    date: Date,
    idea: &Idea,
    runner_up: Option<&Idea>,
    earlier: &[Admitted],
) -> Result<Option<Admitted>> {
    let config = &catalog.workspace().config;
    let finding = idea.finding.as_ref().map(|finding| finding.id.clone());
    let origin = Origin { author: AUTHOR.into(), kind: AuthorKind::Rule, date, finding };
    let admit = |bet: Bet| async {
        match bets::admit(catalog, bet, &origin, earlier).await {
            Err(error) if error.kind == Kind::Refused => {
                tracing::debug!("an idea for {} was turned away: {error}", idea.game);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    };
    let Some(draft) = admit(idea.bet(config, &sizing::Size::first_guess(config, idea))).await? else { return Ok(None) };
    let size = sizing::Size::fitted(config, idea, draft.proposal());
    if idea.is_speculative() && !size.can_answer {
        return Ok(None);
    }
    let objection = sceptic::strongest_objection(idea, &size, date);
    admit(Bet {
        objection: Some(wording::objection(&objection, config.language)),
        why_first: Some(wording::why_first(idea, runner_up, config.language)),
        ..idea.bet(config, &size)
    })
    .await
}
