//! Each source's columns and key.

use arrow::datatypes::DataType;

use super::Source;

super::words! {
    /// What a column holds. In Arrow: `Date32`, `Int64`, `Float64` and `Utf8`.
    pub enum CellKind { Date, Count, Number, Text }
}

impl CellKind {
    pub fn data_type(self) -> DataType {
        match self {
            Self::Date => DataType::Date32,
            Self::Count => DataType::Int64,
            Self::Number => DataType::Float64,
            Self::Text => DataType::Utf8,
        }
    }

    pub fn of(data_type: &DataType) -> Self {
        match data_type {
            DataType::Date32 => Self::Date,
            whole if whole.is_integer() || *whole == DataType::Boolean => Self::Count,
            number if number.is_numeric() => Self::Number,
            _ => Self::Text,
        }
    }

    /// The narrowest kind that holds both, for an extra column that differs between files.
    pub fn widen(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Count | Self::Number, Self::Count | Self::Number) => Self::Number,
            _ => Self::Text,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ColumnSpec {
    pub name: &'static str,
    pub kind: CellKind,
    pub required: bool,
}

const fn required(name: &'static str, kind: CellKind) -> ColumnSpec {
    ColumnSpec { name, kind, required: true }
}

const fn optional(name: &'static str, kind: CellKind) -> ColumnSpec {
    ColumnSpec { name, kind, required: false }
}

use CellKind::{Count, Date, Number, Text};

const PLACEMENTS: &[ColumnSpec] = &[
    required("date", Date),
    required("game", Text),
    required("placement", Text),
    required("players", Count),
    optional("impressions", Count),
    optional("prior_players", Count),
    optional("retained", Count),
    optional("play_seconds", Number),
];
const GAMES: &[ColumnSpec] = &[
    required("date", Date),
    required("game", Text),
    required("players", Count),
    optional("new_players", Count),
    optional("prior_players", Count),
    optional("retained", Count),
    optional("play_seconds", Number),
    optional("ad_views", Count),
    optional("revenue", Number),
];
const LEVELS: &[ColumnSpec] = &[
    required("date", Date),
    required("game", Text),
    required("level", Text),
    required("players", Count),
    optional("cleared", Count),
    optional("attempts", Count),
    optional("wins", Count),
    optional("quit", Count),
];
const CHANGES: &[ColumnSpec] = &[
    required("change_id", Text),
    required("date", Date),
    required("game", Text),
    required("summary", Text),
    optional("version", Text),
    optional("lever", Text),
    optional("move", Text),
    optional("level", Text),
    optional("experiment", Text),
];
const EXPERIMENTS: &[ColumnSpec] = &[
    required("experiment", Text),
    required("game", Text),
    required("start_date", Date),
    required("end_date", Date),
    required("control", Text),
    required("primary_metric", Text),
    optional("split", Text),
    optional("lever", Text),
    optional("move", Text),
    optional("proposal", Text),
];
const AB_SNAPSHOTS: &[ColumnSpec] = &[
    required("date", Date),
    required("experiment", Text),
    required("variant", Text),
    required("metric", Text),
    required("n", Count),
    required("mean", Number),
    optional("variance", Number),
];
const AB_UNITS: &[ColumnSpec] = &[required("experiment", Text), required("variant", Text), required("unit", Text)];

impl Source {
    /// The columns that reckon knows. A file may have more.
    pub fn columns(self) -> &'static [ColumnSpec] {
        match self {
            Self::Placements => PLACEMENTS,
            Self::Games => GAMES,
            Self::Levels => LEVELS,
            Self::Changes => CHANGES,
            Self::Experiments => EXPERIMENTS,
            Self::AbSnapshots => AB_SNAPSHOTS,
            Self::AbUnits => AB_UNITS,
        }
    }

    /// The columns that tell one row from another.
    pub fn key(self) -> &'static [&'static str] {
        match self {
            Self::Placements => &["date", "game", "placement"],
            Self::Games => &["date", "game"],
            Self::Levels => &["date", "game", "level"],
            Self::Changes => &["change_id"],
            Self::Experiments => &["experiment"],
            Self::AbSnapshots => &["date", "experiment", "variant", "metric"],
            Self::AbUnits => &["experiment", "variant", "unit"],
        }
    }

    /// The column that, with the day if [`Self::is_daily`], names the rows that a later batch replaces together.
    pub fn replaced_by(self) -> &'static str {
        match self {
            Self::Placements | Self::Games | Self::Levels => "game",
            Self::Changes => "change_id",
            Self::Experiments | Self::AbSnapshots | Self::AbUnits => "experiment",
        }
    }

    pub fn is_daily(self) -> bool {
        self.key().contains(&"date")
    }
}
