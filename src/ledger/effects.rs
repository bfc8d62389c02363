//! Writes, as data, and the one transaction that applies them.

use std::collections::BTreeMap;

use futures::FutureExt;
use sqlx::AnyConnection;

use super::connect::{execute, fetch};
use super::leases::LeaseStep;
use super::record::column_list;
use super::{Column, ColumnKind, Ledger, Record, Seq, State, Value, args};
use crate::error::{Error, Kind, Result};

/// Well under both databases' limits on a statement's parameters (32,766 and 65,535).
pub(super) const VALUES_PER_STATEMENT: usize = 2_000;
const CONFLICT_RETRIES: usize = 20;

/// What a stage wants written. For one key, the last write wins.
#[derive(Clone, Debug)]
#[must_use = "effects do nothing until they are committed"]
pub struct Effects {
    read_at: Seq,
    tables: BTreeMap<&'static str, Writes>,
}

#[derive(Clone, Debug)]
struct Writes {
    columns: &'static [(&'static str, ColumnKind)],
    rows: BTreeMap<String, Write>,
    must_be_unchanged: bool,
}

#[derive(Clone, Debug)]
enum Write {
    Put(Vec<Value>),
    PutOnce(Vec<Value>),
    Remove,
}

impl Effects {
    pub(super) fn new(read_at: Seq) -> Self {
        Self { read_at, tables: BTreeMap::new() }
    }

    /// Writes a record, as a new version if its key has one.
    pub fn put<R: Record>(&mut self, record: &R) {
        self.writes::<R>().rows.insert(record.key(), Write::Put(record.to_values()));
    }

    /// Writes a record unless its key has a current one: an effect that must happen only once.
    pub fn put_once<R: Record>(&mut self, record: &R) {
        self.writes::<R>().rows.entry(record.key()).or_insert_with(|| Write::PutOnce(record.to_values()));
    }

    /// Ends a record's life. Its versions stay in history.
    pub fn remove<R: Record>(&mut self, record: &R) {
        self.writes::<R>().rows.insert(record.key(), Write::Remove);
    }

    /// Commits only if no record of this type has been written or removed since these were computed.
    /// A write already guards its own key; this guards a decision that rests on the other rows.
    pub fn require_unchanged<R: Record>(&mut self) {
        self.writes::<R>().must_be_unchanged = true;
    }

    /// Adds `later`'s writes after these.
    pub fn extend(&mut self, later: Self) {
        self.read_at = self.read_at.min(later.read_at);
        for (table, writes) in later.tables {
            let own = self.tables.entry(table).or_insert_with(|| Writes::new(writes.columns));
            own.must_be_unchanged |= writes.must_be_unchanged;
            own.rows.extend(writes.rows);
        }
    }

    /// The records of one type that these effects would write.
    pub fn written<R: Record>(&self) -> Result<Vec<R>> {
        let rows = self.tables.get(R::TABLE).into_iter().flat_map(|writes| writes.rows.values());
        rows.filter_map(|write| match write {
            Write::Put(values) | Write::PutOnce(values) => Some(R::from_values(values.clone())),
            Write::Remove => None,
        })
        .collect()
    }

    /// Drops every write to one type of record.
    pub fn discard<R: Record>(&mut self) {
        self.tables.remove(R::TABLE);
    }

    pub fn is_empty(&self) -> bool {
        self.tables.values().all(|writes| writes.rows.is_empty())
    }

    fn writes<R: Record>(&mut self) -> &mut Writes {
        self.tables.entry(R::TABLE).or_insert_with(|| Writes::new(R::COLUMNS))
    }
}

impl Writes {
    fn new(columns: &'static [(&'static str, ColumnKind)]) -> Self {
        Self { columns, rows: BTreeMap::new(), must_be_unchanged: false }
    }
}

impl Ledger {
    /// Computes effects from the latest state and commits them, computing again if another writer
    /// got there first. So `compute` must be safe to repeat, and sees the other writer's result.
    pub async fn update<T, F>(&self, purpose: &str, compute: impl Fn(State) -> F) -> Result<T>
    where
        F: Future<Output = Result<(Effects, T)>>,
    {
        let mut retries = CONFLICT_RETRIES;
        loop {
            let (effects, value) = compute(self.state().await?).await?;
            match self.commit(purpose, effects).await {
                Err(error) if error.kind == Kind::Conflict && retries > 0 => retries -= 1,
                result => return result.map(|_| value),
            }
        }
    }

    /// Applies `effects` whole, or fails with [`Kind::Conflict`] and applies nothing.
    pub async fn commit(&self, purpose: &str, effects: Effects) -> Result<State> {
        if effects.is_empty() {
            return self.state().await;
        }
        self.commit_with(None, purpose, effects).await
    }

