//! `[storage]`: where the ledger, the lake and the inbox live, if not in the workspace's folder.

use serde::{Deserialize, Serialize};

use super::Config;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Storage {
    /// A `postgres://` URL. The password comes from `PGPASSWORD`; `RECKON_LEDGER` overrides it all.
    pub ledger: Option<String>,
    /// An `s3://bucket/prefix` URL, reached with the usual `AWS_*` variables.
    pub lake: Option<String>,
    /// An `s3://bucket/prefix` URL that holds the dated folders.
    pub inbox: Option<String>,
    /// A Ballista scheduler, as `df://host:port`, for queries over the lake.
    pub cluster: Option<String>,
    /// How long a per-player file is kept once later files have replaced all its experiments.
    pub keep_interim_days: u32,
}

impl Default for Storage {
    fn default() -> Self {
        Self { ledger: None, lake: None, inbox: None, cluster: None, keep_interim_days: 3 }
    }
}

pub(super) fn problems(config: &Config) -> Vec<String> {
    let Storage { ledger, lake, inbox, cluster, .. } = &config.storage;
    let mut problems = Vec::new();
    for (key, value, scheme) in
        [("ledger", ledger, "postgres"), ("lake", lake, "s3"), ("inbox", inbox, "s3"), ("cluster", cluster, "df")]
    {
        match value.as_deref().map(url::Url::parse) {
            None => {}
            Some(Ok(url)) if url.password().is_some() => {
                problems.push(format!("storage.{key} holds a password; secrets come from the environment"));
            }
            Some(Ok(url)) if url.scheme().starts_with(scheme) => {}
            Some(_) => problems.push(format!("storage.{key} must be a {scheme}:// URL")),
        }
    }
    if cluster.is_some() && !cfg!(feature = "ballista") {
        problems.push("storage.cluster needs a reckon that was built with `--features ballista`".into());
    }
    if cluster.is_some() && lake.is_none() {
        problems.push("storage.cluster needs storage.lake, since its nodes must be able to read the lake".into());
    }
    problems
}
