//! The words of one language, from the TOML files in `reports/templates/words/<language>/`.

use std::collections::HashMap;

use crate::config::Defaults;
use crate::domain::Language;
use crate::error::Result;

/// Phrases by `section.name`. One that a language lacks is given in English.
#[derive(Debug)]
pub struct Words(HashMap<String, String>);

impl Words {
    pub fn load(defaults: &Defaults, language: Language) -> Result<Self> {
        let mut phrases = HashMap::new();
        for language in itertools::Itertools::dedup([Language::En, language].into_iter()) {
            for file in defaults.list(&format!("reports/templates/words/{language}"), ".toml")? {
                for (section, entries) in defaults.toml::<HashMap<String, HashMap<String, String>>>(&file)? {
                    phrases.extend(entries.into_iter().map(|(name, phrase)| (format!("{section}.{name}"), phrase)));
                }
            }
        }
        Ok(Self(phrases))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// The phrase with each `{name}` replaced by `value(name)`. A phrase written `one|many` is chosen
    /// by whether `n` is 1. Values are not searched for more names, so braces in data stay as they are.
    pub fn say(&self, key: &str, value: impl Fn(&str) -> Option<String>) -> Option<String> {
        let phrase = self.get(key)?;
        let phrase = match phrase.split_once('|') {
            Some((one, _)) if value("n").as_deref() == Some("1") => one,
            Some((_, many)) => many,
            None => phrase,
        };
        let mut parts = phrase.split('{');
        let mut text = parts.next()?.to_owned();
        for part in parts {
            let (name, rest) = part.split_once('}')?;
            text.push_str(&value(name)?);
            text.push_str(rest);
        }
        Some(text)
    }
}
