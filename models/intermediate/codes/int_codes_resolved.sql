with

codes as (select * from {{ ref('mltc_trajectories', 'int_codes_normalized') }}),

rules as (select * from {{ ref('mltc_trajectories', 'code_rules') }}),

definitions as (select * from {{ ref('mltc_trajectories', 'condition_definitions') }}),

decisions as (
    {{ select_deciding_rules('codes', 'rules', 'definitions') }}
),

interpretations as (
    select distinct
        code_number,
        source,
        is_mapped,
        code_system,
        code,
        bool_or(is_mapped) over (partition by code_number) as has_mapping
    from codes
),

replaced_lists as (
    select distinct
        condition,
        code_system
    from rules
    where is_replacement
),

-- A user's list in any system of a mapped code replaces the built-in lists in its other systems too.
replaced_codes as (
    select distinct
        interpretations.code_number,
        replaced_lists.condition
    from interpretations
    inner join replaced_lists on interpretations.code_system = replaced_lists.code_system
    where interpretations.has_mapping
),

candidates as (
    select
        interpretations.code_number,
        interpretations.source,
        decisions.*,
        -- An exclusion of one mapped code overrides the others, but the codes of one cell are independent.
        decisions.is_excluded
        or (interpretations.has_mapping and bool_or(decisions.is_excluded) over same_condition) as is_rejected,
        -- A record counts once per condition, under the first of its mapped codes.
        dense_rank() over (
            partition by interpretations.code_number, decisions.condition
            order by
                interpretations.has_mapping and decisions.is_chronic desc,
                interpretations.is_mapped asc,
                decisions.code_system asc,
                decisions.code asc
        ) as mapping_rank
    from interpretations
    inner join decisions
        on interpretations.code_system = decisions.code_system and interpretations.code = decisions.code
    left join replaced_codes
        on interpretations.code_number = replaced_codes.code_number and decisions.condition = replaced_codes.condition
    where replaced_codes.condition is null or decisions.rule_origin != 'built-in'
    window same_condition as (partition by interpretations.code_number, decisions.condition)
)

select
    code_number,
    source,
    code_system,
    clean_code,
    condition,
    is_chronic,
    rule_code,
    rule_kind,
    rule_origin,
    cast(dense_rank() over (order by code_system, clean_code) as int) as clean_code_number
from candidates
where mapping_rank = 1 and not is_rejected
