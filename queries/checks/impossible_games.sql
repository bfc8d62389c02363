-- Revenue may be negative: refunds can outweigh a day's sales.
-- rule: impossible_row
-- severity: impossible
-- advice: fix these rows at their source
select * from (
    select date, game, players, new_players, prior_players, retained, play_seconds, ad_views, concat_ws('; ',
        case when players < 0 then 'players ({players}) is negative' end,
        case when new_players < 0 then 'new_players ({new_players}) is negative' end,
        case when prior_players < 0 then 'prior_players ({prior_players}) is negative' end,
        case when retained < 0 then 'retained ({retained}) is negative' end,
        case when play_seconds < 0 then 'play_seconds ({play_seconds}) is negative' end,
        case when ad_views < 0 then 'ad_views ({ad_views}) is negative' end,
        case when new_players > players then 'new_players ({new_players}) is more than players ({players})' end,
        case when retained > prior_players then 'retained ({retained}) is more than prior_players ({prior_players})' end,
        case when retained > players then 'retained ({retained}) is more than players ({players})' end
    ) as message
    from batch_games
)
where message <> ''
