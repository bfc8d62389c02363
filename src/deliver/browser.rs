//! Headless Chromium, whose every request goes to one server of ours and nowhere else.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use chromiumoxide::{BrowserConfig, Handler, Page};
use futures::StreamExt;
use tokio_util::task::AbortOnDropHandle;

use crate::error::{Context, Error, Result};

const LAUNCH_TIME: Duration = Duration::from_secs(60);
const CLOSE_TIME: Duration = Duration::from_secs(5);

pub struct Browser {
    chromium: chromiumoxide::Browser,
    _events: AbortOnDropHandle<()>,
}

impl Browser {
    /// `server` is the browser's proxy for every address, loopback included. `profile` is a folder that
    /// is this browser's alone, and is wiped.
    pub async fn launch(server: SocketAddr, profile: &Path) -> Result<Self> {
        close_leftover(profile).await;
        // A profile that cannot be wiped, or is not there, is no reason not to start.
        let _ = tokio::fs::remove_dir_all(profile).await;
        let mut config = BrowserConfig::builder()
            .user_data_dir(profile)
            .launch_timeout(LAUNCH_TIME)
            .respect_https_errors()
            .args(["disable-gpu", "disable-quic", "disable-component-update"])
            .arg(("proxy-server", format!("http://{server}").as_str()))
            .arg(("proxy-bypass-list", "<-loopback>"))
            .arg(("host-resolver-rules", format!("MAP * ~NOTFOUND, EXCLUDE {}", server.ip()).as_str()))
            .arg(("force-webrtc-ip-handling-policy", "disable_non_proxied_udp"))
            .arg(("webrtc-ip-handling-policy", "disable_non_proxied_udp"));
        if let Some(path) = std::env::var_os("RECKON_CHROMIUM").filter(|path| !path.is_empty()) {
            config = config.chrome_executable(PathBuf::from(path));
        }
        // Chromium refuses to start as root with its sandbox on.
        if rustix::process::geteuid().is_root() {
            config = config.no_sandbox();
        }
        let hint = "the play gates need Chromium: put `chromium` on PATH, or name it in RECKON_CHROMIUM";
        let config = config.build().map_err(|_| Error::failed("no Chromium was found").hint(hint))?;
        let (chromium, handler) = chromiumoxide::Browser::launch(config)
            .await
            .context(|| "Chromium did not start")
            .map_err(|error| error.hint(hint))?;
        Ok(Self { chromium, _events: drive(handler) })
    }

    /// A blank page.
    pub async fn page(&self) -> Result<Page> {
        self.chromium.new_page("about:blank").await.context(|| "Chromium opened no page")
    }

    pub async fn close(mut self) {
        let closing = async { self.chromium.close().await.is_ok() && self.chromium.wait().await.is_ok() };
        if tokio::time::timeout(CLOSE_TIME, closing).await != Ok(true) {
            self.chromium.kill().await;
        }
    }
}

fn drive(mut handler: Handler) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async move { while handler.next().await.is_some() {} }))
}

/// A browser outlives a run that is killed. Its profile holds its address, with a token that no other has.
async fn close_leftover(profile: &Path) {
    let close = async {
        let address = tokio::fs::read_to_string(profile.join("DevToolsActivePort")).await.ok()?;
        let (port, path) = address.trim().split_once('\n')?;
        let (mut leftover, handler) =
            chromiumoxide::Browser::connect(format!("ws://127.0.0.1:{}{path}", port.parse::<u16>().ok()?))
                .await
                .ok()?;
        let _events = drive(handler);
        leftover.close().await.ok()?;
        // It writes to its profile until it has ended, and removes its lock last.
        while profile.join("SingletonLock").is_symlink() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Some(())
    };
    let _ = tokio::time::timeout(CLOSE_TIME, close).await;
}
