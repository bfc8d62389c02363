//! What each column of a per-player file is for.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::config::metrics::Metric;
use crate::domain::schema::CellKind;
use crate::intake::read::cell::{Census, Marks, Style};
use crate::intake::read::faults::{Faults, Reading, problem, shown};
use crate::intake::read::format::{Place, Sheet, Texts};
use crate::intake::read::layout::Field;
use crate::intake::read::names::key;
use crate::intake::read::reader::Reader;
use crate::lake::rows::Columns;

/// A text column with more values than this is no segment.
pub const MAX_SEGMENT_VALUES: usize = 50;
const SAMPLED_ROWS: usize = 4096;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// With none, every number column but the `pre_` ones is a metric.
    pub metrics: &'a [String],
    pub definitions: &'a BTreeMap<String, Metric>,
}

pub struct Plan {
    pub headers: Vec<String>,
    pub experiment: Place,
    pub variant: Place,
    pub unit: Place,
    pub numbers: Vec<NumberColumn>,
    pub texts: Vec<TextColumn>,
    pub metrics: Vec<Measure>,
    pub ratios: Vec<Ratio>,
    /// The metrics that were asked for, and the definitions, both by `key`.
    asked: Vec<String>,
    definitions: BTreeMap<String, (String, Metric)>,
}

pub struct NumberColumn {
    pub name: String,
    pub place: Place,
    pub style: Style,
    /// Whether it was named as a number, and not only taken for one.
    is_named: bool,
    /// What it is called as a metric.
    metric: String,
}

pub struct TextColumn {
    pub name: String,
    pub place: Place,
    pub is_segment: bool,
}

/// A metric, with its columns as indexes into the plan's numbers.
pub struct Measure {
    pub name: String,
    pub column: usize,
    pub pre: Option<usize>,
    pub cap: Option<f64>,
}

pub struct Ratio {
    pub name: String,
    pub numerator: usize,
    pub denominator: usize,
}

impl Plan {
    pub fn new(sheet: &mut Sheet, reader: &Reader, request: &Request, faults: &mut Faults) -> Reading<Option<Self>> {
        let Some(fields) = reader.layout.fields(&sheet.headers, sheet.header_line, faults) else { return Ok(None) };
        let place = |name| fields.iter().find(|field| field.name == name).map(|field| field.place.clone());
        let Some((experiment, variant, unit)) =
            ["experiment", "variant", "unit"].into_iter().filter_map(place).collect_tuple()
        else {
            return Ok(None);
        };
        let definitions = request.definitions.iter().map(|(name, metric)| (key(name), (name.clone(), metric.clone())));
        let mut plan = Self {
            headers: sheet.headers.clone(),
            experiment,
            variant,
            unit,
            numbers: Vec::new(),
            texts: Vec::new(),
            metrics: Vec::new(),
            ratios: Vec::new(),
            asked: request.metrics.iter().map(|name| key(name)).collect(),
            definitions: definitions.collect(),
        };
        let extras = fields.into_iter().filter(|field| field.kind.is_none() && field.has_header).collect_vec();
        plan.sort_columns(extras, sheet, reader)?;
        plan.choose_metrics();
        let offered =
            || plan.metrics.iter().map(|metric| &metric.name).chain(plan.ratios.iter().map(|ratio| &ratio.name));
        let lacking =
            request.metrics.iter().filter(|name| !offered().any(|offered| key(offered) == key(name))).collect_vec();
        for name in &lacking {
            let message =
                format!("missing column for the metric {}; the file has {}", shown(name), plan.headers.join(", "));
            faults.push(problem("missing_column", sheet.header_line, message, "name one of the file's columns"));
        }
        Ok(lacking.is_empty().then_some(plan))
    }

