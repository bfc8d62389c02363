//! Who is asking, and whether another site is asking in their name.

use std::net::{IpAddr, SocketAddr};

use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use url::Url;

use super::app::{App, cookie};
use super::{Failure, Reply, reviewers};
use crate::config::models::is_loopback;
use crate::config::web::Proxy;
use crate::error::{Error, Result};
use crate::ledger::reviewers::Reviewer;
use crate::workspace::Workspace;

/// A request with one of these came through a proxy, so it may be from anywhere.
const RELAY_HEADERS: [&str; 5] = ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip"];

/// Fixed when the server starts. Reviewers are read at each request, so a removed token ends at once.
pub(super) struct Policy {
    /// The name of whoever started the server, if nothing says that anyone else can reach it.
    owner: Option<String>,
    url: Option<Url>,
    proxy: Option<Proxy>,
    /// A browser sends a host's cookies to all its ports, so two servers need two names.
    pub token_cookie: String,
}

/// Who a request is from.
#[derive(Clone)]
pub(super) struct Identity {
    pub name: String,
    pub has_token: bool,
}

impl Policy {
    /// Refuses to serve beyond this machine unless people can be told apart.
    pub(super) async fn new(workspace: &Workspace, address: SocketAddr, owner: String) -> Result<Self> {
        let (url, proxy) = (workspace.config.web.parsed_url(), workspace.config.web.proxy.clone());
        let is_private = address.ip().is_loopback() && url.as_ref().is_none_or(is_loopback);
        if !is_private && proxy.is_none() && workspace.ledger.state().await?.all::<Reviewer>().await?.is_empty() {
            let place = url.filter(|_| address.ip().is_loopback()).map_or(address.to_string(), String::from);
            return Err(Error::failed(format!("other machines can reach {place}, and nobody has a token"))
                .hint("run `reckon reviewer add NAME`, or name a proxy that signs people in under [web.proxy]"));
        }
        let owner = (is_private && proxy.is_none()).then_some(owner);
        Ok(Self { owner, url, proxy, token_cookie: format!("reckon_token_{}", address.port()) })
    }

    pub(super) fn is_https(&self) -> bool {
        self.url.as_ref().is_some_and(|url| url.scheme() == "https")
    }

    fn identify(&self, reviewers: &[Reviewer], peer: IpAddr, headers: &HeaderMap) -> Result<Identity, Failure> {
        let bearer = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token);
        let mut tokens = bearer.into_iter().chain(cookie(headers, &self.token_cookie));
        if let Some(reviewer) = tokens.find_map(|token| reviewers::holder(reviewers, token)) {
            return Ok(Identity { name: reviewer.name.clone(), has_token: true });
        }
        let is_relayed = RELAY_HEADERS.iter().any(|name| headers.contains_key(*name));
        let owner = self.owner.as_deref().filter(|_| reviewers.is_empty() && !is_relayed);
        let Some(name) = owner.or_else(|| self.named_by_proxy(peer, headers)) else {
            let error =
                Error::refused("this needs a reviewer's token").hint("send it as `Authorization: Bearer TOKEN`");
            return Err(Failure::new(StatusCode::UNAUTHORIZED, error));
        };
        // Neither of those needed a secret, so a site that points its own name at this address must not pass.
        let is_ours = |host: Url| is_loopback(&host) || self.url.as_ref().is_some_and(|url| url.host() == host.host());
        if !host(headers).and_then(|host| Url::parse(&format!("http://{host}")).ok()).is_some_and(is_ours) {
            let error = Error::refused("these pages are not served under that host name");
            return Err(Failure::new(StatusCode::FORBIDDEN, error.hint("use localhost, or the address in `web.url`")));
        }
        Ok(Identity { name: name.into(), has_token: false })
    }

    fn named_by_proxy<'a>(&self, peer: IpAddr, headers: &'a HeaderMap) -> Option<&'a str> {
        let proxy = self.proxy.as_ref().filter(|proxy| proxy.from.contains(&peer.to_canonical()))?;
        // With two values, the proxy has added its own to one that the client sent.
        let value = itertools::Itertools::exactly_one(headers.get_all(&proxy.header).iter()).ok()?;
        reviewers::checked_name(str::from_utf8(value.as_bytes()).ok()?)
    }

    /// Browsers say where a request comes from, and pages cannot alter that. A client that says
    /// nothing is no browser, and has nobody else's cookies.
    fn is_forged(&self, headers: &HeaderMap) -> bool {
        match (text(headers, "sec-fetch-site"), headers.get(header::ORIGIN)) {
            (Some(site), _) => !matches!(site, "same-origin" | "none"),
            (None, Some(origin)) => {
                let origin = origin.to_str().unwrap_or_default();
                let is_same_host = origin.split_once("://").is_some_and(|(_, from)| Some(from) == host(headers));
                !is_same_host && self.url.as_ref().is_none_or(|url| url.origin().ascii_serialization() != origin)
            }
            (None, None) => false,
        }
    }
}

pub(super) async fn require_reviewer(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Reply {
    let identity = app.policy.identify(&all_reviewers(&app).await?, peer.ip(), request.headers())?;
    request.extensions_mut().insert(identity);
    Ok(next.run(request).await)
}

pub(super) async fn refuse_forgery(State(app): State<App>, request: Request, next: Next) -> Reply {
    if !request.method().is_safe() && app.policy.is_forged(request.headers()) {
        return Err(Failure::new(
            StatusCode::FORBIDDEN,
            Error::refused("another site sent this request, so nothing was done"),
        ));
    }
    Ok(next.run(request).await)
}

/// The cause of a failure goes only to the log, since the caller is not yet known.
pub(super) async fn all_reviewers(app: &App) -> Result<Vec<Reviewer>> {
    async { app.workspace.ledger.state().await?.all().await }.await.map_err(|error| {
        tracing::error!("{error}");
        Error::failed("the ledger cannot be read")
    })
}

fn host(headers: &HeaderMap) -> Option<&str> {
    text(headers, header::HOST)
}

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
