//! The built-in runner's steps. Each starts from the last checkpoint alone, and returns the next.

use std::time::{Duration, Instant};

use super::parameters::Parameters;
use super::{Bench, Changeable, coder, emit, play, validate};
use crate::agent::Secrets;
use crate::bets;
use crate::catalog::Catalog;
use crate::domain::{BetState, Word, add_days, format};
use crate::error::{Context, Error, Kind, Result};
use crate::ledger::Effects;
use crate::ledger::deliveries::{Delivery, DeliveryState, Screenshot, Step};
use crate::ledger::leases::Lease;
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::proposals::Proposal;
use crate::workspace::Workspace;

pub const JOB: &str = "delivery";

/// The task that does the delivery's next step.
pub fn task_name(delivery: &Delivery) -> String {
    format!("{}:{}", delivery.id, delivery.step.as_ref().map_or("", Word::as_str))
}

/// Why the delivery's next step has to wait, if it has to.
pub async fn hindrance(catalog: &Catalog, delivery: &Delivery) -> Result<Option<String>> {
    if delivery.step != Some(Step::Emit) {
        return Ok(None);
    }
    holdup(catalog, &bets::find(catalog.state(), &delivery.id).await?, &[]).await
}

/// Why a bet's experiment could not start tomorrow, after those of the bets `ahead`, if it could not.
pub(super) async fn holdup(catalog: &Catalog, bet: &Proposal, ahead: &[Proposal]) -> Result<Option<String>> {
    bets::holdup(catalog, bet, add_days(catalog.workspace().today(), 1), ahead).await
}

/// Does the delivery's next step. A change that fails is part of the checkpoint that this returns;
/// an `Err` is a fault of the machine or the settings, and the step is worth trying again as it is.
pub async fn step(catalog: &Catalog, lease: &Lease, delivery: &Delivery) -> Result<(Effects, Delivery)> {
    let (workspace, started) = (catalog.workspace(), Instant::now());
    let bet = bets::find(catalog.state(), &delivery.id).await?;
    if bet.state != BetState::Approved {
        return Err(Error::waiting(format!("{} is {}", bet.id, bet.state)));
    }
    let bench = Bench::new(workspace, delivery)?;
    let mut work =
        Work { catalog, lease, bench: &bench, bet: &bet, next: delivery.clone(), effects: catalog.state().effects() };
    let ceiling = workspace.config.delivery.max_seconds;
    // What a person has accepted is emitted, however long it took.
    let spent = if delivery.step == Some(Step::Emit) { 0.0 } else { delivery.seconds };
    let left = Duration::from_secs_f64((f64::from(ceiling) - spent).max(0.0));
    let outcome = tokio::time::timeout(left, Box::pin(work.run())).await;
    let Work { mut next, mut effects, .. } = work;
    next.seconds += started.elapsed().as_secs_f64();
    match outcome {
        Ok(Ok(())) => {}
        Ok(Err(fault)) if fault.kind == Kind::Refused => fail(workspace, &mut next, fault, true),
        Ok(Err(error)) => return Err(error),
        Err(_) => fail(
            workspace,
            &mut next,
            Error::refused(format!("it ran out of time: delivery.max_seconds is {ceiling}")),
            false,
        ),
    }
    announce(workspace, &next, &bet, &mut effects);
    effects.put(&next);
    Ok((effects, next))
}

struct Work<'a> {
    catalog: &'a Catalog,
    lease: &'a Lease,
    bench: &'a Bench<'a>,
    bet: &'a Proposal,
    next: Delivery,
    effects: Effects,
}

