//! What every response has in common, and how an error reaches a browser or a program.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use serde_json::json;

use super::App;
use crate::error::{Error, Kind};

const HEADERS: [(header::HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // With `no-referrer`, browsers would also hide the origin of our own forms.
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];
const REJECTION_BYTES: usize = 16 << 10;

pub type Reply = Result<Response, Failure>;

/// An [`Error`] with its status. A browser gets it as a page, and any other client as JSON.
#[derive(Clone, Debug)]
pub struct Failure {
    pub status: StatusCode,
    pub error: Box<Error>,
}

impl Failure {
    pub fn new(status: StatusCode, error: Error) -> Self {
        Self { status, error: Box::new(error) }
    }

    /// `what` is such as `proposal b-12`.
    pub fn missing(what: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, Error::refused(format!("there is no {what}")))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.kind {
            Kind::Failed => StatusCode::INTERNAL_SERVER_ERROR,
            Kind::Usage => StatusCode::BAD_REQUEST,
            Kind::Refused => StatusCode::UNPROCESSABLE_ENTITY,
            Kind::Waiting | Kind::Conflict => StatusCode::CONFLICT,
        };
        Self::new(status, error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self.clone()), Json(json!({ "error": self.error }))).into_response()
    }
}

pub(super) async fn finish(State(app): State<App>, request: Request, next: Next) -> Response {
    let (uri, templates) = (request.uri().clone(), app.templates(request.headers()));
    let accept = request.headers().get(header::ACCEPT).and_then(|accept| accept.to_str().ok());
    let is_browser = accept.is_some_and(|accept| accept.contains("text/html")) && !uri.path().starts_with("/api/");
    let is_read = request.method().is_safe();
    let mut response = explain_rejection(next.run(request).await).await;
    if let Some(Failure { status, error }) = response.extensions_mut().remove() {
        if status.is_server_error() {
            tracing::error!(path = uri.path(), "{error}");
        }
        let template = if status == StatusCode::UNAUTHORIZED { "pages/sign-in.html" } else { "pages/error.html" };
        let back = if is_read { uri.path_and_query().map_or("/", |path| path.as_str()) } else { "/" };
        let data = json!({ "status": status.as_u16(), "error": error, "back": back });
        if is_browser && let Ok(page) = templates.render(template, &data) {
            response = (status, Html(page)).into_response();
        }
    }
    if response.status() == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// axum answers a request that it cannot parse in plain text. This makes that an error like any other.
async fn explain_rejection(response: Response) -> Response {
    let (status, kind) = (response.status(), response.headers().get(header::CONTENT_TYPE));
    if !(status.is_client_error() && kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/plain"))) {
        return response;
    }
    let body = axum::body::to_bytes(response.into_body(), REJECTION_BYTES).await.unwrap_or_default();
    Failure::new(status, Error::usage(String::from_utf8_lossy(&body))).into_response()
}
