-- A placement with no impressions, such as a bookmark, can still have players.
-- rule: impossible_row
-- severity: impossible
-- advice: fix these rows at their source
select * from (
    select date, game, placement, players, impressions, prior_players, retained, play_seconds, concat_ws('; ',
        case when players < 0 then 'players ({players}) is negative' end,
        case when impressions < 0 then 'impressions ({impressions}) is negative' end,
        case when prior_players < 0 then 'prior_players ({prior_players}) is negative' end,
        case when retained < 0 then 'retained ({retained}) is negative' end,
        case when play_seconds < 0 then 'play_seconds ({play_seconds}) is negative' end,
        case when retained > prior_players then 'retained ({retained}) is more than prior_players ({prior_players})' end,
        case when players > impressions and impressions > 0 then 'players ({players}) is more than impressions ({impressions})' end
    ) as message
    from batch_placements
)
where message <> ''
