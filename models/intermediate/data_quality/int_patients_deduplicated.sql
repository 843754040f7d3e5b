with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

patient_rows as (select * from {{ ref('mltc_trajectories', 'input_layer__patients') }} where problem is null),

deaths as (select * from {{ ref('mltc_trajectories', 'input_layer__deaths') }} where problem is null),

residences as (select * from {{ ref('mltc_trajectories', 'input_layer__residences') }} where problem is null),

ethnicities as (select * from {{ ref('mltc_trajectories', 'input_layer__ethnicities') }} where problem is null),

-- Repeated rows fill each other's blanks. A patient whose rows conflict on a grouping value is left out.
patients as (
    select
        patient_key,
        min(patient_id) as patient_id,
        min(sex) as sex,
        min(birth_date) as birth_date,
        min(custom_stratum) as custom_stratum,
        min(lower(covariate_values)) as covariate_values,
        min(if(year(death_date) < year(birth_date), null, death_date)) as death_date,
        case when min(lower(ethnic_group)) = max(lower(ethnic_group)) then min(ethnic_group) end as ethnic_group,
        case
            when min(deprivation_quintile) = max(deprivation_quintile) then min(deprivation_quintile)
        end as deprivation_quintile
    from patient_rows
    group by patient_key
    having
        min(patient_rows.sex) is not distinct from max(patient_rows.sex)
        and min(patient_rows.birth_date) is not distinct from max(patient_rows.birth_date)
        and min(lower(patient_rows.custom_stratum)) is not distinct from max(lower(patient_rows.custom_stratum))
        and min(lower(patient_rows.covariate_values)) is not distinct from max(lower(patient_rows.covariate_values))
),

ranked_deaths as (
    select
        deaths.*,
        row_number() over (
            partition by deaths.patient_key order by deaths.death_date, deaths.cause_code nulls last
        ) as row_rank
    from deaths
    inner join patients on deaths.patient_key = patients.patient_key
    -- Years are compared because a birth date may be only a year.
    where patients.birth_date is null or year(deaths.death_date) >= year(patients.birth_date)
),

-- The address on `study_start`; failing that the next one, and failing that the last one before.
ranked_residences as (
    select
        residences.*,
        row_number() over (
            partition by residences.patient_key
            order by
                case when residences.end_date < settings.study_start then residences.end_date end desc nulls first,
                greatest(residences.start_date, settings.study_start) asc,
                residences.start_date desc,
                residences.deprivation_quintile asc
        ) as row_rank
    from residences
    cross join settings
),

ranked_ethnicities as (
    select
        *,
        row_number() over (partition by patient_key order by record_date desc nulls last, ethnic_group asc) as row_rank
    from ethnicities
),

-- `North` and `north` are one group, named by the spelling that sorts first.
group_names as (
    select
        lower(name) as lower_name,
        min(name) as name
    from (
        select ethnic_group as name from patients
        union all
        select ethnic_group as name from ethnicities
        union all
        select custom_stratum as name from patients
    ) as spellings
    group by lower(name)
),

merged as (
    select
        patients.*,
        -- The death register takes precedence over the population register.
        coalesce(ranked_deaths.death_date, patients.death_date) as merged_death_date,
        ranked_deaths.cause_code,
        coalesce(ranked_residences.deprivation_quintile, patients.deprivation_quintile) as merged_quintile,
        coalesce(ranked_ethnicities.ethnic_group, patients.ethnic_group) as merged_ethnic_group
    from patients
    left join ranked_deaths on patients.patient_key = ranked_deaths.patient_key and ranked_deaths.row_rank = 1
    left join ranked_residences
        on patients.patient_key = ranked_residences.patient_key and ranked_residences.row_rank = 1
    left join ranked_ethnicities
        on patients.patient_key = ranked_ethnicities.patient_key and ranked_ethnicities.row_rank = 1
)

select
    merged.patient_key,
    merged.patient_id,
    merged.sex,
    merged.birth_date,
    ethnic_groups.name as ethnic_group,
    merged.merged_quintile as deprivation_quintile,
    strata.name as custom_stratum,
    merged.covariate_values,
    -- An infant's death may precede an approximate birth date in the same year.
    case
        when year(merged.merged_death_date) < year(merged.birth_date) then null
        when merged.merged_death_date < merged.birth_date then merged.birth_date
        else merged.merged_death_date
    end as death_date,
    merged.cause_code
from merged
left join group_names as ethnic_groups on lower(merged.merged_ethnic_group) = ethnic_groups.lower_name
left join group_names as strata on lower(merged.custom_stratum) = strata.lower_name
