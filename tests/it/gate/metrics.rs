//! Metric definitions, panels and the baseline.

use chrono::Datelike;
use rand::SeedableRng;
use rand_distr::{Distribution, Normal};
use reckon::catalog::Catalog;
use reckon::domain::{Date, Source, add_days};
use reckon::metrics::{self, Definition, Kind, Panel, Series};

use crate::support::{Site, date, publish};

async fn catalog(site: &Site, source: Source, csv: &str) -> Catalog {
    let workspace = site.open().await;
    publish(&workspace, "2027-01-01", &[(source, csv)]).await;
    Catalog::open(&workspace, &workspace.ledger.state().await.unwrap()).await.unwrap()
}

async fn by_game(catalog: &Catalog, metric: &str) -> Panel {
    metrics::game_panel(catalog, metric, Date::MIN..=Date::MAX).await.unwrap().unwrap()
}

/// One game's players on `days` days from Thursday 1 January 2026, with their baselines.
async fn players(config: &str, days: i64, mut on: impl FnMut(Date) -> f64) -> Series {
    let rows = (0..days).map(|day| add_days(date("2026-01-01"), day)).map(|day| format!("{day},a,{:.0}\n", on(day)));
    let site = Site::with_config(config);
    let catalog = catalog(&site, Source::Games, &format!("date,game,players\n{}", rows.collect::<String>())).await;
    metrics::baseline(&catalog, by_game(&catalog, "players").await).await.unwrap().series.remove(0)
}

fn weekly(day: Date) -> f64 {
    if day.weekday().num_days_from_monday() > 4 { 150_000.0 } else { 100_000.0 }
}

#[tokio::test]
async fn users_division_is_floating_point_and_unknown_on_zero() {
    let site = Site::with_config(
        "[metrics]\n\
         fresh.sql = 'new_players / players'\n\
         summed.sql = '(SUM(New_Players) / sum(players))'\n\
         nested.sql = '1 - new_players / players'",
    );
    let csv = "date,game,players,new_players\n2026-01-01,a,4,1\n2026-01-02,a,0,0\n2026-01-03,a,6,\n";
    let catalog = catalog(&site, Source::Games, csv).await;
    for (metric, kind, value) in
        [("fresh", Kind::Ratio, 0.25), ("summed", Kind::Ratio, 0.25), ("nested", Kind::Total, 0.75)]
    {
        let panel = by_game(&catalog, metric).await;
        let values: Vec<f64> = panel.series[0].points.iter().map(|point| point.value).collect();
        assert_eq!((panel.definition.kind, values), (kind, vec![value]), "{metric}");
        let sql = format!("select {} from games where date = '2026-01-01'", panel.definition.aggregate_sql());
        assert_eq!(catalog.query(&sql, &[]).await.unwrap().cells().unwrap()[0][0], value);
    }
}

#[tokio::test]
async fn a_game_is_the_ratio_of_its_levels_sums_but_not_the_sum_of_their_players() {
    let site = Site::with_config("metrics.quit_rate.sql = 'quit / players'");
    let csv = "date,game,level,players,cleared,quit\n2026-01-01,a,1,90,90,0\n2026-01-01,a,2,10,0,5\n";
    let catalog = catalog(&site, Source::Levels, csv).await;
    assert_eq!(by_game(&catalog, "clear_rate").await.series[0].points[0].value, 0.9);
    assert_eq!(by_game(&catalog, "quit_rate").await.series[0].points[0].value, 0.05);
    assert!(metrics::game_panel(&catalog, "players", Date::MIN..=Date::MAX).await.unwrap().is_none());
}

#[test]
fn an_expression_is_one_expression() {
    let config = reckon::config::Config::parse("metrics.bad.sql = 'players from games; select 1'").unwrap();
    assert!(Definition::named(&config, "bad").unwrap_err().message.contains("metrics.bad.sql"));
}

#[tokio::test]
async fn a_weekend_is_no_surprise_and_a_weekend_without_its_crowd_is() {
    let last = date("2026-02-07");
    let series = players("", 38, |day| if day == last { 100_000.0 } else { weekly(day) }).await;
    assert!(series.between(date("2026-01-01")..=date("2026-01-14")).iter().all(|point| point.baseline.is_none()));
    assert!(series.between(date("2026-01-15")..=date("2026-02-06")).iter().all(|point| point.surprise() == Some(0.0)));
    assert_eq!(series.on(last).unwrap().baseline.unwrap().expected, 150_000.0);
    assert!(series.on(last).unwrap().surprise().unwrap() < -10.0);
}

#[tokio::test]
async fn a_holiday_week_is_not_judged_and_leaves_no_trace() {
    let week = date("2026-02-02")..=date("2026-02-09");
    let days = itertools::join(week.start().iter_days().take(8), ", ");
    let on = |day| weekly(day) * if week.contains(&day) { 2.0 } else { 1.0 };
    let series = players(&format!("calendar.holidays = [{days}]"), 50, on).await;
    assert!(series.between(week.clone()).iter().all(|point| point.holiday && point.surprise().is_none()));
    assert!(series.between(date("2026-02-10")..=Date::MAX).iter().all(|point| point.surprise() == Some(0.0)));
}

#[tokio::test]
async fn spread_is_the_noise_of_an_ordinary_day() {
    let (mut rng, noise) = (rand::rngs::StdRng::seed_from_u64(1), Normal::new(1.0, 0.04).unwrap());
    let series = players("", 365, |day| weekly(day) * noise.sample(&mut rng)).await;
    let squares: Vec<f64> = series.points.iter().filter_map(|point| Some(point.surprise()?.powi(2))).collect();
    let deviation = (squares.iter().sum::<f64>() / squares.len() as f64).sqrt();
    assert!((0.75..1.25).contains(&deviation), "{deviation}");
}
