with

eligible as (
    select distinct patid
    from {{ raw_table('linkage_eligibility') }}
    where hes_e = 1
),

-- With HES, a patient who is not eligible for linkage would appear never to have been admitted.
linkage as (
    select
        exists (select 1 from {{ raw_table('linkage_eligibility') }})
        and (
            exists (select 1 from {{ raw_table('hospital_diagnoses') }})
            or exists (select 1 from {{ raw_table('hospital_stays') }})
        ) as is_required
)

select
    patients.patid as patient_key,
    patients.original_patient_id as patient_id,
    patients.gender as sex,
    cast(null as date) as birth_date,
    -- Older builds of GOLD give the year less 1800.
    case when patients.yob between 1 and 999 then patients.yob + 1800 else patients.yob end as birth_year,
    patients.mob as birth_month,
    cast(null as int) as birth_day,
    patients.cprd_ddate as death_date,
    patients.ethnic_group,
    patients.deprivation_quintile,
    patients.custom_stratum,
    patients.covariate_values,
    coalesce(
        patients.problem,
        patients.cprd_ddate_problem,
        case when linkage.is_required and eligible.patid is null then 'not_eligible_for_linkage' end
    ) as problem
from {{ raw_table('patients') }} as patients
cross join linkage
left join eligible on patients.patid = eligible.patid
