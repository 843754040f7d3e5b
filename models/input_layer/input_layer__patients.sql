with

parsed as (
    select
        *,
        case
            when lower(sex) in ('m', 'male', 'man', 'men', '1', '01', '8507') then 'male'
            when lower(sex) in ('f', 'female', 'woman', 'women', '2', '02', '8532') then 'female'
        end as parsed_sex,
        {{ parse_quintile('cast(deprivation_quintile as string)') }} as parsed_quintile,
        -- The middle of the month or year, so that ages are not biased. CPRD writes 0 for an unknown month.
        coalesce(birth_date, try_cast(birth_year || case
            when coalesce(birth_month, 0) = 0 then '-7-1'
            else '-' || birth_month || '-' || coalesce(nullif(birth_day, 0), 15)
        end as date)) as parsed_birth_date
    from {{ staged_table('patients') }} as staged
)

select {{ cast_to_contract() }}
from (
    select
        patient_key,
        patient_id,
        parsed_sex as sex,
        parsed_birth_date as birth_date,
        death_date,
        ethnic_group,
        parsed_quintile as deprivation_quintile,
        custom_stratum,
        covariate_values,
        case
            when problem is not null then problem
            when lower(cast(patient_id as string)) in ('total', 'totals') then 'total_row'
            when birth_year is not null and coalesce(year(parsed_birth_date), 0) not between 1800 and 2998
                then 'unreadable_birth_year'
        end as problem,
        case
            when
                parsed_sex is null
                and not {{ is_unknown('sex') }}
                and lower(sex) not in ('3', '4', '8', '9', 'i', 'o', 'x', 'other', 'indeterminate', 'intersex')
                and lower(sex) not in ('non-binary', '8521', '8551', '8570')
                then 'unreadable_sex'
            when parsed_quintile is null and not {{ is_unknown('cast(deprivation_quintile as string)') }}
                then 'unreadable_quintile'
            when year(death_date) < year(parsed_birth_date) then 'death_before_birth'
        end as dropped_value
    from parsed
) as checked
