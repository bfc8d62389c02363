//! Files that must be refused, each for its own cause and at its own line.

use super::*;

const SOUND: &str = "date,game,players,note\n2026-03-01,a,10,x\n2026-03-01,b,20,y\n2026-03-01,c,30,z\n";

#[tokio::test]
async fn each_fault_is_named_with_its_line() {
    let half = |bytes: Vec<u8>| bytes[..bytes.len() / 2].to_vec();
    let edit = |from, to| SOUND.replace(from, to).into_bytes();
    let cases: Vec<(Vec<u8>, &str, Option<u64>)> = vec![
        (edit(",y", ",5\" wide"), "stray_quote", Some(3)),
        (edit(",y", ",\"y"), "stray_quote", Some(3)),
        (SOUND.replace(",x", ",\"x").replace(",y", ",y\"").into(), "stray_quote", Some(2)),
        (SOUND.replace(",x", ",x\"").replace(",z", ",z\"").into(), "stray_quote", Some(2)),
        (edit("note", "\"note"), "stray_quote", Some(1)),
        (edit(",20,", ",1,020,"), "ragged_row", Some(3)),
        (edit(",20,y", ",1,020,"), "ragged_row", Some(3)),
        (edit(",20,y", ""), "ragged_row", Some(3)),
        (edit("0,z\n", ""), "cut_off", Some(4)),
        (edit("players", "people"), "missing_column", Some(1)),
        (edit("note", "Players"), "duplicate_column", Some(1)),
        (edit("players", "玩家数（万）"), "ambiguous_number", Some(1)),
        (edit("players", "Players (in thousands)"), "ambiguous_number", Some(1)),
        (b"date,game,players,Play seconds (min)\n2026-03-01,a,10,5\n".into(), "ambiguous_number", Some(1)),
        (edit(",20,", ",,"), "missing_value", Some(3)),
        (edit(",b,", ",,"), "missing_value", Some(3)),
        (edit(",20,", ",20.5,"), "bad_value", Some(3)),
        (edit("03-01,b", "02-30,b"), "bad_value", Some(3)),
        (edit(",b,", ",A,"), "two_spellings", Some(3)),
        (format!("{SOUND}Total,,90,\n").into(), "totals_row", Some(5)),
        (format!("{SOUND}Total,,50,\n").into(), "totals_row", Some(5)),
        (format!("2026-03-01,d,5,w\n{SOUND}").into(), "misplaced_header", Some(2)),
        (format!("{SOUND}\nOne more\n2026-03-01,d,5,w\n").into(), "ragged_row", Some(6)),
        (Vec::new(), "empty_file", None),
        (b"<!doctype html><p>Sign in</p>".into(), "unreadable", None),
        (half(gzip(SOUND)), "cut_off", None),
        (half(parquet(SOUND)), "unreadable", None),
        (half(xlsx(&[("a", SOUND)])), "unreadable", None),
        (xlsx(&[("a", SOUND), ("b", SOUND)]), "ambiguous_sheet", None),
        (half(json_lines(SOUND).into()), "cut_off", Some(2)),
        (format!("{SOUND}2026-03-01,d,5,{}\n", "w".repeat(2 << 20)).into(), "too_large", Some(5)),
        (
            format!("date,game,players{}\n", (0..2000).map(|n| format!(",c{n}")).collect::<String>()).into(),
            "too_large",
            None,
        ),
    ];
    let site = Site::new();
    let workspace = site.open().await;
    for (index, (bytes, rule, line)) in cases.into_iter().enumerate() {
        site.write(&format!("inbox/{DAY}/games.csv"), bytes);
        let contents = read_day(&workspace, DAY).await;
        assert_eq!(faults(&contents), [(rule, line)], "case {index}: {:?}", contents.problems);
        let problem = &contents.problems[0];
        assert_eq!((problem.source, problem.file.as_deref()), (Some(Source::Games), Some("games.csv")));
        assert!(!problem.advice.is_empty());
    }
}

#[tokio::test]
async fn the_faults_of_all_files_come_together() {
    let site = Site::new();
    site.write(&format!("inbox/{DAY}/games.csv"), SOUND.replace("0,", "x,").replace("03-01,c", "soon,c"));
    site.write(&format!("inbox/{DAY}/levels.csv"), SOUND);
    site.write(&format!("inbox/{DAY}/levels.tsv"), SOUND);
    let contents = read_day(&site.open().await, DAY).await;
    let expected = [("two_files", None), ("bad_value", Some(2)), ("bad_value", Some(4)), ("missing_column", Some(1))];
    assert_eq!(faults(&contents), expected);
    assert_eq!((contents.problems[1].rows, contents.problems[1].samples.len()), (3, 3));
}

#[tokio::test]
async fn a_file_past_the_limit_is_refused_however_well_it_compresses() {
    let large = format!("{SOUND}{}", "2026-03-01,a,10,x\n".repeat(70_000));
    for bytes in [gzip(&large), large.into()] {
        let contents = read_file("limits.file_mb = 1", "games.csv", bytes).await;
        assert_eq!(faults(&contents), [("too_large", None)]);
        assert!(contents.problems[0].message.contains("limits.file_mb"));
    }
}

#[tokio::test]
async fn only_plain_text_with_no_last_line_end_is_open_ended() {
    let (site, open) = (Site::new(), SOUND.trim_end());
    let workspace = site.open().await;
    for (bytes, is_open) in [(open.into(), true), (SOUND.into(), false), (gzip(open), false), (parquet(open), false)] {
        site.write(&format!("inbox/{DAY}/games.csv"), bytes);
        let inbox = read::gather(&workspace, date(DAY)).await.unwrap().unwrap();
        assert_eq!(inbox.open_ended.contains("games.csv"), is_open);
    }
}

#[tokio::test]
async fn a_header_alone_is_an_empty_table() {
    assert!(rows(&read_file("", "games.csv", "date,game,players").await, Source::Games).is_empty());
}