    /// Into numbers and text, by the first rows.
    fn sort_columns(&mut self, fields: Vec<Field>, sheet: &mut Sheet, reader: &Reader) -> Reading<()> {
        let first = sheet.peek()?.unwrap_or_default();
        let samples: Vec<Texts> = fields.iter().map(|field| first.column(&field.place).texts().into_owned()).collect();
        let is_text = |field: &Field| {
            reader.is_set_as_text(&field.name) || (reader.is_text(&field.name) && !self.is_named(&field.name))
        };
        let texts = fields.iter().map(is_text).collect_vec();
        let marks = samples.iter().zip(&texts).map(|(sample, text)| Marks::of(sample.iter().filter(|_| !text), false));
        let decimals = Marks::decide(&marks.collect_vec(), reader.settings.decimal, sheet.separator);
        for (Field { name, place, .. }, sample, decimal, is_text) in itertools::izip!(fields, &samples, decimals, texts)
        {
            let cells = || sample.iter().take(SAMPLED_ROWS);
            let (census, is_named) = (Census::of(cells(), decimal), self.is_named(&name));
            let is_unwanted = !self.asked.is_empty() && census.has_words();
            if !is_text && (is_named || (census.is_mostly_numbers() && !is_unwanted)) {
                if is_named || self.asked.is_empty() || self.serves_as_pre(&name) {
                    let (style, metric) = (Style { decimal, truths: true }, reader.spellings.metric(&name));
                    self.numbers.push(NumberColumn { name, place, style, is_named, metric });
                }
            } else {
                let is_segment = cells().unique().count() <= MAX_SEGMENT_VALUES
                    && (!is_text || reader.is_set_as_text(&name) || name.ends_with("version") || name == "版本");
                self.texts.push(TextColumn { name, place, is_segment });
            }
        }
        Ok(())
    }

    /// Whether the request or a definition makes the column a number.
    fn is_named(&self, column: &str) -> bool {
        let (column, is_asked) = (key(column), |name: &String| self.asked.is_empty() || self.asked.contains(name));
        let uses = |(name, (_, metric)): (&String, &(String, Metric))| {
            is_asked(name) && (*name == column || metric.ratio.iter().flatten().any(|part| key(part) == column))
        };
        self.asked.contains(&column) || self.definitions.iter().any(uses)
    }

    fn serves_as_pre(&self, column: &str) -> bool {
        column.strip_prefix("pre_").is_some_and(|metric| self.asked.contains(&key(metric)))
    }

    fn choose_metrics(&mut self) {
        let places: BTreeMap<String, usize> = self.numbers.iter().map(|column| key(&column.name)).zip(0..).collect();
        let find = |name: &str| places.get(&key(name)).copied();
        let is_asked = |name: &str| self.asked.is_empty() || self.asked.contains(&key(name));
        let ratio = |(name, metric): &(String, Metric)| {
            let [numerator, denominator] = metric.ratio.as_ref().filter(|_| is_asked(name))?;
            Some(Ratio { name: name.clone(), numerator: find(numerator)?, denominator: find(denominator)? })
        };
        self.ratios = self.definitions.values().filter_map(ratio).collect();
        let is_metric = |column: &NumberColumn| {
            (self.asked.contains(&key(&column.name)) || (self.asked.is_empty() && !column.name.starts_with("pre_")))
                && !self.ratios.iter().any(|ratio| key(&ratio.name) == key(&column.name))
        };
        let measure = |(index, column): (usize, &NumberColumn)| Measure {
            name: column.metric.clone(),
            column: index,
            pre: find(&format!("pre_{}", column.name)).filter(|pre| self.numbers[*pre].name.starts_with("pre_")),
            cap: self.definitions.get(&key(&column.name)).and_then(|(_, metric)| metric.cap),
        };
        self.metrics = self.numbers.iter().enumerate().filter(|(_, column)| is_metric(column)).map(measure).collect();
    }

    /// Makes text of the columns that the whole file shows to have more words than numbers. True if there were any.
    pub fn demote(&mut self, words: &[u64], known: &[u64]) -> bool {
        let mut is_wordy = words.iter().zip(known).map(|(words, known)| words > known);
        let wordy =
            self.numbers.extract_if(.., |column| is_wordy.next() == Some(true) && !column.is_named).collect_vec();
        let has_changed = !wordy.is_empty();
        self.texts.extend(wordy.into_iter().map(|NumberColumn { name, place, .. }| TextColumn {
            name,
            place,
            is_segment: true,
        }));
        self.choose_metrics();
        has_changed
    }

    /// As they are stored: the keys, the numbers, then the text.
    pub fn columns(&self) -> Columns {
        let keys = ["experiment", "variant", "unit"].map(|name| (name.to_owned(), CellKind::Text));
        let numbers = self.numbers.iter().map(|column| (column.name.clone(), CellKind::Number));
        keys.into_iter()
            .chain(numbers)
            .chain(self.texts.iter().map(|column| (column.name.clone(), CellKind::Text)))
            .collect()
    }
}
