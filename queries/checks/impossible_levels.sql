-- Negative counts, and parts that are larger than their wholes.
-- rule: impossible_row
-- severity: impossible
-- advice: fix these rows at their source
select * from (
    select date, game, level, players, cleared, attempts, wins, quit, concat_ws('; ',
        case when players < 0 then 'players ({players}) is negative' end,
        case when cleared < 0 then 'cleared ({cleared}) is negative' end,
        case when attempts < 0 then 'attempts ({attempts}) is negative' end,
        case when wins < 0 then 'wins ({wins}) is negative' end,
        case when quit < 0 then 'quit ({quit}) is negative' end,
        case when cleared > players then 'cleared ({cleared}) is more than players ({players})' end,
        case when quit > players then 'quit ({quit}) is more than players ({players})' end,
        case when wins > attempts then 'wins ({wins}) is more than attempts ({attempts})' end
    ) as message
    from batch_levels
)
where message <> ''
