//! What several experiments say together, and what a planned one can show.

use reckon::stats::{Estimate, Interval, Plan, pool};

use super::{assert_near, normal, seeded};

const ERROR: f64 = 0.005;

fn at(errors: &[f64]) -> Vec<Estimate> {
    errors.iter().map(|z| Estimate { lift: z * ERROR, error: ERROR }).collect()
}

#[test]
fn one_ordinary_win_is_more_likely_real_than_not_and_is_shrunk() {
    for min_lift in [ERROR, ERROR / 20.0] {
        let pooled = pool(&at(&[2.0]), min_lift);
        assert!(pooled.rises > 0.55 && pooled.falls < 0.1, "{pooled:?}");
        assert!(pooled.lift > ERROR && pooled.lift < 1.8 * ERROR, "{pooled:?}");
    }
}

#[test]
fn wins_of_different_sizes_agree_and_opposite_results_cancel() {
    for wins in [[3.0, 10.0], [2.5, 60.0], [500.0, 100.0]] {
        assert!(pool(&at(&wins), ERROR).rises > 0.75, "{wins:?}");
    }
    assert!(pool(&at(&[4.0, -4.0]), ERROR).rises < 0.5);
    assert_eq!(pool(&at(&[1.0, -2.0, 3.0]), ERROR), pool(&at(&[3.0, 1.0, -2.0]), ERROR));
    assert!(pool(&at(&[4.0]), 10.0 * ERROR).rises < 0.1, "sure, but too small to be worth having");
}

#[test]
fn five_experiments_retire_flukes_and_keep_true_lessons() {
    let mut random = seeded(1);
    let mut share_retired = |truth: f64| {
        let keys = std::iter::repeat_with(|| [(); 5].map(|()| truth + normal(&mut random)));
        let lessons = keys.filter(|key| key.iter().any(|z| *z > 1.96)).take(2000);
        lessons.filter(|key| pool(&at(key), ERROR).rises < 0.5).count() as f64 / 2000.0
    };
    let (flukes, true_ones) = (share_retired(0.0), share_retired(3.0));
    println!("under one half: {flukes} of flukes, {true_ones} of true lessons");
    assert!(flukes >= 0.9 && true_ones <= 0.02);
}

#[test]
fn days_needed_follow_the_textbook_sample_size() {
    // To find 5% on a rate of 20% takes 2 × 2.8016² × 0.16 / 0.01² = 25,117 players an arm.
    let plan = Plan::new(0.16 / 0.04, 2000.0, 0.05);
    assert_eq!((plan.days_needed(0.05), plan.days_needed(0.0)), (Some(26), None));

    let error = plan.error(26);
    let only_noise_around = |gain| Interval::around(gain, 1.2816 * error);
    assert_near(plan.inconclusive_chance(26, only_noise_around(2.8016 * error), 1e-9), 0.2, 1e-3);
    assert_near(Interval { low: 0.0, high: 0.02 }.score(0.03), 0.12, 1e-12);
}
