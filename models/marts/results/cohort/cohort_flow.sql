with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

inputs as (select * from {{ ref('mltc_trajectories', 'available_inputs') }}),

cohort_lists as (
    select string_agg(name, ' or ' order by condition_number) as names
    from {{ ref('mltc_trajectories', 'conditions') }}
    where defines_cohort
),

eligibility as (
    select
        count(*) as n_read,
        count(*) filter (where failed_step is distinct from 1) as n_with_demographics,
        count(*) filter (where failed_step is null) as n_eligible
    from {{ ref('mltc_trajectories', 'int_follow_up_bounded') }}
),

cases as (
    select
        count(*) as n_cases,
        count(*) filter (where not is_excluded_as_prevalent) as n_admitted
    from {{ ref('mltc_trajectories', 'int_entries_dated') }}
    where not is_comparison
),

selection as (
    select count(*) as n_selected
    from {{ ref('mltc_trajectories', 'int_patients_selected') }}
    where not is_comparison
),

steps as (
    select
        unnest(range(6)) as step_order,
        unnest([
            case
                when inputs.is_cohort_only then 'People in the filtered extract (already chosen by their codes)'
                when inputs.is_filtered then 'People in the filtered extract (everyone in the database)'
                else 'People in the data'
            end,
            if(array_contains(settings.stratify_by, 'sex'), 'Birth date and sex known', 'Birth date known'),
            'Alive, aged ' || settings.min_age || ' or over' || case
                when not inputs.has_registrations
                    then
                        if(settings.entry = 'open', ' during the study', ' when the study starts')
                        || ' (no registrations given: all count as registered)'
                when settings.entry = 'open' and not settings.censor_at_deregistration and settings.washout_days = 0
                    then ' during the study and first registered with a GP by its end'
                else
                    ' and registered with a GP'
                    || if(settings.washout_days > 0, ' for ' || settings.washout_days || ' days', '')
                    || if(settings.entry = 'open', ' at some time in the study', ' when the study starts')
            end,
            coalesce('Has a code for: ' || cohort_lists.names, 'No defining code asked for'),
            if(settings.cohort_cases = 'incident', 'No such code before becoming eligible', null),
            case settings.min_condition_count
                when 0 then 'No long-term condition required'
                when 1 then 'At least one long-term condition'
                else 'At least ' || settings.min_condition_count || ' long-term conditions'
            end
        ]) as description,
        unnest([
            eligibility.n_read,
            eligibility.n_with_demographics,
            eligibility.n_eligible,
            cases.n_cases,
            cases.n_admitted,
            selection.n_selected
        ]) as n_remaining,
        unnest([true, true, true, cohort_lists.names is not null, true, settings.min_condition_count > 0]) as is_applied
    from eligibility
    cross join cases
    cross join selection
    cross join cohort_lists
    cross join settings
    cross join inputs
)

select
    cast(row_number() over (order by step_order) - 1 as int) as step,
    description,
    n_remaining,
    lag(n_remaining) over (order by step_order) - n_remaining as n_excluded,
    is_applied
from steps
where description is not null
order by step
