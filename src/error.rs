//! The one error type: what went wrong, what to do next, and the exit code that follows.

use std::fmt::{self, Display};

use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind picks the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Could not run.
    Failed,
    /// The command line was wrong.
    Usage,
    /// A bad batch, a bad file or a failed gate.
    Refused,
    /// Waiting for data or for another run, or handed to a person.
    Waiting,
    /// Another writer changed what these effects were computed from; computing again is safe.
    Conflict,
}

impl Kind {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Failed => 1,
            Self::Usage => 2,
            Self::Refused => 3,
            Self::Waiting | Self::Conflict => 4,
        }
    }
}

/// Does not implement [`std::error::Error`], so that `?` converts every type that does.
#[derive(Clone, Serialize)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    /// One line for each problem, where there are several.
    pub details: Vec<String>,
    pub hints: Vec<String>,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), details: Vec::new(), hints: Vec::new() }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Kind::Failed, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Kind::Usage, message)
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(Kind::Refused, message)
    }

    pub fn waiting(message: impl Into<String>) -> Self {
        Self::new(Kind::Waiting, message)
    }

    pub fn with_kind(mut self, kind: Kind) -> Self {
        self.kind = kind;
        self
    }

    pub fn details(mut self, lines: impl IntoIterator<Item = impl Display>) -> Self {
        self.details.extend(lines.into_iter().map(|line| line.to_string()));
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self::failed(message)
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.message)?;
        self.details.iter().try_for_each(|line| write!(out, "\n  {line}"))?;
        self.hints.iter().try_for_each(|hint| write!(out, "\nhint: {hint}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}: {self}", self.kind)
    }
}

/// Says what was being done when a lower layer failed. The kind and the hints stay.
pub trait Context<T> {
    fn context<D: Display>(self, doing: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn context<D: Display>(self, doing: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| {
            let mut error = error.into();
            error.message = format!("{}: {}", doing(), error.message);
            error
        })
    }
}
