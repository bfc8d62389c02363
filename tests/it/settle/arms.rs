//! One pair of arms, against figures from SciPy.

use proptest::prelude::*;
use reckon::domain::Outcome;
use reckon::ledger::settlements::Method;
use reckon::stats::{Joint, Moments, benjamini_hochberg, holm, t_critical, t_p_value};

use super::{Arm, assert_near, rate, settle_pair};
use crate::support::property_cases;

const NONE: f64 = f64::NAN;

/// Control, variant, and then the effect's ends, the p-value, the lift and its ends.
#[rustfmt::skip]
const CASES: [(Arm, Arm, [f64; 6]); 11] = [
    // Ordinary.
    ((1_000, 10.0, 25.0), (1_000, 10.5, 25.0),
        [0.061473078, 0.93852692, 0.025457332, 0.05, 0.0060152183, 0.096005937]),
    // Unequal sizes and variances.
    ((9_020, 3.1, 40.0), (980, 3.6, 90.0),
        [-0.1088153, 1.1088153, 0.10737127, 0.16129032, -0.034792194, 0.36150662]),
    // Negative baseline improves.
    ((100, -8.0, 4.0), (100, -6.0, 4.0),
        [1.4422292, 2.5577708, 2.5806165e-11, 0.25, 0.18644503, 0.30990029]),
    // Baseline changes sign.
    ((100, -1.0, 4.0), (100, 2.0, 4.0),
        [2.4422292, 3.5577708, 4.2220815e-21, 3.0, 2.3404221, 4.396412]),
    // Baseline too noisy for a lift interval.
    ((100, 0.1, 4.0), (100, 0.5, 4.0),
        [-0.15777077, 0.95777077, 0.1588697, 4.0, NONE, NONE]),
    // Zero baseline.
    ((400, 0.0, 9.0), (400, 0.7, 9.0),
        [0.28359729, 1.1164027, 0.001010351, NONE, NONE, NONE]),
    // Control does not vary.
    ((4, 5.0, 0.0), (4, 7.0, 1.3333333333333333),
        [0.16261377, 3.8373862, 0.040519326, 0.4, 0.032522754, 0.76747725]),
    // Far tail keeps its p-value.
    ((5_000, 10.0, 25.0), (5_000, 11.4, 25.0),
        [1.2039799, 1.5960201, 4.0623416e-44, 0.14, 0.11919691, 0.16124121]),
    // Five million an arm.
    ((5_000_000, 20.0, 900.0), (5_000_000, 20.04, 900.0),
        [0.0028122936, 0.077187706, 0.035015006, 0.002, 0.00014048407, 0.0038629802]),
    // Four hundred million an arm.
    ((400_000_000, 20.0, 900.0), (400_000_000, 20.005, 900.0),
        [0.00084228852, 0.0091577115, 0.018422126, 0.00025, 4.2110049e-05, 0.00045793318]),
    // Huge mean, small spread.
    ((3, 1000000002.0, 1.0), (3, 1000000005.0, 1.0),
        [0.73304206, 5.2669579, 0.021311641, 3e-09, 7.3304207e-10, 5.266958e-09]),
];

#[test]
fn welch_and_fieller_agree_with_scipy_from_three_players_to_four_hundred_million() {
    for (control, variant, expected) in CASES {
        let row = settle_pair(control, variant);
        assert_near(row.effect, variant.1 - control.1, 0.0);
        let found = [row.effect_low, row.effect_high, row.p_value, row.lift, row.lift_low, row.lift_high];
        for (found, expected) in found.into_iter().zip(expected) {
            assert_eq!(found.is_none(), expected.is_nan(), "{row:?}");
            found.into_iter().for_each(|found| assert_near(found, expected, expected.abs() * 1e-6));
        }
    }
}

#[test]
fn fishers_test_agrees_with_scipy_in_small_and_huge_arms() {
    for (control, variant, p) in [
        (rate(0, 500), rate(12, 500), 0.00045674363),
        (rate(3, 40), rate(9, 25), 0.0070769406),
        (rate(498, 500), rate(485, 500), 0.0021674643),
        (rate(5, 1_000), rate(5, 1_000), 1.0),
        (rate(2, 9_000), rate(4, 1_000), 0.001263931),
        (rate(4, 400_000_000), rate(15, 400_000_000), 0.019210814),
        (rate(7, 2_000), rate(900, 100_000), 0.0054361871),
        (rate(0, 5_000), rate(300, 5_000), 9.6330397e-93),
    ] {
        let row = settle_pair(control, variant);
        assert_eq!(row.method, Some(Method::Exact));
        assert_near(row.p_value, p, p * 1e-4);
    }
}

#[test]
fn no_events_in_the_control_is_an_effect_without_a_lift() {
    let row = settle_pair(rate(0, 500), rate(12, 500));
    assert_near(row.effect, 0.024, 1e-12);
    assert_near(row.effect_low, 0.011250, 1e-6);
    assert_near(row.effect_high, 0.041477, 1e-6);
    assert_eq!((row.lift, row.result), (None, Outcome::Win));
}

#[test]
fn no_events_in_the_variant_is_not_taken_for_certainty() {
    let row = settle_pair(rate(8, 500), rate(0, 500));
    assert_eq!((row.lift, row.lift_low), (Some(-1.0), Some(-1.0)));
    assert_near(row.lift_high, -0.452677, 1e-6);
}

