//! The Parquet file of a night's players. Threads encode row groups, and one at a time appends them.

use std::fs::File;
use std::io::{BufWriter, Seek};
use std::sync::Arc;
use std::thread::JoinHandle;

use arrow::datatypes::{Field, Schema};
use bytes::Bytes;
use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, SchemaDescPtr};

use super::pages;
use super::slab::{Slab, Text};
use crate::error::{Context, Error, Result};
use crate::lake::rows::Columns;

/// The disk is asked to catch up each time this much has been written, so that publishing has little to wait for.
const SYNC_BYTES: usize = 16 << 20;
const FAILURE: &str = "could not write ab_units to the lake";

pub struct Store<'a> {
    file: &'a File,
    writer: SerializedFileWriter<BufWriter<&'a File>>,
    schema: SchemaDescPtr,
    synced_bytes: usize,
    syncing: Option<JoinHandle<std::io::Result<()>>>,
}

pub struct RowGroup(Vec<(Bytes, ColumnCloseResult)>);

impl<'a> Store<'a> {
    /// Starts the file afresh.
    pub fn create(mut file: &'a File, columns: &Columns) -> Result<Self> {
        let fields = columns.iter().map(|(name, kind)| Field::new(name, kind.data_type(), true));
        let schema = Arc::new(ArrowSchemaConverter::new().convert(&Schema::new(fields.collect::<Vec<_>>()))?);
        file.set_len(0).and_then(|()| file.rewind()).context(|| FAILURE)?;
        let properties =
            WriterProperties::builder().set_statistics_enabled(EnabledStatistics::None).set_offset_index_disabled(true);
        let out = BufWriter::with_capacity(1 << 18, file);
        let writer = SerializedFileWriter::new(out, schema.root_schema_ptr(), properties.build().into())?;
        Ok(Self { file, writer, schema, synced_bytes: 0, syncing: None })
    }

    pub fn schema(&self) -> SchemaDescPtr {
        self.schema.clone()
    }

    pub fn append(&mut self, groups: Vec<RowGroup>) -> Result<()> {
        for RowGroup(columns) in groups {
            let mut group = self.writer.next_row_group().context(|| FAILURE)?;
            columns
                .into_iter()
                .try_for_each(|(bytes, about)| group.append_column(&bytes, about))
                .context(|| FAILURE)?;
            group.close().context(|| FAILURE)?;
        }
        let is_due = self.writer.bytes_written() >= self.synced_bytes + SYNC_BYTES;
        if is_due && self.syncing.as_ref().is_none_or(JoinHandle::is_finished) {
            self.await_sync()?;
            let file = self.file.try_clone().context(|| FAILURE)?;
            (self.synced_bytes, self.syncing) =
                (self.writer.bytes_written(), Some(std::thread::spawn(move || file.sync_data())));
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.writer.finish().context(|| FAILURE)?;
        self.writer.flush().context(|| FAILURE)?;
        self.await_sync()
    }

    /// The system reports a failed write only once, so the result must not be lost.
    fn await_sync(&mut self) -> Result<()> {
        let Some(syncing) = self.syncing.take() else { return Ok(()) };
        syncing.join().map_err(|_| Error::failed(FAILURE))?.context(|| FAILURE)
    }
}

impl RowGroup {
    pub fn of(slab: &Slab, schema: &SchemaDescPtr) -> Result<Self> {
        let keys =
            [pages::of_labels(&slab.keys.experiments), pages::of_labels(&slab.keys.variants), slab.units.pages()];
        let texts = slab.texts.iter().map(|text| match text {
            Text::Segment(labels) => pages::of_labels(labels),
            Text::Free(strings) => strings.pages(),
        });
        let columns = keys.into_iter().chain(slab.numbers.iter().map(|values| pages::of_numbers(values))).chain(texts);
        let chunks = columns.zip(schema.columns()).map(|(pages, column)| chunk(pages, column.clone(), slab.rows()));
        chunks.collect::<Result<_>>().map(Self)
    }
}

/// A data page, after its dictionary if it has one.
fn chunk(pages: Vec<Page>, column: ColumnDescPtr, rows: usize) -> Result<(Bytes, ColumnCloseResult)> {
    let size: usize = pages.iter().map(|page| page.buffer().len() + 64).sum();
    let (mut out, has_dictionary) = (TrackedWrite::new(Vec::with_capacity(size)), pages.len() > 1);
    let encodings = pages.iter().map(Page::encoding).chain([Encoding::RLE]).collect();
    let mut data_offset = 0;
    for page in pages {
        let size = page.buffer().len();
        data_offset = SerializedPageWriter::new(&mut out).write_page(CompressedPage::new(page, size))?.offset;
    }
    let bytes = out.into_inner()?;
    let metadata = ColumnChunkMetaData::builder(column)
        .set_encodings(encodings)
        .set_num_values(rows as i64)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(bytes.len() as i64)
        .set_dictionary_page_offset(has_dictionary.then_some(0))
        .set_data_page_offset(data_offset as i64)
        .build()?;
    let (bytes_written, rows_written) = (bytes.len() as u64, rows as u64);
    let about = ColumnCloseResult {
        bytes_written,
        rows_written,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    Ok((bytes.into(), about))
}
