//! Days that are odd but true, and must be published.

use itertools::Itertools;
use reckon::domain::{BatchState, add_days};
use reckon::sim::{Effect, Portfolio, Scenario};

use super::files::{Files, Gate, day, judge, rules};
use crate::support::date;

fn games(csv: &str) -> Files {
    Files::default().with("games", csv)
}

#[tokio::test]
async fn an_ordinary_day_has_no_warning_and_a_crash_or_a_surge_has_one() {
    let gate = Gate::with_history("").await;
    assert_eq!(gate.passes(0, Files::sound(0..=0)).await, []);
    let files =
        Files::sound(1..=1).traffic("zuma", 3.0).traffic("tetra", 0.05).scale("games", "bubble", "retained", 0.1);
    let warnings = gate.passes(1, files).await;
    assert_eq!(rules(&warnings), ["unusual"]);
    let told = warnings.iter().map(|warning| warning.message.split(" is ").next().unwrap()).sorted().collect_vec();
    assert_eq!(told, ["players in \"tetra\"", "players in \"zuma\"", "retention in \"bubble\""]);
}

#[tokio::test]
async fn a_holiday_and_a_new_game_bring_no_alarm() {
    let gate = Gate::new("calendar.holidays = [2026-03-01]\ngames.zuma.launched = 2026-03-02").await;
    gate.passes(-1, Files::sound(-21..=-1).drop_game("zuma")).await;
    let holiday = Files::sound(0..=0).drop_game("zuma").traffic("bubble", 2.0).traffic("tetra", 2.0);
    assert_eq!(gate.passes(0, holiday).await, []);
    assert_eq!(gate.passes(1, Files::sound(1..=1).traffic("zuma", 0.02)).await, []);
    assert_eq!(gate.passes(2, Files::sound(2..=2).traffic("zuma", 2.0)).await, []);
}

#[tokio::test]
async fn a_day_of_outage_or_of_a_hundred_times_the_players_is_traffic_and_so_is_the_day_after() {
    for peak in [10.0, 100_000.0] {
        let gate = Gate::new("").await;
        let players = [1000.0, 1020.0, 990.0, 1010.0, peak, 1005.0, 995.0];
        for (offset, (prior, now)) in (0..).zip(players.into_iter().tuple_windows::<(f64, f64)>()) {
            let [new, retained, seconds] = [now * 0.04, prior.min(now) * 0.4, now * 600.0].map(f64::round);
            let header = "date,game,players,new_players,prior_players,retained,play_seconds";
            let row = format!("{},zuma,{now},{new},{prior},{retained},{seconds}", day(offset));
            gate.passes(offset, games(&format!("{header}\n{row}"))).await;
        }
    }
}

#[tokio::test]
async fn one_games_unknown_column_is_published_with_a_warning() {
    let gate = Gate::with_history("").await;
    let files = Files::sound(0..=0).map("games", "zuma", "revenue", |_| String::new());
    assert_eq!(rules(&gate.passes(0, files).await), ["empty_column"]);
}

#[tokio::test]
async fn a_tiny_game_with_no_players_needs_no_levels() {
    let gate = Gate::new("").await;
    let files = |offset, players| {
        let date = day(offset);
        games(&format!("date,game,players\n{date},tiny,{players}\n{date},zuma,{}", 900 + offset))
            .with("levels", &format!("date,game,level,players\n{date},tiny,1,2\n{date},zuma,1,{}", 300 + offset))
    };
    gate.passes(0, files(0, 3)).await;
    gate.passes(1, files(1, 0).drop_rows("levels", "tiny")).await;
}

#[tokio::test]
async fn a_closed_game_is_not_expected() {
    let gate = Gate::with_history("games.zuma.closed = 2026-03-01").await;
    gate.refuses(0, Files::sound(0..=0).drop_game("zuma")).await;
    assert_eq!(gate.passes(1, Files::sound(1..=1).drop_game("zuma")).await, []);
}

#[tokio::test]
async fn a_missing_or_refused_day_blocks_nothing_after_it() {
    let gate = Gate::with_history("").await;
    gate.refuses(1, Files::sound(1..=1).scale("games", "", "revenue", 100.0)).await;
    assert_eq!(gate.passes(2, Files::sound(2..=2)).await, []);
}

#[tokio::test]
async fn constant_smooth_and_tiny_figures_are_not_copies() {
    let series: [fn(i64) -> String; 4] = [
        |_| "1000,1000,400".into(),
        |day| if day % 7 > 4 { "1200,1000,450" } else { "1000,1000,400" }.into(),
        |day| format!("{},{},{}", 1000 + day, 999 + day, 400 + day / 3),
        |day| ["3,4,1", "5,3,2", "4,5,1", "4,5,1", "2,4,0"][day as usize % 5].into(),
    ];
    for figures in series {
        let gate = Gate::new("").await;
        for offset in 0..10 {
            let csv = format!("date,game,players,prior_players,retained\n{},zuma,{}", day(offset), figures(offset));
            gate.passes(offset, games(&csv)).await;
        }
    }
}

