//! Leases: who holds a piece of work now. The one table that is updated in place.
//!
//! A lease's fencing token is the number of the commit that claimed it. Every commit under a lease
//! checks the token inside its own transaction, so a holder that was reclaimed, however slow, can
//! no longer write.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use chrono::TimeDelta;
use sqlx::AnyConnection;

use super::connect::execute;
use super::{ColumnKind, Effects, Ledger, Seq, State, Value, args};
use crate::domain::Time;
use crate::error::{Context, Error, Kind, Result};

/// A holder's own handle. Clones share the lease.
#[derive(Clone, Debug)]
pub struct Lease(Arc<Held>);

#[derive(Debug)]
pub(super) struct Held {
    ledger: Ledger,
    name: String,
    token: Seq,
    term: TimeDelta,
    progressed: AtomicBool,
    /// Locked while the holder lives, so that its host knows of its death at once.
    _lock: File,
    lock_path: PathBuf,
}

/// A lease as others see it.
#[derive(Clone, Debug)]
pub struct Claim {
    pub name: String,
    pub token: Seq,
    pub holder: String,
    pub expires_at: Time,
    pub progress_at: Time,
}

impl Claim {
    /// Whether the lease has run out, or its holder ran on this host and is gone.
    pub fn is_abandoned(&self, locks: &Path, now: Time) -> bool {
        self.expires_at <= now || File::open(locks.join(&self.holder)).is_ok_and(|lock| lock.try_lock_shared().is_ok())
    }
}

pub(super) enum LeaseStep<'a> {
    Claim { name: &'a str, holder: &'a str, term: TimeDelta },
    Hold(&'a Held),
    Release(&'a Held),
    Revoke(&'a Claim),
}

impl LeaseStep<'_> {
    pub(super) async fn apply(self, db: &mut AnyConnection, seq: Seq, now: Time) -> Result<()> {
        let (sql, values, refusal) = match self {
            Self::Claim { name, holder, term } => (
                "insert into leases values ($1, $2, $3, $4, $5) on conflict (name) do nothing",
                args![name, seq, holder, now + term, now],
                Error::new(Kind::Conflict, format!("another run claimed {name}")),
            ),
            Self::Hold(held) => (
                "update leases set expires_at = $3, progress_at = $4 where name = $1 and token = $2",
                args![held.name, held.token, now + held.term, now],
                held.lost(),
            ),
            Self::Release(held) => {
                ("delete from leases where name = $1 and token = $2", args![held.name, held.token], held.lost())
            }
            // A renewal since the claim was read proves the holder alive, so it must match too.
            Self::Revoke(claim) => (
                "delete from leases where name = $1 and token = $2 and expires_at = $3",
                args![claim.name, claim.token, claim.expires_at],
                Error::new(Kind::Conflict, format!("{} moved on", claim.name)),
            ),
        };
        if execute(db, sql.into(), values).await? == 1 { Ok(()) } else { Err(refusal) }
    }
}

impl Ledger {
    /// Takes the lease `name` and commits `effects` with it; a conflict if another run holds it.
    /// `locks` is the folder for the holder's lock file.
    pub async fn claim(&self, name: &str, term: TimeDelta, locks: &Path, effects: Effects) -> Result<(Lease, State)> {
        let holder = uuid::Uuid::new_v4().simple().to_string();
        let lock_path = locks.join(&holder);
        let lock =
            std::fs::create_dir_all(locks).and_then(|()| File::create(&lock_path)).context(|| lock_path.display())?;
        lock.lock()?;
        let step = LeaseStep::Claim { name, holder: &holder, term };
        let state = self.commit_with(Some(step), &format!("start {name}"), effects).await.inspect_err(|_| {
            let _ = std::fs::remove_file(&lock_path);
        })?;
        let (ledger, name, progressed) = (self.clone(), name.to_owned(), AtomicBool::new(false));
        Ok((Lease(Arc::new(Held { ledger, name, token: state.seq, term, progressed, _lock: lock, lock_path })), state))
    }

    pub async fn claims(&self) -> Result<Vec<Claim>> {
        use ColumnKind::{Integer, Text};
        let sql = "select name, token, holder, expires_at, progress_at from leases order by token";
        let rows = self.fetch(sql.into(), Vec::new(), vec![Text, Integer, Text, Text, Text]).await?;
        rows.into_iter()
            .map(|row| {
                let mut row = row.into_iter();
                Ok(Claim {
                    name: Value::field(row.next(), "leases", "name")?,
                    token: Value::field(row.next(), "leases", "token")?,
                    holder: Value::field(row.next(), "leases", "holder")?,
                    expires_at: Value::field(row.next(), "leases", "expires_at")?,
                    progress_at: Value::field(row.next(), "leases", "progress_at")?,
                })
            })
            .collect()
    }

    /// Takes a lease from its holder and commits `effects` with that; a conflict if it has since
    /// been renewed, released or revoked.
    pub async fn revoke(&self, claim: &Claim, locks: &Path, effects: Effects) -> Result<()> {
        self.commit_with(Some(LeaseStep::Revoke(claim)), &format!("reclaim {}", claim.name), effects).await?;
        let _ = std::fs::remove_file(locks.join(&claim.holder));
        Ok(())
    }
}

impl Lease {
    pub fn token(&self) -> Seq {
        self.0.token
    }

    /// Commits in the middle of the work, such as one turn of a conversation, if the lease still holds.
    pub async fn commit(&self, purpose: &str, effects: Effects) -> Result<State> {
        self.0.ledger.commit_with(Some(LeaseStep::Hold(&self.0)), purpose, effects).await
    }

    /// Commits the work's last effects and gives the lease up, if it still holds.
    pub async fn release(&self, purpose: &str, effects: Effects) -> Result<State> {
        let state = self.0.ledger.commit_with(Some(LeaseStep::Release(&self.0)), purpose, effects).await?;
        let _ = std::fs::remove_file(&self.0.lock_path);
        Ok(state)
    }

    /// Says that long work has moved forward without a commit; the next renewal records it.
    pub fn progress(&self) {
        self.0.progressed.store(true, Ordering::Relaxed);
    }

    pub async fn renew(&self) -> Result<()> {
        let held = &self.0;
        let now = held.ledger.clock.now();
        let progress = held.progressed.swap(false, Ordering::Relaxed).then_some(now);
        let sql =
            "update leases set expires_at = $3, progress_at = coalesce($4, progress_at) where name = $1 and token = $2";
        let values = args![held.name, held.token, now + held.term, progress];
        let renewed = execute(&mut *held.ledger.pool.acquire().await?, sql.into(), values).await?;
        if renewed == 1 { Ok(()) } else { Err(held.lost()) }
    }
}

impl Held {
    fn lost(&self) -> Error {
        Error::waiting(format!("{} was reclaimed by another run, so this one's work was discarded", self.name))
    }
}
