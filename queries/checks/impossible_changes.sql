-- A move that is neither way could teach nothing.
-- rule: impossible_row
-- severity: impossible
-- advice: fix these rows at their source
select * from (
    select change_id, date, game, "move", concat_ws('; ',
        case when "move" not in ('up', 'down') then 'move is "{move}", and must be up or down' end
    ) as message
    from batch_changes
)
where message <> ''
