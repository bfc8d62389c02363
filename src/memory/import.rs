//! Markdown and JSON Lines into the archive, whole or not at all.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::Serialize;
use serde_json::{Map, Value};

use super::search::canonical_game;
use crate::config::Config;
use crate::domain::{Layer, MemoryId, format};
use crate::error::{Context, Error, Result};
use crate::ledger::State;
use crate::ledger::memories::{ArchiveKind, Memory};
use crate::workspace::Workspace;

const FILE_BYTES: u64 = 512 << 20;
const TEXT_BYTES: usize = 8 << 20;
const NAME_BYTES: usize = 500;
const PROBLEMS_SHOWN: usize = 20;
/// The ids of what reckon writes itself start with one of these and a colon.
const RESERVED: [&str; 7] = ["charter", "playbook", "dossier", "lesson", "settlement", "bet", "transcript"];

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Imported {
    pub added: usize,
    /// Documents whose id was known with another text. That stays in their history.
    pub replaced: usize,
    pub unchanged: usize,
}

/// A document as its file gives it.
#[derive(Default)]
struct Draft {
    id: String,
    title: String,
    text: String,
    game: Option<String>,
    lever: Option<String>,
}

pub async fn import(workspace: &Workspace, files: &[PathBuf], by: &str) -> Result<Imported> {
    let (config, files, cause) = (workspace.config.clone(), files.to_vec(), format!("imported by {by}"));
    let documents = tokio::task::spawn_blocking(move || read(&config, &files, &cause)).await??;
    let imported = store(workspace, documents).await?;
    super::refresh(workspace).await?;
    Ok(imported)
}

/// Takes the documents by value, so that they are freed before the index reads them back.
async fn store(workspace: &Workspace, documents: Vec<Memory>) -> Result<Imported> {
    let documents = &documents;
    let write = |state: State| async move {
        let stored = state.get_many::<Memory>(&documents.iter().map(|document| &*document.id).collect_vec()).await?;
        let stored: HashMap<&MemoryId, &Memory> = stored.iter().map(|document| (&document.id, document)).collect();
        let (mut effects, mut imported) = (state.effects(), Imported::default());
        for document in documents {
            match stored.get(&document.id) {
                Some(old) if says_the_same(old, document) => imported.unchanged += 1,
                Some(old) => {
                    effects.put(&Memory { version: old.version + 1, ..document.clone() });
                    imported.replaced += 1;
                }
                None => {
                    effects.put(document);
                    imported.added += 1;
                }
            }
        }
        Ok((effects, imported))
    };
    workspace.ledger.update("import documents", write).await
}

fn says_the_same(a: &Memory, b: &Memory) -> bool {
    (&a.claim, &a.basis, &a.scope, &a.lever) == (&b.claim, &b.basis, &b.scope, &b.lever)
}

fn read(config: &Config, files: &[PathBuf], cause: &str) -> Result<Vec<Memory>> {
    let mut documents: Vec<Memory> = Vec::new();
    let mut places: HashMap<MemoryId, (usize, &Path, usize)> = HashMap::new();
    let mut problems = Vec::new();
    for path in files {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        for (line, draft) in drafts(path)? {
            let here = |problem| format!("{}:{line}  {problem}", path.display());
            match draft.and_then(|draft| draft.into_memory(config)) {
                Err(problem) => problems.push(here(problem)),
                Ok(document) => match places.get(&document.id) {
                    Some((index, ..)) if says_the_same(&documents[*index], &document) => {}
                    Some((_, path, line)) => {
                        problems.push(here(format!("the id {:?} is also at {}:{line}", document.id.0, path.display())));
                    }
                    None => {
                        places.insert(document.id.clone(), (documents.len(), path, line));
                        documents.push(Memory { sources: vec![file.to_string()], cause: cause.into(), ..document });
                    }
                },
            }
        }
    }
    if problems.is_empty() {
        return Ok(documents);
    }
    Err(Error::refused(format!("import refused: {}", format::counted(problems.len(), "problem")))
        .details(problems.into_iter().take(PROBLEMS_SHOWN))
        .hint("fix the files and import them again; nothing was imported"))
}

