-- Where each game's players came in, and how many of them came back.
select game, placement, players,
    cast(players as double) / nullif(impressions, 0) as entry_rate,
    cast(retained as double) / nullif(prior_players, 0) as retention
from placements
where date = $date
order by game, players desc, placement
