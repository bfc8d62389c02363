//! The listener, and which routes stand behind which checks.

use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::access::{self, Policy};
use super::{App, Failure, api, deliveries, download, monitor, pages, reply, sign_in};
use crate::error::{Error, Result};
use crate::workspace::Workspace;

const BODY_BYTES: usize = 1 << 20;
/// How long requests under way may go on after a signal.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    app: App,
}

impl Server {
    /// `owner` is the name that decisions are recorded under while nobody has to sign in.
    pub async fn bind(workspace: Workspace, address: SocketAddr, owner: String) -> Result<Self> {
        let listener = TcpListener::bind(address).await.map_err(|error| {
            Error::failed(format!("could not listen on {address}: {error}"))
                .hint("name another address with `--listen`")
        })?;
        let address = listener.local_addr()?;
        let policy = Policy::new(&workspace, address, owner).await?;
        Ok(Self { listener, address, app: App::new(workspace, policy)? })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub async fn run(self, shutdown: CancellationToken) -> Result<()> {
        let service = router(self.app).into_make_service_with_connect_info::<SocketAddr>();
        let serve = axum::serve(self.listener, service).with_graceful_shutdown(shutdown.clone().cancelled_owned());
        let overdue = async {
            shutdown.cancelled().await;
            tokio::time::sleep(SHUTDOWN_GRACE).await;
        };
        tokio::select! {
            served = serve => Ok(served?),
            () = overdue => Ok(()),
        }
    }
}

/// A layer covers the routes above it, so a route needs a reviewer unless it is added below that layer.
fn router(app: App) -> Router {
    Router::new()
        .merge(pages::routes())
        .merge(api::routes())
        .merge(deliveries::routes())
        .merge(download::routes())
        .route("/metrics", get(monitor::metrics))
        .fallback(async || Failure::missing("such page"))
        .layer(from_fn_with_state(app.clone(), access::require_reviewer))
        .merge(sign_in::routes())
        .route("/healthz", get(monitor::healthz))
        .layer(from_fn_with_state(app.clone(), access::refuse_forgery))
        .merge(deliveries::callbacks())
        .layer(DefaultBodyLimit::max(BODY_BYTES))
        .layer(from_fn_with_state(app.clone(), reply::finish))
        .with_state(app)
}
