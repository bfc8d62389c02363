use serde_json::json;

use super::{write_experiment, write_small_batch};
use crate::support::{Site, date};

#[test]
fn a_backfill_passes_over_a_refused_day_settles_its_range_and_tells_nobody() {
    let site = Site::new();
    for day in ["2026-02-10", "2026-02-12", "2026-02-20"] {
        write_small_batch(&site, date(day));
        write_experiment(&site, date(day), day, "zuma");
    }
    site.write("inbox/2026-02-11/games.csv", "date,game,players\n2026-02-11,zuma,many\n");
    let range = ["backfill", "--from", "2026-02-01", "--to", "2026-02-15"];

    site.run(&[&range[..], &["--dry-run"]].concat()).exits(3).says("Would publish 2 batches and refuse 1");
    assert!(site.sql("select * from tasks").is_empty());

    site.run(&range).exits(3).says("games.csv:2").says("2 experiments");
    assert_eq!(
        site.sql("select experiment from settlements order by 1"),
        ["2026-02-10", "2026-02-12"].map(|id| json!({ "experiment": id }))
    );
    assert_eq!(site.sql("select status from memories where layer = 'lesson'"), [json!({ "status": "active" })]);
    assert!(site.sql("select event from notices union all select id from proposals").is_empty());

    write_small_batch(&site, date("2026-02-11"));
    site.run(&range).ok().says("Published 1 batch and refused 0; 2 already published");
    site.run(&["backfill", "--from", "2026-02-15", "--to", "2026-02-01"]).exits(2);
}
