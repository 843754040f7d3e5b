with

input_tables as (select * from {{ ref('mltc_trajectories', 'input_tables') }}),

patients as (select * from {{ ref('mltc_trajectories', 'int_patients_deduplicated') }}),

deaths as (select * from {{ ref('mltc_trajectories', 'input_layer__deaths') }}),

follow_up as (select * from {{ ref('mltc_trajectories', 'int_follow_up_bounded') }}),

matched_codes as (select * from {{ ref('mltc_trajectories', 'int_codes_matched') }}),

patient_rows as (
    select
        staged.patient_key,
        count(*) as row_count,
        case
            when staged.problem is not null then staged.problem
            when count(patients.patient_key) = 0 then 'conflicting_rows'
            else coalesce('used_with_' || min(staged.dropped_value), 'used')
        end as outcome
    from {{ ref('mltc_trajectories', 'input_layer__patients') }} as staged
    left join patients on staged.patient_key = patients.patient_key
    group by staged.patient_key, staged.problem
),

-- Only in a deaths table that lists every patient is a blank row a living patient.
unlisted_patients as (
    select count(*) as n_patients
    from patients
    left join deaths on patients.patient_key = deaths.patient_key and deaths.problem is distinct from 'filtered_out'
    where deaths.patient_key is null
),

outcomes (input_table, outcome, row_count) as (
    select 'patients', outcome, case when outcome like 'used%' then 1 else row_count end from patient_rows
    union all
    select 'patients', 'repeated_row', row_count - 1 from patient_rows where outcome like 'used%' and row_count > 1
    union all
    select input_table, 'malformed_line', malformed_count from input_tables where malformed_count > 0
    union all
    select input_table, 'used_for_lookup', record_count - malformed_count from input_tables where is_found and is_lookup
    union all
    select source, problem, record_count from {{ ref('mltc_trajectories', 'int_codes_counted') }} where problem is not null

    {% for table in ['registrations', 'hospital_stays', 'residences', 'ethnicities'] %}
        union all

        select
            '{{ table }}',
            coalesce(staged.problem, case when patients.patient_key is null then 'unknown_person' else 'used' end),
            1
        from {{ ref('mltc_trajectories', 'input_layer__' ~ table) }} as staged
        left join patients on staged.patient_key = patients.patient_key
    {% endfor %}

    union all

    select
        'deaths',
        case
            when deaths.problem in ('no_date', 'placeholder_date') and deaths.cause_code is not null then 'undated_death'
            when deaths.problem = 'no_date' and unlisted_patients.n_patients > 0 then 'undated_death'
            when deaths.problem is not null then deaths.problem
            when patients.patient_key is null then 'unknown_person'
            when year(deaths.death_date) < year(patients.birth_date) then 'death_before_birth'
            when deaths.death_date > patients.death_date then 'conflicting_rows'
            else 'used'
        end,
        1
    from deaths
    cross join unlisted_patients
    left join patients on deaths.patient_key = patients.patient_key

    union all

    select
        matched_codes.source,
        case
            when records.patient_number is null then 'unknown_person'
            when year(records.event_date) < year(follow_up.birth_date) then 'before_birth'
            else 'used'
        end,
        1
    from {{ ref('mltc_trajectories', 'int_records_matched') }} as records
    inner join matched_codes on records.code_number = matched_codes.code_number
    left join follow_up on records.patient_number = follow_up.patient_number
    -- An undated record is already counted as `no_date`.
    where records.event_date != {{ get_history_date() }}
)

select
    input_table,
    outcome,
    cast(sum(row_count) as bigint) as row_count
from outcomes
group by input_table, outcome
