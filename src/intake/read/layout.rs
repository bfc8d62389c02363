//! Which of a file's columns is which of ours.

use itertools::Itertools;

use super::faults::{Faults, problem, shown};
use super::format::{Fit, Place};
use super::names::{column_name, key, lookalikes, synonyms};
use crate::config::sources::{SNAPSHOT_SUMS, SourceConfig, fill};
use crate::domain::format::clip;
use crate::domain::schema::CellKind;
use crate::domain::{Date, Source};
use crate::ledger::batches::Problem;

/// A column to look for.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub name: String,
    /// None for an extra column that the settings rename.
    pub kind: Option<CellKind>,
    pub required: bool,
    /// The user's name for it, which the file must then have.
    pub header: Option<String>,
    /// Its value if the file lacks it.
    pub value: Option<String>,
}

/// A column of the result, and where its cells are.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    /// None for an extra column, whose cells decide.
    pub kind: Option<CellKind>,
    pub required: bool,
    pub place: Place,
    pub has_header: bool,
}

/// The columns to look for. With none, every column is an extra one.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub wanted: Vec<Wanted>,
}

impl Layout {
    pub fn of(source: Source, settings: &SourceConfig, date: Option<Date>) -> Self {
        let own = source.columns().iter().map(|column| (column.name, Some(column.kind), column.required));
        let sums = SNAPSHOT_SUMS.iter().filter(|_| source == Source::AbSnapshots);
        let known: Vec<_> = own.chain(sums.map(|name| (*name, Some(CellKind::Number), false))).collect();
        let renamed = settings.columns.keys().filter(|name| !known.iter().any(|known| key(known.0) == key(name)));
        let wanted = known.iter().copied().chain(renamed.map(|name| (name.as_str(), None, false)));
        let wanted = wanted.map(|(name, kind, required)| Wanted {
            name: column_name(name),
            kind,
            required,
            header: settings.columns.iter().find(|(ours, _)| key(ours) == key(name)).map(|(_, theirs)| theirs.clone()),
            value: settings
                .values
                .get(name)
                .map(|value| date.and_then(|date| fill(value, date)).unwrap_or(value.clone())),
        });
        Self { wanted: wanted.collect() }
    }

    /// For each wanted column, the headers that name it: by the settings, by its own name, or else by a synonym.
    fn candidates(&self, headers: &[String]) -> Vec<Vec<usize>> {
        let keys: Vec<String> = headers.iter().map(|header| key(header)).collect();
        let named = |is_it: &dyn Fn(usize) -> bool| (0..headers.len()).filter(|&index| is_it(index)).collect_vec();
        let mapped = |theirs: &String| {
            let (exact, wanted) = (named(&|index| headers[index] == *theirs), key(theirs));
            if exact.is_empty() { named(&|index| keys[index] == wanted) } else { exact }
        };
        let taken: Vec<usize> =
            self.wanted.iter().filter_map(|wanted| wanted.header.as_ref()).flat_map(mapped).collect();
        let find = |wanted: &Wanted| {
            if let Some(theirs) = &wanted.header {
                return mapped(theirs);
            }
            let own = wanted.name.replace('_', "");
            let means = |key: &str| key == own || synonyms(&wanted.name).contains(&key);
            let tiers: [&dyn Fn(usize) -> bool; 3] =
                [&|index| keys[index] == own, &|index| means(&keys[index]), &|index| {
                    without_unit(&headers[index]).is_some_and(|bare| means(&key(bare)))
                }];
            let found = tiers.iter().map(|is_it| named(&|index| !taken.contains(&index) && is_it(index)));
            found.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
        };
        self.wanted.iter().map(find).collect()
    }

