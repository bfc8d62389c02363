use crate::support::{Site, date};

#[tokio::test]
async fn a_night_without_data_has_a_report_that_says_it_is_waiting() {
    let site = Site::new();
    let workspace = site.open().await;
    let summary =
        reckon::report::write(&workspace, &workspace.ledger.state().await.unwrap(), date("2026-03-01")).await.unwrap();
    assert!(summary.text.starts_with("Waiting for the data"), "{}", summary.text);
}
