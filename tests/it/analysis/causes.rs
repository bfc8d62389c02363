//! What the analysts say of one cause at a time.

use reckon::analysis::{self, Analyst};
use reckon::domain::{Source, Tier, add_days};
use reckon::ledger::findings::{Finding, FindingKind};
use reckon::sim::Cause;

use super::studio::{Fault, Noise, Studio, named};
use super::{catalog, find};
use crate::support::{Site, publish};

async fn only(studio: &Studio, cause: Cause) -> Finding {
    let mut findings = studio.findings().await;
    assert_eq!(findings.iter().map(named).collect::<Vec<_>>(), [Some(cause)], "{findings:#?}");
    findings.remove(0)
}

async fn nothing(studio: &Studio) {
    assert_eq!(studio.findings().await.iter().map(|finding| &finding.summary).collect::<Vec<_>>(), [""; 0]);
}

#[tokio::test]
async fn broken_level_is_one_finding_whatever_the_noise() {
    for noise in [Noise::None, Noise::Binomial, Noise::Daily(0.03), Noise::Lingering(0.01)] {
        let mut studio = Studio { noise, level_prefix: "w1-", ..Studio::new(1) };
        let cause = studio.release(1, 3, Fault::Level(4, 0.55), "Copy edits,,,");
        studio.log("loud", 1, 3, "Made level w1-4 much harder,ad-load,up,");
        studio.log("other-level", 1, 3, "Difficulty spike,level-difficulty,up,w1-9");
        studio.log("too-late", 1, 1, "Level rework,level-difficulty,up,w1-4");
        only(&studio, cause).await;
    }
}

#[tokio::test]
async fn change_that_names_the_level_beats_one_that_says_nothing() {
    let mut studio = Studio::new(2);
    let cause = studio.release(0, 2, Fault::Level(7, 0.6), "Tuning,,,5-8");
    studio.log("vague", 0, 2, "Level 7 is now brutal,,,");
    only(&studio, cause).await;
}

#[tokio::test]
async fn change_of_the_evening_before_is_blamed_and_an_older_one_is_not() {
    for (ago, is_blamed) in [(4, true), (5, false)] {
        let mut studio = Studio::new(18);
        let cause = studio.fault(0, 3, Fault::Level(7, 0.6));
        studio.log("release", 0, ago, "Version 3.2,,,");
        only(&studio, Cause { change_id: is_blamed.then(|| "release".into()), ..cause }).await;
    }
}

#[tokio::test]
async fn changes_that_fit_equally_are_suspects_and_none_is_blamed() {
    let mut studio = Studio::new(3);
    let cause = studio.fault(0, 2, Fault::Retention(0.85));
    studio.log("a", 0, 2, "Harmless,,,");
    studio.log("b", 0, 2, "Breaks retention,,,");
    assert_eq!(only(&studio, cause).await.suspects, ["a".into(), "b".into()]);
}

#[tokio::test]
async fn mix_is_blamed_on_a_change_with_no_lever_only_on_its_day_and_in_a_log_without_levers() {
    for (ago, lever, is_blamed) in [(4, "reward", false), (5, "", false), (4, "", true)] {
        let mut studio = Studio::new(4);
        let cause = studio.fault(2, 4, Fault::Shown(2, 3.5));
        studio.log("release", 2, ago, "New onboarding,,,");
        studio.log("older", 0, 20, &format!("Gifts,{lever},,"));
        let cause = Cause { change_id: is_blamed.then(|| "release".into()), ..cause };
        assert_eq!(only(&studio, cause).await.kind, FindingKind::Mix);
    }
}

#[tokio::test]
async fn fall_in_a_game_with_few_peers_is_not_taken_for_its_own_noise() {
    for (seed, games) in [(30, 1), (31, 1), (32, 2), (33, 2)] {
        let mut studio = Studio { sizes: vec![4_000.0; games], noise: Noise::Binomial, ..Studio::new(seed) };
        let cause = studio.fault(0, 6, Fault::Retention(0.87));
        only(&studio, cause).await;
    }
}

#[tokio::test]
async fn holidays_lift_does_not_pass_for_a_recovery() {
    for games in [2, 3] {
        let mut studio =
            Studio { sizes: vec![60_000.0; games], holidays: vec![(0, 1.25), (1, 1.25)], ..Studio::new(19) };
        let cause = studio.release(0, 6, Fault::Retention(0.9), "Login rework,onboarding,up,");
        only(&studio, cause).await;
    }
}

