//! Numbers, dates, names and extra columns.

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::support::property_cases;

fn games(header: &str, separator: char, cells: &[&str]) -> String {
    let rows = cells
        .iter()
        .enumerate()
        .map(|(index, cell)| format!("{DAY}{separator}g{index}{separator}1{separator}\"{cell}\"\n"));
    format!("date{separator}game{separator}players{separator}{header}\n{}", rows.collect::<String>())
}

fn changes(dates: &[&str]) -> String {
    let rows = dates.iter().enumerate().map(|(index, date)| format!("#{index},{date},zuma,easier\n"));
    format!("change_id,date,game,summary\n{}", rows.collect::<String>())
}

#[tokio::test]
async fn figures_are_read_as_people_write_them() {
    let cells =
        ["1.2万", "3亿", "35.2%", "--", "1,234,567.5", "(5)", "¥12", "0:01:46", "１２．５", "−3", "NaN", "#DIV/0!"];
    let contents = read_file("", "games.csv", games("revenue", ',', &cells)).await;
    let expected = json!([12000.0, 3e8, 0.352, null, 1234567.5, -5.0, 12.0, 106.0, 12.5, -3.0, null, null]);
    assert_eq!(column(&contents, Source::Games, "revenue"), expected);
}

#[tokio::test]
async fn what_is_no_figure_is_refused() {
    for cell in ["inf", "1e400", "about 5", "1.2.3", "12,34,5", "1:46", "true", "#REF!", "."] {
        let contents = read_file("", "games.csv", games("revenue", ',', &["1.5", cell])).await;
        assert_eq!(faults(&contents), [("bad_value", Some(3))], "{cell}");
        assert_eq!(contents.problems[0].game.as_deref(), Some("g1"));
    }
}

#[tokio::test]
async fn a_mark_that_could_be_either_names_the_setting() {
    let file = games("revenue", ';', &["1,234", "17"]);
    let contents = read_file("", "games.csv", &file).await;
    assert_eq!(faults(&contents), [("ambiguous_number", Some(2))]);
    assert!(contents.problems[0].message.contains("`decimal`"));
    for (mark, value) in [(",", 1.234), (".", 1234.0)] {
        let contents = read_file(&format!("sources.games.decimal = '{mark}'"), "games.csv", &file).await;
        assert_eq!(column(&contents, Source::Games, "revenue"), json!([value, 17.0]));
    }
}

#[tokio::test]
async fn one_mistyped_comma_does_not_rescale_a_column() {
    let contents = read_file("", "games.csv", games("revenue", ',', &["1,234", "5,678", "1,23"])).await;
    assert_eq!(faults(&contents), [("bad_value", Some(4))]);
}

#[tokio::test]
async fn day_and_month_are_told_by_the_batch_or_the_setting_and_never_guessed() {
    for cell in ["3/1/2026", "1/3/2026"] {
        assert_eq!(
            column(&read_file("", "changes.csv", changes(&[cell])).await, Source::Changes, "date"),
            json!([DAY])
        );
    }
    let only_one_is_past = read_file("", "changes.csv", changes(&["2/9/2026"])).await;
    assert_eq!(column(&only_one_is_past, Source::Changes, "date"), json!(["2026-02-09"]));
    let contents = read_file("", "changes.csv", changes(&["3/4/2026"])).await;
    assert_eq!(faults(&contents), [("ambiguous_date", Some(2))]);
    assert!(contents.problems[0].message.contains("date_order"));
    let contents = read_file("sources.changes.date_order = 'dmy'", "changes.csv", changes(&["3/4/2026"])).await;
    assert_eq!(column(&contents, Source::Changes, "date"), json!(["2026-04-03"]));
}

#[tokio::test]
async fn a_moment_falls_on_the_workspaces_day() {
    let cells =
        ["2026-12-31T16:30Z", "2026-12-31 16:30:00", "2026-12-31T10:30:00.5-06:00", "2026年12月30日", "1798734600"];
    let contents = read_file("time_zone = 'Asia/Shanghai'", "changes.csv", changes(&cells)).await;
    let expected = json!(["2027-01-01", "2026-12-31", "2027-01-01", "2026-12-30", "2027-01-01"]);
    assert_eq!(column(&contents, Source::Changes, "date"), expected);
}

