//! JSON Lines, and the array of objects that many services return. The columns are all the keys of all the rows.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use serde::de::{Deserialize, DeserializeOwned, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

use super::text::{Chunk, Chunks};
use super::{Block, Options, Sheet, check_width, empty_file};
use crate::intake::read::faults::{Reading, Stop, problem, shown};

const ROWS_IN_BLOCK: usize = 8192;

/// An object's members in their order, with any repeats.
struct Members<T>(Vec<(String, T)>);

#[derive(Default)]
struct Keys {
    names: Vec<String>,
    places: HashMap<String, usize>,
    decimal_comma: bool,
}

pub fn is_json(head: &[u8]) -> bool {
    let lines = head.split(|byte| *byte == b'\n').filter(|line| !is_remark(line));
    let mut marks = lines.flatten().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b']')))
}

/// A blank line, a comment or a code fence. A comment that runs into an object hides a row, so it is none.
fn is_remark(line: &[u8]) -> bool {
    matches!(line.trim_ascii(), [] | [b'#' | b'`', ..] | [b'/', b'/', ..]) && !line.trim_ascii().ends_with(b"}")
}

/// `again` is the same file from its start, since the keys take a pass of their own.
pub fn open(mut chunks: Chunks, again: Chunks, options: &Options) -> Reading<Sheet> {
    let mut keys = Keys { decimal_comma: options.decimal_comma, ..Keys::default() };
    let warnings = std::mem::take(&mut chunks.warnings);
    if chunks.head().trim_ascii_start().starts_with(b"[") {
        return Ok(Sheet { warnings, ..array(&chunks.whole(options.held_limit)?, keys)? });
    }
    for chunk in chunks {
        objects::<IgnoredAny>(&chunk?).try_for_each(|object| keys.learn(&object?.1))?;
    }
    if keys.names.is_empty() {
        return Err(empty_file());
    }
    let (headers, keys) = (keys.names.clone(), Arc::new(keys));
    let pieces = again.pieces(headers.len(), move |chunk| keys.block(objects(&chunk)));
    Ok(Sheet { headers, header_line: None, separator: None, warnings, pieces })
}

fn array(text: &[u8], mut keys: Keys) -> Reading<Sheet> {
    let objects: Vec<Members<Value>> = parse(text).map_err(|error| invalid(&error, error.line() as u64))?;
    objects.iter().try_for_each(|object| keys.learn(object))?;
    if keys.names.is_empty() {
        return Err(empty_file());
    }
    let groups = (1..).zip(objects).map(Ok).chunks(ROWS_IN_BLOCK);
    let blocks = groups.into_iter().map(|objects| keys.block(objects)).try_collect()?;
    Ok(Sheet::of_blocks(keys.names, None, blocks))
}

fn objects<T: DeserializeOwned>(chunk: &Chunk) -> impl Iterator<Item = Reading<(u64, Members<T>)>> {
    let lines = (chunk.first_line..).zip(chunk.bytes.split(|byte| *byte == b'\n'));
    lines
        .filter(|(_, text)| !is_remark(text))
        .map(|(line, text)| Ok((line, parse(text).map_err(|error| invalid(&error, line))?)))
}

/// Python writes an unknown float as a bare `NaN`, which is not JSON.
fn parse<T: DeserializeOwned>(text: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(text).or_else(|error| match std::str::from_utf8(text) {
        Ok(text) if text.contains("NaN") => {
            serde_json::from_str(&text.replace("\": NaN", "\":null").replace("\":NaN", "\":null"))
        }
        _ => Err(error),
    })
}

fn invalid(error: &serde_json::Error, line: u64) -> Stop {
    let (rule, what) = if error.is_eof() { ("cut_off", "is cut off") } else { ("unreadable", "cannot be read") };
    let cause = error.to_string();
    let message = format!("the JSON {what}: {}", cause.rsplit_once(" at line").map_or(&*cause, |(cause, _)| cause));
    problem(rule, Some(line), message, "write one whole object on each line, or one array of objects").into()
}

impl Keys {
    fn learn<T>(&mut self, object: &Members<T>) -> Reading<()> {
        for (key, _) in &object.0 {
            if !self.places.contains_key(key) {
                self.places.insert(key.clone(), self.names.len());
                self.names.push(key.clone());
            }
        }
        check_width(self.names.len())
    }

    fn block(&self, objects: impl Iterator<Item = Reading<(u64, Members<Value>)>>) -> Reading<Block> {
        let rows: Vec<_> =
            objects.map(|object| object.and_then(|(line, object)| self.row(line, object))).try_collect()?;
        Ok(Block::of_rows(self.names.len(), rows.iter().map(|(line, cells)| (*line, cells.as_slice()))))
    }

    fn row(&self, line: u64, object: Members<Value>) -> Reading<(u64, Vec<String>)> {
        let mut cells = vec![String::new(); self.names.len()];
        for (key, value) in object.0 {
            let Some(cell) =
                self.places.get(&key).and_then(|place| cells.get_mut(*place)).filter(|cell| cell.is_empty())
            else {
                let message = format!("the object has the key {} twice", shown(&key));
                return Err(problem("duplicate_column", Some(line), message, "keep one").into());
            };
            *cell = match value {
                Value::Null => String::new(),
                Value::String(text) => text,
                Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
                    Some(float) => super::xlsx::spell(float, self.decimal_comma),
                    None => number.to_string(),
                },
                other => other.to_string(),
            };
        }
        Ok((line, cells))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Members<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self(Vec::new()))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Members<T> {
    type Value = Self;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