/// Each of a file's documents, or why it cannot be read, with its line.
fn drafts(path: &Path) -> Result<Vec<(usize, Result<Draft, String>)>> {
    let whole = |problem: &str| Ok(vec![(1, Err(problem.to_owned()))]);
    let metadata = std::fs::metadata(path).context(|| path.display())?;
    let is_markdown = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        _ if metadata.is_dir() => return whole("this is a folder; name the files in it"),
        Some("md" | "markdown" | "txt") => true,
        Some("jsonl" | "ndjson" | "json") => false,
        _ => return whole("only Markdown (.md, .txt) and JSON Lines (.jsonl) can be imported"),
    };
    if metadata.len() > FILE_BYTES {
        return whole(&format!("the file is over {} MiB; split it", FILE_BYTES >> 20));
    }
    let bytes = std::fs::read(path).context(|| path.display())?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text };
    let lines = || (1..).zip(text.lines());
    if let Some((line, _)) = lines().find(|(_, line)| line.contains('\0') || is_malformed && line.contains('\u{fffd}'))
    {
        return Ok(vec![(line, Err("this is not UTF-8 text; save the file as UTF-8".into()))]);
    }
    if text.trim().is_empty() {
        return whole("the file is empty");
    }
    if is_markdown {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        return Ok(vec![(1, Ok(Draft::from_markdown(&stem, &text)))]);
    }
    if text.trim_start().starts_with('[') {
        return whole("this is a JSON array; put one object on each line, as `jq -c '.[]'` does");
    }
    Ok(lines()
        .filter(|(_, line)| !line.trim().is_empty())
        .map(|(number, line)| (number, Draft::from_json(line)))
        .collect())
}

impl Draft {
    fn from_json(line: &str) -> Result<Self, String> {
        let object: Map<String, Value> = serde_json::from_str(line)
            .map_err(|error| format!("not one JSON object with id, title and text (at column {})", error.column()))?;
        let mut fields: HashMap<String, Value> =
            object.into_iter().map(|(key, value)| (key.trim().to_lowercase(), value)).collect();
        let mut field = |name: &str| match fields.remove(name) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.replace('\0', "\u{fffd}"))),
            Some(Value::Number(number)) if !number.is_f64() => Ok(Some(number.to_string())),
            Some(_) => Err(format!("`{name}` must be text")),
        };
        Ok(Self {
            id: field("id")?.ok_or("there is no `id`")?,
            title: field("title")?.unwrap_or_default(),
            text: field("text")?.ok_or("there is no `text`")?,
            game: field("game")?,
            lever: field("lever")?,
        })
    }

    /// The id is the file's name and the title its first heading, unless front matter gives them.
    fn from_markdown(stem: &str, text: &str) -> Self {
        let mut events =
            Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter().peekable();
        let front =
            events.next_if(|(event, range)| range.start == 0 && matches!(event, Event::Start(Tag::MetadataBlock(_))));
        let front = front.map_or("", |(_, range)| &text[range]);
        let field = |name: &str| {
            let (_, value) = front
                .lines()
                .filter_map(|line| line.split_once(':'))
                .find(|(key, _)| key.eq_ignore_ascii_case(name))?;
            Some(value.trim().trim_matches(['"', '\'']).to_owned())
        };
        let heading: String = events
            .map(|(event, _)| event)
            .skip_while(|event| !matches!(event, Event::Start(Tag::Heading { .. })))
            .take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))))
            .filter_map(|event| match event {
                Event::Text(text) | Event::Code(text) => Some(text.into_string()),
                _ => None,
            })
            .collect();
        Self {
            id: field("id").unwrap_or_else(|| stem.into()),
            title: field("title").unwrap_or(heading),
            text: text.into(),
            game: field("game"),
            lever: field("lever"),
        }
    }

    fn into_memory(self, config: &Config) -> Result<Memory, String> {
        let (id, title, text) = (self.id.trim(), self.title.trim(), self.text.trim());
        let [game, lever] =
            [&self.game, &self.lever].map(|name| name.as_deref().map(str::trim).filter(|name| !name.is_empty()));
        if id.is_empty() {
            return Err("the id is empty".into());
        }
        if [Some(id), game, lever]
            .iter()
            .flatten()
            .any(|name| name.len() > NAME_BYTES || name.contains(char::is_control))
        {
            return Err(format!("an id, game or lever must be one line of at most {NAME_BYTES} bytes"));
        }
        if let Some((prefix, _)) = id.split_once(':').filter(|(prefix, _)| RESERVED.contains(prefix)) {
            return Err(format!("ids that start with \"{prefix}:\" are reckon's own; give this document another"));
        }
        if title.len() + text.len() > TEXT_BYTES {
            return Err(format!("the document is over {} MiB; split it", TEXT_BYTES >> 20));
        }
        let first_line = || text.lines().next().map(|line| format::clip(line, 80));
        let title =
            if title.is_empty() { first_line().ok_or("the title and the text are both empty")? } else { title.into() };
        Ok(Memory {
            kind: Some(ArchiveKind::Document),
            scope: game.map(|game| canonical_game(config, game).into()),
            lever: lever.map(Into::into),
            ..Memory::new(id, Layer::Archive, title, text)
        })
    }
}
