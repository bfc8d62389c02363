//! Which experiments need attention. A bookmark in the ledger says how far settlement has read, so a
//! night costs what its batch brought, however long the history.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use arrow::array::BooleanArray;
use arrow::compute::filter_record_batch;
use arrow::datatypes::Date32Type;
use itertools::Itertools;

use super::snapshots::{column, date_at, texts};
use crate::catalog::Catalog;
use crate::domain::{Date, Experiment, ExperimentId, Source, digest};
use crate::error::Result;
use crate::ledger::Effects;
use crate::ledger::manifest::BatchFile;
use crate::ledger::outbox::{Notice, NoticeKind};
use crate::ledger::settlements::{Bookmark, Standing, Terms};

const BOOKMARK: &str = "settlement";

pub(super) struct Entry {
    pub terms: Terms,
    stored: Option<Terms>,
    /// The earliest day whose data changed; the first of all days if the experiment's own row did.
    pub changed_from: Option<Date>,
}

/// The experiments that changed since the bookmark, and the open ones that have ended.
pub(super) struct Book {
    pub entries: Vec<Entry>,
    /// Whether a batch was replaced or retracted, so that snapshots may have gone.
    pub lost_files: bool,
    bookmark: Option<Bookmark>,
}

/// What was published, replaced or retracted since the bookmark.
#[derive(Default)]
struct News {
    relisted: foldhash::HashSet<ExperimentId>,
    measured_from: foldhash::HashMap<ExperimentId, Date>,
}

impl Book {
    pub async fn open(catalog: &Catalog, ended: &RangeInclusive<Date>) -> Result<Self> {
        let state = catalog.state();
        let read_to = state.get::<Bookmark>(BOOKMARK).await?.map_or(0, |bookmark| bookmark.read_to);
        let files = state.experiment_files_since(read_to).await?;
        let mut news = News::default();
        news.relisted.extend(state.experiments_emitted_since(read_to).await?);
        for file in &files {
            news.add(catalog, &file.record).await?;
        }
        let ids = news.relisted.iter().chain(news.measured_from.keys()).map(|id| &**id).sorted().dedup().collect_vec();
        let has_news = !files.is_empty() || !ids.is_empty();
        let known = state.get_many::<Terms>(&ids).await?.into_iter().chain(state.terms_due(ended).await?);
        let entry = |terms: Terms| Entry {
            changed_from: news.measured_from.get(&terms.experiment).copied(),
            stored: Some(terms.clone()),
            terms,
        };
        let mut entries: BTreeMap<_, _> = known.map(|terms| (terms.experiment.clone(), entry(terms))).collect();
        let mut listings = news.listings(catalog).await?;
        for id in &news.relisted {
            match (entries.get_mut(id), listings.remove(id)) {
                (Some(entry), listed) => entry.relist(listed),
                (None, Some(listed)) => drop(entries.insert(id.clone(), Entry::new(listed))),
                (None, None) => {}
            }
        }
        Ok(Self {
            entries: entries.into_values().collect(),
            lost_files: files.iter().any(|file| file.superseded.is_some()),
            bookmark: has_news.then(|| Bookmark { name: BOOKMARK.into(), read_to: state.seq() }),
        })
    }

    /// Writes the terms that changed, and tells people of changes that came too late to count.
    pub fn close(self, night: Date, effects: &mut Effects) {
        self.bookmark.iter().for_each(|bookmark| effects.put(bookmark));
        for Entry { terms, stored, .. } in self.entries {
            let ignored = ignored_changes(&terms);
            if !ignored.is_empty() && stored.as_ref().is_some_and(|stored| ignored_changes(stored) != ignored) {
                let (id, text) = (&terms.experiment, ignored.join("; "));
                effects.put_once(&Notice {
                    event: format!("terms-frozen:{id}:{}", digest(&text)),
                    kind: NoticeKind::NeedsPerson,
                    date: night,
                    title: format!("A change to experiment {id} came after its terms froze"),
                    text: format!("For {id}, {text}. See `reckon experiment settle --help` to correct a mistake."),
                });
            }
            if stored.as_ref() != Some(&terms) {
                effects.put(&terms);
            }
        }
    }
}

impl Entry {
    fn new(listed: Experiment) -> Self {
        let (experiment, end_date) = (listed.experiment.clone(), listed.end_date);
        let terms =
            Terms { experiment, standing: Standing::Open, end_date, listed, frozen: None, basis: None, version: 0 };
        Self { terms, stored: None, changed_from: Some(Date::MIN) }
    }

    fn relist(&mut self, listed: Option<Experiment>) {
        let terms = &mut self.terms;
        let was_listed = terms.standing != Standing::Withdrawn;
        if listed.as_ref() == was_listed.then_some(&terms.listed) {
            return;
        }
        self.changed_from = Some(Date::MIN);
        match listed {
            None => (terms.standing, terms.basis) = (Standing::Withdrawn, None),
            Some(listed) => {
                (terms.end_date, terms.listed) = (listed.end_date, listed);
                terms.standing = if terms.basis.is_some() { Standing::Settled } else { Standing::Open };
            }
        }
    }
}

impl News {
    async fn add(&mut self, catalog: &Catalog, file: &BatchFile) -> Result<()> {
        if file.source == Source::AbUnits {
            file.experiments.iter().for_each(|id| self.measured(id, file.batch));
            return Ok(());
        }
        let batch = catalog.workspace().lake.read(&file.file).await?;
        let ids = texts(&batch, "experiment")?;
        if file.source == Source::Experiments {
            self.relisted.extend(ids.iter().flatten().map(ExperimentId::from));
            return Ok(());
        }
        let days = column::<Date32Type>(&batch, "date")?;
        (0..batch.num_rows()).for_each(|row| self.measured(ids.value(row), date_at(days, row).unwrap_or(Date::MIN)));
        Ok(())
    }

    fn measured(&mut self, id: &str, date: Date) {
        match self.measured_from.get_mut(id) {
            Some(earliest) => *earliest = date.min(*earliest),
            None => drop(self.measured_from.insert(id.into(), date)),
        }
    }

    /// The current rows of the relisted experiments, without decoding the others.
    async fn listings(&self, catalog: &Catalog) -> Result<foldhash::HashMap<ExperimentId, Experiment>> {
        if self.relisted.is_empty() {
            return Ok(Default::default());
        }
        let mut table = catalog.read(Source::Experiments, Date::MIN..=Date::MAX).await?;
        for batch in &mut table.batches {
            let wanted = BooleanArray::from_unary(texts(batch, "experiment")?, |id| self.relisted.contains(id));
            *batch = filter_record_batch(batch, &wanted)?;
        }
        Ok(table.deserialize::<Experiment>()?.into_iter().map(|row| (row.experiment.clone(), row)).collect())
    }
}

/// Each way in which the listed row departs from the terms in force.
pub(super) fn ignored_changes(terms: &Terms) -> Vec<String> {
    let frozen = |row: &Experiment| {
        let split = row.split.clone().unwrap_or_else(|| "equal".into());
        [row.end_date.to_string(), row.control.clone(), row.primary_metric.clone(), split]
    };
    itertools::izip!(
        ["end date", "control", "primary metric", "split"],
        frozen(&terms.in_force()),
        frozen(&terms.listed)
    )
    .filter(|(_, kept, listed)| kept != listed)
    .map(|(term, kept, listed)| format!("the {term} stays {kept}, though it is now listed as {listed}"))
    .collect()
}
