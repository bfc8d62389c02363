//! One day, saved in the ways that people and their tools save it.

use super::*;

const HEADER: &str = "date,game,players,new_players,revenue";
const BODY: &str = "2026-02-28,zuma,12000,340,1234.5\n2026-03-01,zuma,11500,,987.25\n2026-03-01,祖玛传奇,870,12,0\n";

fn clean() -> String {
    format!("{HEADER}\n{BODY}")
}

fn each_line(change: impl Fn(&str) -> String) -> String {
    clean().lines().map(|line| change(line) + "\n").collect()
}

fn dates(last_of_february: &str, first_of_march: &str) -> String {
    clean().replace("2026-02-28", last_of_february).replace("2026-03-01", first_of_march)
}

fn text_ways() -> Vec<(&'static str, String)> {
    let (clean, semicolons) = (clean(), clean().replace(',', ";"));
    vec![
        ("a byte-order mark", format!("\u{feff}{clean}")),
        ("CRLF", clean.replace('\n', "\r\n")),
        ("CR", clean.replace('\n', "\r")),
        ("no last line end", clean.trim_end().into()),
        ("tabs", clean.replace(',', "\t")),
        ("bars", clean.replace(',', "|")),
        ("semicolons", semicolons.clone()),
        ("decimal commas", semicolons.replace('.', ",")),
        ("thousands points", semicolons.replace('.', ",").replace("12000", "12.000").replace("1234,", "1.234,")),
        ("thousands spaces", semicolons.replace('.', ",").replace("12000", "12\u{a0}000")),
        ("thousands commas", clean.replace("12000", "\"12,000\"").replace("1234.5", "\"$1,234.50\"")),
        ("a sep line", format!("sep=;\n{semicolons}")),
        ("every cell quoted", each_line(|line| format!("\"{}\"", line.replace(',', "\",\"")))),
        ("spaces after commas", clean.replace(',', ", ")),
        ("a separator ending each line", each_line(|line| format!("{line},"))),
        ("columns reversed", each_line(|line| line.rsplit(',').collect::<Vec<_>>().join(","))),
        ("other case and spacing", format!("Date, GAME ,Players,New Players,Revenue (USD)\n{BODY}")),
        ("camel case", format!("date,game,players,newPlayers,revenue\n{BODY}")),
        ("Chinese headers", format!("日期,游戏,玩家数,新增用户,收入\n{BODY}")),
        ("a title", format!("The 5\" daily report\nExported,2026-03-02\n\n{clean}")),
        ("comments", format!("# export, v2\n{HEADER}\n# first\n{BODY}# end, at last\n")),
        ("a header written as a comment", format!("# {clean}")),
        ("blank rows", clean.replace('\n', "\n\n,,,,\n  \n")),
        ("a totals row", format!("{clean}Total,,24370,352,2221.75\n")),
        ("a totals row first", format!("{HEADER}\n合计,--,24370,352,2221.75\n{BODY}")),
        ("a total with no label", format!("{clean},,24370,352,2221.75\n")),
        ("a total for one day", format!("{clean}2026-03-01,Total,12370,12,987.25\n")),
        ("a total of distinct players", format!("{clean}Total,,15000,352,2221.75\n")),
        ("a footnote", format!("{clean}\nFigures may be revised\n")),
        ("other tables around it", format!("country,sessions\nDE,5\n\n{clean}\nBy device\ndevice,share\nphone,0.9\n")),
        ("the header repeated", clean.replacen("2026-03-01", &format!("{HEADER}\n2026-03-01"), 1)),
        ("counts as floats", clean.replace("12000", "12000.0").replace("870", "8.7e2")),
        ("万", clean.replace("12000", "1.2万").replace("11500", "1.15万")),
        ("N/A", clean.replace(",,", ",N/A,")),
        ("dashes", clean.replace(",,", ",--,")),
        ("month first", dates("2/28/26", "3/1/26")),
        ("day first", dates("28/02/2026", "01/03/2026")),
        ("dotted dates", dates("28.02.2026", "01.03.2026")),
        ("compact dates", dates("20260228", "20260301")),
        ("Chinese dates", dates("2026年2月28日", "2026年3月1日")),
        ("month names", dates("28 Feb 2026", "\"Sunday, March 1st, 2026\"")),
        ("serial dates", dates("46081", "46082")),
        ("midnights", dates("2026-02-28 00:00:00", "2026-03-01T00:00:00Z")),
    ]
}

#[tokio::test]
async fn every_ordinary_way_of_saving_a_day_gives_the_same_rows() {
    let clean = clean();
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", clean.replace(',', "\t")).encode_utf16().flat_map(order).collect()
    };
    let mut ways: Vec<(&str, &str, Vec<u8>)> = vec![
        ("UTF-16 LE", "games.txt", utf16(u16::to_le_bytes)),
        ("UTF-16 BE", "games.tsv", utf16(u16::to_be_bytes)),
        ("GBK", "games.csv", encoding_rs::GBK.encode(&format!("日期,游戏,玩家数,新增用户,收入\n{BODY}")).0.into()),
        ("gzip", "games.csv.gz", gzip(&clean)),
        ("capitals in the name", "Games.CSV", clean.clone().into()),
        ("Parquet", "games.parquet", parquet(&clean)),
        ("JSON Lines", "games.jsonl", json_lines(&clean).replace("\"new_players\":null,", "").into()),
        ("Python's NaN", "games.jsonl", json_lines(&clean).replace(":null", ": NaN").into()),
        ("a JSON array", "games.json", serde_json::to_vec_pretty(&json_rows(&batch(&clean))).unwrap()),
        ("xlsx", "games.xlsx", xlsx(&[("Notes", "Read me"), ("Data", &format!("Daily report\n\n{clean}"))])),
    ];
    ways.extend(text_ways().into_iter().map(|(way, text)| (way, "games.csv", text.into())));
    let expected = serde_json::json!([
        {"date": "2026-02-28", "game": "zuma", "players": 12000, "new_players": 340, "revenue": 1234.5},
        {"date": "2026-03-01", "game": "zuma", "players": 11500, "new_players": null, "revenue": 987.25},
        {"date": "2026-03-01", "game": "祖玛传奇", "players": 870, "new_players": 12, "revenue": 0.0},
    ]);
    let site = Site::new();
    let (workspace, mut wrong) = (site.open().await, Vec::new());
    for (way, name, bytes) in ways {
        let name = format!("inbox/{DAY}/{name}");
        site.write(&name, bytes);
        let contents = read_day(&workspace, DAY).await;
        if !contents.problems.is_empty() || Value::from(rows(&contents, Source::Games)) != expected {
            wrong.push(format!(
                "{way}: {:?} {:?}",
                contents.problems,
                contents.tables.values().map(|rows| json_rows(&rows.batch)).collect::<Vec<_>>()
            ));
        }
        std::fs::remove_file(site.path(&name)).unwrap();
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
async fn rows_keep_their_lines_across_chunks_blank_rows_and_line_breaks_in_cells() {
    let row = |index: usize| format!("c{index},2026-03-01,zuma,\"one, \"\"two\"\"\r\nthree\"\r\n\r\n");
    let text = format!("Changes\r\nchange_id,date,game,summary\r\n{}", (0..12_000).map(row).collect::<String>());
    let contents = read_file("", "changes.csv", text).await;
    assert_eq!(column(&contents, Source::Changes, "summary"), Value::from(vec!["one, \"two\"\r\nthree"; 12_000]));
    assert!(contents.tables[&Source::Changes].line.values().iter().copied().eq((3..).step_by(3).take(12_000)));
}
