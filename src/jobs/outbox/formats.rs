//! What each service expects, and how each says no.

use serde_json::{Value, json};
use url::Url;

use crate::config::notify::Format;
use crate::domain::Time;
use crate::domain::format::clip;
use crate::domain::signature::authenticate;
use crate::ledger::outbox::Notice;

/// Under every chat service's limit, even in Chinese: Feishu's is 20 KB a request.
const CHAT_CHARACTERS: usize = 3_500;

/// Plain text in every format, so that a game's name or a model's words cannot mention or link.
pub(super) fn body(format: Format, notice: &Notice) -> Value {
    let text = clip(&format!("reckon: {}\n{}", notice.title, notice.text), CHAT_CHARACTERS);
    match format {
        Format::Webhook => json!({ "type": format!("reckon.{}", notice.kind), "data": notice }),
        Format::Slack => {
            let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            json!({ "text": text, "mrkdwn": false, "unfurl_links": false })
        }
        Format::Dingtalk => json!({ "msgtype": "text", "text": { "content": text } }),
        // Feishu reads `<at>` tags even in plain text, and has no escape for them.
        Format::Feishu => json!({ "msg_type": "text", "content": { "text": text.replace('<', "＜") } }),
    }
}

/// DingTalk signs `"<milliseconds>\n<secret>"` with the secret, in the query.
pub(super) fn sign_dingtalk(url: &mut Url, secret: &str, now: Time) {
    let timestamp = now.timestamp_millis().to_string();
    let signature = authenticate(secret.as_bytes(), format!("{timestamp}\n{secret}").as_bytes());
    url.query_pairs_mut().append_pair("timestamp", &timestamp).append_pair("sign", &signature);
}

/// Feishu signs nothing, with `"<seconds>\n<secret>"` as the key, in the body.
pub(super) fn sign_feishu(body: &str, secret: &str, now: Time) -> String {
    let timestamp = now.timestamp().to_string();
    let mut body: serde_json::Map<_, _> = serde_json::from_str(body).unwrap_or_default();
    body.insert("sign".into(), authenticate(format!("{timestamp}\n{secret}").as_bytes(), b"").into());
    body.insert("timestamp".into(), timestamp.into());
    Value::from(body).to_string()
}

/// Whether a 2xx answer means that the message was taken. DingTalk and Feishu refuse inside a 200.
pub(super) fn is_taken(format: Format, answer: &str) -> bool {
    let is_zero = |fields: &[&str]| {
        let answer: Value = serde_json::from_str(answer).unwrap_or_default();
        fields.iter().find_map(|field| answer.get(field)).is_some_and(|code| *code == 0 || *code == "0")
    };
    match format {
        Format::Webhook | Format::Slack => true,
        Format::Dingtalk => is_zero(&["errcode"]),
        Format::Feishu => is_zero(&["code", "StatusCode"]),
    }
}
