//! A source's `url`.

use std::path::Path;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use reqwest::{Client, RequestBuilder, StatusCode, header};
use tokio::io::AsyncWriteExt;

use super::Delivery;
use crate::config::sources::{SourceConfig, fill};
use crate::domain::{Date, Source};
use crate::error::{Context, Error, Result};
use crate::intake::read::format::Limit;

/// A server that trickles is never silent for long, so the whole download has a limit too.
const LONGEST_DOWNLOAD: Duration = Duration::from_secs(2 * 3600);
const LONGEST_WAIT: Duration = Duration::from_secs(120);

struct Failure {
    error: Error,
    is_passing: bool,
    retry_after: Option<Duration>,
}

/// None if the source has no address, or the server has nothing for the date yet.
pub async fn download(
    source: Source,
    settings: &SourceConfig,
    date: Date,
    limit: Limit,
    folder: &Path,
) -> Result<Option<Delivery>> {
    let Some(url) = settings.url.as_ref().and_then(|url| fill(url, date)) else { return Ok(None) };
    let (url, silence) = (url::Url::parse(&url)?, Duration::from_secs(settings.timeout_seconds));
    let setting = format!("sources.{source}.token_env");
    let token = settings.token_env.as_ref().map(|variable| crate::config::secret(variable, &setting)).transpose()?;
    let client = Client::builder().connect_timeout(silence).read_timeout(silence).timeout(LONGEST_DOWNLOAD).build()?;
    let path = folder.join(source.to_string());
    let attempt = || {
        let request = client.get(url.clone());
        fetch(token.iter().fold(request, |request, token| request.bearer_auth(token.trim())), &path, limit, &setting)
    };
    let delays = ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).with_max_times(settings.retries);
    let fetched = attempt
        .retry(delays)
        .when(|failure: &Failure| failure.is_passing)
        .adjust(|failure, delay| {
            delay.map(|delay| {
                failure.retry_after.map_or(delay, |asked| asked.clamp(delay.min(LONGEST_WAIT), LONGEST_WAIT))
            })
        })
        .await;
    // The query may hold a secret, so messages leave it out.
    let place = format!("{}{}", url.origin().ascii_serialization(), url.path());
    let is_there =
        fetched.map_err(|failure| failure.error).context(|| format!("could not fetch {source} from {place}"))?;
    Ok(is_there.then(|| Delivery { source, name: format!("{source} (downloaded)"), path }))
}

async fn fetch(request: RequestBuilder, path: &Path, limit: Limit, setting: &str) -> Result<bool, Failure> {
    let passing = |error| Failure { error, is_passing: true, retry_after: None };
    let network = |error: reqwest::Error| Error::from(error.without_url());
    let response = request.send().await.map_err(network).map_err(passing)?;
    match response.status() {
        StatusCode::OK => {
            save(response.bytes_stream().map_err(network), path, limit).await.map(|()| true).map_err(passing)
        }
        StatusCode::NOT_FOUND | StatusCode::NO_CONTENT | StatusCode::ACCEPTED => Ok(false),
        status => {
            let mut error = Error::failed(format!("the server answered {status}"));
            if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
                error = error.hint(format!("check the token in the variable that `{setting}` names"));
            }
            let seconds =
                response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            let is_passing = status.is_server_error()
                || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
            Err(Failure { error, is_passing, retry_after: seconds.map(Duration::from_secs) })
        }
    }
}

/// Stops just past the limit, which is enough for the reader to refuse the file.
pub async fn save(body: impl Stream<Item = Result<Bytes>>, path: &Path, limit: Limit) -> Result<()> {
    let mut file =
        tokio::io::BufWriter::with_capacity(1 << 20, tokio::fs::File::create(path).await.context(|| path.display())?);
    let (mut body, mut room) = (std::pin::pin!(body), limit.bytes().saturating_add(1));
    while let Some(mut bytes) = body.try_next().await? {
        bytes.truncate(usize::try_from(room).unwrap_or(usize::MAX));
        file.write_all(&bytes).await.context(|| path.display())?;
        room -= bytes.len() as u64;
        if room == 0 {
            break;
        }
    }
    file.flush().await.context(|| path.display())
}
