//! A sound day, broken in every way that the gate refuses.

use super::files::{Files, Gate, day, judge, rules};

const EXPERIMENTS: &str = "experiment,game,start_date,end_date,control,primary_metric,split,move
    e1,zuma,2026-02-20,2026-03-05,a,retention,a:50|b:50,up";
const SNAPSHOTS: &str = "date,experiment,variant,metric,n,mean,variance
    2026-03-01,e1,a,retention,1000,0.4,0.24
    2026-03-01,e1,b,retention,1000,0.41,0.2419";

fn sound() -> Files {
    Files::sound(0..=0)
        .with("experiments", EXPERIMENTS)
        .with("ab_snapshots", SNAPSHOTS)
        .with("changes", "change_id,date,game,summary,move\nc1,2026-03-01,zuma,New icon,up")
}

/// Yesterday's file under today's date.
fn stale(source: &'static str) -> String {
    Files::sound(-1..=-1).map(source, "", "date", |_| day(0).to_string()).csv(source)
}

/// Each way to break the day, with what the refusal must say.
fn broken_days() -> Vec<(Files, &'static str)> {
    let repeat = |lines: &mut Vec<Vec<String>>| lines.push(lines[1].clone());
    let stale_zuma: Vec<String> = stale("games").lines().last().unwrap().split(',').map(String::from).collect();
    vec![
        (sound().set("games", 3, "players", "many"), "games.csv:3"),
        (sound().set("games", 2, "date", "someday"), "games.csv:2"),
        (sound().set("levels", 5, "level", "\"4"), "levels.csv:5"),
        (sound().set("games", 4, "players", ""), "games.csv:4"),
        (sound().set("experiments", 2, "split", "half"), "\"half\" is not a split"),
        (sound().set("changes", 2, "move", "sideways"), "must be up or down"),
        (sound().without("levels"), "the levels report is missing"),
        (sound().drop_column("games", "players"), "players"),
        (sound().drop_column("games", "revenue"), "the column revenue is missing"),
        (sound().map("games", "", "revenue", |_| String::new()), "the column revenue has no values"),
        (sound().drop_game("tetra"), "no row for \"tetra\", which reported on 2026-02-28"),
        (
            sound().lines("games", repeat),
            "games.csv:5  duplicate key date=2026-03-01, game=bubble, first seen at line 2",
        ),
        (sound().lines("changes", repeat), "duplicate key change_id=c1"),
        (sound().lines("ab_snapshots", repeat), "ab_snapshots.csv:4  duplicate key"),
        (sound().with("ab_units", "experiment,variant,unit,x\ne1,a,u1,1\ne1,a,u1,2\ne1,b,u2,1"), "ab_units.csv"),
        (sound().set("games", 2, "ad_views", -5), "games.csv:2  ad_views (-5) is negative"),
        (sound().set("ab_snapshots", 3, "variance", -0.2), "ab_snapshots.csv:3  variance (-0.2) is negative"),
        (sound().set("ab_snapshots", 2, "n", -1), "n (-1) is negative"),
        (sound().set("games", 2, "prior_players", 100), "is more than prior_players (100)"),
        (sound().set("levels", 9, "cleared", 9000), "levels.csv:9  cleared (9000) is more than players"),
        (sound().set("levels", 9, "attempts", 10), "is more than attempts (10)"),
        (sound().set("placements", 2, "impressions", 7), "is more than impressions (7)"),
        (sound().set("experiments", 2, "end_date", "2026-01-01"), "is before start_date"),
        (sound().set("changes", 2, "date", "2026-03-02"), "changes.csv:2  dated 2026-03-02, which is after"),
        (Files::sound(0..=1), "games.csv:5  dated 2026-03-02"),
        (sound().with("games", &Files::sound(-1..=-1).csv("games")), "no rows for 2026-03-01"),
        (sound().lines("levels", |lines| lines.truncate(1)), "levels.csv  no rows for 2026-03-01"),
        (sound().drop_rows("placements", "share"), "placements do not reconcile with games"),
        (sound().scale("placements", "zuma", "players", 1.1), "placements.csv:8  placements do not reconcile"),
        (sound().set("levels", 2, "players", 50_000), "levels.csv:2  levels do not reconcile with games"),
        (sound().lines("levels", |lines| lines.truncate(21)), "the file looks cut off"),
        (sound().lines("levels", |lines| lines.truncate(23)), "\"zuma\" has no row for 2 levels"),
        (sound().scale("games", "zuma", "players", 100.0), "players seems to have changed its unit"),
        (Files::sound(0..=0).traffic("zuma", 1000.0), "players seems to have changed its unit"),
        (sound().lines("levels", |lines| lines.last_mut().unwrap().truncate(4)), "levels.csv:25"),
        (sound().with("levels", &stale("levels")), "every figure is the same as on 2026-02-28"),
        (sound().lines("games", |lines| lines[3] = stale_zuma), "every figure for \"zuma\" is the same"),
        (sound().scale("games", "", "revenue", 0.0), "revenue went to all zeros"),
        (sound().scale("levels", "zuma", "cleared", 0.0), "cleared went to all zeros: \"zuma\""),
        (sound().scale("games", "", "play_seconds", 1000.0), "play_seconds seems to have changed its unit"),
        (sound().scale("games", "zuma", "play_seconds", 1.0 / 60.0), "play_seconds seems to have changed its unit"),
        (sound().scale("games", "", "revenue", 7.2), "revenue seems to have changed its unit"),
        (Files::sound(-9..=0).scale("games", "", "revenue", 100.0), "revenue seems to have changed its unit"),
        (
            Files::sound(-2..=0).scale("games", "2026-02-27", "ad_views", 0.0),
            "ad_views went to all zeros on 2026-02-27",
        ),
    ]
}

