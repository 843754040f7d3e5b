{% set epoch = "date '1970-01-01'" %}

with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

inputs as (select * from {{ ref('mltc_trajectories', 'available_inputs') }}),

conditions as (select * from {{ ref('mltc_trajectories', 'conditions') }}),

age_groups as (select * from {{ ref('mltc_trajectories', 'age_groups') }}),

demographics as (select * from {{ ref('mltc_trajectories', 'int_patients_deduplicated') }}),

entries as (select * from {{ ref('mltc_trajectories', 'int_entries_dated') }} where not is_excluded_as_prevalent),

-- A flag is null, not false, when the data has no source for it. Drugs are often held apart from diagnoses, so only
-- a matching record shows that they were supplied; the paper's own source holds both in one table.
flag_sources as (
    select
        bool_or(condition = 'autism' and has_codes) as has_autism_source,
        bool_or(
            condition = 'psychotropic_medication'
            and if((select method = 'paper' and layout in ('standard', 'sail') from settings), has_codes, has_records)
        ) as has_drug_source
    from conditions
),

diagnoses as (
    select
        histories.patient_number,
        cast(count(*) as int) as condition_count,
        cast(count(case when conditions.is_mental then 1 end) as int) as mental_condition_count,
        cast(count(case when histories.is_incident then 1 end) as int) as incident_condition_count,
        min(histories.diagnosis_date) as first_diagnosis_date,
        median(
            case
                when (select stratum_age = 'median_diagnosis' from settings)
                    then {{ count_days(epoch, 'histories.diagnosis_date') }}
            end
        ) as median_diagnosis_day
    from {{ ref('mltc_trajectories', 'int_condition_histories_dated') }} as histories
    inner join conditions on histories.condition_number = conditions.condition_number
    where histories.diagnosis_date is not null
    group by histories.patient_number
),

stays as (
    select
        patient_number,
        max(night_count) as longest_stay_nights,
        max(case when night_count < 90 then night_count end) as longest_stay_under_90_nights
    from {{ ref('mltc_trajectories', 'int_stays_merged') }}
    where is_counted
    group by patient_number
),

patients as (
    select
        entries.*,
        demographics.patient_id,
        demographics.birth_date,
        demographics.ethnic_group,
        demographics.deprivation_quintile,
        demographics.death_date,
        demographics.cause_code,
        diagnoses.first_diagnosis_date,
        coalesce(diagnoses.condition_count, 0) as condition_count,
        coalesce(diagnoses.mental_condition_count, 0) as mental_condition_count,
        coalesce(diagnoses.incident_condition_count, 0) as incident_condition_count,
        -- A diagnosis may precede an approximate birth date.
        greatest(
            coalesce(diagnoses.median_diagnosis_day, {{ count_days(epoch, 'entries.entry_date') }})
            - {{ count_days(epoch, 'demographics.birth_date') }},
            0
        ) as age_days,
        -- Completed years, so that a patient who enters on a birthday is in the age group that starts on it.
        case
            when diagnoses.median_diagnosis_day is null
                then {{ count_completed_years('demographics.birth_date', 'entries.entry_date') }}
        end as entry_age,
        {{ build_group_id('stratify_by', 'demographics.custom_stratum') }} as other_stratum,
        {{ build_group_id('adjust_for', 'demographics.covariate_values') }} as covariate_group
    from entries
    cross join settings
    inner join demographics on entries.patient_key = demographics.patient_key
    left join diagnoses on entries.patient_number = diagnoses.patient_number
    where coalesce(diagnoses.condition_count, 0) >= settings.min_condition_count
)

select
    patients.patient_number,
    patients.patient_id,
    patients.is_comparison,
    {{ build_stratum_id('patients.sex', 'age_groups.age_group', 'patients.other_stratum') }} as stratum,
    patients.other_stratum,
    patients.covariate_group,
    patients.sex,
    age_groups.age_group,
    patients.age_days,
    patients.ethnic_group,
    patients.deprivation_quintile,
    patients.birth_date,
    patients.records_from_date,
    patients.eligible_date,
    patients.entry_date,
    patients.exit_date,
    patients.risk_eligible_date,
    patients.risk_entry_date,
    patients.risk_exit_date,
    patients.first_diagnosis_date,
    patients.condition_count,
    patients.mental_condition_count,
    patients.incident_condition_count,
    (patients.death_date = patients.risk_exit_date) is true as has_died_at_risk,
    case when patients.death_date = patients.exit_date then patients.death_date end as death_date,
    case when patients.death_date = patients.exit_date then patients.cause_code end as cause_code,
    case when inputs.has_deaths then (patients.death_date = patients.exit_date) is true end as has_died,
    case when flag_sources.has_autism_source then patients.has_autism end as has_autism,
    case when flag_sources.has_drug_source then patients.has_psychotropic_medication end
        as has_psychotropic_medication,
    case when inputs.has_stays then stays.patient_number is not null end as was_hospitalised,
    case when inputs.has_discharge_dates then coalesce(stays.longest_stay_nights, 0) end as longest_stay_nights,
    case when inputs.has_discharge_dates then coalesce(stays.longest_stay_under_90_nights, 0) end
        as longest_stay_under_90_nights
from patients
cross join settings
cross join inputs
cross join flag_sources
inner join age_groups
    on
        coalesce(patients.entry_age, patients.age_days / 365.25e0) >= age_groups.from_age
        and coalesce(patients.entry_age, patients.age_days / 365.25e0) < coalesce(age_groups.below_age, 100000)
left join stays on patients.patient_number = stays.patient_number
