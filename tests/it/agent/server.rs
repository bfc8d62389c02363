//! A scripted model on loopback. It speaks all three protocols, and like the real services it refuses
//! a conversation in which a tool call lacks its one result.

use std::sync::{Arc, Mutex};

use axum::Json;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

pub const PROTOCOLS: [&str; 3] = ["openai-chat", "openai-responses", "anthropic"];
/// What every reply reports, unless it is [`Answer::Unmetered`].
pub const INPUT_TOKENS: u64 = 1000;
pub const OUTPUT_TOKENS: u64 = 100;
/// Stands for the signed or encrypted reasoning that comes with every tool call.
pub const REASONING: &str = "sealed-reasoning";

#[derive(Clone, Debug)]
pub enum Answer {
    Text(String),
    /// Each tool's name and its arguments' text, which need not be JSON.
    Calls(Vec<(String, String)>),
    /// The same reply, marked as cut off at the limit on output.
    Truncated(Box<Answer>),
    /// The same reply, marked as refused.
    Refused(Box<Answer>),
    /// The same reply, with no usage.
    Unmetered(Box<Answer>),
    /// An HTTP status, a `Retry-After` and a body.
    Status(u16, Option<&'static str>, String),
    /// Never answers.
    Hang,
}

pub fn say(text: &str) -> Answer {
    Answer::Text(text.into())
}

pub fn call(tool: &str, arguments: Value) -> Answer {
    Answer::Calls(vec![(tool.into(), arguments.to_string())])
}

/// A request, the same whatever its protocol.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub body: Value,
    pub key: String,
    pub system: String,
    pub tools: Vec<String>,
    /// What the user's side said, in order: the brief, then results and nudges.
    pub heard: Vec<String>,
    /// The tools' results alone.
    pub results: Vec<String>,
    /// How many requests came before this one with the same system prompt and title.
    pub earlier: usize,
    unanswered: Vec<String>,
    is_malformed: bool,
}

impl Request {
    pub fn brief(&self) -> &str {
        &self.heard[0]
    }

    /// The brief's first line.
    pub fn title(&self) -> &str {
        self.brief().lines().next().unwrap_or_default()
    }

