-- Each player enters at one placement first, so a game's placements add up to its players. Where they
-- overlap they add up to at least that, and none has more. Rounding may add half a player to each.
-- rule: unreconciled
-- needs: placements, games
-- advice: export both reports from the same data; if a player can count in several placements, set `placements_overlap` under [checks]
select p.date, p.game, g.players as game_players, p.total as placement_players, p.largest,
    'placements do not reconcile with games: "{game}" has {placement_players} players in its placements on {date}, and {game_players} in games'
        as message
from (
    select date, game, sum(players) as total, max(players) as largest, count(*) / 2 as rounding
    from placements
    where date >= $first
    group by date, game
) as p
join games as g on g.date = p.date and g.game = p.game
where g.date >= $first
    and (p.total + p.rounding < g.players * (1 - $within)
        or case when $overlap = 1 then p.largest else p.total - p.rounding end > g.players * (1 + $within))
order by p.date, p.game
