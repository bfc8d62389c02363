//! The ledger as it stood at one commit.

use serde::Serialize;

use super::record::column_list;
use super::{Column, ColumnKind, Effects, Ledger, Record, Value, View, args};
use crate::domain::Time;
use crate::error::Result;

/// A commit's place in the ledger. Commits are numbered from 1, without gaps.
pub type Seq = i64;

/// Cheap to clone. Later commits never change what it reads.
#[derive(Clone, Debug)]
pub struct State {
    pub(super) ledger: Ledger,
    pub(super) seq: Seq,
}

/// One link in a record's version chain.
#[derive(Clone, Debug, Serialize)]
pub struct Version<R> {
    pub record: R,
    pub seq: Seq,
    pub superseded: Option<Seq>,
    pub recorded_at: Time,
    /// What the commit was for.
    pub commit: String,
}

const KEYS_PER_QUERY: usize = 500;

impl State {
    pub fn seq(&self) -> Seq {
        self.seq
    }

    /// The same ledger at an earlier commit.
    pub fn at(&self, seq: Seq) -> Self {
        Self { ledger: self.ledger.clone(), seq: seq.min(self.seq) }
    }

    /// Tells this ledger, and its backups, from any other.
    pub async fn ledger_id(&self) -> Result<String> {
        self.value("select id from head".into(), Vec::new()).await
    }

    /// The last commit recorded before `time`; 0 if there is none.
    pub async fn last_commit_before(&self, time: Time) -> Result<Seq> {
        let sql =
            "select seq from commits where recorded_at < $1 and seq <= $2 order by recorded_at desc, seq desc limit 1";
        Ok(self.value::<Option<Seq>>(sql.into(), args![time, self.seq]).await?.unwrap_or(0))
    }

    /// The latest commit that wrote or removed a record of this type, even if it is after this state.
    pub async fn last_change<R: Record>(&self) -> Result<Seq> {
        Ok(self
            .value::<Option<Seq>>("select seq from table_heads where name = $1".into(), args![R::TABLE])
            .await?
            .unwrap_or(0))
    }

    /// No effects yet, to be computed from this state.
    pub fn effects(&self) -> Effects {
        Effects::new(self.seq)
    }

    /// The current record with this key: the id itself, or [`Value::key`] of several fields.
    pub async fn get<R: Record>(&self, key: &str) -> Result<Option<R>> {
        Ok(self.select("where key = $1", args![key]).await?.pop())
    }

    /// The current records among these keys, in no particular order.
    pub async fn get_many<R: Record>(&self, keys: &[impl AsRef<str> + Sync]) -> Result<Vec<R>> {
        let keys: Vec<Value> = keys.iter().map(|key| key.as_ref().to_owned().to_value()).collect();
        self.select_in("key", keys).await
    }

    /// Every current record, by key.
    pub async fn all<R: Record>(&self) -> Result<Vec<R>> {
        let mut records: Vec<R> = self.select("", Vec::new()).await?;
        records.sort_by_cached_key(R::key);
        Ok(records)
    }

    /// Every version of the record with this key, oldest first.
    pub async fn history<R: Record>(&self, key: &str) -> Result<Vec<Version<R>>> {
        self.versions("key = $1", args![key]).await
    }

    /// The current records that `tail` (`where … order by … limit …`) picks.
    pub(super) async fn select<R: Record>(&self, tail: &str, values: Vec<Value>) -> Result<Vec<R>> {
        let sql = format!("select {} from {} {tail}", column_list(R::COLUMNS), self.table::<R>());
        self.ledger.fetch(sql, values, kinds(R::COLUMNS)).await?.into_iter().map(R::from_values).collect()
    }

    /// The current records whose `column` holds one of `values`, however many those are.
    pub(super) async fn select_in<R: Record>(&self, column: &str, values: Vec<Value>) -> Result<Vec<R>> {
        let mut records = Vec::new();
        for chunk in values.chunks(KEYS_PER_QUERY) {
            let tail = format!("where {column} in ({})", self.ledger.marks(0, chunk.len()));
            records.extend(self.select(&tail, chunk.to_vec()).await?);
        }
        Ok(records)
    }

