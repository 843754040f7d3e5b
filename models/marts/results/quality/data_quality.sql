with

table_sizes as (
    select
        input_table,
        cast(sum(record_count) as bigint) as read_count
    from {{ ref('mltc_trajectories', 'input_tables') }}
    where is_found
    group by input_table
),

outcomes as (
    select
        input_table,
        if(outcome in ('undated_death', 'placeholder_date'), 'no_date', outcome) as outcome,
        row_count
    from {{ ref('mltc_trajectories', 'int_row_outcomes_counted') }}
    -- The outcome of an event, or of a valid stay, is final only once the cohort is selected.
    where
        (input_table not in ('gp_events', 'hospital_diagnoses', 'condition_events') or outcome = 'malformed_line')
        and (input_table, outcome) != ('hospital_stays', 'used')

    union all

    select
        source as input_table,
        outcome,
        row_count
    from {{ ref('mltc_trajectories', 'int_record_outcomes_counted') }}
)

select
    table_sizes.input_table,
    coalesce(outcomes.outcome, 'used') as outcome,
    coalesce(outcomes.outcome like 'used%', true) as is_used,
    cast(coalesce(sum(outcomes.row_count), 0) as bigint) as row_count,
    table_sizes.read_count
from table_sizes
left join outcomes on table_sizes.input_table = outcomes.input_table
group by all
order by input_table asc, is_used desc, outcome asc
