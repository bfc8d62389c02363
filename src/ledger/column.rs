//! How Rust values become the few types that both databases carry.

use chrono::SecondsFormat;
use serde::{Serialize, de::DeserializeOwned};
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::{Arguments, Row};

use crate::domain::{Date, Time, Word};
use crate::error::{Error, Result};

/// A column's meaning. `Bool` and `Integer` are `BIGINT` in a migration, `Float` is
/// `DOUBLE PRECISION`, `Blob` is `BYTEA`, and the rest are `TEXT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnKind {
    Bool,
    Integer,
    Float,
    Text,
    Date,
    Time,
    Blob,
}

/// A cell. A null keeps its type, because PostgreSQL wants one.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Integer(Option<i64>),
    Float(Option<f64>),
    Text(Option<String>),
    Blob(Option<Vec<u8>>),
}

impl Value {
    pub fn null(kind: ColumnKind) -> Self {
        match kind {
            ColumnKind::Bool | ColumnKind::Integer => Self::Integer(None),
            ColumnKind::Float => Self::Float(None),
            ColumnKind::Text | ColumnKind::Date | ColumnKind::Time => Self::Text(None),
            ColumnKind::Blob => Self::Blob(None),
        }
    }

    pub(super) fn read(row: &AnyRow, index: usize, kind: ColumnKind) -> Result<Self> {
        Ok(match Self::null(kind) {
            Self::Integer(_) => Self::Integer(row.try_get(index)?),
            Self::Float(_) => Self::Float(row.try_get(index)?),
            Self::Text(_) => Self::Text(row.try_get(index)?),
            Self::Blob(_) => Self::Blob(row.try_get(index)?),
        })
    }

    /// PostgreSQL cannot store a NUL in text, so neither database is given one.
    fn text(text: &str) -> Self {
        Self::Text(Some(text.replace('\0', "\u{fffd}")))
    }
}

pub(super) fn arguments(values: impl IntoIterator<Item = Value>) -> Result<AnyArguments> {
    let mut arguments = AnyArguments::default();
    for value in values {
        match value {
            Value::Integer(number) => arguments.add(number),
            Value::Float(number) => arguments.add(number),
            Value::Text(text) => arguments.add(text),
            Value::Blob(bytes) => arguments.add(bytes),
        }
        .map_err(|error| Error::failed(error.to_string()))?;
    }
    Ok(arguments)
}

pub trait Column: Sized {
    const KIND: ColumnKind;
    fn to_value(&self) -> Value;
    /// None if the stored value is not one of this type.
    fn from_value(value: Value) -> Option<Self>;
}

/// The values of a query's `$1`, `$2`, …
macro_rules! args {
    ($($value:expr),* $(,)?) => { Vec::from([$($crate::ledger::Column::to_value(&$value.to_owned())),*]) };
}

/// Stores these types as JSON text. Any `Vec` or `BTreeMap` is stored so already.
macro_rules! json_column {
    ($($type:ty),+ $(,)?) => {$(
        impl $crate::ledger::Column for $type {
            const KIND: $crate::ledger::ColumnKind = $crate::ledger::ColumnKind::Text;

            fn to_value(&self) -> $crate::ledger::Value {
                $crate::ledger::Value::json(self)
            }

            fn from_value(value: $crate::ledger::Value) -> Option<Self> {
                value.parse_json()
            }
        }
    )+};
}

pub(crate) use {args, json_column};

impl Value {
    pub fn json(data: &impl Serialize) -> Self {
        Self::Text(serde_json::to_string(data).ok())
    }

    pub fn parse_json<T: DeserializeOwned>(self) -> Option<T> {
        serde_json::from_str(&String::from_value(self)?).ok()
    }
}

macro_rules! column {
    ($type:ty, $kind:ident, |$this:ident| $to:expr, |$variant:ident($stored:ident)| $from:expr) => {
        impl Column for $type {
            const KIND: ColumnKind = ColumnKind::$kind;

            fn to_value(&self) -> Value {
                let $this = self;
                $to
            }

            fn from_value(value: Value) -> Option<Self> {
                match value {
                    Value::$variant(Some($stored)) => $from,
                    _ => None,
                }
            }
        }
    };
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Blob(pub Vec<u8>);

column!(bool, Bool, |flag| Value::Integer(Some(i64::from(*flag))), |Integer(number)| Some(number != 0));
column!(i64, Integer, |number| Value::Integer(Some(*number)), |Integer(number)| Some(number));
column!(u32, Integer, |number| Value::Integer(Some(i64::from(*number))), |Integer(number)| number.try_into().ok());
column!(u64, Integer, |number| Value::Integer((*number).try_into().ok()), |Integer(number)| number.try_into().ok());
column!(f64, Float, |number| Value::Float(Some(*number).filter(|number| number.is_finite())), |Float(number)| Some(
    number
));
column!(String, Text, |text| Value::text(text), |Text(text)| Some(text));
column!(Date, Date, |date| Value::Text(Some(sortable(*date).to_string())), |Text(text)| text.parse().ok());
column!(Time, Time, |time| Value::Text(Some(time.to_rfc3339_opts(SecondsFormat::Millis, true))), |Text(text)| text
    .parse()
    .ok());
column!(Blob, Blob, |blob| Value::Blob(Some(blob.0.clone())), |Blob(bytes)| Some(Blob(bytes)));

/// Dates are compared as text, so an open end of a range must still have a year of four digits.
fn sortable(date: Date) -> Date {
    let year = |year, month, day| Date::from_ymd_opt(year, month, day).unwrap_or(date);
    date.clamp(year(0, 1, 1), year(9999, 12, 31))
}

impl<T: Word> Column for T {
    const KIND: ColumnKind = ColumnKind::Text;

    fn to_value(&self) -> Value {
        Value::text(self.as_str())
    }

    fn from_value(value: Value) -> Option<Self> {
        T::from_word(&String::from_value(value)?)
    }
}

impl<T: Column> Column for Option<T> {
    const KIND: ColumnKind = T::KIND;

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::null(T::KIND), T::to_value)
    }

    fn from_value(value: Value) -> Option<Self> {
        if value == Value::null(T::KIND) { Some(None) } else { T::from_value(value).map(Some) }
    }
}

impl<T: Serialize + DeserializeOwned> Column for Vec<T> {
    const KIND: ColumnKind = ColumnKind::Text;

    fn to_value(&self) -> Value {
        Value::json(self)
    }

    fn from_value(value: Value) -> Option<Self> {
        value.parse_json()
    }
}

impl<K: Ord + Serialize + DeserializeOwned, T: Serialize + DeserializeOwned> Column
    for std::collections::BTreeMap<K, T>
{
    const KIND: ColumnKind = ColumnKind::Text;

    fn to_value(&self) -> Value {
        Value::json(self)
    }

    fn from_value(value: Value) -> Option<Self> {
        value.parse_json()
    }
}