    /// How many current records `tail` picks.
    pub(super) async fn count<R: Record>(&self, tail: &str, values: Vec<Value>) -> Result<u64> {
        self.value(format!("select count(*) from {} {tail}", self.table::<R>()), values).await
    }

    /// Every version that meets `condition`, oldest first.
    pub(super) async fn versions<R: Record>(&self, condition: &str, values: Vec<Value>) -> Result<Vec<Version<R>>> {
        let rows = self.version_rows(R::TABLE, R::COLUMNS, condition, values).await?;
        rows.into_iter()
            .map(|mut row| {
                let mut rest = row.split_off(R::COLUMNS.len()).into_iter();
                Ok(Version {
                    record: R::from_values(row)?,
                    seq: Value::field(rest.next(), R::TABLE, "seq")?,
                    superseded: Value::field(rest.next(), R::TABLE, "superseded")?,
                    recorded_at: Value::field(rest.next(), "commits", "recorded_at")?,
                    commit: Value::field(rest.next(), "commits", "purpose")?,
                })
            })
            .collect()
    }

    /// The one value that `sql` gives. Its tables come from [`Self::table`].
    pub(super) async fn value<T: Column>(&self, sql: String, values: Vec<Value>) -> Result<T> {
        let cell = self.ledger.fetch(sql, values, vec![T::KIND]).await?.pop().and_then(|mut row| row.pop());
        Value::field(cell.or(Some(Value::null(T::KIND))), "query", "result")
    }

    /// The rows of one column that `sql` gives. Its tables come from [`Self::table`].
    pub(super) async fn values<T: Column>(&self, sql: String, values: Vec<Value>) -> Result<Vec<T>> {
        let rows = self.ledger.fetch(sql, values, vec![T::KIND]).await?;
        rows.into_iter().map(|mut row| Value::field(row.pop(), "query", "result")).collect()
    }

    /// What to write after `from` or `join` to read a record's current rows, under its table's name.
    pub(super) fn table<R: Record>(&self) -> String {
        self.current(R::TABLE)
    }

    fn current(&self, table: &str) -> String {
        // The unary plus keeps both planners off the index on `seq`, which nearly every row meets.
        let seq = self.seq;
        format!("(select * from {table} where +seq <= {seq} and coalesce(superseded > {seq}, true)) as {table}")
    }

    /// What each version has beyond its record's columns.
    pub const VERSION_COLUMNS: [(&'static str, ColumnKind); 4] = [
        ("seq", ColumnKind::Integer),
        ("superseded", ColumnKind::Integer),
        ("recorded_at", ColumnKind::Time),
        ("recorded_for", ColumnKind::Text),
    ];

    /// A view's current rows, or all its versions with [`Self::VERSION_COLUMNS`] after each.
    pub async fn view_rows(&self, view: &View, history: bool) -> Result<Vec<Vec<Value>>> {
        if history {
            return self.version_rows(view.table, view.columns, view.filter, Vec::new()).await;
        }
        let sql = format!(
            "select {} from {} where {} order by key",
            column_list(view.columns),
            self.current(view.table),
            view.filter
        );
        self.ledger.fetch(sql, Vec::new(), kinds(view.columns)).await
    }

    async fn version_rows(
        &self,
        table: &str,
        columns: &[(&str, ColumnKind)],
        condition: &str,
        values: Vec<Value>,
    ) -> Result<Vec<Vec<Value>>> {
        let (seq, list) = (self.seq, column_list(columns));
        let commit = |column| format!("(select {column} from commits where commits.seq = {table}.seq)");
        let sql = format!(
            "select {list}, seq, case when superseded <= {seq} then superseded end, {}, {} \
             from {table} where +seq <= {seq} and ({condition}) order by seq, key",
            commit("recorded_at"),
            commit("purpose"),
        );
        self.ledger.fetch(sql, values, [kinds(columns), kinds(&Self::VERSION_COLUMNS)].concat()).await
    }
}

fn kinds(columns: &[(&str, ColumnKind)]) -> Vec<ColumnKind> {
    columns.iter().map(|(_, kind)| *kind).collect()
}
