-- Whoever tried a level played the game that day.
-- rule: unreconciled
-- needs: levels, games
-- advice: export both reports from the same data
select l.date, l.game, l.level, l.players, g.players as game_players,
    'levels do not reconcile with games: level {level} of "{game}" has {players} players on {date}, and the whole game {game_players}'
        as message
from levels as l
join games as g on g.date = l.date and g.game = l.game
where l.date >= $first and g.date >= $first and l.players > g.players * (1 + $within)
order by l.date, l.game, l.level