    fn missing<'a>(&'a self, candidates: &[Vec<usize>]) -> Vec<&'a Wanted> {
        let pairs = || self.wanted.iter().zip(candidates);
        let has = |name: &str| pairs().any(|(wanted, found)| wanted.name == name && !found.is_empty());
        let is_needed = |wanted: &Wanted| {
            let is_derived = wanted.name == "mean" && (has("sum") || has("conversions"));
            wanted.header.is_some() || (wanted.required && wanted.value.is_none() && !is_derived)
        };
        pairs().filter(|(wanted, found)| found.is_empty() && is_needed(wanted)).map(|(wanted, _)| wanted).collect()
    }

    /// Each wanted column's headers, and the names of the needed columns that have none.
    pub fn survey(&self, headers: &[String]) -> (Vec<Vec<usize>>, Vec<&str>) {
        let candidates = self.candidates(headers);
        let missing = self.missing(&candidates).into_iter().map(|wanted| wanted.name.as_str()).collect();
        (candidates, missing)
    }

    pub fn fit(&self, headers: &[String]) -> Fit {
        let (candidates, missing) = self.survey(headers);
        let matched = candidates.iter().filter(|found| !found.is_empty()).count();
        Fit { complete: matched > 0 && missing.is_empty(), matched }
    }

    /// Our columns in our order, then the others. None, with the faults, if the header will not do.
    pub fn fields(&self, headers: &[String], line: Option<u64>, faults: &mut Faults) -> Option<Vec<Field>> {
        let candidates = self.candidates(headers);
        let mut problems =
            self.missing(&candidates).into_iter().map(|wanted| lacks(wanted, headers, line)).collect_vec();
        let mut fields = Vec::new();
        for (Wanted { name, kind, required, value, .. }, found) in self.wanted.iter().zip(&candidates) {
            let place = match (found.as_slice(), value) {
                ([], None) => continue,
                ([], Some(value)) => Place::Fixed(value.clone()),
                ([index], _) => Place::Column(*index),
                (several, _) => {
                    let names = several.iter().map(|&index| shown(&headers[index])).join(" and ");
                    problems.push(twice(format!("the columns {names} both mean {name}"), line));
                    continue;
                }
            };
            if let (Place::Column(index), Some(CellKind::Count | CellKind::Number)) = (&place, kind) {
                problems.extend(other_scale(name, &headers[*index], line));
            }
            fields.push(Field { name: name.clone(), kind: *kind, required: *required, place, has_header: true });
        }
        let extras = headers.iter().enumerate().filter(|(index, _)| !candidates.iter().flatten().contains(index));
        for (index, header) in extras {
            if !header.is_empty() && headers[..index].contains(header) {
                problems.push(twice(format!("two columns are called {}", shown(header)), line));
            }
            let base = Some(column_name(header)).filter(|name| !name.is_empty());
            let base = base.unwrap_or_else(|| format!("column_{}", index + 1));
            let is_ours = |name: &String| self.wanted.iter().any(|wanted| wanted.name == *name);
            let mut names = std::iter::once(base.clone()).chain((2..).map(|number| format!("{base}_{number}")));
            let name = names.find(|name| !is_ours(name) && fields.iter().all(|field| field.name != *name))?;
            let (place, has_header) = (Place::Column(index), !header.is_empty());
            fields.push(Field { name, kind: None, required: false, place, has_header });
        }
        let is_sound = problems.is_empty();
        problems.into_iter().for_each(|problem| faults.push(problem));
        is_sound.then_some(fields)
    }
}

/// `Revenue` of `Revenue (USD)`. A percentage is another measure, so it keeps its unit.
fn without_unit(header: &str) -> Option<&str> {
    header.split_once(['(', '（', '[']).filter(|(_, unit)| !unit.contains(['%', '％'])).map(|(bare, _)| bare)
}

/// A header such as `收入(万元)` or `Revenue (thousands)`, whose cells are not the figures themselves.
fn other_scale(name: &str, header: &str, line: Option<u64>) -> Option<Problem> {
    const MULTIPLES: [&str; 7] = ["k", "m", "mn", "000", "thousand", "million", "cent"];
    const TIMES: [&str; 9] = ["ms", "millisecond", "min", "minute", "h", "hr", "hour", "分钟", "小时"];
    let unit = header.split_once(['(', '（', '['])?.1.to_lowercase();
    let is_scale = |word: &str| MULTIPLES.contains(&word) || (name == "play_seconds" && TIMES.contains(&word));
    let mut words = unit.split(|c: char| !c.is_alphanumeric());
    let is_scaled = unit.contains(['千', '万', '萬', '亿', '億'])
        || words.any(|word| is_scale(word) || word.strip_suffix('s').is_some_and(is_scale));
    let advice = "export the plain figures, or convert them in this source's `sql`";
    let message = format!("the column {} gives {name} on another scale", shown(header));
    is_scaled.then(|| problem("ambiguous_number", line, message, advice))
}

/// The header that most likely means the column `name`.
pub fn lookalike<'a>(name: &str, headers: &'a [String]) -> Option<&'a String> {
    let usual = lookalikes(name).iter().find_map(|like| headers.iter().find(|header| key(header) == *like));
    let is_typo = |header: &&String| name.len() > 3 && strsim::damerau_levenshtein(&key(header), &key(name)) <= 1;
    usual.or_else(|| headers.iter().find(is_typo))
}

fn lacks(wanted: &Wanted, headers: &[String], line: Option<u64>) -> Problem {
    let (name, present) = (&wanted.name, clip(&headers.join(", "), 200));
    let message = match &wanted.header {
        Some(theirs) => format!("missing column {}, named for {name}; the file has {present}", shown(theirs)),
        None => format!("missing column {name}; the file has {present}"),
    };
    let advice = match lookalike(name, headers) {
        Some(theirs) => format!("if it is {0}, set `columns.{name} = {0}` for this source", shown(theirs)),
        None => format!("add it, or set `columns.{name}` to its header or `values.{name}` to its one value"),
    };
    problem("missing_column", line, message, advice)
}

fn twice(message: String, line: Option<u64>) -> Problem {
    problem("duplicate_column", line, message, "remove or rename one, or choose with this source's `columns`")
}