    pub fn last(&self) -> &str {
        self.heard.last().unwrap()
    }

    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }

    fn read(body: Value, headers: &HeaderMap) -> Self {
        let key = headers.get("x-api-key").or(headers.get("authorization")).map_or("", |key| key.to_str().unwrap());
        let name = |tool: &Value| text(tool.pointer("/function/name").unwrap_or(&tool["name"]));
        let mut request = Self {
            key: key.trim_start_matches("Bearer ").into(),
            system: text(&body["system"]) + &text(&body["instructions"]),
            tools: items(&body["tools"]).map(name).collect(),
            ..Self::default()
        };
        items(&body["messages"]).chain(items(&body["input"])).for_each(|message| request.take(message));
        request.is_malformed |= !request.unanswered.is_empty();
        Self { body, ..request }
    }

    fn take(&mut self, item: &Value) {
        match item["role"].as_str().or(item["type"].as_str()).unwrap_or_default() {
            "system" => self.system += &text(&item["content"]),
            "assistant" => {
                self.is_malformed |= !self.unanswered.is_empty();
                let uses = items(&item["content"]).filter(|part| part["type"] == "tool_use");
                self.unanswered.extend(items(&item["tool_calls"]).chain(uses).map(|call| text(&call["id"])));
            }
            "function_call" => self.unanswered.push(text(&item["call_id"])),
            "function_call_output" => self.result(&item["call_id"], &item["output"]),
            "tool" => self.result(&item["tool_call_id"], &item["content"]),
            "user" => {
                let results: Vec<_> = items(&item["content"]).filter(|part| part["type"] == "tool_result").collect();
                results.iter().for_each(|part| self.result(&part["tool_use_id"], &part["content"]));
                self.is_malformed |= !self.unanswered.is_empty();
                self.heard.extend(results.is_empty().then(|| text(&item["content"])));
            }
            _ => {}
        }
    }

    fn result(&mut self, id: &Value, content: &Value) {
        self.is_malformed |= self.unanswered.is_empty() || self.unanswered.remove(0) != text(id);
        self.heard.push(text(content));
        self.results.push(text(content));
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(content: &Value) -> String {
    content.as_str().map_or_else(|| items(content).map(|part| text(&part["text"])).collect(), String::from)
}

/// Runs on a thread of its own, so that it serves blocking and async tests alike. Stops when dropped.
pub struct ModelServer {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _stop: tokio::sync::oneshot::Sender<()>,
}

impl ModelServer {
    pub fn start(script: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::<Request>::new()));
        let (script, seen) = (Arc::new(script), requests.clone());
        let handle = move |Path(path): Path<String>, headers: HeaderMap, Json(body): Json<Value>| async move {
            let mut request = Request::read(body, &headers);
            {
                let mut seen = seen.lock().unwrap();
                let opening = |request: &Request| (request.system.clone(), request.title().to_owned());
                request.earlier = seen.iter().filter(|other| opening(other) == opening(&request)).count();
                seen.push(request.clone());
            }
            if request.is_malformed {
                return (StatusCode::BAD_REQUEST, "each tool call needs exactly one result").into_response();
            }
            respond(&path, script(&request), request.earlier).await
        };
        let (stop, stopped) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                let app = axum::Router::new().route("/v1/{*path}", axum::routing::post(handle));
                let serve = axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app);
                tokio::select! { _ = serve.into_future() => {}, _ = stopped => {} }
            });
        });
        Self { url, requests, _stop: stop }
    }

    /// Gives these answers in order, and the last one ever after.
    pub fn playing(answers: Vec<Answer>) -> Self {
        Self::start(move |request| answers[request.earlier.min(answers.len() - 1)].clone())
    }

    /// A `[models]` section that points here. More of its settings may follow.
    pub fn config(&self, protocol: &str) -> String {
        format!("[models]\nbase_url = \"{}\"\nprotocol = \"{protocol}\"\nmodel = \"scripted\"\n", self.url)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

#[derive(Default)]
struct Reply {
    text: Option<String>,
    /// Id, tool and arguments.
    calls: Vec<(String, String, String)>,
    truncated: bool,
    refused: bool,
}

async fn respond(path: &str, mut answer: Answer, turn: usize) -> Response {
    let (mut reply, mut metered) = (Reply::default(), true);
    loop {
        answer = match answer {
            Answer::Truncated(inner) => (reply.truncated = true, *inner).1,
            Answer::Refused(inner) => (reply.refused = true, *inner).1,
            Answer::Unmetered(inner) => (metered = false, *inner).1,
            Answer::Text(text) => break reply.text = Some(text),
            Answer::Calls(calls) => {
                let numbered = calls.into_iter().enumerate();
                break reply.calls =
                    numbered.map(|(n, (tool, text))| (format!("call_{turn}_{n}"), tool, text)).collect();
            }
            Answer::Status(status, wait, body) => {
                let headers = axum::response::AppendHeaders(wait.map(|wait| ("retry-after", wait)));
                return (StatusCode::from_u16(status).unwrap(), headers, body).into_response();
            }
            Answer::Hang => return std::future::pending().await,
        }
    }
    let mut body = match path {
        "chat/completions" => reply.chat(),
        "responses" => reply.responses(),
        "messages" => reply.anthropic(),
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    if !metered {
        body.as_object_mut().unwrap().remove("usage");
    }
    Json(body).into_response()
}

impl Reply {
    fn stop(&self, [truncated, refused, calls, done]: [&'static str; 4]) -> &'static str {
        let reasons = [(self.truncated, truncated), (self.refused, refused), (!self.calls.is_empty(), calls)];
        reasons.into_iter().find(|(holds, _)| *holds).map_or(done, |(_, reason)| reason)
    }

    fn chat(&self) -> Value {
        let mut message = json!({"role": "assistant", "content": self.text, "refusal": null});
        if !self.calls.is_empty() {
            let call = |(id, name, arguments): &(_, _, _)| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
            message["tool_calls"] = self.calls.iter().map(call).collect();
            message["reasoning_content"] = REASONING.into();
        }
        let finish = self.stop(["length", "content_filter", "tool_calls", "stop"]);
        let usage = json!({"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS});
        json!({"model": "scripted", "choices": [{"message": message, "finish_reason": finish}], "usage": usage})
    }

    fn responses(&self) -> Value {
        let message = |part| json!({"type": "message", "role": "assistant", "content": [part]});
        let mut output = Vec::new();
        output.extend(
            self.calls.first().map(|_| json!({"type": "reasoning", "summary": [], "encrypted_content": REASONING})),
        );
        output.extend(self.text.iter().map(|text| message(json!({"type": "output_text", "text": text}))));
        output.extend(self.refused.then(|| message(json!({"type": "refusal", "refusal": "No."}))));
        for (id, name, arguments) in &self.calls {
            output.push(json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments}));
        }
        let status = self.stop(["incomplete", "completed", "completed", "completed"]);
        let details = self.truncated.then(|| json!({"reason": "max_output_tokens"}));
        let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS});
        json!({"id": "r", "model": "scripted", "status": status, "incomplete_details": details, "error": null, "output": output, "usage": usage})
    }

    fn anthropic(&self) -> Value {
        let mut content = Vec::new();
        content
            .extend(self.calls.first().map(|_| json!({"type": "thinking", "thinking": "Hm.", "signature": REASONING})));
        content.extend(self.text.iter().map(|text| json!({"type": "text", "text": text})));
        for (id, name, arguments) in &self.calls {
            let input = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
            content.push(json!({"type": "tool_use", "id": id, "name": name, "input": input}));
        }
        let stop = self.stop(["max_tokens", "refusal", "tool_use", "end_turn"]);
        let usage =
            json!({"input_tokens": INPUT_TOKENS - 400, "cache_read_input_tokens": 400, "output_tokens": OUTPUT_TOKENS});
        json!({"type": "message", "model": "scripted", "content": content, "stop_reason": stop, "usage": usage})
    }
}
