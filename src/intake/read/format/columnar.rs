//! Parquet files and the results of queries. A row's line is its number.

use std::fs::File;
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};

use super::{Block, Column, Options, Piece, Sheet, guarded};
use crate::error::Context;
use crate::intake::read::faults::{Reading, Stop, unreadable};

const ROWS_IN_BLOCK: usize = 8192;
/// A larger row group is shared among threads.
const ROWS_IN_PIECE: usize = 1 << 20;

pub fn of_batches(schema: &Schema, batches: &[RecordBatch]) -> Sheet {
    let lines = batches.iter().scan(1, |next, batch| Some(std::mem::replace(next, *next + batch.num_rows() as u64)));
    let blocks = batches.iter().zip(lines).map(|(batch, line)| block(batch, line)).collect();
    Sheet::of_blocks(headers(schema), None, blocks)
}

pub fn open(path: &Path, options: &Options) -> Reading<Sheet> {
    let file = File::open(path).context(|| path.display())?;
    let metadata = guarded("Parquet", || ArrowReaderMetadata::load(&file, Default::default()).map_err(damaged))?;
    let (mut slices, mut line, mut bytes) = (Vec::new(), 1, 0u64);
    for (group, about) in metadata.metadata().row_groups().iter().enumerate() {
        let rows = usize::try_from(about.num_rows()).map_err(damaged)?;
        // Runs of one value take no room in the file, and some in memory.
        let cells = (rows as u64).saturating_mul(about.num_columns().max(1) as u64);
        bytes = bytes.saturating_add(about.total_byte_size().unsigned_abs().max(cells.saturating_mul(2)));
        options.limit.check(bytes)?;
        for offset in (0..rows).step_by(ROWS_IN_PIECE) {
            let rows = ROWS_IN_PIECE.min(rows - offset);
            slices.push(Slice { path: path.to_owned(), metadata: metadata.clone(), group, offset, rows, line });
            line += rows as u64;
        }
    }
    if i64::try_from(line - 1) != Ok(metadata.metadata().file_metadata().num_rows()) {
        return Err(damaged("its row groups do not add up to its rows"));
    }
    let pieces = Box::new(slices.into_iter().map(|slice| guarded("Parquet", || slice.piece())));
    Ok(Sheet { pieces, ..Sheet::of_blocks(headers(metadata.schema()), None, Vec::new()) })
}

/// Some rows of one row group.
struct Slice {
    path: PathBuf,
    metadata: ArrowReaderMetadata,
    group: usize,
    offset: usize,
    rows: usize,
    line: u64,
}

impl Slice {
    fn piece(self) -> Reading<Piece> {
        // A handle of its own, since clones of one share a position.
        let file = File::open(&self.path).context(|| self.path.display())?;
        let mut reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata)
            .with_row_groups(vec![self.group])
            .with_offset(self.offset)
            .with_limit(self.rows)
            .with_batch_size(ROWS_IN_BLOCK)
            .build()
            .map_err(damaged)?;
        let (mut line, end) = (self.line, self.line + self.rows as u64);
        Ok(Box::new(std::iter::from_fn(move || {
            let next = || {
                let batch = reader.next().ok_or_else(|| damaged("it has fewer rows than it says"))?.map_err(damaged)?;
                Ok(block(&batch, line))
            };
            let block = (line < end).then(|| guarded("Parquet", next))?;
            line = block.as_ref().map_or(end, |block| line + block.lines.len() as u64);
            Some(block)
        })))
    }
}

fn headers(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(|field| field.name().clone()).collect()
}

fn block(batch: &RecordBatch, line: u64) -> Block {
    let lines = (line..).take(batch.num_rows()).collect();
    Block { columns: batch.columns().iter().map(Column::of_array).collect(), lines, odd: Vec::new() }
}

fn damaged(cause: impl std::fmt::Display) -> Stop {
    unreadable("Parquet", cause)
}
