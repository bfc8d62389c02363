-- An experiment may be planned for dates after the batch.
-- rule: impossible_row
-- severity: impossible
-- advice: fix these rows at their source
select * from (
    select experiment, game, start_date, end_date, "move", concat_ws('; ',
        case when end_date < start_date then 'end_date ({end_date}) is before start_date ({start_date})' end,
        case when "move" not in ('up', 'down') then 'move is "{move}", and must be up or down' end
    ) as message
    from batch_experiments
)
where message <> ''