#[tokio::test]
async fn extra_columns_are_kept_and_ids_stay_text() {
    let file = "date,game,level,players,Store ID,Code,Crash Rate,Region,Checked On\n\
        2026-03-01,Zuma Deluxe,07,5,12,058875,1.5%,NA,2026-03-02\n2026-03-01,ZUMA,17.0,6,13,7,,EU,\n";
    let contents = read_file("games.zuma.aliases = ['zuma deluxe']", "levels.csv", file).await;
    let expected = json!([
        {"date": DAY, "game": "zuma", "level": "07", "players": 5, "store_id": "12", "code": "058875",
            "crash_rate": 0.015, "region": "NA", "checked_on": "2026-03-02"},
        {"date": DAY, "game": "zuma", "level": "17", "players": 6, "store_id": "13", "code": "7",
            "crash_rate": null, "region": "EU", "checked_on": null},
    ]);
    assert_eq!(Value::from(rows(&contents, Source::Levels)), expected);
}

#[tokio::test]
async fn a_metric_has_one_name_in_every_file() {
    let site = Site::with_config("[guardrails]\nARPU = 0.02");
    let experiments = "experiment,game,start_date,end_date,control,primary_metric,move\ne,zuma,2026-02-01,2026-03-01,none,Play Seconds,UP\n";
    site.write(&format!("inbox/{DAY}/experiments.csv"), experiments);
    site.write(&format!("inbox/{DAY}/ab_units.csv"), "experiment,variant,unit,playSeconds,Arpu\ne,none,1,5,2\n");
    let contents = read_day(&site.open().await, DAY).await;
    let experiment = &rows(&contents, Source::Experiments)[0];
    assert_eq!((&experiment["primary_metric"], &experiment["move"]), (&json!("play_seconds"), &json!("up")));
    assert!(contents.units.unwrap().summaries["e"].arms["none"].metrics.keys().eq(["ARPU", "play_seconds"]));
}

#[tokio::test]
async fn sums_and_conversions_become_a_mean_and_a_variance() {
    let file = "date,experiment,variant,metric,n,sum,Sum of squares,conversions\n\
        2026-03-01,e,a,rounds,3,6,14,\n2026-03-01,e,a,paid,4,,,1\n2026-03-01,e,b,paid,0,,,0\n\
        2026-03-01,e,a,huge,3,3000000006,3000000012000000014,\n";
    let contents = read_file("", "ab_snapshots.csv", file).await;
    assert_eq!(column(&contents, Source::AbSnapshots, "mean"), json!([2.0, 0.25, null, 1000000002.0]));
    assert_eq!(column(&contents, Source::AbSnapshots, "variance"), json!([1.0, 0.25, null, null]));
    let contents = read_file("", "ab_snapshots.csv", file.replace(",14,", ",11,").replace(",,,1", ",,,5")).await;
    assert_eq!(faults(&contents), [("impossible_row", Some(2)), ("impossible_row", Some(3))]);
}

proptest! {
    #![proptest_config(property_cases(8))]

    #[test]
    fn decimals_read_exactly_as_the_standard_library_reads_them(
        cells in prop::collection::vec("-?[0-9]{1,9}(\\.[0-9]{0,9})?|\\.[0-9]{1,8}", 300),
        with_commas: bool,
    ) {
        let expected: Value = cells.iter().map(|cell| cell.parse::<f64>().unwrap()).collect();
        let cells: Vec<String> = cells.iter().map(|cell| cell.replace('.', if with_commas { "," } else { "." })).collect();
        let file = games("revenue", ';', &cells.iter().map(String::as_str).collect::<Vec<_>>());
        let contents = tokio::runtime::Runtime::new().unwrap().block_on(read_file("", "games.csv", file));
        prop_assert_eq!(column(&contents, Source::Games, "revenue"), expected);
    }
}
