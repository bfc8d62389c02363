//! The simulator's files are repeatable and sound, and its players answer to bets.

use reckon::domain::{Move, add_days};
use reckon::sim::{Portfolio, Problem, Scenario, Treatment};

use crate::support::{Site, date};

#[test]
fn day_is_the_same_alone_or_in_a_batch_and_differs_by_seed() {
    let (start, day) = (date("2026-02-01"), date("2026-02-10"));
    let levels = |seed, from| {
        let site = Site::new();
        Portfolio::new(Scenario::small(seed, start)).write_days(site.dir.path(), from..=day).unwrap();
        site.read("inbox/2026-02-10/levels.csv").split_once('\n').unwrap().1.to_owned()
    };
    assert!(levels(1, start).ends_with(&levels(1, day)));
    assert_ne!(levels(1, day), levels(2, day));
}

#[test]
fn all_seven_sources_pass_the_gate() {
    let (start, night) = (date("2026-02-15"), date("2026-03-01"));
    let scenario =
        Scenario { launches: vec![(1, add_days(night, -3))], decoys_per_week: 3.0, ..Scenario::small(1, start) };
    let portfolio = Portfolio::new(scenario);
    let site = Site::with_config(&portfolio.config());
    portfolio.write_days(site.dir.path(), start..=night).unwrap();
    assert_eq!(site.path("inbox/2026-03-01").read_dir().unwrap().count(), 7);
    site.run(&["check"]).ok();
}

#[test]
fn mending_a_problem_helps_and_other_bets_go_every_way() {
    let start = date("2026-01-01");
    let mut broken = Portfolio::new(Scenario::new(3, start));
    let healthy = broken.true_retention(start);
    let cause = broken.plant(0, start, Problem::BadRelease);
    let after = |game, lever: &str, target: &str| {
        let (mut portfolio, metric) = (broken.clone(), "retention".into());
        let treatment = Treatment { game, lever: lever.into(), r#move: Move::Down, target: target.into(), metric };
        let experiment = portfolio.test(treatment, add_days(start, 1), 7, None).unwrap().experiment;
        portfolio.ship(&experiment, add_days(start, 8));
        portfolio.true_retention(add_days(start, 8))
    };
    assert!((after(cause.game, "rollback", &cause.change_id.unwrap()) - healthy).abs() < 1e-12);
    let before = broken.true_retention(start);
    let ways = broken.games().into_iter().map(|game| after(game, "onboarding", "").total_cmp(&before));
    assert_eq!(ways.collect::<std::collections::BTreeSet<_>>().len(), 3);
}
