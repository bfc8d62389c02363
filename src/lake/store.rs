//! Writing and reading the lake's files.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{RecordBatch, RecordBatchReader};
use bytes::Bytes;
use futures::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::{ObjectStore, ObjectStoreExt};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use tokio::io::AsyncWriteExt;
use url::Url;
use xxhash_rust::xxh3::Xxh3;

use super::{Draft, rows};
use crate::domain::{Source, digest};
use crate::error::{Context, Error, Result};
use crate::ledger::manifest::StoredFile;

/// Decoded files are kept up to this size, since a night reads the same few many times.
const CACHE_BYTES: usize = 128 << 20;
const ALTERED: &str = "its bytes are not the ones that were published";

#[derive(Clone, Debug)]
pub struct Lake {
    pub(super) store: Arc<dyn ObjectStore>,
    /// Ends in a slash.
    pub(super) root: Url,
    pub(super) drafts: PathBuf,
    cache: Arc<Mutex<HashMap<String, RecordBatch>>>,
}

impl Lake {
    /// `state` is the workspace's `.reckon/`, which holds the lake unless `url` names a bucket.
    pub fn open(state: &Path, url: Option<&str>) -> Result<Self> {
        let (store, root): (Arc<dyn ObjectStore>, _) = match url {
            Some(url) => Self::bucket(url)?,
            None => {
                let root = Url::from_directory_path(state.join("lake"))
                    .map_err(|()| Error::failed("the lake's path is not absolute"))?;
                (Arc::new(LocalFileSystem::new()), root)
            }
        };
        Ok(Self { store, root, drafts: state.join("drafts"), cache: Arc::default() })
    }

    /// The store behind an `s3://` URL, and that URL as a folder.
    pub fn bucket(url: &str) -> Result<(Arc<dyn ObjectStore>, Url)> {
        let store = AmazonS3Builder::from_env().with_url(url).build().context(|| format!("could not open {url}"))?;
        Ok((Arc::new(store), Url::parse(&format!("{}/", url.trim_end_matches('/')))?))
    }

    pub fn store(&self) -> (&Url, Arc<dyn ObjectStore>) {
        (&self.root, self.store.clone())
    }

    pub fn url(&self, path: &str) -> Result<Url> {
        Ok(self.root.join(path)?)
    }

    pub(super) fn location(&self, path: &str) -> Result<object_store::path::Path> {
        Ok(object_store::path::Path::from_url_path(self.url(path)?.path())?)
    }

    pub fn draft(&self) -> Result<Draft> {
        Draft::create(&self.drafts)
    }

    /// All of a file's rows, after checking every byte against the manifest.
    pub async fn read(&self, file: &StoredFile) -> Result<RecordBatch> {
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(batch) = cache().get(&file.path).cloned() {
            return Ok(batch);
        }
        let fetch = async { Ok::<_, Error>(self.store.get(&self.location(&file.path)?).await?.bytes().await?) };
        let bytes = fetch.await.map_err(|error| unreadable(file, error.message))?;
        if digest(&bytes) != file.checksum {
            return Err(unreadable(file, ALTERED));
        }
        let batch = decode(bytes, file.rows).map_err(|error| unreadable(file, error.message))?;
        let mut cache = cache();
        if cache.values().chain([&batch]).map(RecordBatch::get_array_memory_size).sum::<usize>() > CACHE_BYTES {
            cache.clear();
        }
        cache.insert(file.path.clone(), batch.clone());
        Ok(batch)
    }

    /// Fails unless the file is there at its full length. For files too large to check whole on each read.
    pub async fn require(&self, file: &StoredFile) -> Result<()> {
        let found = self.store.head(&self.location(&file.path)?).await.map_err(|error| unreadable(file, error))?;
        if found.size == file.bytes {
            return Ok(());
        }
        Err(unreadable(file, format!("it has {} bytes, and {} were published", found.size, file.bytes)))
    }

    /// Reads every byte of a file, however large, and checks it against the manifest.
    pub async fn verify(&self, file: &StoredFile) -> Result<()> {
        self.stream(file, std::io::sink()).await
    }