#[test]
fn with_few_events_the_lift_is_as_sure_as_the_effect() {
    let counts = |n: i64| [0, 1, 2, 5, 9, 30, n / 2, n - 1, n].map(|successes| rate(successes, n));
    for (control, variant) in itertools::iproduct!([60, 10_000].map(counts).concat(), counts(400)) {
        let row = settle_pair(control, variant);
        let (Some(Method::Exact), Some(lift)) = (row.method, row.lift) else { continue };
        let (low, high) = (row.lift_low.unwrap(), row.lift_high.unwrap());
        assert!(-1.0 <= low && low <= lift && lift <= high && high.is_finite() && row.lift_error.is_some(), "{row:?}");
        assert_eq!((low > 0.0, high < 0.0), (row.effect_low > Some(0.0), row.effect_high < Some(0.0)), "{row:?}");
    }
}

#[test]
fn rounded_and_population_variances_still_show_a_rare_rate() {
    for variance in [0.02347, 0.024 * 0.976] {
        assert_eq!(settle_pair((500, 0.0, 0.0), (500, 0.024, variance)).method, Some(Method::Exact));
    }
    assert_eq!(settle_pair((500, 0.01, 0.3), (500, 0.024, 0.5)).method, Some(Method::Welch));
    assert_eq!(settle_pair(rate(10, 500), rate(12, 500)).method, Some(Method::Welch));
}

#[test]
fn a_void_row_keeps_the_figures_that_can_be_computed() {
    for (control, variant, why) in [
        ((1, 3.0, NONE), (2, 6.0, 2.0), "too few players"),
        ((100, 3.0, NONE), (100, 6.0, 2.0), "variance of control is unknown"),
        ((100, 3.0, 0.0), (100, 6.0, 0.0), "does not vary"),
    ] {
        let row = settle_pair(control, variant);
        assert_eq!((row.result, row.effect, row.lift, row.p_value), (Outcome::Void, Some(3.0), Some(1.0), None));
        assert!(row.reason.unwrap().contains(why));
    }
}

#[test]
fn a_result_from_a_small_arm_of_a_skewed_metric_carries_a_warning() {
    let is_warned =
        |control, variant| settle_pair(control, variant).warnings.iter().any(|text| text.contains("skewed"));
    assert!(is_warned((9000, 0.15, 4.0), (500, 0.05, 0.3)));
    assert!(!is_warned((9000, 0.15, 4.0), (9000, 0.05, 0.3)) && !is_warned((9000, 10.0, 25.0), (500, 9.0, 25.0)));
}

#[test]
fn adjustments_match_worked_examples() {
    let p_values = [0.04, 0.01, 0.03, 0.5];
    holm(&p_values).into_iter().zip([0.09, 0.04, 0.09, 0.5]).for_each(|(found, p)| assert_near(found, p, 1e-12));
    let expected = [0.16 / 3.0, 0.04, 0.16 / 3.0, 0.5];
    benjamini_hochberg(&p_values).into_iter().zip(expected).for_each(|(found, p)| assert_near(found, p, 1e-12));
}

fn any_arm() -> impl Strategy<Value = Arm> {
    let size = (0.7..8.6_f64).prop_map(|power| 10.0_f64.powf(power) as i64);
    (size, -50.0..50.0, (-3.0..4.0_f64).prop_map(|power| 10.0_f64.powf(power)))
}

proptest! {
    #![proptest_config(property_cases(1000))]

    #[test]
    fn the_critical_value_and_the_p_value_are_inverses(power in 0.0..9.0_f64, tail in -30.0..-0.3_f64) {
        let (freedom, alpha) = (10.0_f64.powf(power), 10.0_f64.powf(tail));
        assert_near(t_p_value(t_critical(alpha, freedom), freedom), alpha, alpha * 1e-4);
    }

    #[test]
    fn intervals_and_the_p_value_tell_one_story(control in any_arm(), variant in any_arm()) {
        let (row, swapped) = (settle_pair(control, variant), settle_pair(variant, control));
        let is_called = row.p_value.unwrap() < 0.05;
        prop_assert_eq!(is_called, row.effect_low.unwrap() > 0.0 || row.effect_high.unwrap() < 0.0);
        prop_assert_eq!((row.p_value, row.effect_low), (swapped.p_value, swapped.effect_high.map(|high| -high)));
        if let Some(lift) = row.lift_interval() {
            prop_assert!(lift.contains(row.lift.unwrap()));
            prop_assert_eq!(is_called, !lift.contains(0.0));
        }
    }

    #[test]
    fn no_figures_however_absurd_give_a_number_that_is_not_one(
        arms in prop::array::uniform2((
            prop_oneof![1..i64::MAX / 4, 1..20_i64],
            prop_oneof![any::<f64>(), 0.0..1.0, Just(0.0)],
            prop_oneof![any::<f64>(), 0.0..0.3, Just(0.0)],
        )),
    ) {
        let text = format!("{:?}", settle_pair(arms[0], arms[1]));
        prop_assert!(!text.contains("NaN") && !text.contains("inf)"), "{}", text);
    }

    #[test]
    fn filling_in_a_covariate_is_the_same_as_having_had_its_mean(
        players in prop::collection::vec((prop::option::of(-9.0..9.0_f64), -9.0..9.0_f64), 1..40),
    ) {
        let (mut known, mut all, mut filled) = (Joint::default(), Moments::default(), Joint::default());
        for (before, now) in players {
            before.into_iter().for_each(|before| known.push(before, now));
            all.push(now);
            filled.push(before.unwrap_or(2.5), now);
        }
        let found = known.filled(&all, 2.5);
        assert_near(found.products, filled.products, 1e-9);
        assert_near(found.x.squares, filled.x.squares, 1e-9);
        assert_near(found.x.mean, filled.x.mean, 1e-9);
    }
}