#[tokio::test]
async fn change_to_one_unreported_level_is_no_likelier_than_one_that_says_nothing() {
    let mut studio = Studio { without: vec!["levels"], ..Studio::new(20) };
    let cause = studio.fault(0, 3, Fault::Retention(0.85));
    studio.log("a", 0, 3, "Tuning,level-difficulty,up,9");
    studio.log("b", 0, 3, "Version 3.2,,,");
    assert_eq!(only(&studio, cause).await.suspects, ["a".into(), "b".into()]);
}

#[tokio::test]
async fn fall_within_one_placement_is_named_there() {
    for fault in [Fault::Entry(0, 0.7), Fault::PlacementRetention(0, 0.75), Fault::Shown(1, 0.4)] {
        let mut studio = Studio::new(5);
        let cause = studio.release(0, 3, fault, "Moved the tile,placement,down,");
        only(&studio, cause).await;
    }
}

#[tokio::test]
async fn more_ads_are_a_finding_only_if_they_cost_retention() {
    let mut studio = Studio::new(6);
    studio.fault(1, 4, Fault::Ads(1.5, 1.0));
    let cause = studio.release(0, 4, Fault::Ads(1.5, 0.93), "SDK update,,,");
    studio.log("reward", 0, 4, "Smaller daily gift,reward,down,");
    assert_eq!(only(&studio, cause).await.kind, FindingKind::AdLoad);
}

#[tokio::test]
async fn every_level_getting_harder_is_one_finding_about_the_game() {
    let mut studio = Studio::new(7);
    let cause = studio.release(2, 3, Fault::AllLevels(0.8), "Fewer boosters,level-difficulty,up,");
    assert_eq!(only(&studio, cause).await.metric, "clear_rate");
}

#[tokio::test]
async fn holiday_in_no_calendar_is_no_finding_and_hides_none() {
    for (games, factor) in [(2, 0.8), (3, 1.3), (6, 0.75)] {
        let holidays = vec![(0, factor), (1, factor), (15, factor)];
        let mut studio = Studio { sizes: vec![30_000.0; games], holidays, ..Studio::new(8) };
        studio.log("decoy", 0, 1, "Risky rewrite,,,");
        nothing(&studio).await;
        let cause = studio.release(1, 1, Fault::Level(3, 0.6), "Tuning,level-difficulty,up,3");
        only(&studio, cause).await;
    }
}

#[tokio::test]
async fn calendar_covers_a_game_that_has_no_controls() {
    let studio = Studio { sizes: vec![30_000.0], holidays: vec![(0, 0.8), (1, 0.8)], ..Studio::new(9) };
    assert_eq!(studio.findings().await.len(), 1);
    nothing(&Studio { config: "calendar.holidays = [2026-02-28, 2026-03-01]".into(), ..studio }).await;
}

#[tokio::test]
async fn slow_decline_and_problem_that_passed_have_no_onset() {
    for noise in [Noise::None, Noise::Binomial] {
        let mut studio = Studio { sizes: vec![2e6], drift: -0.004, noise, ..Studio::new(10) };
        studio.fault(0, 12, Fault::Level(5, 0.5));
        studio.fault(0, 3, Fault::Level(5, 2.0));
        nothing(&studio).await;
    }
}

#[tokio::test]
async fn walls_rank_by_players_and_deliberate_ones_are_left_alone() {
    let mut studio = Studio::new(11);
    for (game, level) in [(1, 6), (2, 6), (0, 9)] {
        studio.fault(game, 100, Fault::Level(level, 0.3));
    }
    studio.config = "games.g0.hard_levels = [9]".into();
    let findings = studio.findings().await;
    let said: Vec<_> =
        findings.iter().map(|found| (found.rank, &*found.game, found.subject.as_deref(), found.onset)).collect();
    assert_eq!(said, [(1, "g2", Some("6"), None), (2, "g1", Some("6"), None)]);
    assert!(findings[0].players_at_stake > 3.0 * findings[1].players_at_stake);
}

#[tokio::test]
async fn two_causes_in_one_game_are_two_findings() {
    let mut studio = Studio::new(12);
    let level = studio.fault(0, 12, Fault::Level(9, 0.7));
    let crash = studio.release(0, 2, Fault::Retention(0.75), "Login rework,onboarding,up,");
    assert_eq!(studio.findings().await.iter().map(named).collect::<Vec<_>>(), [Some(crash), Some(level)]);
}

#[tokio::test]
async fn two_of_three_games_falling_together_is_no_holiday() {
    let mut studio = Studio::new(17);
    let causes = [2, 0].map(|game| Some(studio.fault(game, 3, Fault::Retention(0.88))));
    assert_eq!(studio.findings().await.iter().map(named).collect::<Vec<_>>(), causes);
}

