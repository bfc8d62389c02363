-- An empty arm or an unknown variance is no fault of the batch: it voids that one result.
-- rule: impossible_row
-- severity: impossible
-- advice: fix these rows at their source
select * from (
    select date, experiment, variant, metric, n, mean, variance, concat_ws('; ',
        case when n < 0 then 'n ({n}) is negative' end,
        case when variance < 0 then 'variance ({variance}) is negative' end
    ) as message
    from batch_ab_snapshots
)
where message <> ''
