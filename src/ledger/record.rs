//! A struct that is a table's row.

use super::{ColumnKind, Value};
use crate::error::Result;

pub trait Record: Sized + Send {
    const TABLE: &'static str;
    /// Beside these, the table has `key`, `seq` and `superseded`.
    const COLUMNS: &'static [(&'static str, ColumnKind)];
    /// Writing a record supersedes the current one with the same key.
    fn key(&self) -> String;
    fn to_values(&self) -> Vec<Value>;
    fn from_values(values: Vec<Value>) -> Result<Self>;
}

/// Declares a [`Record`]: `pub struct Name in "table" keyed by (field, …) { pub field: Type, … }`.
macro_rules! record {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident in $table:literal keyed by ($($key:ident),+) {
            $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)+
        }
    )+) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize)]
        $(#[$meta])*
        pub struct $name { $($(#[$field_meta])* pub $field: $type,)+ }

        impl $crate::ledger::Record for $name {
            const TABLE: &'static str = $table;
            const COLUMNS: &'static [(&'static str, $crate::ledger::ColumnKind)] = &[$((
                $crate::ledger::View::column_name(stringify!($field)),
                <$type as $crate::ledger::Column>::KIND,
            )),+];

            fn key(&self) -> String {
                $crate::ledger::Value::key(&[$($crate::ledger::Column::to_value(&self.$key)),+])
            }

            fn to_values(&self) -> Vec<$crate::ledger::Value> {
                vec![$($crate::ledger::Column::to_value(&self.$field)),+]
            }

            fn from_values(values: Vec<$crate::ledger::Value>) -> $crate::error::Result<Self> {
                let mut values = values.into_iter();
                Ok(Self { $($field: $crate::ledger::Value::field(values.next(), $table, stringify!($field))?,)+ })
            }
        }
    )+};
}

pub(crate) use record;

impl Value {
    /// The key of a record whose key fields hold `parts`. A key of one text field is that text.
    pub fn key(parts: &[Self]) -> String {
        let text = |part: &Self| match part {
            Self::Integer(Some(number)) => number.to_string(),
            Self::Float(Some(number)) => number.to_string(),
            Self::Text(Some(text)) if parts.len() > 1 => text.replace('\\', r"\\").replace('|', r"\|"),
            Self::Text(Some(text)) => text.clone(),
            Self::Blob(Some(bytes)) => hex::encode(bytes),
            _ => r"\0".to_owned(),
        };
        itertools::join(parts.iter().map(text), "|")
    }

    #[doc(hidden)]
    pub fn field<T: super::Column>(value: Option<Self>, table: &str, field: &str) -> Result<T> {
        value.and_then(T::from_value).ok_or_else(|| {
            crate::error::Error::failed(format!("the ledger's {table}.{field} holds a value that cannot be read"))
        })
    }
}

/// A table as SQL users see it: its current rows under `name`, and every version under `<name>_history`.
#[derive(Debug)]
pub struct View {
    pub name: &'static str,
    pub columns: &'static [(&'static str, ColumnKind)],
    pub(super) table: &'static str,
    /// A SQL condition that the view's rows meet.
    pub(super) filter: &'static str,
}

impl View {
    pub const fn of<R: Record>(name: &'static str) -> Self {
        Self { name, columns: R::COLUMNS, table: R::TABLE, filter: "1 = 1" }
    }

    pub const fn only(mut self, filter: &'static str) -> Self {
        self.filter = filter;
        self
    }

    #[doc(hidden)]
    pub const fn column_name(field: &'static str) -> &'static str {
        match field.as_bytes() {
            [b'r', b'#', ..] => field.split_at(2).1,
            _ => field,
        }
    }
}

pub(super) fn column_list(columns: &[(&str, ColumnKind)]) -> String {
    itertools::join(columns.iter().map(|(name, _)| format!("\"{name}\"")), ", ")
}
