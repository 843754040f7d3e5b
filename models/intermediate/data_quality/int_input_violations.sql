-- depends_on: {{ ref('mltc_trajectories', 'int_code_violations') }}
with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

input_tables as (
    select * from {{ ref('mltc_trajectories', 'input_tables') }}
    where is_found
),

outcomes as (select * from {{ ref('mltc_trajectories', 'int_row_outcomes_counted') }}),

reasons as ({{ select_stop_reasons() }}),

table_sizes as (
    select
        input_table,
        sum(record_count)::bigint as read_count,
        min(list_min([format(' The first is line {} of {}.', file.first_malformed_line, file.file) for file in files]))
            as first_malformed_line
    from input_tables
    group by input_table
),

rejected as (
    select
        outcomes.input_table,
        outcome,
        outcomes.row_count,
        reasons.cause,
        table_sizes.first_malformed_line,
        reasons.limit_percent is null as has_shared_limit,
        coalesce(reasons.limit_percent, settings.max_unreadable_percent) as max_percent,
        coalesce(input_tables.record_count, table_sizes.read_count) as row_total
    from outcomes
    inner join reasons using (outcome)
    inner join table_sizes on outcomes.input_table = table_sizes.input_table
    left join input_tables on reasons.source_table = input_tables.source_table
    cross join settings
    -- These are living patients. Lost deaths are counted as `undated_death`.
    where (outcomes.input_table, outcome) != ('deaths', 'no_date')
),

population as (
    select
        count(*) as n_patients,
        count(sex) as n_with_sex,
        least(count(*) filter (where sex = 'male'), count(*) filter (where sex = 'female')) as n_rarer_sex,
        count(birth_date) as n_with_birth_date
    from {{ ref('mltc_trajectories', 'int_patients_deduplicated') }}
),

codes as (
    select
        *,
        code_number in (select code_number from {{ ref('mltc_trajectories', 'int_codes_matched') }}) as is_matched
    from {{ ref('mltc_trajectories', 'int_codes_counted') }}
    where problem is null and code is not null
),

-- One system's codes match another's lists by chance: G30 is a heart attack in Read and Alzheimer's in ICD-10.
code_shapes as (
    select
        source,
        code_system,
        case
            when code_system = 'icd10'
                then if(avg(regexp_full_match(trim(code), '[A-Za-z0-9.]{4}[.]([0-9]{2})?')::int) > 0.25, 'look like Read codes', null)
            when avg(regexp_full_match(trim(code), '[A-Z][0-9]{2}([.]?[0-9X-])?')::int) > 0.95 then 'look like ICD-10'
            when avg(regexp_full_match(trim(code), '[0-9]+')::int) > 0.95
                then 'are nearly all numbers, as medcodes and SNOMED CT are'
            when
                bool_and(code = lower(code))
                or (bool_and(code = upper(code)) and bool_or(regexp_matches(code, '^(EU[0-9]|[A-Z][0-9]{2,3}[YZ])')))
                then 'have been put in one letter case, which changes their meaning'
        end as mismatch
    from codes
    cross join settings
    where
        code_system in ('read2', 'icd10')
        and json_extract_string(settings.study_json, '$.tables.' || source || '.code_system') is null
    group by source, code_system
    having count(*) >= 50
),

input_problems (problem) as (
    select
        format('{}: {:,} of {:,} rows {}.', input_table, row_count, row_total, cause)
        || if(outcome = 'malformed_line', first_malformed_line, '')
        || if(has_shared_limit, ' `max_unreadable_percent` sets the limit.', '')
    from rejected
    qualify 100 * sum(row_count) over (partition by input_table, if(has_shared_limit, '', outcome)) > max_percent * row_total

    union all

    -- Either test alone would refuse a small cohort drawn from a large table, or a rare kind of record.
    select
        input_table || ': its ids join to almost no row of patients. Check that both tables hold the same kind of id, '
        || 'from the same extract.'
    from outcomes
    cross join population
    group by input_table, n_patients
    having
        sum(if(outcome = 'unknown_person', row_count, 0)) > 19 * sum(if(outcome = 'used', row_count, 0))
        and 100 * sum(if(outcome = 'used', row_count, 0)) < n_patients

    union all

    select
        format('{}: its codes are read as {}, but they {}. ', source, code_system, mismatch)
        || 'Check the export, and give the table''s `code_system` under `tables`.'
    from code_shapes
    where mismatch is not null

    union all

    select input_table || ': there are no rows, so no patient could enter the study.'
    from table_sizes
    where input_table in ('patients', 'registrations') and read_count = 0

    union all

    select 'The event tables have no rows.'
    from table_sizes
    where input_table in ('gp_events', 'hospital_diagnoses', 'condition_events')
    having sum(read_count) = 0

    union all

    select 'patients: no row has a birth date. Check which column is mapped to it.'
    from population
    where n_patients > 0 and n_with_birth_date = 0

    union all

    -- 0 means unknown in the NHS, so a column of 0s and 1s would be read as men alone.
    select
        format('patients.sex: {:.0f}% of values are unmapped, and one sex is missing. ', 100 - 100 * n_with_sex / n_patients)
        || 'If coded 0/1, set `tables.patients.values.sex`.'
    from population
    where n_with_sex > 20 * n_rarer_sex and n_with_sex < 0.8 * n_patients
),

codelist_problems (problem) as (
    select
        source || ': no code is in any code list, reading them as '
        || if(length(string_agg(distinct code_system)) < 40, string_agg(distinct code_system, ' or ' order by code_system), 'labelled')
        || '. Under `tables`, give its `code_system` or `ignore` it; or add `codelists` for that system.'
    from codes
    cross join settings
    where
        source != 'condition_events'
        and not list_contains(settings.ignore_code_systems, code_system)
        -- With a condition set, GP records may serve only the flags.
        and (settings.condition_set is null or source != 'gp_events')
    group by source
    having not bool_or(is_matched)

    union all

    select
        format('condition_events: {:,} of {:,} rows ', sum(record_count * (not is_matched)::int)::bigint, sum(record_count)::bigint)
        || 'name no condition of this study. `mltc codes` lists them. With `values`, map each other name to one, or to `null`.'
    from codes
    cross join settings
    where source = 'condition_events' and settings.condition_set is null
    -- A study that leaves conditions out expects their rows to match nothing.
    having
        not bool_or(is_matched)
        or (
            weighted_avg(is_matched::int, record_count) < 0.75
            and bool_and(len(settings.only_conditions) + len(settings.drop_conditions) = 0)
        )
)

select
    problem,
    'invalid_input' as error_code
from input_problems
union all
select
    problem,
    'invalid_codelist' as error_code
from codelist_problems
