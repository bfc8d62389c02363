use reckon::domain::{Bet, Evidence};

use super::*;

async fn check(catalog: &Catalog, query: &str, value: f64) -> Result<()> {
    bets::check_evidence(catalog, &[Evidence { claim: "figure".into(), query: query.into(), value }]).await
}

#[tokio::test]
async fn constants_dressed_as_data_are_refused() {
    let (_site, workspace) = portfolio("").await;
    place(&workspace, plain_bet(3)).await.unwrap();
    let catalog = catalog(&workspace).await;
    let tricks = [
        ("select 0.41", 0.41),
        ("select 0.41 from levels limit 1", 0.41),
        ("select 41 / 100.0 from levels limit 1", 0.41),
        ("select '0.41' from levels limit 1", 0.41),
        ("select max(players) * 0 + 0.41 from levels", 0.41),
        ("select count(*) * 0 + 0.2 + 0.21 from levels", 0.41),
        ("select max(players) * 1e-12 + 0.4 + 0.01 from levels", 0.41),
        ("select max(players) / max(players) * 41 from levels", 41.0),
        ("select avg(41) from levels", 41.0),
        ("select count(*) * 0.41 from levels where level = '18'", 0.41),
        ("select case when max(players) = 1210 then 41 else 0 end from levels", 41.0),
        ("select case when max(players) = 1210 then 0.41 else max(players) end from levels", 0.41),
        ("select coalesce(max(wins), 41) from levels", 41.0),
        ("select v from (values (400, 41)) t(k, v) join levels on players = k", 41.0),
        ("select (select 41) from levels limit 1", 41.0),
        ("select 41 where exists (select 1 from levels)", 41.0),
        ("with levels as (select 41 as players) select players from levels", 41.0),
        ("select min(x) from (select 41 as x union all select players + 100 from levels)", 41.0),
        ("select max(players) * 0 from levels", 0.0),
        ("select count(*) from levels where game = 'zuma' and 1 = 0", 0.0),
        ("select count(*) from levels where players <> players", 0.0),
        ("select count(*) + 41 from levels where level = '99'", 41.0),
        ("select count(*) from generate_series(1, 41)", 41.0),
        ("select max(players) + random() * 0 from levels", 1210.0),
        ("select max(players) from levels where date < current_date", 1210.0),
        ("select max(players) + date_part('year', now()) from levels", 3236.0),
        ("select max(high) from proposals", 0.03),
        ("select max(players) * 0 + (select max(days) from proposals_history) from levels", 7.0),
    ];
    for (query, value) in tricks {
        let error = check(&catalog, query, value).await.expect_err(query);
        let reasons = ["is a constant", "not published data", "clock or on chance"];
        assert!(reasons.iter().any(|reason| error.to_string().contains(reason)), "{query}: {error}");
    }
}

#[tokio::test]
async fn real_figures_of_every_shape_pass() {
    let (_site, workspace) = portfolio("").await;
    let catalog = catalog(&workspace).await;
    let figures = [
        ("select sum(cleared) * 1.0 / sum(players) from public.levels where level = '18';", 0.875),
        ("select round(100.0 * cleared / players, 1) from levels where level = '18' -- percent", 87.5),
        ("select level, cleared from levels where level = '18'", 350.0),
        ("select sum(quit) from levels", 0.0),
        ("select count(*) from levels where level = '18'", 1.0),
        ("select count(*) from levels where game = 'luxor' and level = '18'", 0.0),
        ("select count(distinct level) from levels where game = 'zuma'", 3.0),
        ("select count(distinct date) from levels where date between '2026-02-27' and '2026-03-01'", 3.0),
        ("select count(*) from levels where cleared < 0.5 * players", 2.0),
        ("select avg(case when cleared * 2 < players then 1.0 else 0 end) from levels", 0.25),
        ("select level from levels where game = 'zuma' order by cleared * 1.0 / players limit 1", 17.0),
        (
            "with games as (select * from games where game = 'zuma') select sum(retained) * 1.0 / sum(prior_players) from games",
            0.4,
        ),
        (
            "select (select sum(players) from games where game = 'zuma' and date = '2026-03-01') * 1.0 \
             / (select sum(players) from games where game = 'zuma' and date = '2026-02-28') - 1",
            0.0,
        ),
        (
            "select a.players * 1.0 / b.players from games a join games b using (date) where a.game = 'luxor' and b.game = 'zuma'",
            0.45,
        ),
    ];
    for (query, value) in figures {
        check(&catalog, query, value).await.unwrap_or_else(|error| panic!("{query}: {error}"));
    }
}

#[tokio::test]
async fn a_figure_is_compared_at_the_precision_it_was_typed_with() {
    let (_site, workspace) = portfolio("").await;
    let (catalog, origin) = (catalog(&workspace).await, origin(&workspace, AuthorKind::Person));
    let stated = [
        ("0.412", true),
        ("0.4", true),
        ("4.1e-1", true),
        ("0.40", false),
        ("0.410", false),
        ("0.42", false),
        ("0", false),
        ("nan", false),
    ];
    for (typed, holds) in stated {
        let draft = Draft::parse(&BET.replace("value = 0.41", &format!("value = {typed}"))).unwrap();
        assert_eq!(bets::admit(&catalog, draft, &origin, &[]).await.is_ok(), holds, "{typed}");
    }
}

#[tokio::test]
async fn a_query_that_gives_no_single_number_is_refused_with_the_cause() {
    let (_site, workspace) = portfolio("").await;
    let faults = [
        ("select players from levels", "8 rows"),
        ("select players from levels where game = 'nobody'", "no row"),
        ("select max(wins) from levels", "not a number"),
        ("selec 1", "the query failed"),
        ("drop table levels", "read-only"),
    ];
    let evidence =
        faults.iter().map(|(query, _)| Evidence { claim: "figure".into(), query: (*query).into(), value: 1.0 });
    let message = refusal(&workspace, Bet { evidence: evidence.collect(), ..bet() }).await;
    assert!(faults.iter().all(|(_, cause)| message.contains(cause)), "{message}");
}
