select {{ cast_to_contract() }}
from (
    select
        patient_key,
        start_date,
        end_date,
        {{ parse_quintile('cast(deprivation_quintile as string)') }} as deprivation_quintile,
        case
            when problem is not null then problem
            when start_date is null then 'no_date'
            when end_date < start_date then 'ends_before_start'
            when {{ is_unknown('cast(deprivation_quintile as string)') }} then 'no_value'
            when {{ parse_quintile('cast(deprivation_quintile as string)') }} is null then 'unreadable_quintile'
        end as problem
    from {{ staged_table('residences') }} as staged
) as checked
