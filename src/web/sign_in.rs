//! What a browser keeps in cookies: its reviewer's token, and its language.

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::post;
use axum::{Form, Router};
use serde::Deserialize;
use serde_json::json;

use super::app::LANGUAGE_COOKIE;
use super::{App, Reply, access, reviewers};
use crate::domain::Language;

const DAY_SECONDS: u32 = 86_400;
const SIGNED_IN_DAYS: u32 = 30;
const LANGUAGE_DAYS: u32 = 365;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/sign-in", post(sign_in).get(Redirect::to("/")))
        .route("/sign-out", post(sign_out))
        .route("/language", post(choose_language))
}

#[derive(Deserialize)]
struct SignIn {
    token: String,
    #[serde(default)]
    back: String,
}

async fn sign_in(State(app): State<App>, headers: axum::http::HeaderMap, Form(form): Form<SignIn>) -> Reply {
    if reviewers::holder(&access::all_reviewers(&app).await?, &form.token).is_none() {
        let page =
            app.templates(&headers).render("pages/sign-in.html", &json!({ "is_wrong": true, "back": form.back }))?;
        return Ok((StatusCode::UNAUTHORIZED, Html(page)).into_response());
    }
    Ok(remember(&app, &app.policy.token_cookie, form.token.trim(), SIGNED_IN_DAYS, &form.back))
}

async fn sign_out(State(app): State<App>) -> Response {
    remember(&app, &app.policy.token_cookie, "", 0, "/")
}

#[derive(Deserialize)]
struct Choice {
    language: Language,
    #[serde(default)]
    back: String,
}

async fn choose_language(State(app): State<App>, Form(choice): Form<Choice>) -> Response {
    remember(&app, LANGUAGE_COOKIE, &choice.language.to_string(), LANGUAGE_DAYS, &choice.back)
}

/// Sets a cookie and returns to `back`, if that is a path on this site.
fn remember(app: &App, name: &str, value: &str, days: u32, back: &str) -> Response {
    let secure = if app.policy.is_https() { "; Secure" } else { "" };
    // `Lax`, so that a link in a notification opens signed in.
    let cookie = format!("{name}={value}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{secure}", days * DAY_SECONDS);
    let is_path =
        back.starts_with('/') && !back.starts_with("//") && back.chars().all(|c| c.is_ascii_graphic() && c != '\\');
    ([(header::SET_COOKIE, cookie)], Redirect::to(if is_path { back } else { "/" })).into_response()
}