#[tokio::test]
async fn each_broken_day_exits_3_names_its_cause_publishes_nothing_and_leaves_a_report() {
    let gate = Gate::with_history("").await;
    let (site, published) = (&gate.site, gate.workspace.ledger.state().await.unwrap().live_files().await.unwrap());
    let refuses = async |cause: &str| {
        site.run(&["nightly"]).exits(3).says("batch 2026-03-01 refused").says(cause);
        assert_eq!(gate.workspace.ledger.state().await.unwrap().live_files().await.unwrap(), published, "{cause}");
        for report in ["reports/2026-03-01.md", "reports/2026-03-01.html"] {
            assert!(site.read(report).to_lowercase().contains("refused"), "{cause}");
            std::fs::remove_file(site.path(report)).unwrap();
        }
    };
    for (files, cause) in broken_days() {
        files.write(site, 0);
        refuses(cause).await;
    }

    sound().write(site, 0);
    for (file, sql, cause) in [
        ("queries/reports/mine.sql", "select nonsense from games", "[core_report]"),
        ("queries/checks/mine.sql", "select from where", "[check_failed]"),
        ("queries/checks/mine.sql", "select * from games where game = 'zuma'", "games.csv:4  fails the check mine"),
    ] {
        site.write(file, sql);
        refuses(cause).await;
        std::fs::remove_file(site.path(file)).unwrap();
    }
    site.run(&["nightly"]).ok();
}

#[tokio::test]
async fn all_failures_come_together_with_file_line_samples_and_advice() {
    let gate = Gate::with_history("").await;
    let files = sound().scale("levels", "3", "cleared", 2.0).drop_rows("games", "zuma").set(
        "placements",
        2,
        "impressions",
        "x",
    );
    let problems = gate.refuses(0, files.scale("games", "", "ad_views", 0.0)).await;
    assert_eq!(problems.len(), 4, "{problems:#?}");
    assert!(problems.iter().all(|problem| problem.file.is_some() && !problem.advice.is_empty()));
    let impossible = problems.iter().find(|problem| problem.rule == "impossible_row").unwrap();
    assert_eq!((impossible.line, impossible.rows, impossible.samples.len()), (Some(4), 3, 3));
}

#[tokio::test]
async fn a_first_batch_is_judged_against_the_history_it_brings() {
    let gate = Gate::new("").await;
    let last_day = Files::sound(-34..=0).scale("games", "2026-03-01", "revenue", 100.0);
    let files = last_day.lines("levels", |lines| lines.truncate(lines.len() - 8));
    assert_eq!(rules(&gate.refuses(0, files).await), ["missing_game", "unit_change"]);
}

#[tokio::test]
async fn a_copy_is_refused_after_one_day_of_history_and_for_as_long_as_it_is_stuck() {
    let gate = Gate::new("").await;
    let first = Files::sound(0..=0).only("games");
    gate.passes(0, first.clone()).await;
    for offset in 1..=2 {
        let copy = first.clone().map("games", "", "date", |_| day(offset).to_string());
        assert_eq!(rules(&gate.refuses(offset, copy).await), ["copied_day"]);
    }
}

#[tokio::test]
async fn one_earlier_day_of_round_figures_shows_a_copy_and_a_count_gone_to_zero() {
    let gate = Gate::new("").await;
    let files = |offset, retained| {
        let date = day(offset);
        let csv = format!("date,game,players,retained\n{date},tetra,1000,400\n{date},zuma,300,{retained}");
        Files::default().with("games", &csv)
    };
    gate.passes(0, files(0, 120)).await;
    assert_eq!(rules(&gate.refuses(1, files(1, 120)).await), ["copied_day"]);
    assert_eq!(rules(&gate.refuses(1, files(1, 0)).await), ["all_zeros"]);
}

#[tokio::test]
async fn a_small_games_smooth_revenue_may_not_turn_to_cents_or_to_zero() {
    let gate = Gate::new("").await;
    let small = |days| Files::sound(days).only("games").traffic("bubble", 0.02);
    gate.passes(-1, small(-14..=-1)).await;
    for (factor, rule) in [(100.0, "unit_change"), (0.0, "all_zeros")] {
        assert_eq!(rules(&gate.refuses(0, small(0..=0).scale("games", "bubble", "revenue", factor)).await), [rule]);
    }
}

#[tokio::test]
async fn a_file_cut_inside_its_last_cell_is_refused_and_one_that_only_lacks_its_line_end_is_not() {
    let (gate, files) = (Gate::with_history("").await, Files::sound(0..=0));
    for (source, lost, expected) in [
        ("levels", 2, &["cut_off"][..]),
        ("levels", 3, &["cut_off"]),
        ("placements", 2, &["cut_off", "impossible_row"]),
        ("levels", 1, &[]),
    ] {
        files.write(&gate.site, 0);
        let csv = files.csv(source);
        gate.site.write(&format!("inbox/{}/{source}.csv", day(0)), &csv[..csv.len() - lost]);
        assert_eq!(rules(&judge(&gate.workspace, day(0)).await.unwrap().problems), expected, "{source} {lost}");
    }
}

#[tokio::test]
async fn a_report_is_still_expected_after_a_long_gap() {
    let gate = Gate::with_history("").await;
    assert_eq!(rules(&gate.refuses(200, Files::sound(200..=200).without("levels")).await), ["missing_source"]);
}

#[tokio::test]
async fn a_game_that_only_the_levels_report_has_is_missing_from_games() {
    let problems = Gate::new("").await.refuses(0, Files::sound(0..=0).drop_rows("games", "zuma")).await;
    assert_eq!(rules(&problems), ["missing_game"]);
}
