//! Opening either database, its migrations, and the little that differs between the two.

use std::path::Path;
use std::time::Duration;

use include_dir::{Dir, include_dir};
use sqlx::any::AnyPoolOptions;
use sqlx::{Any, AnyConnection, AnyPool, AssertSqlSafe, Transaction};

use super::column::arguments;
use super::{Column, ColumnKind, Seq, State, Value, args};
use crate::clock::Clock;
use crate::error::{Context, Error, Result};

/// A folder for each format version, holding a file for each subject.
static MIGRATIONS: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/migrations");

const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
/// Long enough for PostgreSQL to restart.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// `SQLITE_CORRUPT` and `SQLITE_NOTADB`.
const SQLITE_DAMAGED: [&str; 2] = ["11", "26"];
/// Names PostgreSQL's advisory lock around migrations: "reckon" in ASCII.
const MIGRATION_LOCK: i64 = 0x7265_636b_6f6e;

#[derive(Clone, Debug)]
pub struct Ledger {
    pub(super) pool: AnyPool,
    pub(super) clock: Clock,
    pub(super) postgres: bool,
}

impl Ledger {
    pub async fn open_sqlite(path: &Path, clock: Clock) -> Result<Self> {
        let path = std::path::absolute(path)?;
        let url = url::Url::from_file_path(&path).map_err(|()| Error::failed("the ledger's path is not absolute"))?;
        let url = format!("sqlite://{}?mode=rwc", url.path());
        Self::open(&url, false, clock).await.context(|| format!("could not open the ledger {}", path.display()))
    }

    pub async fn open_postgres(url: &str, clock: Clock) -> Result<Self> {
        // sqlx's `Any` sends a null f64 as an f32, so a cached statement would keep the wrong type.
        let mut url = url::Url::parse(url).context(|| "the ledger's URL")?;
        url.query_pairs_mut().append_pair("statement-cache-capacity", "0");
        Self::open(url.as_str(), true, clock).await.context(|| "could not open the PostgreSQL ledger")
    }

