//! What is sent: the transcript, fitted to the model's context. The transcript itself never changes.
//!
//! A long result is always sent in part, with the way to read on. When the context fills, old results
//! are first replaced by references; if that is not enough, the model summarises the old turns.

use genai::chat::{ChatMessage, ChatRequest, MessageContent, ToolResponse};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Log, Tool};
use crate::config::models::Model;
use crate::domain::format::clip;
use crate::error::{Error, Result};
use crate::ledger::transcripts::{Turn, TurnKind};

const READ_RESULT: &str = "read_result";
/// The characters of one result that are sent at a time.
const PAGE: usize = 12_000;
/// A result this short costs no more than its reference.
const SHORT: usize = 300;
/// English takes about four bytes a token, and JSON, figures and Chinese about three.
const BYTES_PER_TOKEN: usize = 3;
/// The share of the room for input that is used, since tokens are only estimated.
const FILL: f64 = 0.8;

pub(super) enum Next {
    Ask(ChatRequest),
    /// The turns to be summarised first, as text.
    Summarise(String),
}

pub(super) fn next(log: &Log, tools: &[Tool], model: &Model) -> Result<Next> {
    let room = (f64::from(model.context_tokens.saturating_sub(model.max_output_tokens)) * FILL) as u64;
    let latest = log.exchange().first().map_or(0, |reply| reply.number);
    let whole = request(log, tools, 0)?;
    if tokens(&whole) <= room {
        return Ok(Next::Ask(whole));
    }
    let lean = request(log, tools, latest)?;
    let (summary, recent) = split(log.turns());
    let old: Vec<&Turn> = recent.iter().filter(|turn| turn.number < latest).collect();
    if tokens(&lean) <= room || !old.iter().any(|turn| turn.kind == TurnKind::Reply) {
        return Ok(Next::Ask(lean));
    }
    let brief = log.turns().iter().filter(|turn| turn.kind == TurnKind::Brief);
    let turns: Vec<&Turn> = brief.chain(summary).chain(old.into_iter().filter(|turn| is_sent(turn))).collect();
    let share = room as usize * BYTES_PER_TOKEN / turns.len().max(1);
    let line = |turn: &&Turn| {
        let calls = turn.calls.iter().filter(|_| turn.kind == TurnKind::Reply);
        let calls = itertools::join(calls.map(|call| format!("\n{} {}", call.tool, call.arguments)), "");
        let line = format!("[turn {}, {}] {}{calls}", turn.number, turn.kind, turn.text);
        line[..line.floor_char_boundary(share)].to_owned()
    };
    Ok(Next::Summarise(itertools::join(turns.iter().map(line), "\n\n")))
}

pub(super) fn tokens(request: &ChatRequest) -> u64 {
    let tools = request.tools.iter().flatten().map(genai::chat::Tool::size);
    let messages = request.messages.iter().map(ChatMessage::size);
    tokens_in(request.system.as_ref().map_or(0, String::len) + tools.chain(messages).sum::<usize>())
}

pub(super) fn tokens_in(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

/// The latest summary, and the turns that it does not cover: those from the last reply before it.
fn split(turns: &[Turn]) -> (Option<&Turn>, &[Turn]) {
    let summary = turns.iter().rposition(|turn| turn.kind == TurnKind::Summary);
    let start = summary.and_then(|at| turns[..at].iter().rposition(|turn| turn.kind == TurnKind::Reply));
    (summary.map(|at| &turns[at]), &turns[start.unwrap_or(0)..])
}

fn is_sent(turn: &Turn) -> bool {
    matches!(turn.kind, TurnKind::Reply | TurnKind::Result | TurnKind::Nudge)
}

/// Results before turn `keep_from` are sent as references.
fn request(log: &Log, tools: &[Tool], keep_from: u32) -> Result<ChatRequest> {
    let text_of = |kind| log.turns().iter().find(|turn| turn.kind == kind).map_or("", |turn| &turn.text);
    let (summary, recent) = split(log.turns());
    let mut messages = vec![ChatMessage::user(text_of(TurnKind::Brief))];
    if let Some(summary) = summary {
        say(&mut messages, &format!("Your own notes on the work so far:\n{}", summary.text));
    }
    let sent: Vec<&Turn> = recent.iter().filter(|turn| is_sent(turn)).collect();
    // Anthropic wants all of one reply's results in one message.
    for run in sent.chunk_by(|a, b| a.kind == TurnKind::Result && b.kind == TurnKind::Result) {
        match run {
            [turn] if turn.kind == TurnKind::Nudge => say(&mut messages, &turn.text),
            [turn] if turn.kind == TurnKind::Reply => {
                // Providers refuse an empty message.
                if let Some(wire) =
                    turn.wire.as_ref().filter(|_| !turn.text.trim().is_empty() || !turn.calls.is_empty())
                {
                    messages.push(ChatMessage::assistant(serde_json::from_str::<MessageContent>(wire)?));
                }
            }
            results => {
                let responses = results.iter().filter_map(|turn| {
                    Some(ToolResponse::new(&turn.calls.first()?.id, shown(turn, turn.number >= keep_from)))
                });
                messages.push(ChatMessage::tool(MessageContent::from_tool_responses(responses.collect())));
            }
        }
    }
    let tools = tools.iter().map(|tool| {
        genai::chat::Tool::new(tool.name.clone())
            .with_description(&tool.description)
            .with_schema((*tool.schema).clone().into())
    });
    Ok(ChatRequest::new(messages).with_system(text_of(TurnKind::Instructions)).with_tools(tools))
}

/// Adds the user's words, to the last message if that is the user's too: some servers want roles to alternate.
fn say(messages: &mut Vec<ChatMessage>, text: &str) {
    match messages.last_mut().filter(|last| last.role == genai::chat::ChatRole::User) {
        Some(last) => last.content.push(text),
        None => messages.push(ChatMessage::user(text)),
    }
}

fn shown(result: &Turn, is_recent: bool) -> String {
    let mark = if result.failed { "error: " } else { "" };
    let is_page = result.calls.iter().any(|call| call.tool == READ_RESULT);
    if result.text.is_empty() {
        format!("{mark}(nothing)")
    } else if !is_recent && result.text.len() > SHORT {
        format!(
            "{mark}{}\n[cleared to save room; {READ_RESULT} with turn {} has it]",
            clip(&result.text, 80),
            result.number
        )
    } else if is_page {
        format!("{mark}{}", result.text)
    } else {
        format!("{mark}{}", page(result, 0))
    }
}

fn page(result: &Turn, offset: usize) -> String {
    let mut rest = result.text.chars().skip(offset);
    let text: String = rest.by_ref().take(PAGE).collect();
    match rest.count() {
        0 => text,
        more => format!(
            "{text}\n[{more} more characters; {READ_RESULT} with turn {} and offset {} reads on]",
            result.number,
            offset + PAGE
        ),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadResult {
    turn: u32,
    /// The character to start from.
    #[serde(default)]
    offset: usize,
}

/// The tool that every conversation has.
pub(super) fn read_result() -> Tool {
    let about = "Read a stored result of this conversation that was cut short or cleared.";
    let read = |ReadResult { turn, offset }, log: Log| async move {
        let result = log.turns().iter().find(|stored| stored.number == turn && stored.kind == TurnKind::Result);
        result.map(|result| page(result, offset)).ok_or_else(|| Error::refused(format!("turn {turn} is not a result")))
    };
    Tool::with_log(READ_RESULT, about, read).read_only()
}
