//! The real `reckon serve`, on a free port of this machine.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use regex::Regex;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::Value;

use crate::support::Site;

pub struct Served {
    pub child: Child,
    pub url: String,
    client: Client,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub body: String,
}

impl Served {
    pub fn start(site: &Site) -> Self {
        Self::with(site, &["--no-schedule"])
    }

    pub fn with(site: &Site, args: &[&str]) -> Self {
        let mut child =
            site.command(&["serve", "--listen", "127.0.0.1:0"]).args(args).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let mut served = Self { child, url: String::new(), client };
        served.url = line.expect("serve did not start").unwrap().strip_prefix("Serving ").unwrap().into();
        served
    }

    /// As a browser would ask.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url)).header("accept", "text/html")
    }

    pub async fn get(&self, path: &str) -> Answer {
        send(self.request(Method::GET, path)).await
    }

    pub async fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Answer {
        send(self.request(Method::POST, path).header("origin", &self.url).form(fields)).await
    }

    pub async fn call(&self, method: Method, path: &str, body: &Value) -> Answer {
        send(self.request(method, path).json(body)).await
    }

    /// Places a bet through the API, and gives its id.
    pub async fn place(&self, bet: &Value) -> String {
        self.call(Method::POST, "/api/proposals", bet).await.is(201).json()["id"].as_str().unwrap().into()
    }

    /// Every page that links lead to from the front page, by path. A broken link fails.
    pub async fn crawl(&self, language: &str) -> BTreeMap<String, String> {
        let link = Regex::new(r#"<a [^>]*href="([^"]+)"#).unwrap();
        let (mut pages, mut waiting) = (BTreeMap::new(), BTreeSet::from(["/".to_owned()]));
        while let Some(path) = waiting.pop_first() {
            let answer =
                send(self.request(Method::GET, &path).header("cookie", format!("reckon_language={language}"))).await;
            assert_eq!(answer.status, 200, "{path}: {}", answer.main());
            let here = reqwest::Url::parse(&format!("{}{path}", self.url)).unwrap();
            let targets = link
                .captures_iter(&answer.body)
                .map(|found| here.join(unescape(&found[1]).split('#').next().unwrap()).unwrap());
            waiting.extend(
                targets
                    .map(|target| target.as_str().strip_prefix(&self.url).expect("a link leaves the site").to_owned()),
            );
            pages.insert(path, answer.body);
            waiting.retain(|path| !pages.contains_key(path));
        }
        pages.retain(|_, body| body.starts_with("<!doctype html>"));
        pages
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub async fn send(request: RequestBuilder) -> Answer {
    let response = request.send().await.unwrap();
    Answer {
        status: response.status().as_u16(),
        headers: response.headers().clone(),
        body: response.text().await.unwrap(),
    }
}

pub fn unescape(html: &str) -> String {
    let entities = [("&#x2f;", "/"), ("&#x27;", "'"), ("&quot;", "\""), ("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")];
    entities.iter().fold(html.into(), |text: String, (entity, character)| text.replace(entity, character))
}

impl Answer {
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.main());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(unescape(&self.body).contains(text), "no {text:?} in {}", self.main());
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    fn main(&self) -> &str {
        self.body.rsplit("<main>").next().unwrap()
    }
}