    /// The same, in one transaction with a step in a lease's life, which may refuse.
    pub(super) async fn commit_with(
        &self,
        step: Option<LeaseStep<'_>>,
        purpose: &str,
        effects: Effects,
    ) -> Result<State> {
        let commit = async {
            let (mut transaction, seq) = self.begin().await?;
            if let Some(step) = step {
                step.apply(&mut transaction, seq, self.clock.now()).await?;
            }
            let sql = "insert into commits (seq, recorded_at, purpose) values ($1, $2, $3)";
            execute(&mut transaction, sql.into(), args![seq, self.clock.now(), purpose]).await?;
            for (table, writes) in effects.tables {
                self.apply(&mut transaction, table, writes, effects.read_at, seq).await?;
            }
            transaction.commit().await?;
            Ok::<_, Error>(State { ledger: self.clone(), seq })
        };
        commit.boxed().await.map_err(|error| match error.kind {
            Kind::Failed => Error::failed(format!("could not write to the ledger: {}", error.message))
                .hint("nothing was half-written; fix the cause and run it again"),
            _ => error,
        })
    }

    async fn apply(
        &self,
        db: &mut AnyConnection,
        table: &str,
        mut writes: Writes,
        read_at: Seq,
        seq: Seq,
    ) -> Result<()> {
        let conflict =
            || Error::new(Kind::Conflict, format!("another run changed {table} at the same time")).hint("run it again");
        let sql = "select seq from table_heads where name = $1";
        let head = fetch(db, sql.into(), args![table], &[ColumnKind::Integer]).await?;
        let changed = head.into_iter().flatten().filter_map(Seq::from_value).any(|head| head > read_at);
        if changed && writes.must_be_unchanged {
            return Err(conflict());
        }
        if writes.rows.is_empty() {
            return Ok(());
        }

        let keys: Vec<Value> = writes.rows.keys().map(String::to_value).collect();
        let mut replaced = Vec::new();
        for chunk in keys.chunks(VALUES_PER_STATEMENT) {
            let sql = format!(
                "select key, coalesce(superseded, seq), case when superseded is null then 1 else 0 end from {table} \
                 where key in ({}) and coalesce(superseded > {read_at}, true)",
                self.marks(0, chunk.len())
            );
            for row in
                fetch(db, sql, chunk.to_vec(), &[ColumnKind::Text, ColumnKind::Integer, ColumnKind::Bool]).await?
            {
                let [Value::Text(Some(key)), Value::Integer(Some(touched)), Value::Integer(Some(current))] = &row[..]
                else {
                    continue;
                };
                match writes.rows.get(key) {
                    Some(Write::PutOnce(_)) if *current == 1 => drop(writes.rows.remove(key)),
                    Some(Write::PutOnce(_)) | None => {}
                    Some(_) if *touched > read_at => return Err(conflict()),
                    Some(_) => replaced.push(key.to_value()),
                }
            }
        }
        for chunk in replaced.chunks(VALUES_PER_STATEMENT) {
            let sql = format!(
                "update {table} set superseded = {seq} where superseded is null and key in ({})",
                self.marks(0, chunk.len())
            );
            execute(db, sql, chunk.to_vec()).await?;
        }
        self.insert(db, table, writes, seq).await?;
        let sql =
            "insert into table_heads (name, seq) values ($1, $2) on conflict (name) do update set seq = excluded.seq";
        execute(db, sql.into(), args![table, seq]).await.map(drop)
    }

    async fn insert(&self, db: &mut AnyConnection, table: &str, writes: Writes, seq: Seq) -> Result<()> {
        let columns = [writes.columns, &[("key", ColumnKind::Text), ("seq", ColumnKind::Integer)]].concat();
        let values = writes.rows.into_iter().flat_map(|(key, write)| match write {
            Write::Put(mut values) | Write::PutOnce(mut values) => {
                values.extend([key.to_value(), seq.to_value()]);
                values
            }
            Write::Remove => Vec::new(),
        });
        self.insert_rows(db, table, &columns, values).await
    }

    /// `values` holds one row after another.
    pub(super) async fn insert_rows(
        &self,
        db: &mut AnyConnection,
        table: &str,
        columns: &[(&str, ColumnKind)],
        mut values: impl Iterator<Item = Value>,
    ) -> Result<()> {
        let width = columns.len();
        loop {
            let chunk: Vec<Value> = values.by_ref().take(VALUES_PER_STATEMENT / width * width).collect();
            if chunk.is_empty() {
                return Ok(());
            }
            let rows = itertools::join((0..chunk.len() / width).map(|row| self.marks(row * width, width)), "), (");
            execute(db, format!("insert into {table} ({}) values ({rows})", column_list(columns)), chunk).await?;
        }
    }
}
