//! How one source's files are to be read.

use std::path::Path;

use chrono_tz::Tz;

use super::faults::Reading;
use super::format::{self, Limit, Options, Sheet};
use super::layout::Layout;
use super::names::{Spellings, is_identifier, key};
use crate::config::Config;
use crate::config::sources::{DecimalMark, SourceConfig};
use crate::domain::schema::CellKind;
use crate::domain::{Date, Language, Source};

#[derive(Clone, Debug)]
pub struct Reader {
    pub source: Source,
    pub settings: SourceConfig,
    pub layout: Layout,
    pub spellings: Spellings,
    /// The batch's date, if the file is part of a batch.
    pub date: Option<Date>,
    pub zone: Tz,
    pub options: Options,
}

impl Reader {
    pub fn new(config: &Config, source: Source, date: Option<Date>) -> Self {
        let settings = config.sources.get(&source).cloned().unwrap_or_default();
        let options = Options {
            limit: Limit::of(config, source),
            held_limit: Limit::held(config),
            encoding: settings.encoding.as_ref().and_then(|label| encoding_rs::Encoding::for_label(label.as_bytes())),
            expects_chinese: config.language == Language::Zh,
            decimal_comma: settings.decimal == Some(DecimalMark::Comma),
            sheet: settings.sheet.clone(),
            usual_sheet: source.to_string(),
        };
        let layout = Layout::of(source, &settings, date);
        Self { source, settings, layout, spellings: Spellings::of(config), date, zone: config.time_zone, options }
    }

    /// The same reader for a file on its way into a query, which takes its columns as they come.
    pub fn for_query(&self) -> Self {
        Self { layout: Layout::default(), ..self.clone() }
    }

    pub fn open(&self, path: &Path) -> Reading<Sheet> {
        format::open(path, &self.options, &|headers| self.layout.fit(headers))
    }

    /// Whether an extra column is text whatever its cells look like.
    pub fn is_text(&self, name: &str) -> bool {
        is_identifier(name)
            || self.is_set_as_text(name)
            || self.source.columns().iter().any(|column| column.name == name && column.kind == CellKind::Text)
    }

    pub fn is_set_as_text(&self, name: &str) -> bool {
        self.settings.text_columns.iter().any(|text| key(text) == key(name))
    }
}
