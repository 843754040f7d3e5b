with

definitions as (select * from {{ ref('mltc_trajectories', 'condition_definitions') }}),

codes as (select * from {{ ref('mltc_trajectories', 'int_codes_normalized') }}),

rules as (select * from {{ ref('mltc_trajectories', 'code_rules') }}),

recorded_conditions as (select distinct condition from {{ ref('mltc_trajectories', 'int_codes_resolved') }}),

listed_conditions as (
    select
        condition,
        bool_or(origin = 'built-in') as uses_builtin_codes
    from rules
    where code_system in (select codes.code_system from codes)
    group by condition
)

select
    definitions.condition,
    cast(row_number() over (order by definitions.condition) as smallint) as condition_number,
    definitions.name,
    definitions.short_name,
    definitions.body_system,
    definitions.is_flag,
    definitions.is_mental,
    definitions.recurrence_min_days,
    definitions.recurrence_max_days,
    definitions.sex,
    definitions.is_studied,
    definitions.defines_cohort,
    definitions.is_studied or definitions.is_flag or definitions.defines_cohort as is_reported,
    coalesce(recorded_conditions.condition, listed_conditions.condition) is not null as has_codes,
    listed_conditions.condition is not null as has_list,
    recorded_conditions.condition is not null as has_records,
    coalesce(listed_conditions.uses_builtin_codes, false) as uses_builtin_codes
from definitions
left join recorded_conditions on definitions.condition = recorded_conditions.condition
left join listed_conditions on definitions.condition = listed_conditions.condition
where not definitions.is_from_set or definitions.defines_cohort or recorded_conditions.condition is not null
