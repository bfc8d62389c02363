//! A workspace in a temporary folder, driven as a user would or through the library.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use reckon::clock::Clock;
use reckon::domain::schema::CellKind;
use reckon::domain::{Date, Source};
use reckon::lake::{Candidate, Revision};
use reckon::workspace::Workspace;
use serde_json::Value;

pub const NOW: &str = "2026-03-02T03:00:00Z";

pub fn date(text: &str) -> Date {
    text.parse().unwrap()
}

/// The public data sets, if `RECKON_TEST_DATA` names their folder. Tests on them pass at once without it.
pub fn public_data(path: &str) -> Option<PathBuf> {
    std::env::var_os("RECKON_TEST_DATA").map(|folder| Path::new(&folder).join(path))
}

/// Seeded and quick, with no files written on failure.
pub fn property_cases(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

pub struct Site {
    pub dir: tempfile::TempDir,
    /// Where each command's clock starts.
    pub now: String,
    /// A schema of its own on the server that `RECKON_TEST_POSTGRES` names; without that, SQLite.
    pub postgres: Option<String>,
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Site {
    pub fn new() -> Self {
        Self::with_config("")
    }

    pub fn with_config(config: &str) -> Self {
        let site = Self { dir: tempfile::tempdir().unwrap(), now: NOW.into(), postgres: postgres_schema() };
        site.write("reckon.toml", config);
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The real binary, in this workspace.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_reckon"));
        command.current_dir(self.dir.path()).env("RECKON_NOW", &self.now).env("RECKON_USER", "tester");
        command.env("RECKON_LEDGER", self.postgres.as_deref().unwrap_or_default()).args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(args))
    }

    pub fn sql(&self, query: &str) -> Vec<Value> {
        serde_json::from_value(self.run(&["sql", query, "--json"]).ok().json()).unwrap()
    }

    pub async fn open(&self) -> Workspace {
        let clock = Clock::starting_at(self.now.parse().unwrap());
        Workspace::open_with(self.dir.path(), clock, self.postgres.clone()).await.unwrap()
    }

    /// Runs statements on the ledger's database, behind the product's back.
    pub fn tamper(&self, sql: &str) {
        let sqlite = || format!("sqlite://{}", Workspace::ledger_path(self.dir.path()).display());
        execute(self.postgres.clone().unwrap_or_else(sqlite), sql.to_owned());
    }
}

fn postgres_schema() -> Option<String> {
    let server = std::env::var("RECKON_TEST_POSTGRES").ok()?;
    let schema = format!("site_{}", uuid::Uuid::new_v4().simple());
    execute(server.clone(), format!("create schema {schema}"));
    Some(format!("{server}?application_name={schema}&options=-csearch_path%3D{schema}"))
}

/// On a thread of its own, so that tests with and without a runtime can call it.
fn execute(url: String, sql: String) {
    use sqlx::Connection;
    let run = async move {
        sqlx::any::install_default_drivers();
        let mut db = sqlx::AnyConnection::connect(&url).await.unwrap();
        sqlx::raw_sql(sqlx::AssertSqlSafe(sql)).execute(&mut db).await.unwrap();
        db.close().await.unwrap();
    };
    std::thread::spawn(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(run))
        .join()
        .unwrap();
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Publishes clean CSV text as the batch for `day`, without the gate, for tests of later stages.
pub async fn publish(workspace: &Workspace, day: &str, tables: &[(Source, &str)]) {
    use reckon::ledger::batches::Batch;
    let typed = |&(source, csv): &(Source, &str)| {
        let field = |name| {
            let kind = source
                .columns()
                .iter()
                .find(|column| column.name == name)
                .map_or(CellKind::Number, |column| column.kind);
            arrow::datatypes::Field::new(name, kind.data_type(), true)
        };
        let schema = Arc::new(arrow::datatypes::Schema::new(
            csv.lines().next().unwrap().split(',').map(field).collect::<Vec<_>>(),
        ));
        let reader = arrow::csv::ReaderBuilder::new(schema.clone()).with_header(true).build(csv.as_bytes()).unwrap();
        (source, arrow::compute::concat_batches(&schema, &reader.map(Result::unwrap).collect::<Vec<_>>()).unwrap())
    };
    let (date, tables) = (date(day), tables.iter().map(typed).collect::<BTreeMap<_, _>>());
    let state = workspace.ledger.state().await.unwrap();
    let revision = Revision::plan(&workspace.lake, &state, Candidate { date, tables, units: None }).await.unwrap();
    let mut effects = revision.stage(&workspace.lake, 0).await.unwrap();
    let version = state.batch(date).await.unwrap().map_or(1, |batch| batch.version + 1);
    effects.put(&Batch { date, version, state: reckon::domain::BatchState::Published });
    workspace.ledger.commit("publish", effects).await.unwrap();
}
