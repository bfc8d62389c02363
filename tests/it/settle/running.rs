//! While an experiment runs, only an always-valid test may say "stop now".

use reckon::ledger::outbox::NoticeKind::StopNow;
use reckon::ledger::settlements::Look;

use super::{Nights, snapshot};

const LISTED: &str = "e,zuma,2026-02-01,2026-02-10,control,m,,,";

#[tokio::test]
async fn harm_that_a_fixed_test_would_call_is_not_enough_and_clear_harm_is_told_once() {
    let nights = Nights::new("").await;
    nights.night("2026-02-05", LISTED, &snapshot("2026-02-05", "e", 5000, -0.25)).await;
    let [look] = &nights.all::<Look>().await[..] else { panic!("one look") };
    assert!(look.stop.is_none() && look.lift_high.unwrap() > 0.0);

    for day in ["2026-02-06", "2026-02-07"] {
        nights.night(day, "", &snapshot(day, "e", 6000, -0.5)).await;
    }
    assert_eq!(nights.notices(StopNow).await.len(), 1);
    assert!(nights.rows().await.is_empty());
    nights.site.run(&["experiment", "show", "e"]).ok().says("stop b now: m is worse");

    nights.night("2026-02-10", "", &snapshot("2026-02-10", "e", 9000, -0.5)).await;
    assert!(nights.all::<Look>().await.is_empty());
}

#[tokio::test]
async fn a_gain_is_no_reason_to_stop_but_a_guardrail_beyond_its_loss_is() {
    let nights = Nights::new("guardrails.ads = 0.02").await;
    nights.night("2026-02-05", LISTED, &snapshot("2026-02-05", "e", 5000, 2.0)).await;
    assert!(nights.notices(StopNow).await.is_empty());
    let ads = snapshot("2026-02-06", "e", 6000, -1.0).replace(",m,", ",ads,");
    nights.night("2026-02-06", "", &(snapshot("2026-02-06", "e", 6000, 2.0) + &ads)).await;
    assert!(nights.notices(StopNow).await[0].contains("the guardrail ads"));
}

#[tokio::test]
async fn a_broken_split_stops_it_by_a_test_that_allows_for_nightly_looks() {
    let nights = Nights::new("").await;
    let sizes = |day, control, b| format!("{day},e,control,m,{control},10,25\n{day},e,b,m,{b},10,25\n");
    nights.night("2026-02-02", LISTED, &sizes("2026-02-02", 5170, 4830)).await;
    assert!(nights.notices(StopNow).await.is_empty());
    nights.night("2026-02-03", "", &sizes("2026-02-03", 8000, 7000)).await;
    assert!(nights.notices(StopNow).await[0].contains("the split is broken"));
}
