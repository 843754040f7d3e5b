with

codes as (select * from {{ ref('mltc_trajectories', 'int_codes_counted') }}),

matches as (select * from {{ ref('mltc_trajectories', 'int_codes_resolved') }}),

conditions as (select * from {{ ref('mltc_trajectories', 'conditions') }})

select
    codes.code_number,
    codes.source,
    codes.code_system,
    codes.code,
    bool_or(conditions.is_flag or conditions.defines_cohort) as counts_before_entry,
    bool_or(conditions.is_reported) as is_reported
from codes
inner join matches on codes.code_number = matches.code_number
inner join conditions on matches.condition = conditions.condition
group by codes.code_number, codes.source, codes.code_system, codes.code
