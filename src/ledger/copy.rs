//! Copying a whole ledger, between either kind of database, and checking one for damage.

use itertools::Itertools;

use super::connect::execute;
use super::effects::VALUES_PER_STATEMENT;
use super::{Column, ColumnKind, Ledger, State, Value, args};
use crate::error::{Error, Result};

/// Not copied row by row: no lease outlives its ledger, and the head is set last.
const UNCOPIED: [&str; 2] = ["head", "leases"];

type Columns = Vec<(String, ColumnKind)>;

impl State {
    /// Writes all history up to this commit into an empty ledger, in one transaction.
    pub async fn copy_to(&self, target: &Ledger) -> Result<()> {
        let tables = if target.postgres { &self.ledger } else { target }.tables().await?;
        let (mut transaction, first) = target.begin().await?;
        if first != 1 {
            return Err(Error::failed("the target's ledger is not empty"));
        }
        for (table, columns) in tables {
            let mut after = None;
            loop {
                let rows = self.page(&table, &columns, after.as_deref()).await?;
                let Some(last) = rows.last().cloned() else { break };
                let names: Vec<_> = columns.iter().map(|(name, kind)| (name.as_str(), *kind)).collect();
                target.insert_rows(&mut transaction, &table, &names, rows.into_iter().flatten()).await?;
                after = Some(last);
            }
        }
        execute(&mut transaction, "update head set seq = $1, id = $2".into(), args![self.seq, self.ledger_id().await?])
            .await?;
        Ok(transaction.commit().await?)
    }

    /// The next rows of a table as they stood at this commit, in the order of its primary key.
    async fn page(&self, table: &str, columns: &Columns, after: Option<&[Value]>) -> Result<Vec<Vec<Value>>> {
        let seq = self.seq;
        let select = |name: &str| match (table, name) {
            (_, "superseded") => format!("case when superseded <= {seq} then superseded end"),
            ("table_heads", "seq") => format!("case when seq <= {seq} then seq else {seq} end"),
            _ => format!("\"{name}\""),
        };
        let order: &[&str] = match table {
            "commits" => &["seq"],
            "table_heads" => &["name"],
            _ => &["key", "seq"],
        };
        let mut conditions = vec![if table == "table_heads" { "true".to_owned() } else { format!("+seq <= {seq}") }];
        let mut values = Vec::new();
        if let Some(row) = after {
            conditions.push(format!("({}) > ({})", order.join(", "), self.ledger.marks(0, order.len())));
            values.extend(
                order.iter().filter_map(|key| row.get(columns.iter().position(|(name, _)| name == key)?).cloned()),
            );
        }
        let sql = format!(
            "select {} from {table} where {} order by {} limit {VALUES_PER_STATEMENT}",
            columns.iter().map(|(name, _)| select(name)).join(", "),
            conditions.join(" and "),
            order.join(", "),
        );
        self.ledger.fetch(sql, values, columns.iter().map(|(_, kind)| *kind).collect()).await
    }
}

impl Ledger {
    /// SQLite's own account of its tables. One side of every copy is SQLite.
    async fn tables(&self) -> Result<Vec<(String, Columns)>> {
        let sql = "select t.name, c.name, upper(c.type) from sqlite_master t, pragma_table_info(t.name) c \
                   where t.type = 'table' and t.name not like 'sqlite%' order by t.name, c.cid";
        let rows = self.fetch(sql.into(), Vec::new(), vec![ColumnKind::Text; 3]).await?;
        let columns = rows.into_iter().filter_map(|row| row.into_iter().filter_map(String::from_value).collect_tuple());
        let kind = |declared: &str| match declared {
            "BIGINT" => ColumnKind::Integer,
            "DOUBLE PRECISION" => ColumnKind::Float,
            "BYTEA" => ColumnKind::Blob,
            _ => ColumnKind::Text,
        };
        let tables = columns
            .map(|(table, column, declared): (String, String, String)| (table, (column, kind(&declared))))
            .into_group_map();
        Ok(tables.into_iter().filter(|(table, _)| !UNCOPIED.contains(&table.as_str())).collect())
    }

    /// What SQLite's own check finds wrong with its file. PostgreSQL looks after itself.
    pub async fn damage(&self) -> Result<Vec<String>> {
        if self.postgres {
            return Ok(Vec::new());
        }
        let rows = self.fetch("pragma integrity_check(10)".into(), Vec::new(), vec![ColumnKind::Text]).await?;
        let lines = rows.into_iter().flatten().filter_map(String::from_value).filter(|line| line != "ok");
        Ok(lines.map(|line| format!("the ledger is damaged: {line}")).collect())
    }
}
