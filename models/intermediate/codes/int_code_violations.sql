{% set max_conditions = 3000 %}
{% set drug_and_test_systems = [
    'atc', 'bnf', 'cvx', 'dmd', 'loinc', 'ndc', 'prodcode', 'prodcodeid', 'rxnorm', 'rxnormextension'
] %}

with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

codes as (
    select * from {{ ref('mltc_trajectories', 'int_codes_normalized') }}
    where record_count > 0
),

rules as (
    select * from {{ ref('mltc_trajectories', 'code_rules') }}
    where not is_excluded
),

conditions as (select * from {{ ref('mltc_trajectories', 'conditions') }}),

definitions as (select * from {{ ref('mltc_trajectories', 'condition_definitions') }}),

-- Read v2 has no chapters X and Y. CTV3 has its own codes there, which the rules shared with Read v2 cannot match.
listed_partitions as (
    select
        rules.code_system,
        rules.code_system = 'ctv3' and left(rules.code, 1) in ('X', 'Y') as is_ctv3_only,
        bool_or(not definitions.is_flag) as has_condition_list
    from rules
    inner join definitions on rules.condition = definitions.condition
    group by all
),

interpretations as (
    select
        *,
        code_system in ('read2', 'ctv3') and left(clean_code, 1) in ('X', 'Y') is true as is_ctv3_only
    from codes
    where source != 'condition_events'
),

recorded as (
    select
        interpretations.source,
        any_value(interpretations.record_count) as record_count,
        coalesce(any_value(interpretations.code_system) filter (where not interpretations.is_mapped), 'unknown')
            as code_system,
        bool_or(interpretations.is_ctv3_only) as is_ctv3_only,
        bool_or(listed_partitions.code_system is not null) as has_list,
        bool_or(listed_partitions.has_condition_list) is true as has_condition_list
    from interpretations
    left join listed_partitions
        on
            interpretations.code_system = listed_partitions.code_system
            and interpretations.is_ctv3_only = listed_partitions.is_ctv3_only
    group by interpretations.source, interpretations.code_number
),

-- A table can serve only the flags, as GP records do with `icd10_categories`; a part of a table cannot.
classified as (
    select
        *,
        sum(record_count) over (partition by source) as table_count,
        not if(bool_or(has_condition_list) over (partition by source), has_condition_list, has_list) as is_unlisted
    from recorded
    where not list_contains({{ drug_and_test_systems }}, code_system)
),

unlisted as (
    select
        classified.source,
        if(classified.is_ctv3_only, 'ctv3', left(classified.code_system, 20)) as code_system,
        bool_or(classified.is_ctv3_only) as is_ctv3_only,
        sum(classified.record_count)::bigint as record_count,
        any_value(classified.table_count)::bigint as table_count
    from classified
    where classified.is_unlisted
    group by all
)

select
    format(
        '{}: {:,} of {:,} records are in a code system that no list can match ({}); the limit is 5%. {}'
        || 'Add `codelists` for that system, or name it in `ignore_code_systems`.',
        source,
        sum(record_count)::bigint,
        table_count,
        -- A rare value could come from a wrongly mapped column of patient data.
        coalesce(
            string_agg(code_system, ', ' order by code_system) filter (where 100 * record_count > table_count), 'many'
        ),
        case
            when bool_or(is_ctv3_only)
                then 'Read codes that start with X or Y are CTV3: they need `code_system: ctv3` in table and list. '
            when bool_or(code_system in ('medcode', 'medcodeid'))
                then 'Check that the medical dictionary is with the data, and is not older than it. '
            else ''
        end
    ) as problem
from unlisted
where code_system not in (select unnest(settings.ignore_code_systems) from settings)
group by source, table_count
having 100 * sum(record_count) > 5 * table_count

union all

select
    format(
        '`condition_set`: {:,} of its conditions are in the records; the limit is {:,}. ', count(*), {{ max_conditions }}
    ) || 'Use a smaller set, or set `phecode_level` for a phecode map.' as problem
from conditions
where not is_flag
having count(*) > {{ max_conditions }}

union all

select
    '`condition_set`: no record has a code of any studied condition. Check that the `code_system` of the '
    || 'event tables is one that `mltc codes --study` lists.' as problem
from conditions
having bool_or(is_studied) is not true
