with

codes as (
    select * from {{ ref('mltc_trajectories', 'int_codes_normalized') }}
    where record_count > 0
),

matches as (select * from {{ ref('mltc_trajectories', 'int_codes_resolved') }}),

conditions as (
    select * from {{ ref('mltc_trajectories', 'conditions') }}
    where is_reported
),

rules as (select * from {{ ref('mltc_trajectories', 'code_rules') }}),

reported_matches as (
    select
        code_number,
        list(clean_code) as matched_codes
    from matches
    semi join conditions on matches.condition = conditions.condition
    group by code_number
),

recorded as (
    select
        code_number,
        source,
        any_value(code_system) filter (where not is_mapped) as recorded_system,
        any_value(record_count) as record_count,
        list(clean_code) filter (where not is_mapped and clean_code is not null) as clean_codes,
        bool_or(code_system = 'condition' or code_system in (select rules.code_system from rules)) as has_list
    from codes
    group by code_number, source
),

totals as (
    select
        source,
        recorded_system as code_system,
        bool_or(has_list) as has_list,
        sum(record_count)::bigint as record_count,
        sum(if(matched_codes is null, 0, record_count))::bigint as matched_record_count,
        sum(if(clean_codes is null, record_count, 0))::bigint as malformed_record_count,
        coalesce(list_unique(flatten(list(clean_codes))), 0)::bigint as code_count,
        -- In a cell of several codes, only some may have matched.
        coalesce(list_unique(flatten(
            list(if(len(clean_codes) > 1, matched_codes, clean_codes)) filter (where matched_codes is not null)
        )), 0)::bigint as matched_code_count
    from recorded
    left join reported_matches using (code_number)
    group by all
)

select
    source,
    code_system,
    has_list,
    record_count,
    matched_record_count,
    -- A filtered extract has left the unmatched records in the database.
    if(inputs.is_filtered, null, matched_record_count / record_count) as matched_share,
    malformed_record_count,
    code_count,
    matched_code_count,
    inputs.is_filtered
from totals
cross join {{ ref('mltc_trajectories', 'available_inputs') }} as inputs
order by source, code_system
