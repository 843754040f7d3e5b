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

reported_matches as (select * from matches semi join conditions on matches.condition = conditions.condition),

recorded as (
    select
        *,
        count(*) over (partition by code_number) > 1 as is_shared_cell
    from codes
    where not is_mapped and clean_code is not null
),

unmatched as (
    select
        recorded.source,
        recorded.code_system,
        -- A name is easier to recognize with its spaces.
        if(recorded.code_system = 'condition', min(trim(recorded.code)), recorded.clean_code) as code,
        sum(recorded.record_count)::bigint as record_count
    from recorded
    anti join reported_matches
        on
            recorded.code_number = reported_matches.code_number
            and (not recorded.is_shared_cell or recorded.clean_code = reported_matches.clean_code)
    where
        case
            -- The other chapters hold findings, procedures, drugs, external causes and administration.
            when recorded.code_system = 'read2' then left(recorded.clean_code, 1) between 'A' and 'S'
            when recorded.code_system in ('icd10', 'icd10cm') then left(recorded.clean_code, 1) between 'A' and 'U'
            else true
        end
    group by recorded.source, recorded.code_system, recorded.clean_code
)

select
    source,
    code_system,
    row_number() over (partition by source, code_system order by record_count desc, code asc) as frequency_rank,
    code,
    record_count
from unmatched
qualify frequency_rank <= 200
order by source, code_system, frequency_rank
