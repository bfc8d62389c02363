//! The bounded reads behind the report and the pages' lists.

use serde::{Deserialize, Serialize};

use super::batches::{Batch, BatchVersion};
use super::findings::Finding;
use super::memories::Memory;
use super::proposals::Proposal;
use super::settlements::Settlement;
use super::tasks::Task;
use super::{Record, Seq, State, Value, Version, args};
use crate::domain::{BetState, Date, ExperimentId, Layer};
use crate::error::Result;

const PAGE_SIZE: usize = 25;

/// Which page of a list, from 1.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct PageNumber {
    page: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub number: u32,
    pub has_more: bool,
}

impl<T> Page<T> {
    pub fn map<U>(self, each: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(each).collect(), number: self.number, has_more: self.has_more }
    }
}

impl PageNumber {
    fn get(self) -> u32 {
        self.page.unwrap_or(1).max(1)
    }

    fn offset(self) -> usize {
        (self.get() as usize - 1).saturating_mul(PAGE_SIZE)
    }

    /// Asks for one row more than a page, which tells whether another follows without counting them all.
    fn limit(self) -> String {
        format!("limit {} offset {}", PAGE_SIZE + 1, self.offset())
    }

    fn page<T>(self, mut items: Vec<T>) -> Page<T> {
        let has_more = items.len() > PAGE_SIZE;
        items.truncate(PAGE_SIZE);
        Page { items, number: self.get(), has_more }
    }

    /// This page of a list that is in memory already.
    pub fn of<T>(self, items: impl IntoIterator<Item = T>) -> Page<T> {
        self.page(items.into_iter().skip(self.offset()).take(PAGE_SIZE + 1).collect())
    }
}

impl State {
    async fn paged<R: Record>(&self, tail: &str, values: Vec<Value>, page: PageNumber) -> Result<Page<R>> {
        Ok(page.page(self.select(&format!("{tail} {}", page.limit()), values).await?))
    }

    /// Newest first, in any state if none is given.
    pub async fn proposal_page(&self, state: Option<BetState>, page: PageNumber) -> Result<Page<Proposal>> {
        match state {
            Some(state) => self.paged("where state = $1 order by date desc, rank, key", args![state], page).await,
            None => self.paged("order by date desc, rank, key", Vec::new(), page).await,
        }
    }

    /// Results on primary metrics, the last to end first.
    pub async fn result_page(&self, page: PageNumber) -> Result<Page<Settlement>> {
        self.paged("where is_primary = 1 order by end_date desc, key", Vec::new(), page).await
    }

    /// Every version of an experiment's results on its primary metric, oldest first.
    pub async fn result_versions(&self, experiment: &ExperimentId) -> Result<Vec<Version<Settlement>>> {
        self.versions("experiment = $1 and is_primary = 1", args![experiment]).await
    }

    /// The latest written first.
    pub async fn memory_page(&self, layer: Layer, page: PageNumber) -> Result<Page<Memory>> {
        self.paged("where layer = $1 order by seq desc, key", args![layer], page).await
    }

    pub async fn batch_page(&self, page: PageNumber) -> Result<Page<BatchVersion>> {
        self.paged("order by date desc, version desc", Vec::new(), page).await
    }

    /// The dates that have tasks, latest first.
    pub async fn run_date_page(&self, page: PageNumber) -> Result<Page<Date>> {
        let sql = format!("select distinct date from {} order by date desc {}", self.table::<Task>(), page.limit());
        Ok(page.page(self.values(sql, Vec::new()).await?))
    }

    pub async fn tasks_from_to(&self, from: Date, to: Date) -> Result<Vec<Task>> {
        self.select("where date >= $1 and date <= $2 order by date, seq, key", args![from, to]).await
    }

    /// The latest date that was run as a night or in a backfill.
    pub async fn latest_night(&self) -> Result<Option<Date>> {
        self.night("order by date desc", Vec::new()).await
    }

    pub async fn night_before(&self, date: Date) -> Result<Option<Date>> {
        self.night("and date < $1 order by date desc", args![date]).await
    }

    pub async fn night_after(&self, date: Date) -> Result<Option<Date>> {
        self.night("and date > $1 order by date", args![date]).await
    }

    async fn night(&self, tail: &str, values: Vec<Value>) -> Result<Option<Date>> {
        let tasks = self.table::<Task>();
        self.value(format!("select date from {tasks} where job in ('nightly', 'backfill') {tail} limit 1"), values)
            .await
    }

    /// The ledger as it stood when a night's report was last written.
    pub async fn when_reported(&self, date: Date) -> Result<Option<Self>> {
        let sql = format!("select max(seq) from {} where date = $1 and task = 'report'", self.table::<Task>());
        Ok(self.value::<Option<Seq>>(sql, args![date]).await?.map(|seq| self.at(seq)))
    }

    /// The latest batch that is published and dated no later than `date`.
    pub async fn published_by(&self, date: Date) -> Result<Option<Batch>> {
        Ok(self.select("where date <= $1 and state = 'published' order by date desc limit 1", args![date]).await?.pop())
    }

    /// A finding, with the commit that wrote it.
    pub async fn finding_version(&self, date: Date, id: &str) -> Result<Option<Version<Finding>>> {
        Ok(self.versions("date = $1 and id = $2", args![date, id]).await?.pop())
    }

    pub async fn newest_pending(&self, limit: u32) -> Result<Vec<Proposal>> {
        self.select("where state = 'pending' order by date desc, rank, key limit $1", args![limit]).await
    }

    pub async fn proposed_on(&self, date: Date, limit: u32) -> Result<Vec<Proposal>> {
        self.select("where date = $1 order by rank, key limit $2", args![date, limit]).await
    }

    pub async fn verdicts_on(&self, date: Date) -> Result<Vec<Proposal>> {
        self.select("where settled_on = $1 order by key", args![date]).await
    }
}
