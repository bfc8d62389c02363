-- How hard each level was. Levels are in numeric order where their ids are numbers.
select game, level, players,
    cast(cleared as double) / nullif(players, 0) as clear_rate,
    cast(wins as double) / nullif(attempts, 0) as win_rate,
    quit
from levels
where date = $date
order by game, try_cast(level as double), level
