//! Real exports, unedited, read by settings alone.

use super::*;
use crate::support::public_data;

async fn read_public(source: Source, file: &str, day: &str, settings: &str) -> Option<Vec<Value>> {
    let site = Site::with_config(&format!("[sources.{source}]\npath = {:?}\n{settings}", public_data(file)?));
    Some(rows(&read_day(&site.open().await, day).await, source))
}

fn total<'a>(rows: impl Iterator<Item = &'a Value>, column: &str) -> i64 {
    rows.map(|row| row[column].as_i64().unwrap()).sum()
}

#[tokio::test]
async fn candy_crush_loads_as_levels() {
    let settings = "values.game = 'candy'\nsql = '''select dt as date, level, count(distinct player_id) as players, \
        sum(num_attempts) as attempts, sum(num_success) as wins from file group by 1, 2'''";
    let Some(rows) = read_public(Source::Levels, "candy_crush/candy_crush.csv", "2014-01-07", settings).await else {
        return;
    };
    let totals =
        ["wins", "attempts", "players"].map(|name| total(rows.iter().filter(|row| row["level"] == "15"), name));
    assert_eq!((rows.len(), totals), (105, [1_157, 30_374, 3_373]));
}

#[tokio::test]
async fn analytics_exports_load_as_games() {
    let settings =
        |players| format!("values.game = 'upworthy'\ncolumns = {{ date = 'Day Index', players = '{players}' }}");
    let read = async |file, players| read_public(Source::Games, file, "2015-04-30", &settings(players)).await;
    let Some(views) = read("exports/google_analytics_pageviews.csv", "Pageviews").await else { return };
    assert_eq!(views.iter().map(|row| row["players"].as_i64()).max(), Some(Some(12_453_556)));
    let users = read("exports/google_analytics_users.csv", "Users").await.unwrap();
    assert_eq!((users.len(), &users[1]["date"], &users[1]["sessions"]), (850, &"2013-01-02".into(), &Value::Null));
    let first = ["players", "avg_session_duration", "bounce_rate"].map(|name| users[0][name].as_f64().unwrap());
    assert_eq!(first, [67_283.0, 106.0, 0.8]);
}

#[tokio::test]
async fn the_raw_asos_file_loads_as_snapshots() {
    let settings = "sql = '''
        with days as (
          select *, to_date(16801 + cast(ceil(time_since_start) as int)) as date from file
          qualify row_number() over (partition by experiment_id, variant_id, metric_id, ceil(time_since_start)
                                     order by time_since_start desc) = 1)
        select date, experiment_id as experiment, 'variant_' || variant_id as variant, 'metric_' || metric_id as metric,
               count_t as n, mean_t as mean, variance_t as variance from days
        union all
        select date, experiment_id, 'control', 'metric_' || metric_id, count_c, mean_c, variance_c from days
        qualify row_number() over (partition by experiment_id, metric_id, date order by variant_id) = 1'''";
    let file = "asos/asos_digital_experiments_dataset.csv";
    let Some(raw) = read_public(Source::AbSnapshots, file, "2026-01-02", settings).await else { return };
    let ours =
        read_public(Source::AbSnapshots, "asos/inbox/2026-01-02/ab_snapshots.csv", "2026-01-02", "").await.unwrap();
    let last = |rows: &[Value]| {
        let mut rows: Vec<&Value> = rows.iter().filter(|row| row["variant"] != "control").collect();
        rows.sort_by_key(|row| row["date"].as_str());
        let text = |row: &Value, names: [&str; 3]| names.map(|name| row[name].to_string());
        let pairs = rows
            .iter()
            .map(|row| (text(row, ["experiment", "variant", "metric"]), text(row, ["n", "mean", "variance"])));
        pairs.collect::<std::collections::BTreeMap<_, _>>()
    };
    assert_eq!((last(&raw).len(), last(&raw)), (396, last(&ours)));
    assert!(raw.iter().any(|row| row["experiment"] == "058875"));
}

#[tokio::test]
async fn the_csv_spectrum_cases_read_as_their_json_says() {
    let Some(folder) = public_data("csv_spectrum/json") else { return };
    let cases: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(cases.len(), 11);
    for case in cases {
        let expected: Vec<serde_json::Map<String, Value>> =
            serde_json::from_slice(&std::fs::read(&case).unwrap()).unwrap();
        let names: Vec<&String> = expected[0].keys().collect();
        let settings = format!("text_columns = {names:?}\nvalues = {{ date = '{DAY}', game = 'g', players = '1' }}");
        let file = format!("csv_spectrum/csvs/{}.csv", case.file_stem().unwrap().display());
        let found = read_public(Source::Games, &file, DAY, &settings).await.unwrap();
        let cells =
            |row: &Value| names.iter().map(|name| row[name].as_str().unwrap_or("").to_owned()).collect::<Vec<_>>();
        let expected: Vec<_> = expected.iter().map(|row| cells(&row.clone().into())).collect();
        assert_eq!(found.iter().map(cells).collect::<Vec<_>>(), expected, "{file}");
    }
}
