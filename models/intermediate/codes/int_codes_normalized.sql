with

counted as (select * from {{ ref('mltc_trajectories', 'int_codes_counted') }}),

mappings as (select * from {{ ref('mltc_trajectories', 'input_layer__code_mappings') }}),

recorded as (
    select
        code_number,
        source,
        code_system,
        code,
        sum(if(problem is null, record_count, 0)) as record_count
    from counted
    group by code_number, source, code_system, code
),

interpretations as (
    select
        *,
        false as is_mapped
    from recorded

    union all

    select
        recorded.code_number,
        recorded.source,
        mappings.mapped_code_system as code_system,
        mappings.mapped_code as code,
        recorded.record_count,
        true as is_mapped
    from recorded
    inner join mappings on recorded.code_system = mappings.code_system and recorded.code = mappings.code
),

spellings as (
    select distinct
        code_system,
        code
    from interpretations
),

cleaned as (
    {{ clean_codes('spellings') }}
)

select distinct
    interpretations.code_number,
    interpretations.source,
    interpretations.is_mapped,
    interpretations.code_system,
    interpretations.code,
    cleaned.clean_code,
    cleaned.term_code,
    cast(interpretations.record_count as bigint) as record_count
from interpretations
left join cleaned on interpretations.code_system = cleaned.code_system and interpretations.code = cleaned.code