#[tokio::test]
async fn fewer_columns_still_find_the_level_and_say_what_is_missing() {
    for (without, metric) in
        [(vec!["cleared", "ad_views"], "win_rate"), (vec!["cleared", "wins", "ad_views"], "pass_rate")]
    {
        let mut studio = Studio { without, ..Studio::new(13) };
        let cause = studio.release(0, 3, Fault::Level(5, 0.5), "Tuning,,,");
        assert_eq!(only(&studio, cause).await.metric, metric);
    }
    let studio = Studio { without: vec!["ad_views", "placements"], ..Studio::new(13) };
    let (_site, workspace) = studio.open().await;
    let asked =
        analysis::examine(&catalog(&workspace).await, studio.night, Some(Analyst::Monetisation), None).await.unwrap();
    let notes: Vec<_> = asked.unchecked.iter().map(|gap| gap.note.as_str()).collect();
    assert_eq!(notes, ["Could not check ad load: `games` has no `ad_views`."]);
}

#[tokio::test]
async fn users_own_metric_is_watched_in_its_own_direction() {
    let config = "[metrics.views_per_dollar]\nsql = \"ad_views / revenue\"\nbetter = \"lower\"\n[metrics.revenue]\nbetter = \"lower\"";
    let mut studio = Studio { config: config.into(), ..Studio::new(14) };
    let cause = studio.release(1, 3, Fault::Revenue(0.7), "New ad network,,,");
    assert_eq!(only(&studio, cause).await.metric, "views_per_dollar");
}

#[tokio::test]
async fn evidence_passes_the_gate_and_reads_in_chinese() {
    let mut studio =
        Studio { config: "language = \"zh\"".into(), level_prefix: "o'", sizes: vec![5e4; 8], ..Studio::new(15) };
    studio.release(0, 3, Fault::Level(4, 0.5), "调整步数,,,");
    studio.fault(1, 3, Fault::Shown(2, 3.5));
    studio.fault(2, 3, Fault::Ads(1.6, 0.9));
    let (_site, workspace) = studio.open().await;
    let findings = find(&workspace, studio.night).await;
    assert_eq!(findings.len(), 3);
    for finding in &findings {
        assert!(finding.summary.ends_with('。') && finding.evidence.len() >= 2, "{finding:#?}");
        reckon::bets::check_evidence(&catalog(&workspace).await, &finding.evidence).await.unwrap();
    }
}

#[tokio::test]
async fn cause_keeps_its_id_and_corrected_data_withdraws_it() {
    let mut studio = Studio::new(16);
    studio.fault(0, 3, Fault::Level(4, 0.5));
    let (_site, workspace) = studio.open().await;
    let eve = add_days(studio.night, -1);
    let (first, second) = (find(&workspace, eve).await.remove(0), find(&workspace, studio.night).await.remove(0));
    assert_eq!((&first.id, first.is_new(), second.is_new()), (&second.id, true, false));
    assert!(analysis::find(&catalog(&workspace).await, studio.night).await.unwrap().is_empty());

    let corrected = Studio::new(16).tables();
    let corrected: Vec<_> = corrected.iter().map(|(source, csv)| (*source, csv.as_str())).collect();
    publish(&workspace, &studio.night.to_string(), &corrected).await;
    assert_eq!(find(&workspace, studio.night).await, []);
}

#[test]
fn odd_figures_never_break_the_analysts() {
    use proptest::prelude::*;
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let count = || prop_oneof![Just(0_u64), 0..3_u64, 0..1000_u64, Just(1 << 52)];
    let days = prop::collection::vec(prop::option::weighted(0.9, (count(), count(), -1e9..1e9_f64)), 1..120);
    proptest!(crate::support::property_cases(12), |(rows in days)| {
        let night = crate::support::date("2026-03-01");
        let mut games = "date,game,players,prior_players,retained,revenue\n".to_owned();
        let mut levels = "date,game,level,players,cleared\n".to_owned();
        for (index, (a, b, amount)) in rows.into_iter().enumerate().filter_map(|(index, row)| Some((index as i64, row?))) {
            let (day, which) = (add_days(night, -index / 4), index % 4);
            games += &format!("{day},g{which},{a},{a},{},{amount}\n", a.min(b));
            levels += &format!("{day},g0,{which},{a},{}\n", a.min(b));
        }
        let findings = runtime.block_on(async {
            let site = Site::new();
            let workspace = site.open().await;
            publish(&workspace, "2026-03-01", &[(Source::Games, &games), (Source::Levels, &levels)]).await;
            find(&workspace, night).await
        });
        prop_assert!(findings.iter().all(|found| found.players_at_stake.is_finite() && found.tier != Tier::Placement));
    });
}