    /// Puts a checked copy of a file in another lake.
    pub async fn copy(&self, file: &StoredFile, target: &Self) -> Result<()> {
        let draft = target.draft()?;
        self.stream(file, draft.file()).await?;
        target.place(draft, &file.path).await
    }

    async fn stream(&self, file: &StoredFile, mut out: impl Write) -> Result<()> {
        let found = self.store.get(&self.location(&file.path)?).await.map_err(|error| unreadable(file, error))?;
        let (mut chunks, mut hasher) = (found.into_stream(), Xxh3::new());
        while let Some(chunk) = chunks.try_next().await.map_err(|error| unreadable(file, error))? {
            hasher.update(&chunk);
            out.write_all(&chunk)?;
        }
        if format!("{:016x}", hasher.digest()) == file.checksum { Ok(()) } else { Err(unreadable(file, ALTERED)) }
    }

    pub(super) async fn write(&self, source: Source, batch: &RecordBatch, path: String) -> Result<StoredFile> {
        let draft = self.draft()?;
        let encode = || {
            let properties = WriterProperties::builder().set_compression(Compression::LZ4_RAW).build();
            let mut writer = ArrowWriter::try_new(draft.file(), batch.schema(), Some(properties))?;
            writer.write(batch)?;
            writer.close()
        };
        encode().context(|| format!("could not write {source} to the lake"))?;
        let file = self.keep(draft, batch.num_rows() as u64, rows::columns(batch), path).await?;
        Ok(StoredFile { dates: rows::dates(source, batch), ..file })
    }

    /// Makes a draft durable, and describes it for the manifest.
    pub(super) async fn keep(
        &self,
        draft: Draft,
        rows: u64,
        columns: rows::Columns,
        path: String,
    ) -> Result<StoredFile> {
        let (bytes, local) = (draft.file().metadata()?.len(), File::open(draft.path())?);
        let checksum = tokio::task::spawn_blocking(|| checksum(local));
        self.place(draft, &path).await?;
        Ok(StoredFile { path, bytes, checksum: checksum.await??, rows, dates: None, columns })
    }

    async fn place(&self, draft: Draft, path: &str) -> Result<()> {
        let place = async {
            if let Some(target) = self.url(path)?.to_file_path().ok().filter(|_| self.root.scheme() == "file") {
                return tokio::task::spawn_blocking(move || persist(draft, &target)).await?;
            }
            let mut upload = object_store::buffered::BufWriter::new(self.store.clone(), self.location(path)?);
            let mut local = tokio::io::BufReader::with_capacity(1 << 20, tokio::fs::File::open(draft.path()).await?);
            tokio::io::copy_buf(&mut local, &mut upload).await?;
            Ok(upload.shutdown().await?)
        };
        place.await.context(|| format!("could not write {path} to the lake"))
    }

    /// Whether this is a folder that holds files.
    pub fn has_local_files(&self) -> bool {
        let folder = self.root.to_file_path().ok().filter(|_| self.root.scheme() == "file");
        folder.is_some_and(|folder| folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()))
    }
}

fn persist(draft: Draft, target: &Path) -> Result<()> {
    let folder = target.parent().unwrap_or(target);
    let is_new = !folder.is_dir();
    std::fs::create_dir_all(folder)?;
    draft.file().sync_all()?;
    draft.0.persist(target)?;
    for folder in folder.ancestors().take(if is_new { 3 } else { 1 }) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

/// The same as [`digest`] of the file's bytes.
fn checksum(file: File) -> Result<String> {
    let (mut reader, mut hasher) = (BufReader::with_capacity(1 << 18, file), Xxh3::new());
    loop {
        let chunk = reader.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            return Ok(format!("{:016x}", hasher.digest()));
        }
        hasher.update(chunk);
        reader.consume(length);
    }
}

fn decode(bytes: Bytes, rows: u64) -> Result<RecordBatch> {
    let reader = ParquetRecordBatchReader::try_new(bytes, rows.max(1) as usize)?;
    let schema = reader.schema();
    Ok(arrow::compute::concat_batches(&schema, &reader.collect::<Result<Vec<_>, _>>()?)?)
}

pub(super) fn unreadable(file: &StoredFile, cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("the lake's file {} is missing or damaged: {cause}", file.path))
        .hint("`reckon verify` lists every such file; restore them from a backup")
}
