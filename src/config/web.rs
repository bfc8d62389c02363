//! `[web]`.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use url::Url;

use super::Config;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    /// Where people reach the pages, such as `https://reckon.example.com`. Reports link to it.
    pub url: Option<String>,
    pub proxy: Option<Proxy>,
}

/// A proxy that signs people in, and passes on their names.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proxy {
    /// The header that holds the reviewer's name.
    pub header: String,
    /// The addresses that the proxy connects from. The header counts for nothing from any other.
    pub from: Vec<IpAddr>,
}

impl Web {
    pub fn parsed_url(&self) -> Option<Url> {
        Url::parse(self.url.as_deref()?).ok()
    }
}

pub(super) fn problems(config: &Config) -> Vec<String> {
    let (web, mut problems) = (&config.web, Vec::new());
    let is_origin = |url: Url| {
        matches!(url.scheme(), "http" | "https") && url.as_str() == format!("{}/", url.origin().ascii_serialization())
    };
    if web.url.is_some() && !web.parsed_url().is_some_and(is_origin) {
        problems.push("web.url must be an address with no path, such as https://reckon.example.com".into());
    }
    if let Some(proxy) = &web.proxy {
        if axum::http::HeaderName::try_from(&proxy.header).is_err() {
            problems.push("web.proxy.header must be a header's name, such as X-Forwarded-User".into());
        }
        if proxy.from.is_empty() {
            problems.push("web.proxy.from must list the addresses that the proxy connects from".into());
        }
        if web.url.is_none() {
            problems.push("web.proxy needs web.url, the address at which people reach the proxy".into());
        }
    }
    problems
}