    async fn open(url: &str, postgres: bool, clock: Clock) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let setup = if postgres {
            "set client_min_messages = warning".to_owned()
        } else {
            // The pool retries a setup that fails and hides the cause, so this must not touch the file.
            format!("pragma busy_timeout = {}", BUSY_TIMEOUT.as_millis())
        };
        let pool = AnyPoolOptions::new()
            .max_connections(8)
            .acquire_timeout(if postgres { CONNECT_TIMEOUT } else { BUSY_TIMEOUT })
            .test_before_acquire(postgres)
            .after_connect(move |db, _| {
                let setup = setup.clone();
                Box::pin(async move { sqlx::raw_sql(AssertSqlSafe(setup)).execute(db).await.map(drop) })
            })
            .connect(url)
            .await
            .map_err(explain)?;
        let ledger = Self { pool, clock, postgres };
        ledger.migrate().await?;
        Ok(ledger)
    }

    /// The ledger at its latest commit.
    pub async fn state(&self) -> Result<State> {
        let empty = State { ledger: self.clone(), seq: 0 };
        let seq = empty.value("select seq from head".into(), Vec::new()).await?;
        Ok(State { seq, ..empty })
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }

    /// Takes the next commit number. That locks the head row, so writers go one at a time, and
    /// commits become visible in the order of their numbers.
    pub(super) async fn begin(&self) -> Result<(Transaction<'static, Any>, Seq)> {
        let mut transaction = self.begin_write().await?;
        let sql = "update head set seq = seq + 1 returning seq";
        let row = fetch(&mut transaction, sql.into(), Vec::new(), &[ColumnKind::Integer]).await?;
        Ok((transaction, Value::field(row.into_iter().flatten().next(), "head", "seq")?))
    }

    pub(super) async fn begin_write(&self) -> Result<Transaction<'static, Any>> {
        self.pool.begin_with(if self.postgres { "begin" } else { "begin immediate" }).await.map_err(explain)
    }

    /// `count` parameters after the first `skip`. SQLite looks numbered ones up in quadratic time.
    pub(super) fn marks(&self, skip: usize, count: usize) -> String {
        let mark = |index| if self.postgres { format!("${}", skip + index + 1) } else { "?".to_owned() };
        itertools::join((0..count).map(mark), ", ")
    }

    pub(super) async fn fetch(
        &self,
        sql: String,
        values: Vec<Value>,
        kinds: Vec<ColumnKind>,
    ) -> Result<Vec<Vec<Value>>> {
        let rows = async { fetch(&mut *self.pool.acquire().await.map_err(explain)?, sql, values, &kinds).await };
        futures::FutureExt::boxed(rows).await.context(|| "could not read the ledger")
    }

    async fn migrate(&self) -> Result<()> {
        let latest = MIGRATIONS.dirs().count() as i64;
        if self.format(&mut *self.pool.acquire().await?).await? == latest {
            return Ok(());
        }
        if !self.postgres {
            self.use_write_ahead_log().await?;
        }
        let mut transaction = self.begin_write().await?;
        if self.postgres {
            execute(&mut transaction, "select pg_advisory_xact_lock($1)".into(), args![MIGRATION_LOCK]).await?;
        }
        let found = self.format(&mut transaction).await?;
        if found > latest {
            return Err(Error::failed(format!("its format is version {found}, and this reckon reads up to {latest}"))
                .hint("upgrade reckon; nothing was changed"));
        }
        for file in MIGRATIONS.dirs().skip(found as usize).flat_map(Dir::files) {
            let sql = file.contents_utf8().unwrap_or_default();
            sqlx::raw_sql(sql).execute(&mut *transaction).await.context(|| file.path().display())?;
        }
        let id = crate::domain::digest(uuid::Uuid::new_v4());
        execute(&mut transaction, "update head set format = $1, id = coalesce(id, $2)".into(), args![latest, id])
            .await?;
        Ok(transaction.commit().await?)
    }

    /// Changing the journal mode ignores the busy timeout, so first runs that race take turns.
    async fn use_write_ahead_log(&self) -> Result<()> {
        use backon::{ConstantBuilder, Retryable};
        let switch = || sqlx::raw_sql("pragma journal_mode = wal").execute(&self.pool);
        let patience = ConstantBuilder::new().with_delay(Duration::from_millis(50)).with_jitter().with_max_times(100);
        Ok(switch.retry(patience).when(|error| error.to_string().contains("locked")).await.map(drop)?)
    }

    /// The stored format's version; 0 in an empty database.
    async fn format(&self, db: &mut AnyConnection) -> Result<i64> {
        let exists = if self.postgres {
            "select count(*) from pg_tables where tablename = 'head' and schemaname = current_schema()"
        } else {
            "select count(*) from sqlite_master where name = 'head'"
        };
        let first = |rows: Vec<Vec<Value>>| rows.into_iter().flatten().find_map(i64::from_value).unwrap_or(0);
        if first(fetch(db, exists.into(), Vec::new(), &[ColumnKind::Integer]).await?) == 0 {
            return Ok(0);
        }
        Ok(first(fetch(db, "select format from head".into(), Vec::new(), &[ColumnKind::Integer]).await?))
    }
}

fn explain(error: sqlx::Error) -> Error {
    match error {
        sqlx::Error::PoolTimedOut => Error::failed("the database is not accepting connections"),
        sqlx::Error::Database(cause) if cause.code().is_some_and(|code| SQLITE_DAMAGED.contains(&&*code)) => {
            Error::failed(cause.to_string())
                .hint("the ledger is damaged; move it aside and run `reckon restore BACKUP`")
        }
        other => other.into(),
    }
}

// The SQL below is put together from this module's own text and commit numbers; data is bound.

pub(super) async fn fetch(
    db: &mut AnyConnection,
    sql: String,
    values: Vec<Value>,
    kinds: &[ColumnKind],
) -> Result<Vec<Vec<Value>>> {
    let rows = sqlx::query_with(AssertSqlSafe(sql), arguments(values)?).fetch_all(db).await.map_err(explain)?;
    rows.iter()
        .map(|row| kinds.iter().enumerate().map(|(index, kind)| Value::read(row, index, *kind)).collect())
        .collect()
}

/// Gives the number of rows changed.
pub(super) async fn execute(db: &mut AnyConnection, sql: String, values: Vec<Value>) -> Result<u64> {
    Ok(sqlx::query_with(AssertSqlSafe(sql), arguments(values)?).execute(db).await?.rows_affected())
}
