//! Reading users' files.

mod cells;
mod damaged;
mod init;
mod mutations;
mod places;
mod players;
mod public;
mod saved;

use std::io::Write;

use arrow::array::RecordBatch;
use reckon::domain::Source;
use reckon::intake::read::{self, Contents};
use reckon::workspace::Workspace;
use serde_json::Value;

use crate::support::{Site, date};

const DAY: &str = "2026-03-01";

async fn read_day(workspace: &Workspace, day: &str) -> Contents {
    let inbox = read::gather(workspace, date(day)).await.unwrap().expect("the day has files");
    read::contents(workspace, &inbox).await.unwrap()
}

/// One file in the day's folder, read under these settings.
async fn read_file(config: &str, name: &str, bytes: impl AsRef<[u8]>) -> Contents {
    let site = Site::with_config(config);
    site.write(&format!("inbox/{DAY}/{name}"), bytes);
    read_day(&site.open().await, DAY).await
}

fn json_rows(batch: &RecordBatch) -> Vec<Value> {
    reckon::catalog::Table { schema: batch.schema(), batches: vec![batch.clone()] }.deserialize().unwrap()
}

#[track_caller]
fn rows(contents: &Contents, source: Source) -> Vec<Value> {
    assert_eq!(contents.problems, []);
    json_rows(&contents.tables[&source].batch)
}

#[track_caller]
fn column(contents: &Contents, source: Source, name: &str) -> Value {
    rows(contents, source).iter().map(|row| row[name].clone()).collect()
}

/// Each problem's rule and line.
fn faults(contents: &Contents) -> Vec<(&str, Option<u64>)> {
    contents.problems.iter().map(|problem| (problem.rule.as_str(), problem.line)).collect()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Clean CSV with the types that Arrow infers for it.
fn batch(csv: &str) -> RecordBatch {
    let format = arrow::csv::reader::Format::default().with_header(true);
    let schema = format.infer_schema(csv.as_bytes(), None).unwrap().0.into();
    let builder = arrow::csv::ReaderBuilder::new(schema).with_format(format).with_batch_size(1 << 20);
    builder.build(csv.as_bytes()).unwrap().next().unwrap().unwrap()
}

fn parquet(csv: &str) -> Vec<u8> {
    let (batch, properties) = (batch(csv), parquet::file::properties::WriterProperties::builder());
    let properties = properties.set_max_row_group_row_count(Some(20_000)).build();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn json_lines(csv: &str) -> String {
    json_rows(&batch(csv)).iter().map(|row| format!("{row}\n")).collect()
}

/// A worksheet for each name and CSV text, with numbers and dates stored as such.
fn xlsx(sheets: &[(&str, &str)]) -> Vec<u8> {
    let (mut workbook, day) =
        (rust_xlsxwriter::Workbook::new(), rust_xlsxwriter::Format::new().set_num_format("d/m/yy"));
    for (name, csv) in sheets {
        let sheet = workbook.add_worksheet().set_name(*name).unwrap();
        for (row, line) in (0..).zip(csv.lines()) {
            for (column, cell) in (0..).zip(line.split(',')) {
                match (cell.parse::<f64>(), cell.parse::<reckon::domain::Date>()) {
                    (Ok(number), _) => sheet.write(row, column, number),
                    (_, Ok(it)) => {
                        sheet.write_with_format(row, column, (it - date("1899-12-30")).num_days() as f64, &day)
                    }
                    _ => sheet.write(row, column, cell),
                }
                .unwrap();
            }
        }
    }
    workbook.save_to_buffer().unwrap()
}
