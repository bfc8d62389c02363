use chrono::TimeDelta;
use chrono_tz::Tz;
use reckon::domain::{Time, add_days};
use reckon::jobs::crontab::Crontab;
use reckon::jobs::schedule::{Job, Schedule};
use serde_json::json;

use super::{DAY, rows, write_small_batch};
use crate::support::{Site, date};

fn fires(line: &str, zone: Tz, from: &str, count: usize) -> Vec<String> {
    let line = Crontab::try_from(line.to_owned()).unwrap();
    let times = std::iter::successors(Some(from.parse::<Time>().unwrap()), |time| line.next(*time, zone)).skip(1);
    let check = |time: &Time| assert_eq!(line.latest(*time + TimeDelta::seconds(30), zone), Some(*time));
    times
        .take(count)
        .inspect(check)
        .map(|time| time.with_timezone(&zone).format("%a %d %H:%M%:z").to_string())
        .collect()
}

#[test]
fn a_daily_line_fires_once_on_the_days_the_clocks_change() {
    let berlin = |from| fires("30 2 * * *", Tz::Europe__Berlin, from, 3);
    assert_eq!(berlin("2026-03-27T12:00:00Z"), ["Sat 28 02:30+01:00", "Sun 29 03:00+02:00", "Mon 30 02:30+02:00"]);
    assert_eq!(berlin("2026-10-23T12:00:00Z"), ["Sat 24 02:30+02:00", "Sun 25 02:30+02:00", "Mon 26 02:30+01:00"]);
}

#[test]
fn weekdays_and_day_fields_mean_what_they_do_in_cron() {
    let days = |line| {
        fires(line, Tz::UTC, "2026-03-01T12:00:00Z", 3).iter().map(|time| time[..6].to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(days("0 4 * * 1"), ["Mon 02", "Mon 09", "Mon 16"]);
    assert_eq!(days("0 4 * * 0"), days("0 4 * * 7"));
    assert_eq!(days("0 4 * * 0"), days("0 4 * * SUN"));
    assert_eq!(days("0 4 * * 5-7"), ["Fri 06", "Sat 07", "Sun 08"]);
    assert_eq!(days("0 4 4 * 1"), ["Mon 02", "Wed 04", "Mon 09"]);
    for wrong in ["0 30 2 * * *", "61 2 * * *", "0 4 * * 8", "daily"] {
        assert!(Crontab::try_from(wrong.to_owned()).unwrap_err().message.contains("five fields"), "{wrong}");
    }
}

#[tokio::test]
async fn editing_the_schedule_after_tonights_run_does_not_run_the_day_again() {
    let site = Site::new();
    write_small_batch(&site, date(DAY));
    let workspace = site.open().await;
    Job::Nightly.run(&workspace).await.unwrap();
    site.write("jobs/schedule.toml", "nightly = '0 5 * * *'");
    workspace.clock.set("2026-03-02T05:00:10Z".parse().unwrap());
    Job::Nightly.run(&workspace).await.unwrap();
    Job::Patrol.run(&workspace).await.unwrap();
    let runs = "select count(*) as runs from tasks_history where state = 'running' group by job, date, task having count(*) > 1";
    assert_eq!(rows(&workspace, runs).await, Vec::<serde_json::Value>::new());
}

/// Steps a test clock by half hours, as `serve` would meet it, and checks that no task ran twice.
async fn run_days(first: &str, days: i64, down: std::ops::Range<i64>) {
    let site = Site::with_config("time_zone = 'Europe/Berlin'");
    site.write("jobs/schedule.toml", "patrol = '15 9 * * *'");
    let (workspace, first) = (site.open().await, date(first));
    let schedule = Schedule::load(&workspace).unwrap();
    let is_refused = |day: i64| day % 23 == 3;
    let mut looked = first.and_hms_opt(12, 0, 0).unwrap().and_utc();
    for day in 0..days {
        let date = add_days(first, day);
        write_small_batch(&site, date);
        if is_refused(day) {
            site.write(&format!("inbox/{date}/games.csv"), format!("date,game,players\n{date},zuma,-1\n"));
        }
        for _ in 0..48 {
            let now = looked + TimeDelta::minutes(30);
            workspace.clock.set(now);
            for job in schedule.fired(&workspace, looked, now).into_iter().filter(|_| !down.contains(&day)) {
                job.run(&workspace).await.unwrap();
            }
            looked = now;
        }
    }
    let runs = "select count(*) as runs, count(distinct date) as days from tasks_history where state = 'running' and task = 'publish'";
    assert_eq!(rows(&workspace, runs).await, [json!({ "runs": days, "days": days })]);
    let twice = "select job, date, task from tasks_history where state = 'running' group by job, date, task having count(*) > 1";
    assert_eq!(rows(&workspace, twice).await, Vec::<serde_json::Value>::new());
    let refused = (0..days).filter(|day| is_refused(*day)).count();
    assert_eq!(rows(&workspace, "select * from batches where state = 'refused'").await.len(), refused);
    assert_eq!(rows(&workspace, "select * from games").await.len(), days as usize - refused);
    assert!((0..days).all(|day| site.path(&format!("reports/{}.html", add_days(first, day))).exists()));
    assert!(rows(&workspace, "select * from lake_files").await.len() < 25);
}

#[tokio::test]
async fn ten_days_across_a_clock_change_and_downtime_run_once_each() {
    run_days("2026-03-26", 10, 5..8).await;
}

#[tokio::test]
#[ignore = "slow"]
async fn a_year_with_both_clock_changes_and_a_week_down_runs_every_day_once() {
    run_days("2026-01-01", 365, 150..157).await;
}
