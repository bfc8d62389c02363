//! A built game on loopback: as changed at `127.0.0.1`, and as it was before at `localhost`.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tokio_util::task::AbortOnDropHandle;

use crate::agent::Fence;
use crate::error::{Context, Result};

/// Browsers insist on the type of pages, styles, modules and these few others, and sniff the rest.
const TYPES: [(&str, &str); 7] = [
    ("html", "text/html; charset=utf-8"),
    ("css", "text/css"),
    ("js", "text/javascript"),
    ("mjs", "text/javascript"),
    ("json", "application/json"),
    ("svg", "image/svg+xml"),
    ("wasm", "application/wasm"),
];

/// Serves until it is dropped.
pub struct Stage {
    pub address: SocketAddr,
    pub before: String,
    pub after: String,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl Stage {
    pub async fn open([before, after]: [Fence; 2]) -> Result<Self> {
        let listener =
            tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context(|| "no port on loopback")?;
        let address = listener.local_addr()?;
        let origins = [format!("http://localhost:{}", address.port()), format!("http://{address}")];
        let sides = Arc::new([(origins[0].clone(), before), (origins[1].clone(), after)]);
        let index = |sides, headers| file(sides, headers, Path("index.html".into()));
        let app = axum::Router::new().route("/", get(index)).route("/{*path}", get(file)).with_state(sides);
        let [before, after] = origins;
        Ok(Self {
            address,
            before,
            after,
            _server: AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, app).into_future())),
        })
    }

    /// The page that shows these levels before and after; all of them if none is given.
    pub fn blueprint(&self, levels: &[String]) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::from("compare"));
        query.extend_pairs((!levels.is_empty()).then(|| ("levels", levels.join(","))));
        format!("{}/blueprint.html?{}", self.after, query.finish())
    }
}

async fn file(
    State(sides): State<Arc<[(String, Fence); 2]>>,
    headers: HeaderMap,
    Path(path): Path<String>,
) -> Response {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
    let Some((_, folder)) = sides.iter().find(|(origin, _)| origin.strip_prefix("http://") == host) else {
        return StatusCode::FORBIDDEN.into_response();
    };
    let bytes = match folder.resolve(&path) {
        Ok(real) if real.is_file() => tokio::fs::read(real).await.ok(),
        _ => None,
    };
    let Some(bytes) = bytes else {
        // The browser asks for an icon of its own accord, which is no error of the game's.
        return if path == "favicon.ico" { StatusCode::NO_CONTENT } else { StatusCode::NOT_FOUND }.into_response();
    };
    let kind = TYPES
        .iter()
        .find(|(extension, _)| path.rsplit('.').next() == Some(extension))
        .map_or("application/octet-stream", |(_, kind)| kind);
    let [(before, _), (after, _)] = &*sides;
    let policy = format!("default-src {before} {after} 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'none'");
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, &policy),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, after),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, bytes).into_response()
}
