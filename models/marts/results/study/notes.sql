with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

conditions as (select * from {{ ref('mltc_trajectories', 'conditions') }}),

rules as (select * from {{ ref('mltc_trajectories', 'code_rules') }} where origin != 'built-in'),

matches as (select * from {{ ref('mltc_trajectories', 'int_codes_resolved') }}),

match_rates as (select * from {{ ref('mltc_trajectories', 'code_match_rates') }}),

strata as (select * from {{ ref('mltc_trajectories', 'stratum_summary') }}),

absent_input_notes as (
    select
        unnest([
            if(is_synthetic, 'SYNTHETIC DATA: these results describe no real people.', null),
            if(is_filtered, 'Filtered extract: match rates and data quality describe only its rows.', null),
            if(is_cohort_only, 'Filtered extract: the cohort flow starts from people chosen by code.', null),
            if(has_registrations, null, 'No registrations: everyone counts as registered.'),
            if(
                has_registrations or settings.washout_days = 0,
                null,
                'No washout: without registrations, history that was recorded late counts as incident.'
            ),
            if(has_stays, null, 'No hospital stays: hospitalisation and long stays are null.'),
            if(has_discharge_dates or not has_stays, null, 'No discharge dates: long stays are null.'),
            if(
                has_deaths,
                null,
                'No deaths: mortality is null, and everyone is followed to the end of '
                || if(has_registrations and settings.censor_at_deregistration, 'their registration.', 'the study.')
            ),
            if(has_causes or not has_deaths, null, 'No causes of death: that table is empty.'),
            if(has_gp_events or has_condition_events, null, 'No GP events: diagnoses are from hospital alone.'),
            -- OMOP has one table of conditions, wherever they were recorded.
            if(
                has_hospital_diagnoses or has_condition_events or settings.layout = 'omop',
                null,
                'No hospital diagnoses: GP events alone.'
            )
        ]) as note
    from {{ ref('mltc_trajectories', 'available_inputs') }}
    cross join settings
),

input_notes as (select * from ({{ select_input_notes() }}) as notes),

source_counts as (
    select
        source,
        sum(record_count)::bigint as record_count,
        sum(record_count) filter (where not has_list)::bigint as unlisted_count,
        sum(malformed_record_count) filter (where has_list)::bigint as malformed_count
    from match_rates
    group by source
),

code_notes as (
    select
        source || ': ' || unnest([
            format('{:,} of {:,} records are in a code system with no list', unlisted_count, record_count),
            if(
                malformed_count > 0.05 * record_count,
                format('{:,} of {:,} records have a malformed code', malformed_count, record_count),
                null
            )
        ]) || ', so they match nothing. See results.code_match_rates.' as note
    from source_counts

    union all

    select
        format('{}: {:,} of {:,} rows ', source, record_count - matched_record_count, record_count)
        || 'name no condition of this study, and are not counted. See results.unmatched_codes.' as note
    from match_rates
    where code_system = 'condition' and matched_record_count < record_count

    union all

    select matches.source || ': its records match only the cohort and flags, not the condition set.' as note
    from matches
    inner join conditions on matches.condition = conditions.condition
    where (select condition_set is not null from settings)
    group by matches.source
    having bool_and(conditions.is_flag)
),

codelist_notes as (
    select
        format('{}: its 7-character Read codes ({:,}) ', origin, count(*))
        || 'cannot match 5-character records, as most here are.' as note
    from rules
    where
        code_system = 'read2'
        and length(code) = 7
        and (
            select weighted_avg((length(trim(recorded.code)) <= 5)::int, recorded.record_count) > 0.5
            from {{ ref('mltc_trajectories', 'int_codes_counted') }} as recorded
            where recorded.code_system = 'read2'
        )
    group by origin

    union all

    select distinct rules.origin || ': none of its codes is in any record.' as note
    from rules
    anti join matches on rules.origin = matches.rule_origin
    where not rules.is_excluded and rules.condition in (select conditions.condition from conditions where is_reported)

    union all

    select
        'These conditions have no codes in any code system of the records, so their 0% means not looked for: '
        || string_agg(name, ', ' order by name) || '.' as note
    from conditions
    where is_studied and not has_codes
),

cohort_notes as (
    select 'The cohort is empty. No one passed the step: ' || arg_min(description, step) || '.' as note
    from {{ ref('mltc_trajectories', 'cohort_flow') }}
    where n_remaining = 0

    union all

    select 'Not tested against other conditions, as it defines the cohort: ' || name || '.' as note
    from conditions
    where defines_cohort and is_studied and (select method = 'incidence' from settings)
),

disconnected_strata as (
    select stratum
    from {{ ref('mltc_trajectories', 'condition_similarities') }}
    where similarity = 0
),

pooled_transitions as (
    select count(*) as significant_transition_count
    from {{ ref('mltc_trajectories', 'transitions') }}
    where stratum = 'all' and is_significant
),

stratum_notes as (
    select
        strata.stratum,
        strata.stratum_name || ': ' || unnest([
            case
                when strata.n_patients = 0 then 'no one is in this stratum.'
                when strata.trajectory_count = 1 then 'one trajectory, so one cluster.'
                when strata.trajectory_count between 2 and settings.min_trajectories_to_split - 1
                    then 'too few trajectories to split (`min_trajectories_to_split`), so one cluster.'
                when strata.trajectory_count > 0 then null
                when settings.trajectory_steps = 'pairs' and strata.tested_pair_count = 0
                    then 'no pair has enough people to test (`min_pair_patients`), so there are no trajectories.'
                when settings.trajectory_steps = 'pairs' and strata.significant_pair_count = 0
                    then 'no pair is significant, so there are no trajectories.'
                when settings.trajectory_steps = 'pairs'
                    then 'no chain of significant pairs has enough followers (`min_trajectory_patients`).'
                when strata.tested_transition_count = 0
                    then 'no transition has enough events to test (`min_pair_patients`), so there are no trajectories.'
                when coalesce(strata.significant_transition_count, pooled.significant_transition_count) = 0
                    then 'no transition is significant, so there are no trajectories.'
                else 'no chain of significant transitions has enough patients (`min_trajectory_patients`).'
            end,
            if(
                strata.stratum in (select disconnected_strata.stratum from disconnected_strata),
                'the network is disconnected; its parts have no similarity.',
                null
            )
        ]) as note
    from strata
    cross join settings
    cross join pooled_transitions as pooled
),

all_notes as (
    select * from stratum_notes
    {% for notes in ['absent_input_notes', 'input_notes', 'code_notes', 'codelist_notes', 'cohort_notes'] %}
        union all by name
        select * from {{ notes }}
    {% endfor %}
)

select
    stratum,
    note
from all_notes
where note is not null
