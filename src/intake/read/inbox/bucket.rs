//! The dated folders in an S3-compatible store.

use std::collections::BTreeSet;
use std::path::Path;

use futures::TryStreamExt;
use object_store::{ObjectStore, ObjectStoreExt};

use super::{folder, http, is_hidden, source_named, stem};
use crate::config::Config;
use crate::domain::{Date, Source};
use crate::error::{Context, Error, Result};
use crate::intake::read::format::Limit;
use crate::lake::Lake;

pub async fn dates(url: &str) -> Result<BTreeSet<Date>> {
    let (store, root) = Lake::bucket(url)?;
    let prefix = object_store::path::Path::from_url_path(root.path())?;
    let listing = store.list_with_delimiter(Some(&prefix)).await.context(|| format!("could not list {url}"))?;
    Ok(listing.common_prefixes.iter().filter_map(|prefix| folder::date_named(prefix.filename()?)).collect())
}

/// Copies the date's data files into `folder`.
pub async fn download(config: &Config, url: &str, date: Date, folder: &Path) -> Result<()> {
    let (store, root) = Lake::bucket(url)?;
    let prefix = object_store::path::Path::from_url_path(root.join(&date.to_string())?.path())?;
    let listing = store.list_with_delimiter(Some(&prefix)).await.context(|| format!("could not list {url}"))?;
    tokio::fs::create_dir_all(folder).await.context(|| folder.display())?;
    for object in listing.objects {
        let is_data = |name: &&str| !is_hidden(name) && stem(name).is_some() && !name.contains('\\');
        let Some(name) = object.location.filename().filter(is_data) else { continue };
        let limit = Limit::of(config, source_named(name).unwrap_or(Source::AbUnits));
        let copy = async {
            let body = store.get(&object.location).await?.into_stream().map_err(Error::from);
            http::save(body, &folder.join(name), limit).await
        };
        copy.await.context(|| format!("could not fetch {root}{date}/{name}"))?;
    }
    Ok(())
}