impl Work<'_> {
    async fn run(&mut self) -> Result<()> {
        let step = self.next.step.unwrap_or(Step::Worktree);
        self.next.note = None;
        self.next.step = match step {
            Step::Worktree => {
                self.next.base = Some(self.bench.start().await?);
                Some(Step::Edit)
            }
            Step::Edit => {
                self.edit().await?;
                Some(Step::Validate)
            }
            Step::Validate => {
                let moved = validate::validate(self.catalog, self.bench, self.bet).await?;
                self.next.summary = (!moved.is_empty()).then(|| moved.join(", "));
                Some(Step::Build)
            }
            Step::Build => {
                self.next.log = self.bench.built().await?.1;
                Some(Step::Play)
            }
            Step::Play => {
                self.play().await?;
                self.next.state = DeliveryState::Review;
                Some(Step::Emit)
            }
            Step::Emit => {
                emit::branch(self.bench).await?;
                let release = emit::Release::of_runner(self.catalog.workspace(), self.bench.delivery, self.bet);
                emit::record(self.catalog, &mut self.next, self.bet.clone(), release, &mut self.effects).await?;
                None
            }
        };
        Ok(())
    }

    async fn edit(&mut self) -> Result<()> {
        let (workspace, bench, bet) = (self.catalog.workspace(), self.bench, self.bet);
        let worktree = bench.worktree().await?;
        if has_coder(workspace) {
            coder::edit(workspace, self.lease, bench, bet, &worktree).await?;
        } else {
            let name = &bench.settings.parameters;
            let path = Changeable::new(bench.settings).resolve(&worktree, name)?;
            let parameters =
                Parameters::parse(tokio::fs::read_to_string(&path).await.context(|| name)?).context(|| name)?;
            tokio::fs::write(&path, parameters.patched(&parameters.plan(bet, bench.settings)?)?)
                .await
                .context(|| name)?;
        }
        let subject = format::clip(&format!("{}: {}", bet.target, bet.change).replace('\n', " "), 72);
        let message = format!("{subject}\n\n{}\n\nBet: {}", bet.reason, bet.id);
        let revision = bench.commit(&worktree, &message).await?;
        let diff = bench.git.run(&["diff-tree", "--patch", "--text", bench.base()?, &revision]).await?;
        let next = &mut self.next;
        (next.revision, next.diff) = (Some(revision), Some(format::clip(&diff, validate::LARGEST_DIFF)));
        (next.summary, next.gates, next.log, next.problems) = Default::default();
        Ok(())
    }

    async fn play(&mut self) -> Result<()> {
        let (bench, revision) = (self.bench, self.bench.revision()?);
        let named = validate::parameters_at(bench, revision).await?.levels_named(&self.bet.target);
        let played = play::play(bench.built().await?.0, &named, &bench.browser_profile()).await?;
        for (name, png) in played.screenshots {
            self.effects.put(&Screenshot {
                delivery: self.next.id.clone(),
                revision: revision.into(),
                name: name.into(),
                png,
            });
        }
        self.next.log.extend(played.log);
        self.next.gates = played.gates;
        let failed: Vec<_> = self
            .next
            .gates
            .iter()
            .filter(|gate| !gate.passed)
            .map(|gate| format!("{}: {}", gate.gate, gate.detail))
            .collect();
        if failed.is_empty() {
            Ok(())
        } else {
            Err(Error::refused(format!("{} failed", format::counted(failed.len(), "play gate"))).details(failed))
        }
    }
}

fn has_coder(workspace: &Workspace) -> bool {
    workspace.config.models.of(coder::ROLE).is_some()
}

/// Sends a change that failed back to the coder while attempts remain. A patch would only fail again.
fn fail(workspace: &Workspace, next: &mut Delivery, fault: Error, has_time: bool) {
    let secrets = Secrets::of(&workspace.config);
    next.problems = [&fault.message].into_iter().chain(&fault.details).map(|problem| secrets.scrub(problem)).collect();
    let is_judged = matches!(next.step, Some(Step::Validate | Step::Build | Step::Play));
    if has_time && is_judged && has_coder(workspace) && next.attempt < workspace.config.delivery.max_attempts {
        (next.step, next.attempt) = (Some(Step::Edit), next.attempt + 1);
    } else {
        (next.state, next.note) = (DeliveryState::Failed, next.problems.first().cloned());
    }
}

/// Tells a person once that a delivery waits for them.
pub(super) fn announce(workspace: &Workspace, delivery: &Delivery, bet: &Proposal, effects: &mut Effects) {
    let Delivery { id, state, run, .. } = delivery;
    let (news, text) = match state {
        DeliveryState::Review => {
            ("passed every gate", format!("See it with `reckon deliver show {id}`, then accept or reject it."))
        }
        DeliveryState::Failed => {
            let problems = format::clip(&delivery.problems.join("\n"), 2_000);
            (
                "could not be made",
                format!("{problems}\nTry again with `reckon deliver retry {id}`, or make the change by hand."),
            )
        }
        _ => return,
    };
    let title = format!("The change for {id} ({}, {}) {news}", bet.game, bet.target);
    let event = format!("delivery:{id}:{run}:{state}");
    effects.put_once(&Notice { event, kind: NoticeKind::NeedsPerson, date: workspace.today(), title, text });
}
