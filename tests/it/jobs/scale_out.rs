//! Opt-in: `RECKON_TEST_S3` names a bucket as `s3://name`, with the `AWS_*` variables set for it.

use object_store::ObjectStoreExt;
use reckon::lake::Lake;
use serde_json::Value;

use super::{DAY, full_site};
use crate::support::Site;

/// The full batch, and a second experiment that reports per player.
fn site_with_players() -> Site {
    let site = full_site();
    let experiments = site.read("inbox/2026-03-01/experiments.csv");
    let game = experiments.lines().nth(1).unwrap().split(',').nth(1).unwrap();
    site.write(
        "inbox/2026-03-01/experiments.csv",
        format!("{experiments}exp-2,{game},2026-02-20,{DAY},control,rounds,ad-load,down\n"),
    );
    let units = 0..40_000_i64;
    let texts = |text: fn(i64) -> String| {
        std::sync::Arc::new(arrow::array::StringArray::from_iter_values(units.clone().map(text))) as _
    };
    let numbers = |number: fn(i64) -> i64| {
        std::sync::Arc::new(arrow::array::Int64Array::from_iter_values(units.clone().map(number))) as _
    };
    let batch = arrow::array::RecordBatch::try_from_iter([
        ("experiment", texts(|_| "exp-2".into())),
        ("variant", texts(|unit| ["control", "fewer"][unit as usize % 2].into())),
        ("unit", texts(|unit| format!("u{unit}"))),
        ("country", texts(|unit| ["de", "jp", "us"][unit as usize % 3].into())),
        ("retained", numbers(|unit| i64::from(unit % 5 < 2))),
        ("rounds", numbers(|unit| unit % 17 + unit % 7 + unit % 2)),
        ("pre_rounds", numbers(|unit| unit % 17)),
    ])
    .unwrap();
    let file = std::fs::File::create(site.path("inbox/2026-03-01/ab_units.parquet")).unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(file, batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    site
}

/// The same site with its inbox moved to the bucket, and its lake there too.
async fn site_in_bucket(bucket: &str, more_settings: &str) -> Site {
    let (site, root) = (site_with_players(), format!("{bucket}/{}", uuid::Uuid::new_v4().simple()));
    site.write("reckon.toml", format!("[storage]\nlake = '{root}/lake'\ninbox = '{root}/inbox'\n{more_settings}"));
    let (store, url) = Lake::bucket(&format!("{root}/inbox/{DAY}")).unwrap();
    for file in site.path("inbox").join(DAY).read_dir().unwrap().map(Result::unwrap) {
        let location = format!("{}{}", url.path(), file.file_name().display());
        store.put(&location.into(), std::fs::read(file.path()).unwrap().into()).await.unwrap();
    }
    std::fs::remove_dir_all(site.path("inbox")).unwrap();
    site
}

/// Sums taken in another order differ in their last digits, so figures are compared to nine decimals.
fn conclusions(site: &Site) -> Vec<Vec<Value>> {
    let queries = [
        "select experiment, variant, metric, variant_n, result, round(effect, 9) as effect, round(lift_low, 9) as low, \
         round(p_value, 9) as p from settlements order by 1, 2, 3",
        "select rank, game, tier, subject, onset, change_id, round(players_at_stake, 3) as stake from findings order by 1",
        "select variant, count(*) as n, round(avg(rounds), 9) as mean, round(var_samp(rounds), 9) as variance from ab_units group by 1 order by 1",
        "select game, sum(players) as players from games group by 1 order by 1",
    ];
    queries.map(|query| site.sql(query)).into_iter().inspect(|rows| assert!(!rows.is_empty())).collect()
}

fn embedded_conclusions() -> Vec<Vec<Value>> {
    let site = Site { postgres: None, ..site_with_players() };
    site.run(&["nightly"]).ok();
    conclusions(&site)
}

#[tokio::test]
async fn a_night_on_an_object_store_concludes_the_same() {
    let Ok(bucket) = std::env::var("RECKON_TEST_S3") else { return };
    let site = site_in_bucket(&bucket, "").await;
    site.run(&["patrol"]).ok().says("Ran 2026-03-01");
    assert_eq!(conclusions(&site), embedded_conclusions());
    assert!(!site.path(".reckon/lake").exists());
    site.run(&["verify"]).ok();
    site.run(&["backup", "copy"]).ok();
}

#[cfg(feature = "ballista")]
mod cluster {
    use std::net::{TcpListener, TcpStream};
    use std::process::Child;
    use std::time::Duration;

    use super::*;

    /// A process that is killed when dropped, and logs to a file named for it.
    struct Node(Child);

    impl Node {
        fn start(site: &Site, name: &str, port: u16, args: &[&str]) -> Self {
            let log = std::fs::File::create(site.path(name)).unwrap();
            let node = Self(site.command(args).env("RECKON_LOG", "ballista=info").stderr(log).spawn().unwrap());
            wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
            node
        }
    }

    impl Drop for Node {
        fn drop(&mut self) {
            self.0.kill().unwrap();
            self.0.wait().unwrap();
        }
    }

    fn wait_until(mut condition: impl FnMut() -> bool) {
        assert!((0..18_000).any(|_| condition() || {
            std::thread::sleep(Duration::from_millis(10));
            false
        }));
    }

    /// A free port whose next one is free too.
    fn free_port() -> u16 {
        let ports = std::iter::repeat_with(|| TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        ports.into_iter().find(|port| TcpListener::bind(("127.0.0.1", port.saturating_add(1))).is_ok()).unwrap()
    }

    fn tasks_done(site: &Site, name: &str) -> usize {
        site.read(name).matches("Finished task").count()
    }

    async fn run_night(kill_one: bool) {
        let Ok(bucket) = std::env::var("RECKON_TEST_S3") else { return };
        let port = free_port();
        let site = site_in_bucket(&bucket, &format!("cluster = 'df://127.0.0.1:{port}'")).await;
        let _scheduler = Node::start(&site, "scheduler", port, &["cluster", "scheduler"]);
        let executor = |name| {
            let port = free_port();
            Node::start(&site, name, port, &["cluster", "executor", "--listen", &format!("127.0.0.1:{port}")])
        };
        let (first, _second) = (executor("first"), executor("second"));

        let mut night = Node(site.command(&["nightly"]).spawn().unwrap());
        if kill_one {
            wait_until(|| tasks_done(&site, "first") > 0);
            assert!(night.0.try_wait().unwrap().is_none(), "the night ended before the executor was killed");
            drop(first);
        }
        wait_until(|| night.0.try_wait().unwrap().is_some());
        assert!(night.0.wait().unwrap().success());
        println!("tasks in the night: {} and {}", tasks_done(&site, "first"), tasks_done(&site, "second"));
        assert!(tasks_done(&site, "first") > 0 && tasks_done(&site, "second") > 0);
        assert_eq!(conclusions(&site), embedded_conclusions());
    }

    #[tokio::test]
    async fn a_night_on_two_executors_concludes_the_same() {
        run_night(false).await;
    }

    #[tokio::test]
    #[ignore = "slow"]
    async fn it_still_does_when_one_is_killed() {
        run_night(true).await;
    }
}
