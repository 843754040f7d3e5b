-- Every staged event row has exactly one outcome.
with

staged as (
    select
        source,
        sum(record_count) as row_count
    from {{ ref('mltc_trajectories', 'int_codes_counted') }}
    group by source
),

explained as (
    select
        source,
        sum(row_count) as row_count
    from {{ ref('mltc_trajectories', 'int_record_outcomes_counted') }}
    group by source
)

select staged.source
from staged
left join explained on staged.source = explained.source
where staged.row_count is distinct from explained.row_count
