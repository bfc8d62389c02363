//! The one gate, for people, analysts and models.

use futures::FutureExt;
use futures::future::BoxFuture;

use super::boundaries::Portfolio;
use super::{Draft, calibration, draft, evidence, outlook, repeats};
use crate::catalog::Catalog;
use crate::domain::{
    AuthorKind, Bet, Date, Evidence, FindingId, Layer, MemoryId, MemoryStatus, ProposalId, add_days, digest, format,
};
use crate::error::{Error, Kind, Result};
use crate::ledger::memories::Memory;
use crate::ledger::proposals::Proposal;
use crate::ledger::{Effects, State};
use crate::workspace::Workspace;

/// Where a bet comes from.
#[derive(Clone, Debug)]
pub struct Origin {
    pub author: String,
    pub kind: AuthorKind,
    /// The night that proposes it, or the day a person places it.
    pub date: Date,
    pub finding: Option<FindingId>,
}

/// A bet that passed the gate.
#[derive(Clone, Debug)]
pub struct Admitted {
    proposal: Proposal,
}

impl Admitted {
    pub fn proposal(&self) -> &Proposal {
        &self.proposal
    }

    /// Adds it to the queue, unless other bets have changed since the gate compared it with them.
    pub fn enqueue(&self, effects: &mut Effects) {
        effects.require_unchanged::<Proposal>();
        effects.put(&self.proposal);
    }
}

/// Checks a bet against the catalog's state and `earlier`, the bets admitted but not yet committed.
/// A refusal has a detail for each problem.
pub async fn admit(
    catalog: &Catalog,
    bet: impl Into<Draft>,
    origin: &Origin,
    earlier: &[Admitted],
) -> Result<Admitted> {
    examine(catalog, bet.into(), origin, earlier, None).await.map(|proposal| Admitted { proposal })
}

/// Admits one bet and commits it.
pub async fn place(workspace: &Workspace, bet: impl Into<Draft>, origin: Origin) -> Result<Proposal> {
    let (draft, origin) = (&bet.into(), &origin);
    let compute = |state: State| async move {
        let admitted = admit(&Catalog::open(workspace, &state).await?, draft.clone(), origin, &[]).await?;
        let mut effects = state.effects();
        admitted.enqueue(&mut effects);
        Ok((effects, admitted.proposal))
    };
    workspace.ledger.update("place a bet", compute).await
}

/// Checks a model's figures outside a bet, such as those of an objection, as the gate would.
pub async fn check_evidence(catalog: &Catalog, items: &[Evidence]) -> Result<()> {
    let problems = figures(&evidence::confined(catalog, AuthorKind::Model), items, &[]).boxed().await?;
    if problems.is_empty() { Ok(()) } else { Err(Error::refused("the evidence does not hold").details(problems)) }
}

/// The gate itself. A bet that `replaces` another is not its duplicate, and evidence that it keeps stays as checked.
pub(super) fn examine<'a>(
    catalog: &'a Catalog,
    Draft { mut bet, typed }: Draft,
    origin: &'a Origin,
    earlier: &'a [Admitted],
    replaces: Option<&'a Proposal>,
) -> BoxFuture<'a, Result<Proposal>> {
    async move {
        refuse(draft::oversized(&bet))?;
        let (state, config) = (catalog.state(), &catalog.workspace().config);
        let portfolio = Portfolio::read(catalog).await?;
        draft::tidy(&mut bet, config, &portfolio.games, &portfolio.metrics);
        let start = add_days(origin.date, i64::from(origin.kind != AuthorKind::Person));
        let checked = replaces.filter(|old| old.evidence == bet.evidence);
        let confined = evidence::confined(catalog, origin.kind);

        let mut problems = draft::senseless(&bet);
        problems.extend(portfolio.overstepped(config, &bet, start));
        let unknown_metric = !portfolio.metrics.contains(&bet.metric);
        if unknown_metric && origin.kind != AuthorKind::Person {
            problems.push(format!(
                "there is no metric {:?}; the metrics are {}",
                bet.metric,
                portfolio.metrics.join(", ")
            ));
        }
        let mut running = portfolio.running(catalog, &bet.game, start).await?;
        running.retain(|row| replaces.is_none_or(|old| row.proposal.as_ref() != Some(&old.id)));
        problems.extend(portfolio.clashes(catalog, &bet, &running).await?);
        problems.extend(citations(state, &bet).await?);
        if checked.is_none() {
            problems.extend(figures(&confined, &bet.evidence, &typed).await?);
        }
        let mut others = state.standing_ideas(&bet.game).await?;
        others.retain(|other| replaces.is_none_or(|old| old.id != other.id));
        others.extend(earlier.iter().map(|admitted| admitted.proposal.clone()));
        problems.extend(repeats::problems(&confined, &bet, origin, &others).await?);
        refuse(problems)?;

        let id = fresh_id(state, &bet, origin.date).await?;
        let mut proposal = Proposal {
            finding: origin.finding.clone(),
            rank: earlier.len() as u32 + 1,
            better: config.better(&bet.metric),
            due_on: Some(add_days(start, config.bets.expire_days.into())),
            ..Proposal::new(id, bet, &origin.author, origin.kind, origin.date)
        };
        pin(&checked.map_or(state.clone(), |old| state.at(old.pinned_seq)), &mut proposal).await?;
        calibration::recalibrate(state, &mut proposal).await?;
        proposal.flags = cautions(&proposal, unknown_metric);
        let beside = running
            .iter()
            .map(|row| format!("The experiment {} runs in this game until {}.", row.experiment, row.end_date));
        proposal.flags.extend(beside);
        outlook::attach(catalog, &mut proposal).await?;
        Ok(proposal)
    }
    .boxed()
}

