//! Who may read and decide.

use regex::Regex;
use reqwest::Method;

use super::fixture;
use super::served::{Served, send};
use crate::support::Site;

/// Every route in the source, so that a new one is tested without anyone remembering to.
fn routes() -> Vec<String> {
    let (route, parameter) = (Regex::new(r#"\.route\(\s*"([^"]+)""#).unwrap(), Regex::new(r"\{[^}]+\}").unwrap());
    let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src/web")).into_iter().map(Result::unwrap);
    let source: String = files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect();
    let paths: Vec<String> =
        route.captures_iter(&source).map(|found| parameter.replace_all(&found[1], "1").into()).collect();
    assert!(paths.len() > 30, "{paths:?}");
    paths
}

fn add_reviewer(site: &Site, name: &str) -> String {
    site.run(&["reviewer", "add", name]).ok().stdout.trim().into()
}

#[tokio::test]
async fn without_credentials_every_route_is_closed_but_health_and_signing_in() {
    let site = Site::new();
    add_reviewer(&site, "designer");
    let served = Served::start(&site);
    for path in routes().iter().map(String::as_str).chain(["/nowhere"]) {
        for method in [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::DELETE] {
            let answer = send(served.request(method.clone(), path).bearer_auth("rk_wrong")).await;
            match path {
                "/healthz" if method.is_safe() => assert_eq!(answer.status, 200),
                "/healthz" | "/sign-in" | "/sign-out" | "/language" => {
                    assert!((300..500).contains(&answer.status), "{method} {path}")
                }
                // A callback has a signature in place of a token.
                _ if path.starts_with("/callbacks/") => assert!((400..500).contains(&answer.status), "{method} {path}"),
                _ => assert_eq!(answer.status, 401, "{method} {path}"),
            }
        }
    }
}

#[tokio::test]
async fn on_loopback_no_route_answers_a_foreign_host_a_forged_post_or_a_relay() {
    let site = Site::new();
    let served = Served::start(&site);
    served.get("/").await.is(200).says("No night has run yet");
    send(served.request(Method::GET, "/").header("host", "localhost:9")).await.is(200);
    for path in routes().iter().filter(|path| !path.starts_with("/callbacks/")) {
        for (name, value) in [
            ("origin", "http://other.example"),
            ("origin", "http://127.0.0.1:1"),
            ("origin", "null"),
            ("sec-fetch-site", "same-site"),
        ] {
            send(served.request(Method::POST, path).header(name, value)).await.is(403);
        }
        if !["/healthz", "/sign-in", "/sign-out", "/language"].contains(&path.as_str()) {
            send(served.request(Method::GET, path).header("host", "localhost.other.example")).await.is(403);
            send(served.request(Method::GET, path).header("x-forwarded-for", "192.0.2.1")).await.is(401);
        }
    }
    let policy = served.get("/nowhere").await.is(404).header("content-security-policy").to_owned();
    assert!(policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"));
}

#[test]
fn pages_that_others_can_reach_do_not_start_without_reviewers() {
    Site::new().run(&["serve", "--listen", "0.0.0.0:0"]).exits(1).says("reckon reviewer add");
    Site::with_config("[web]\nurl = \"https://reckon.example\"")
        .run(&["serve", "--listen", "0"])
        .exits(1)
        .says("reckon.example");
    Site::with_config("[web]\nurl = \"reckon.example/pages\"").run(&["serve"]).exits(1).says("web.url");
}

#[tokio::test]
async fn a_token_is_stored_hashed_names_its_decisions_and_ends_when_removed() {
    let site = fixture::night("");
    let (token, served) = (add_reviewer(&site, "策划"), Served::start(&site));
    add_reviewer(&site, "producer");
    site.run(&["reviewer", "add", "producer"]).exits(3);
    for file in
        walkdir::WalkDir::new(site.dir.path()).into_iter().filter_map(|file| std::fs::read(file.ok()?.path()).ok())
    {
        assert!(memchr::memmem::find(&file, token.as_bytes()).is_none());
    }
    assert!(!site.run(&["reviewer", "list", "--json"]).ok().says("策划").stdout.contains("hash"));

    served.get("/queue").await.is(401).says("Sign in");
    served.submit("/sign-in", &[("token", "rk_wrong")]).await.is(401).says("not known");
    let signed_in = served.submit("/sign-in", &[("token", &token), ("back", "//other.example")]).await.is(303);
    assert_eq!(signed_in.header("location"), "/");
    assert!(signed_in.header("set-cookie").contains("HttpOnly; SameSite=Lax"));
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();

    let id = site.sql("select id from proposals")[0]["id"].as_str().unwrap().to_owned();
    let approve = || served.request(Method::POST, &format!("/api/proposals/{id}/approve")).header("cookie", cookie);
    send(approve().header("sec-fetch-site", "cross-site")).await.is(403);
    let review = send(approve()).await.is(200).json()["reviews"][0].clone();
    assert_eq!(review["by"], "策划");
    assert!(review["at"].as_str().unwrap().starts_with("2026-03-02T03:"));

    send(served.request(Method::GET, "/metrics").bearer_auth(&token)).await.is(200).says("reckon_tasks");
    site.run(&["reviewer", "remove", "策划"]).ok();
    send(served.request(Method::GET, "/metrics").bearer_auth(&token)).await.is(401);
    send(approve()).await.is(401);
}

#[tokio::test]
async fn a_proxys_header_counts_only_from_its_address_and_under_its_name() {
    let behind = |from| {
        Site::with_config(&format!(
            "[web]\nurl = \"https://reckon.example\"\nproxy = {{ header = \"X-User\", from = [\"{from}\"] }}"
        ))
    };
    let ask =
        |served: &Served, host| served.request(Method::GET, "/queue").header("host", host).header("x-user", "designer");
    let (here, elsewhere) = (behind("127.0.0.1"), behind("192.0.2.7"));
    let served = Served::start(&here);
    send(ask(&served, "reckon.example")).await.is(200).says("recorded as designer");
    send(ask(&served, "other.example")).await.is(403);
    send(ask(&served, "reckon.example").header("x-user", "producer")).await.is(401);
    served.get("/queue").await.is(401);
    let served = Served::start(&elsewhere);
    send(ask(&served, "reckon.example")).await.is(401);
}
