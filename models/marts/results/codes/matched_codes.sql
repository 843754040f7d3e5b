with

usage as (select * from {{ ref('mltc_trajectories', 'int_code_usage_counted') }}),

conditions as (
    select * from {{ ref('mltc_trajectories', 'conditions') }}
    where is_reported
),

rules as (select * from {{ ref('mltc_trajectories', 'code_rules') }}),

matches as (
    select distinct * exclude (code_number, source) from {{ ref('mltc_trajectories', 'int_codes_resolved') }}
)

select
    usage.condition,
    conditions.name as condition_name,
    usage.code_system,
    usage.clean_code as code,
    usage.record_count,
    usage.n_patients,
    matches.rule_code,
    rules.label as rule_label,
    matches.rule_origin,
    matches.is_chronic
from usage
inner join conditions using (condition)
inner join matches using (condition, code_system, clean_code)
left join rules
    on
        matches.condition = rules.condition
        and matches.code_system = rules.code_system
        and matches.rule_code = rules.code
        and matches.rule_kind = rules.kind
order by usage.condition asc, usage.record_count desc, usage.code_system asc, usage.clean_code asc