#[tokio::test]
async fn a_small_game_may_have_a_day_without_revenue_or_with_a_whale() {
    let (gate, alone) = (Gate::new("").await, Gate::new("").await);
    for (offset, revenue) in (0..).zip([0.99, 1.98, 0.99, 2.97, 99.99, 0.99, 0.0]) {
        let (date, large) = (day(offset), 9000 + offset * 37);
        let csv =
            format!("date,game,players,revenue\n{date},small,{},{revenue}\n{date},large,{large},{large}", 200 + offset);
        gate.passes(offset, games(&csv)).await;
        alone.passes(offset, games(&csv).drop_game("large")).await;
    }
}

#[tokio::test]
async fn a_level_or_a_placement_may_be_taken_out_or_renamed() {
    let gate = Gate::with_history("").await;
    let files =
        Files::sound(0..=0).drop_rows("levels", "8").map("placements", "", "placement", |name| format!("{name}-2"));
    assert_eq!(rules(&gate.passes(0, files).await), ["missing_rows"]);
}

#[tokio::test]
async fn overlapping_placements_need_the_setting() {
    let files = Files::sound(0..=0).scale("placements", "", "players", 1.5);
    assert_eq!(rules(&Gate::new("").await.refuses(0, files.clone()).await), ["unreconciled"]);
    let gate = Gate::new("checks.placements_overlap = true").await;
    gate.passes(0, files).await;
    gate.refuses(1, Files::sound(1..=1).drop_rows("placements", "feed")).await;
}

#[tokio::test]
async fn what_happened_within_imported_history_is_history() {
    let old = Files::sound(-30..=-6).only("games").scale("games", "", "revenue", 100.0).csv("games");
    let new = Files::sound(-5..=0).only("games").scale("games", "", "ad_views", 0.0).csv("games");
    let csv = old.lines().chain(new.lines().skip(1)).join("\n");
    Gate::new("").await.passes(0, games(&csv)).await;
}

#[tokio::test]
async fn experiments_need_no_reports_and_their_faults_leave_the_batch_alone() {
    let gate = Gate::new("").await;
    let experiments =
        "experiment,game,start_date,end_date,control,primary_metric\n058875,shop,2016-01-01,2030-01-01,a,m";
    let snapshots = "date,experiment,variant,metric,n,mean,variance
        2016-01-02,058875,a,m,0,,
        2016-01-03,058875,a,m,10,0.5,";
    assert_eq!(
        gate.passes(0, Files::default().with("experiments", experiments).with("ab_snapshots", snapshots)).await,
        []
    );
    assert_eq!(gate.passes(1, Files::sound(1..=1)).await, []);
}

/// Runs the gate on every simulated night, and gives the warnings of each.
async fn simulate(mut scenario: Scenario, days: i64) -> Vec<(i64, String)> {
    let start = scenario.start;
    let at = |share: f64| add_days(start, (days as f64 * share) as i64);
    scenario.holidays = [0.3, 0.75].into_iter().flat_map(|share| at(share).iter_days().take(3)).collect();
    scenario.launches = vec![(2, at(0.2))];
    let mut portfolio = Portfolio::new(scenario);
    portfolio.shift(0, at(0.5), Effect::Traffic(3.0));
    portfolio.shift(1, at(0.6), Effect::Retention(0.5));

    let (gate, mut warnings) = (Gate::new(&portfolio.config()).await, Vec::new());
    for (night, date) in (0..days).zip(start.iter_days()) {
        portfolio.write_day(gate.site.dir.path(), date).unwrap();
        let version = judge(&gate.workspace, date).await.unwrap();
        assert_eq!(version.state, BatchState::Published, "{}", reckon::intake::refusal_error(&version));
        warnings.extend(version.warnings.into_iter().map(|warning| (night, warning.message)));
    }
    let names = portfolio.games();
    for (share, told) in
        [(0.5, format!("players in \"{}\"", names[0])), (0.6, format!("retention in \"{}\"", names[1]))]
    {
        let night = (at(share) - start).num_days();
        assert!(
            warnings.iter().any(|warning| warning.0 == night && warning.1.contains(&told)),
            "{told}: {warnings:#?}"
        );
    }
    warnings
}

#[tokio::test]
async fn simulated_weeks_have_no_false_refusal() {
    simulate(Scenario { games: 3, ..Scenario::small(1, date("2026-01-01")) }, 42).await;
}

#[tokio::test]
#[ignore = "slow"]
async fn a_simulated_year_has_no_false_refusal() {
    let start = date("2025-01-01");
    let tiny = Scenario { players: 60.0..=3_000.0, levels: 12, ..Scenario::new(2, start) };
    for (name, scenario) in [("8,000 to 400,000 players", Scenario::new(1, start)), ("60 to 3,000 players", tiny)] {
        let warnings = simulate(scenario, 365).await;
        let is_planted = |night: i64| [182, 219].iter().any(|onset| (*onset..onset + 10).contains(&night));
        let idle = warnings.iter().filter(|(night, _)| !is_planted(*night)).collect_vec();
        println!("{name}: 365 nights, 0 refusals, {} warnings away from the two planted changes", idle.len());
        assert!(idle.len() <= 52, "{idle:#?}");
    }
}
