//! Keeps the workspace's secrets out of transcripts, logs and what is sent to a model.

use serde_json::Value;

use crate::config::Config;

const MARK: &str = "[secret]";
/// Anything shorter is a placeholder such as `none`, and blanking it would mangle ordinary text.
const SHORTEST: usize = 8;

/// The values of the environment variables that any `…_env` setting names, and of `RECKON_LEDGER`.
#[derive(Clone)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(config: &Config) -> Self {
        let mut names = vec!["RECKON_LEDGER".to_owned()];
        collect(&serde_json::to_value(config).unwrap_or_default(), false, &mut names);
        let values = names.iter().filter_map(|name| Some(std::env::var(name).ok()?.trim().to_owned()));
        // Each also as JSON spells it, since most of what is scrubbed is JSON.
        let mut values: Vec<String> = values
            .filter(|value| value.len() >= SHORTEST)
            .flat_map(|value| [value.replace('\\', r"\\").replace('"', "\\\""), value])
            .collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        values.dedup();
        Self(values)
    }

    pub fn scrub(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MARK))
    }

    pub(super) fn scrub_json(&self, json: &mut Value) {
        match json {
            Value::String(text) => *text = self.scrub(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.scrub_json(field)),
            _ => {}
        }
    }
}

fn collect(setting: &Value, names_variables: bool, names: &mut Vec<String>) {
    match setting {
        Value::String(name) if names_variables => names.push(name.clone()),
        Value::Array(items) => items.iter().for_each(|item| collect(item, names_variables, names)),
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| collect(field, names_variables || key.ends_with("_env"), names));
        }
        _ => {}
    }
}
