//! What a model said, whether it may be acted on, and what it used.

use genai::chat::{ChatMessage, ChatResponse, MessageContent, StopReason};
use serde_json::Value;

use crate::ledger::transcripts::{CallOutcome, ToolCall};

/// More calls than this in one reply is a model running away.
pub(super) const MAX_CALLS: usize = 32;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tokens {
    /// Includes the two kinds of cached input.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

pub(super) struct Reply {
    pub outcome: CallOutcome,
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// All of it, reasoning included, to be sent back.
    pub content: MessageContent,
    pub tokens: Option<Tokens>,
}

impl Reply {
    /// None if `body` is no reply in any protocol. `parsed` is absent if a tool call was malformed, so
    /// the usage and the reason for stopping are read from the body itself.
    pub fn read(body: &Value, parsed: Option<ChatResponse>, limit: u32) -> Option<Self> {
        let said = first(body, &["/choices/0/message", "/output", "/content"])?;
        let tokens = body.get("usage").and_then(Tokens::read);
        // llama.cpp's Responses endpoint says "completed" of a reply that it cut off at the limit.
        let is_at_limit = tokens.is_some_and(|tokens| tokens.output == u64::from(limit));
        let outcome = if is_at_limit { CallOutcome::Truncated } else { outcome(body, said) };
        let Some(response) = parsed else {
            let outcome = if outcome == CallOutcome::Complete { CallOutcome::Malformed } else { outcome };
            return Some(Self {
                outcome,
                text: said.to_string(),
                calls: Vec::new(),
                content: Default::default(),
                tokens,
            });
        };
        let reasoning = response.reasoning_content.filter(|_| !response.content.contains_reasoning_content());
        let content = ChatMessage::assistant(response.content).with_reasoning_content(reasoning).content;
        let calls: Vec<ToolCall> = (content.tool_calls().into_iter())
            .map(|call| ToolCall {
                id: call.call_id.clone(),
                tool: call.fn_name.clone(),
                arguments: call.fn_arguments.clone(),
            })
            .collect();
        let is_sound =
            calls.len() <= MAX_CALLS && calls.iter().all(|call| call.arguments.is_object() || call.arguments.is_null());
        let outcome = if outcome == CallOutcome::Complete && !is_sound { CallOutcome::Malformed } else { outcome };
        let text = if outcome == CallOutcome::Complete { content.texts().join("\n\n") } else { said.to_string() };
        Some(Self { outcome, text, calls, content, tokens })
    }
}

fn outcome(body: &Value, said: &Value) -> CallOutcome {
    let reasons = ["/choices/0/finish_reason", "/stop_reason", "/incomplete_details/reason", "/status"];
    let reason = first(body, &reasons).and_then(Value::as_str).unwrap_or_default();
    let parts = said.as_array().into_iter().flatten().filter_map(|item| item["content"].as_array()).flatten();
    let refused =
        std::iter::once(said).chain(parts).any(|part| part["refusal"].as_str().is_some_and(|why| !why.is_empty()));
    match StopReason::from(reason.to_owned()) {
        StopReason::ContentFilter(_) => CallOutcome::Refused,
        _ if refused => CallOutcome::Refused,
        StopReason::MaxTokens(_) => CallOutcome::Truncated,
        _ if body["status"].as_str().is_some_and(|status| status != "completed") => CallOutcome::Truncated,
        _ => CallOutcome::Complete,
    }
}

impl Tokens {
    /// None unless both sides are reported. No request is empty, so an input of zero is no report.
    fn read(usage: &Value) -> Option<Self> {
        let count = |paths: &[&str]| first(usage, paths)?.as_u64().filter(|count| *count <= u32::MAX.into());
        // OpenAI counts cached input within the input, and Anthropic beside it.
        let read_beside = count(&["/cache_read_input_tokens"]).unwrap_or(0);
        let written_beside = count(&["/cache_creation_input_tokens"]).unwrap_or(0);
        let input = count(&["/prompt_tokens"])
            .or_else(|| Some(count(&["/input_tokens"])? + read_beside + written_beside))
            .filter(|input| *input > 0)?;
        let within =
            |name: &str| count(&[&format!("/prompt_tokens_details/{name}"), &format!("/input_tokens_details/{name}")]);
        Some(Self {
            input,
            cache_read: within("cached_tokens").unwrap_or(read_beside),
            cache_write: within("cache_write_tokens").unwrap_or(written_beside),
            output: count(&["/completion_tokens", "/output_tokens"])?,
        })
    }
}

fn first<'a>(json: &'a Value, paths: &[&str]) -> Option<&'a Value> {
    paths.iter().filter_map(|path| json.pointer(path)).find(|value| !value.is_null())
}