fn refuse(problems: Vec<String>) -> Result<()> {
    if problems.is_empty() {
        return Ok(());
    }
    let refusal = Error::refused(format!("bet refused: {}", format::counted(problems.len(), "problem")));
    Err(refusal.details(problems).hint("mend the bet and offer it again; the queue is unchanged"))
}

async fn citations(state: &State, bet: &Bet) -> Result<Vec<String>> {
    let found: Vec<Memory> = state.get_many(&bet.cites.iter().map(|id| &**id).collect::<Vec<_>>()).await?;
    let problem = |id: &MemoryId| match found.iter().find(|memory| memory.id == *id) {
        None => Some(format!("it cites {id}, and there is no such lesson; `reckon kb search` gives their ids")),
        Some(memory) if memory.status == MemoryStatus::Retired => Some(format!("it cites {id}, which is retired")),
        Some(memory) if memory.layer == Layer::Archive => {
            Some(format!("it cites {id}, which is in the archive and not a lesson"))
        }
        Some(_) => None,
    };
    Ok(bet.cites.iter().filter_map(problem).collect())
}

async fn figures(catalog: &Catalog, items: &[Evidence], typed: &[String]) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let typed = typed.get(index).map(String::as_str).filter(|typed| typed.parse() == Ok(item.value));
        match evidence::verify(catalog, item, typed).await {
            Err(error) if error.kind == Kind::Refused => {
                problems.push(format!("evidence {} ({}): {}", index + 1, format::clip(&item.claim, 60), error.message));
            }
            result => result?,
        }
    }
    Ok(problems)
}

/// What is allowed, but worth a reviewer's second look.
fn cautions(proposal: &Proposal, unknown_metric: bool) -> Vec<String> {
    let best_gain = (proposal.low * proposal.better.sign()).max(proposal.high * proposal.better.sign());
    let cautions = [
        (proposal.evidence.is_empty(), "It gives no evidence.".into()),
        (unknown_metric, format!("No report, setting or experiment names the metric {} yet.", proposal.metric)),
        (best_gain < proposal.min_lift, "Even the best end of its own interval is under its falsifier.".into()),
        (best_gain >= 1.0, "It predicts a change of 100% or more. Lifts are fractions: 0.01 is 1%.".into()),
    ];
    cautions.into_iter().filter(|(applies, _)| *applies).map(|(_, caution)| caution).collect()
}

async fn pin(state: &State, proposal: &mut Proposal) -> Result<()> {
    let batch = state.latest_published().await?;
    proposal.pinned_seq = state.seq();
    (proposal.batch_date, proposal.batch_version) = batch.map(|batch| (batch.date, batch.version)).unzip();
    Ok(())
}

/// The same bet on the same day has the same id in every run, unless that id is taken.
async fn fresh_id(state: &State, bet: &Bet, date: Date) -> Result<ProposalId> {
    let mut content = format!("{date}|{}|{}|{}|{}|{}", bet.game, bet.lever, bet.r#move, bet.target, bet.change);
    loop {
        content = digest(&content);
        let id = ProposalId(format!("bet-{content:.8}"));
        if state.get::<Proposal>(&id).await?.is_none() {
            return Ok(id);
        }
    }
}
