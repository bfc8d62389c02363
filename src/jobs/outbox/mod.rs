//! The outbox: each notice goes to each target once, and is retried until it is taken.
//!
//! An attempt is committed before it is made, so of two runs only one sends. A run killed between
//! the request and its record sends again later, with the same idempotency key.

mod formats;
mod post;

use std::collections::BTreeMap;

use chrono::TimeDelta;

use self::post::Failure;
pub use self::post::heartbeat;
use crate::config::Config;
use crate::config::notify::{Format, Target};
use crate::error::{Kind, Result};
use crate::ledger::outbox::{Notice, NoticeKind, Outgoing, SendState, Subscriber};
use crate::ledger::{Effects, Record, State};
use crate::workspace::Workspace;

/// With the backoff doubling from a minute, the last attempt comes over eight hours after the first.
pub const MAX_ATTEMPTS: u32 = 10;
/// DingTalk shuts a robot out for ten minutes if it sends more than 20 messages in one.
const SENDS_PER_TARGET: usize = 15;
/// A new target starts with the notices of this last stretch, not with all of history.
const NEW_TARGET_SEES: TimeDelta = TimeDelta::hours(12);
const UNSENT: &str = "unsent:";

/// Sends what is due, and says how many messages were taken.
pub async fn send(workspace: &Workspace) -> Result<usize> {
    workspace
        .ledger
        .update("address notices", |state| async move { Ok((address(workspace, &state).await?, ())) })
        .await?;
    let (mut budgets, mut sent) = (BTreeMap::new(), 0);
    for message in workspace.ledger.state().await?.outgoing(SendState::Pending).await? {
        let Some(target) = target(&workspace.config, &message.target) else { continue };
        let budget = budgets.entry(message.target.clone()).or_insert(SENDS_PER_TARGET);
        if *budget == 0 || message.due_at > workspace.clock.now() {
            continue;
        }
        match attempt(workspace, &target, message).await {
            Ok(true) => (*budget, sent) = (*budget - 1, sent + 1),
            Ok(false) => *budget = 0,
            Err(error) if error.kind == Kind::Conflict => {}
            Err(error) => return Err(error),
        }
    }
    Ok(sent)
}

fn target(config: &Config, name: &str) -> Option<Target> {
    if name != Outgoing::DELIVERY {
        return config.notify.targets.get(name).cloned();
    }
    Some(Target {
        format: Format::Webhook,
        url_env: config.delivery.webhook_env.clone()?,
        secret_env: config.delivery.secret_env.clone(),
    })
}

/// One message for each target and each notice that it has not seen.
async fn address(workspace: &Workspace, state: &State) -> Result<Effects> {
    let (mut effects, now) = (state.effects(), workspace.clock.now());
    for (name, target) in &workspace.config.notify.targets {
        let subscriber = state.get::<Subscriber>(name).await?;
        let seen = match &subscriber {
            Some(subscriber) => subscriber.seen,
            None => state.last_commit_before(now - NEW_TARGET_SEES).await?,
        };
        let notices = state.notices_since(seen).await?;
        for notice in &notices {
            effects.put_once(&Outgoing::new(
                name,
                &notice.event,
                formats::body(target.format, notice).to_string(),
                now,
            ));
        }
        if subscriber.is_none() || !notices.is_empty() {
            effects.put(&Subscriber { target: name.clone(), seen: state.seq() });
        }
    }
    Ok(effects)
}

/// Whether the target took the message; a conflict if another run is sending it.
async fn attempt(workspace: &Workspace, target: &Target, message: Outgoing) -> Result<bool> {
    let Workspace { ledger, clock, .. } = workspace;
    let state = ledger.state().await?;
    if state.get::<Outgoing>(&message.key()).await?.as_ref() != Some(&message) {
        return Err(crate::error::Error::new(Kind::Conflict, "another run took the message"));
    }
    let backoff = TimeDelta::minutes(1 << message.attempts.min(MAX_ATTEMPTS));
    let mut message = Outgoing { attempts: message.attempts + 1, due_at: clock.now() + backoff, ..message };
    let mut effects = state.effects();
    effects.put(&message);
    let mut effects = ledger.commit("try to send", effects).await?.effects();

    match post::post(target, &message, clock.now()).await {
        Ok(()) => (message.state, message.error) = (SendState::Sent, None),
        Err(Failure { cause, retry_after }) => {
            tracing::warn!(
                target = message.target,
                event = message.event,
                attempts = message.attempts,
                "could not send: {cause}"
            );
            message.due_at = message.due_at.max(clock.now() + retry_after);
            if message.attempts >= MAX_ATTEMPTS {
                message.state = SendState::Failed;
                if !message.event.starts_with(UNSENT) {
                    effects.put_once(&unsent(workspace, &message, &cause));
                }
            }
            message.error = Some(cause);
        }
    }
    effects.put(&message);
    ledger.commit("record a send", effects).await?;
    Ok(message.state == SendState::Sent)
}

fn unsent(workspace: &Workspace, message: &Outgoing, cause: &str) -> Notice {
    Notice {
        event: format!("{UNSENT}{}", message.key()),
        kind: NoticeKind::NeedsPerson,
        date: workspace.today(),
        title: format!("{} did not take a message in {MAX_ATTEMPTS} attempts", message.target),
        text: format!("The event was {}. The last error: {cause}", message.event),
    }
}
