//! Where files come from: the inbox, path patterns and HTTP; and mappings and reshaping.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::json;

use super::*;

const GAMES: &str = "date,game,players\n2026-03-01,zuma,10\n";

async fn fingerprint(workspace: &Workspace) -> Option<String> {
    read::gather(workspace, date(DAY)).await.unwrap().map(|inbox| inbox.fingerprint)
}

#[tokio::test]
async fn a_day_is_awaited_until_data_comes_and_its_fingerprint_follows_the_bytes() {
    let site = Site::with_config("sources.experiments.path = 'experiments.csv'");
    site.write("experiments.csv", "a standing list");
    let (workspace, file) = (site.open().await, format!("inbox/{DAY}/games.csv"));
    assert_eq!(fingerprint(&workspace).await, None);
    for litter in [".DS_Store", "_SUCCESS", "games.csv.part", "~$games.xlsx", "README.md"] {
        site.write(&format!("inbox/{DAY}/{litter}"), "x");
    }
    assert_eq!(fingerprint(&workspace).await, None);
    site.write(&file, GAMES);
    let first = fingerprint(&workspace).await.unwrap();
    site.write(&file, GAMES.replace("10", "11"));
    assert_ne!(fingerprint(&workspace).await.unwrap(), first);
    site.write(&file, GAMES);
    assert_eq!(fingerprint(&workspace).await.unwrap(), first);
}

#[tokio::test]
async fn data_under_an_unknown_name_is_not_awaited_for_ever() {
    assert_eq!(faults(&read_file("", "daily.csv", GAMES).await), [("unknown_file", None)]);
}

#[tokio::test]
async fn a_file_written_to_after_it_was_found_is_not_read() {
    let site = Site::new();
    site.write(&format!("inbox/{DAY}/games.csv"), GAMES);
    let workspace = site.open().await;
    let inbox = read::gather(&workspace, date(DAY)).await.unwrap().unwrap();
    site.write(&format!("inbox/{DAY}/games.csv"), GAMES.repeat(2));
    assert_eq!(read::contents(&workspace, &inbox).await.unwrap_err().kind.exit_code(), 4);
}

#[tokio::test]
async fn a_pattern_finds_the_parts_of_a_day_under_the_users_own_names() {
    let site = Site::with_config(
        "[sources.games]\npath = 'out/{date:%Y/%m}/dau_{date:%d}*.csv'\nvalues.date = '{date}'\n\
        columns = { game = 'App', players = 'DAU', users = 'players' }",
    );
    site.write("out/2026/03/dau_01_ios.csv", "App,dau,players\nzuma,10,1\n");
    site.write("out/2026/03/dau_01_web.csv", "players,DAU,App\n2,20,tetris\n");
    site.write("out/2019/12/dau_31.csv", "");
    site.write("inbox/2024-02-29/levels.csv", "");
    let workspace = site.open().await;
    let contents = read_day(&workspace, DAY).await;
    let expected = json!([{"date": DAY, "game": "zuma", "players": 10, "users": 1}, {"date": DAY, "game": "tetris", "players": 20, "users": 2}]);
    assert_eq!(Value::from(rows(&contents, Source::Games)), expected);
    assert_eq!(contents.tables[&Source::Games].file.value(1), "dau_01_web.csv");
    let dates = read::dates(&workspace, date("2016-01-01"), date("2026-12-31")).await.unwrap();
    assert_eq!(dates, ["2019-12-31", "2024-02-29", DAY].map(date));
}

#[tokio::test]
async fn a_query_reshapes_a_file_and_its_faults_are_the_batchs() {
    let events =
        "Day,User ID,Minutes\n2026-03-01,007,1.5\n2026-03-01,7,2\n2026-03-01,7,1\n2026-03-02,8,1\nTotal,,5.5\n";
    let config = |sql| format!("[sources.games]\nvalues.game = 'zuma'\nsql = '{sql}'");
    let sql = "select day as date, count(distinct user_id) as players, sum(minutes) * 60 as play_seconds from file where day = $date group by 1";
    let contents = read_file(&config(sql), "games.csv", events).await;
    assert_eq!(
        rows(&contents, Source::Games),
        [json!({"date": DAY, "game": "zuma", "players": 2, "play_seconds": 270.0})]
    );
    for sql in ["select nothing from file", "create table t as select 1"] {
        let contents = read_file(&config(sql), "games.csv", events).await;
        assert_eq!(faults(&contents), [("reshape", None)]);
        assert!(contents.problems[0].advice.contains("day, user_id, minutes"));
    }
}

#[test]
fn senseless_settings_are_named() {
    for (setting, word) in [
        ("path = 'a/{day}.csv'", "{date}"),
        ("path = 'a/{date:%H}.csv'", "{date}"),
        ("url = 'https://me:secret@example.com/a'", "token_env"),
        ("encoding = 'klingon'", "gbk"),
        ("columns.DAU = 'players'", "name first"),
        ("values.gaem = 'zuma'", "not one of"),
    ] {
        let error = reckon::config::Config::parse(&format!("[sources.games]\n{setting}")).unwrap_err();
        assert!(error.to_string().contains(word), "{error}");
    }
}

type Requests = Arc<Mutex<Vec<(String, String)>>>;

/// A server on loopback that gives these statuses in turn, where 0 is silence; and the settings that name it.
async fn serve(statuses: &'static [u16]) -> (String, Requests) {
    let requests = Requests::default();
    let seen = requests.clone();
    let answer = move |uri: Uri, headers: HeaderMap| async move {
        let token = headers.get("authorization").map_or("", |value| value.to_str().unwrap()).to_owned();
        seen.lock().unwrap().push((uri.to_string(), token));
        let turn = seen.lock().unwrap().len().min(statuses.len()) - 1;
        match StatusCode::from_u16(statuses[turn]) {
            Ok(status) => (status, GAMES),
            Err(_) => std::future::pending().await,
        }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/games?key=hush&day={{date}}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(answer)).await });
    // Cargo sets this variable for tests, and a test cannot safely set one of its own.
    (
        format!("[sources.games]\nurl = '{url}'\ntoken_env = 'CARGO_PKG_NAME'\ntimeout_seconds = 1\nretries = 2"),
        requests,
    )
}

#[tokio::test]
async fn a_download_sends_its_token_and_outlasts_silence_and_overload() {
    let (config, requests) = serve(&[0, 503, 200]).await;
    let site = Site::with_config(&config);
    assert_eq!(column(&read_day(&site.open().await, DAY).await, Source::Games, "players"), json!([10]));
    assert_eq!(*requests.lock().unwrap(), vec![(format!("/games?key=hush&day={DAY}"), "Bearer reckon".to_owned()); 3]);
    assert_eq!(std::fs::read_dir(site.path(".reckon/downloads")).unwrap().count(), 0);
}

#[tokio::test]
async fn not_found_is_waiting_and_a_refused_token_is_final() {
    let (config, requests) = serve(&[404, 401]).await;
    let site = Site::with_config(&config);
    let workspace = site.open().await;
    assert_eq!(fingerprint(&workspace).await, None);
    let error = read::gather(&workspace, date(DAY)).await.unwrap_err().to_string();
    assert!(error.contains("401") && error.contains("token_env") && !error.contains("hush"), "{error}");
    assert_eq!(requests.lock().unwrap().len(), 2);
}
