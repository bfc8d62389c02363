//! One page of the game, with the recording host in it. Whatever the game does wrong is `Refused`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use base64::Engine;
use chromiumoxide::Page;
use chromiumoxide::cdp::browser_protocol::log::{EventEntryAdded, LogEntryLevel};
use chromiumoxide::cdp::js_protocol::runtime::{
    ConsoleApiCalledType, EvaluateParams, EventConsoleApiCalled, EventExceptionThrown,
};
use chromiumoxide::page::ScreenshotParams;
use futures::StreamExt;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use crate::deliver::browser::Browser;
use crate::domain::format::clip;
use crate::error::{Error, Result};
use crate::ledger::Blob;

const RECORDER: &str = include_str!("../shell/fixed/recorder.js");
/// How long a game may take to start, and to answer anything else.
const START_TIME: Duration = Duration::from_secs(20);
const ANSWER_TIME: Duration = Duration::from_secs(3);
const MOST_ERRORS: usize = 20;
const MOST_CLICKS: usize = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Point {
    x: f64,
    y: f64,
}

/// Each level as the generator made it, by id.
pub type Levels = BTreeMap<String, Value>;

/// One thing that the game asked of its host or told it.
#[derive(Clone, Debug, Deserialize)]
pub struct Heard {
    pub r#type: String,
    pub level: Option<String>,
    #[serde(default)]
    pub levels: Levels,
    pub win: Option<Vec<Point>>,
    pub lose: Option<Vec<Point>>,
}

pub struct Tab {
    page: Page,
    errors: Arc<Mutex<Vec<String>>>,
    _listener: AbortOnDropHandle<()>,
}

impl Tab {
    pub async fn open(browser: &Browser) -> Result<Self> {
        let page = browser.page().await?;
        page.evaluate_on_new_document(RECORDER).await?;
        let thrown = page.event_listener::<EventExceptionThrown>().await?.map(|event| {
            let details = &event.exception_details;
            Some(
                details
                    .exception
                    .as_ref()
                    .and_then(|thrown| thrown.description.clone())
                    .unwrap_or(details.text.clone()),
            )
        });
        let printed = page.event_listener::<EventConsoleApiCalled>().await?.map(|event| {
            let words = event
                .args
                .iter()
                .filter_map(|word| word.value.as_ref().map(Value::to_string).or(word.description.clone()));
            matches!(event.r#type, ConsoleApiCalledType::Error | ConsoleApiCalledType::Assert)
                .then(|| itertools::join(words, " "))
        });
        let logged = page.event_listener::<EventEntryAdded>().await?.map(|event| {
            (event.entry.level == LogEntryLevel::Error)
                .then(|| format!("{} {}", event.entry.text, event.entry.url.as_deref().unwrap_or_default()))
        });
        let errors = Arc::new(Mutex::new(Vec::new()));
        let kept = errors.clone();
        let events = futures::stream::select_all([thrown.boxed(), printed.boxed(), logged.boxed()]);
        let listener = events.filter_map(std::future::ready).take(MOST_ERRORS).for_each(move |error| {
            kept.lock().unwrap_or_else(PoisonError::into_inner).push(clip(&error, 500));
            std::future::ready(())
        });
        Ok(Self { page, errors, _listener: AbortOnDropHandle::new(tokio::spawn(listener)) })
    }

    pub fn errors(&self) -> Vec<String> {
        self.errors.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Loads the game afresh, and waits for its first try to start.
    pub async fn load(&self, origin: &str, level: Option<&str>) -> Result<()> {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(level.map(|level| ("level", level)))
            .finish();
        let started = self
            .visit(&format!("{origin}/?{query}"), "reckonRecorder.heard.some((heard) => heard.type === 'start')")
            .await?;
        if started { Ok(()) } else { Err(Error::refused("the game did not start")) }
    }

    /// Goes to a page, and says whether `ready` came true there. After an error, it is not waited for long.
    pub async fn visit(&self, url: &str, ready: &str) -> Result<bool> {
        let known = self.errors().len();
        self.page.goto(url).await.map_err(fault)?;
        self.until(ready, || if self.errors().len() > known { ANSWER_TIME } else { START_TIME }).await
    }

    async fn until(&self, condition: &str, patience: impl Fn() -> Duration) -> Result<bool> {
        let began = Instant::now();
        while !self.evaluate::<bool>(condition).await? {
            if began.elapsed() > patience() {
                return Ok(false);
            }
            tokio::time::sleep(Duration::from_millis(15)).await;
        }
        Ok(true)
    }

    pub async fn evaluate<T: DeserializeOwned>(&self, expression: &str) -> Result<T> {
        let call = EvaluateParams::builder()
            .expression(expression)
            .await_promise(true)
            .return_by_value(true)
            .build()
            .map_err(Error::failed)?;
        self.page.evaluate_expression(call).await.map_err(fault)?.into_value().map_err(fault)
    }

    pub async fn heard(&self) -> Result<Vec<Heard>> {
        self.evaluate("reckonRecorder.heard").await
    }

    /// Does something, and gives the first event of this kind that follows.
    async fn answer(&self, action: impl Future<Output = Result<()>>, kind: &str) -> Result<Heard> {
        let known: usize = self.evaluate("reckonRecorder.heard.length").await?;
        action.await?;
        let event = format!("reckonRecorder.heard.slice({known}).find((heard) => heard.type === '{kind}')");
        if !self.until(&format!("Boolean({event})"), || ANSWER_TIME).await? {
            return Err(Error::refused(format!("no `{kind}` event came")));
        }
        self.evaluate(&event).await
    }

    pub async fn command(&self, command: &str, answer: &str) -> Result<Heard> {
        let send = format!("(reckonRecorder.send({{ type: '{command}' }}), true)");
        self.answer(async { self.evaluate::<bool>(&send).await.map(drop) }, answer).await
    }

    /// Clicks as a player would, and expects an event of this kind to follow.
    pub async fn click(&self, points: &[Point], expected: &str) -> Result<()> {
        let clicks = async {
            for &Point { x, y } in points.iter().take(MOST_CLICKS) {
                self.page.click(chromiumoxide::layout::Point { x, y }).await.map_err(fault)?;
            }
            Ok(())
        };
        self.answer(clicks, expected).await.map(drop)
    }

    pub async fn screenshot(&self) -> Result<Blob> {
        self.page.screenshot(ScreenshotParams::default()).await.map(Blob).map_err(fault)
    }

    /// The share of a screenshot that is not in its commonest colour.
    pub async fn inked(&self, png: &Blob) -> Result<f64> {
        self.evaluate(&format!("reckonRecorder.inked('{}')", base64::engine::general_purpose::STANDARD.encode(&png.0)))
            .await
    }
}

/// A page that hangs, crashes or answers nonsense.
fn fault(error: impl std::fmt::Display) -> Error {
    Error::refused(clip(&format!("the page failed: {error}"), 500))
}
