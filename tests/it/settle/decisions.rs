//! Splits, several arms and metrics, guardrails, and the decision.

use reckon::config::Config;
use reckon::domain::{Decision, Outcome};
use reckon::ledger::settlements::Settlement;
use reckon::settle::Question;

use super::{Arm, assert_near, rate, settle_arms};

fn on_primary(figures: &[(&str, &str, Arm)], split: Option<&str>, config: &str) -> Vec<Settlement> {
    let question = Question { primary: Some("m".into()), split: split.map(Into::into), ..Question::default() };
    settle_arms(figures, &question, &Config::parse(config).unwrap())
}

fn sized(n: i64) -> Arm {
    (n, 10.0, 25.0)
}

#[test]
fn an_unequal_split_that_was_planned_raises_no_alarm() {
    let arms = [("control", "m", sized(9020)), ("big", "m", sized(980))];
    let planned = &on_primary(&arms, Some("control:90|big:10"), "")[0];
    assert_near(planned.srm_p, 0.505, 5e-4);
    assert!(planned.warnings.is_empty() && planned.result == Outcome::Inconclusive);
    assert_eq!(on_primary(&arms, None, "")[0].result, Outcome::Void);
}

#[test]
fn an_arm_planned_to_be_empty_does_not_hide_a_broken_split() {
    let arms = [("control", "m", sized(5170)), ("b", "m", (4830, 12.0, 25.0)), ("c", "m", sized(0))];
    let row = &on_primary(&arms, Some("control:50|b:50|c:0"), "")[0];
    assert_near(row.srm_p, 0.00067, 5e-6);
    assert_eq!((row.result, row.decision, row.effect), (Outcome::Void, Some(Decision::NoCall), Some(2.0)));
    assert!(row.p_value.is_some() && row.reason.as_ref().unwrap().contains("split is broken"));
}

#[test]
fn a_planned_arm_with_no_rows_breaks_the_split() {
    let rows = on_primary(&[("control", "m", sized(500)), ("b", "m", sized(500))], Some("control:1|b:1|c:1"), "");
    assert_eq!(
        rows.iter().map(|row| (&*row.variant, row.result)).collect::<Vec<_>>(),
        [("b", Outcome::Void), ("c", Outcome::Void)]
    );
}

#[test]
fn a_metric_for_payers_only_is_not_taken_for_the_split() {
    let all = [("control", "m", sized(5000)), ("b", "m", sized(5000))];
    let payers = [("control", "spend", sized(200)), ("b", "spend", sized(400))];
    assert!(on_primary(&[all, payers].concat(), None, "").iter().all(|row| row.srm_p == Some(1.0)));
}

#[test]
fn each_of_three_arms_gets_its_own_interval_and_holms_adjustment() {
    let arms = [("control", "m", rate(100, 1000)), ("b", "m", rate(110, 1000)), ("c", "m", rate(200, 1000))];
    let rows = on_primary(&arms, None, "");
    for (row, centre) in rows.iter().zip([0.01, 0.10]) {
        assert_near(row.effect_low.unwrap().midpoint(row.effect_high.unwrap()), centre, 1e-12);
    }
    assert_eq!((rows[0].p_adjusted, rows[1].p_adjusted), (rows[0].p_value, rows[1].p_value.map(|p| p * 2.0)));
    assert_eq!((rows[0].decision, rows[1].decision), (Some(Decision::NoCall), Some(Decision::Ship)));
}

#[test]
fn other_metrics_cost_the_primary_nothing_and_one_that_fails_spares_the_rest() {
    let pair = |metric, mean, variance| [("control", metric, sized(5000)), ("b", metric, (5000, mean, variance))];
    let arms =
        [pair("m", 10.21, 25.0), pair("x", 10.21, 25.0), pair("y", 10.0, 25.0), pair("z", 11.0, f64::NAN)].concat();
    let results = |rows: Vec<Settlement>| rows.iter().map(|row| row.result).collect::<Vec<_>>();
    let (win, unsure, void) = (Outcome::Win, Outcome::Inconclusive, Outcome::Void);
    assert_eq!(results(on_primary(&arms, None, "")), [win, unsure, unsure, void]);

    let together = settle_arms(&arms, &Question::default(), &Config::default());
    assert!(together.iter().all(|row| row.decision.is_none()));
    assert_eq!(results(together), [unsure, unsure, unsure, void]);
}

#[test]
fn a_fall_is_a_win_where_lower_is_better() {
    let arms = [("control", "m", sized(5000)), ("b", "m", (5000, 9.0, 25.0))];
    let row = &on_primary(&arms, None, "metrics.m.better = 'lower'")[0];
    assert_eq!((row.result, row.decision, row.lift), (Outcome::Win, Some(Decision::Ship), Some(-0.1)));
    assert_eq!(on_primary(&arms, None, "")[0].decision, Some(Decision::RollBack));
}

#[test]
fn a_win_ships_only_if_every_guardrail_is_shown_to_hold() {
    let win = [("control", "m", sized(5000)), ("b", "m", (5000, 11.0, 25.0))];
    let decide = |guardrail: &[(&str, &str, Arm)], better: &str| {
        let config = format!("guardrails.ads = 0.05\nmetrics.ads.better = '{better}'");
        let row = on_primary(&[&win, guardrail].concat(), None, &config).remove(0);
        (row.decision.unwrap(), row.decision_reason.is_some_and(|reason| reason.contains("ads")))
    };
    let ads = |mean| [("control", "ads", sized(5000)), ("b", "ads", (5000, mean, 25.0))];
    assert_eq!(decide(&ads(9.75), "higher"), (Decision::Ship, false), "a clear loss, but clearly tolerable");
    assert_eq!(decide(&ads(9.5), "higher"), (Decision::NoCall, true));
    assert_eq!(decide(&ads(9.0), "higher"), (Decision::RollBack, true));
    assert_eq!(decide(&ads(9.0), "lower"), (Decision::Ship, false));
    assert_eq!(decide(&[], "higher"), (Decision::NoCall, true));
    let from_nothing = [("control", "ads", rate(0, 5000)), ("b", "ads", rate(30, 5000))];
    assert_eq!(decide(&from_nothing, "lower"), (Decision::RollBack, true));
}

#[test]
fn a_few_events_in_a_small_arm_neither_prove_nor_break_a_guardrail() {
    let win = [("control", "m", sized(10_000)), ("b", "m", (400, 12.0, 25.0))];
    let rare = [("control", "rare", rate(100, 10_000)), ("b", "rare", rate(1, 400))];
    for better in ["higher", "lower"] {
        let config = format!("guardrails.rare = 0.02\nmetrics.rare.better = '{better}'");
        let rows = on_primary(&[win, rare].concat(), Some("control:25|b:1"), &config);
        assert_eq!((rows[0].result, rows[0].decision), (Outcome::Win, Some(Decision::NoCall)));
    }
}
