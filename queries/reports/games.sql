-- Each game's day, largest first.
select game, players, new_players,
    cast(retained as double) / nullif(prior_players, 0) as retention,
    play_seconds / nullif(players, 0) as play_seconds,
    cast(ad_views as double) / nullif(players, 0) as ad_views,
    revenue / nullif(players, 0) as revenue
from games
where date = $date
order by players desc, game
