//! The only reader of the time of day.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use chrono::{DateTime, TimeDelta, Utc};

use crate::domain::Time;
use crate::error::{Error, Result};

/// The system's time plus an offset. Clones share the offset, so setting one sets them all.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    offset_micros: Arc<AtomicI64>,
}

impl Clock {
    /// The system's clock, or one that starts at `RECKON_NOW`.
    pub fn from_env() -> Result<Self> {
        match std::env::var("RECKON_NOW") {
            Ok(text) if !text.is_empty() => {
                DateTime::parse_from_rfc3339(&text).map(|start| Self::starting_at(start.to_utc())).map_err(|error| {
                    Error::usage(format!("RECKON_NOW is {text:?}, which is not a time: {error}"))
                        .hint("write it in RFC 3339, such as 2026-03-02T02:30:00Z")
                })
            }
            _ => Ok(Self::default()),
        }
    }

    pub fn starting_at(start: Time) -> Self {
        let clock = Self::default();
        clock.set(start);
        clock
    }

    pub fn now(&self) -> Time {
        system_time() + TimeDelta::microseconds(self.offset_micros.load(Ordering::Relaxed))
    }

    /// Jumps to `time`, and runs on from there.
    pub fn set(&self, time: Time) {
        let offset = (time - system_time()).num_microseconds().unwrap_or_default();
        self.offset_micros.store(offset.saturating_add(1), Ordering::Relaxed);
    }
}

#[expect(clippy::disallowed_methods, reason = "the one place that reads the system's time")]
fn system_time() -> Time {
    Utc::now()
}
