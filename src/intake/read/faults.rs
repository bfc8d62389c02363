//! What is wrong with a file: faults that end its reading, and faults in rows, counted as reading goes on.

use crate::domain::format::clip;
use crate::error::Error;
use crate::ledger::batches::Problem;

const SAMPLES: usize = 3;

pub type Reading<T> = Result<T, Stop>;

#[derive(Debug)]
pub enum Stop {
    /// The file is at fault.
    Bad(Box<Problem>),
    /// Something else is, such as a full disk.
    Failed(Error),
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Bad(Box::new(problem))
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<arrow::error::ArrowError> for Stop {
    fn from(error: arrow::error::ArrowError) -> Self {
        Self::Failed(error.into())
    }
}

impl Stop {
    pub fn in_file(mut self, file: &str) -> Self {
        if let Self::Bad(problem) = &mut self {
            problem.file.get_or_insert_with(|| file.to_owned());
        }
        self
    }
}

pub fn problem(rule: &str, line: Option<u64>, message: impl Into<String>, advice: impl Into<String>) -> Problem {
    Problem { rule: rule.into(), line, message: message.into(), rows: 1, advice: advice.into(), ..Default::default() }
}

pub fn unreadable(format: &str, cause: impl std::fmt::Display) -> Stop {
    let message =
        format!("cannot be read as {format}; it may be cut off or damaged: {}", clip(&cause.to_string(), 200));
    problem("unreadable", None, message, "export the file again").into()
}

/// A cell as a message shows it.
pub fn shown(cell: &str) -> String {
    format!("{:?}", clip(cell, 60))
}

#[derive(Debug, Default)]
pub struct Faults {
    /// Each with its subject, such as a column: rows that break one rule on one subject are one problem.
    problems: Vec<(String, Problem)>,
    pub warnings: Vec<Problem>,
}

impl Faults {
    /// Counts one row against `rule`. `describe` gives the message, the advice and the row's cells.
    pub fn add(&mut self, rule: &str, subject: &str, line: u64, describe: impl FnOnce() -> Fault) {
        self.add_in_game(None, rule, subject, line, describe);
    }

    /// The same for a row of a known game. A problem names its game while all its rows are that game's.
    pub fn add_in_game(
        &mut self,
        game: Option<&str>,
        rule: &str,
        subject: &str,
        line: u64,
        describe: impl FnOnce() -> Fault,
    ) {
        let is_it = |(known, problem): &&mut (String, Problem)| {
            problem.file.is_none() && problem.rule == rule && known == subject
        };
        match self.problems.iter_mut().find(is_it) {
            Some((_, problem)) => {
                problem.rows += 1;
                problem.game.take_if(|own| Some(&**own) != game);
                if problem.samples.len() < SAMPLES {
                    problem.samples.push(describe().sample(line));
                }
            }
            None => {
                let fault = describe();
                let samples = vec![fault.sample(line)];
                let problem = Problem {
                    samples,
                    game: game.map(Into::into),
                    ..problem(rule, Some(line), fault.message, fault.advice)
                };
                self.problems.push((subject.to_owned(), problem));
            }
        }
    }

    pub fn push(&mut self, problem: Problem) {
        self.problems.push((problem.message.clone(), problem));
    }

    /// Keeps the problem if the file is at fault, and passes any other failure on.
    pub fn absorb<T>(&mut self, reading: Reading<T>) -> Result<Option<T>, Error> {
        match reading {
            Ok(value) => return Ok(Some(value)),
            Err(Stop::Bad(problem)) => self.push(*problem),
            Err(Stop::Failed(error)) => return Err(error),
        }
        Ok(None)
    }

    /// Takes in the faults of later rows, or of another file.
    pub fn merge(&mut self, mut other: Self, file: &str) {
        let all = other.problems.iter_mut().map(|(_, problem)| problem).chain(&mut other.warnings);
        all.for_each(|problem| _ = problem.file.get_or_insert_with(|| file.to_owned()));
        self.warnings.append(&mut other.warnings);
        for (subject, new) in other.problems {
            let is_it = |(known, old): &&mut (String, Problem)| {
                *known == subject && old.rule == new.rule && old.file == new.file
            };
            match self.problems.iter_mut().find(is_it) {
                Some((_, old)) => {
                    old.rows += new.rows;
                    old.game.take_if(|own| Some(&*own) != new.game.as_ref());
                    old.samples.extend(new.samples);
                    old.samples.truncate(SAMPLES);
                }
                None => self.problems.push((subject, new)),
            }
        }
    }

    pub fn is_sound(&self) -> bool {
        self.problems.is_empty()
    }

    /// The problems, in the order of files and lines, and the warnings.
    pub fn finish(self) -> (Vec<Problem>, Vec<Problem>) {
        let mut problems: Vec<Problem> = self.problems.into_iter().map(|(_, problem)| problem).collect();
        problems.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        (problems, self.warnings)
    }
}

/// What is wrong with one row.
pub struct Fault {
    pub message: String,
    pub advice: &'static str,
    pub cells: Vec<String>,
}

impl Fault {
    pub fn missing(column: &str, cells: Vec<String>) -> Self {
        Self { message: format!("{column} has no value"), advice: "fill in the cell, or remove the row", cells }
    }

    fn sample(&self, line: u64) -> String {
        format!("line {line}: {}", clip(&self.cells.join(", "), 200))
    }
}
