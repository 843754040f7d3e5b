select {{ cast_to_contract() }}
from (
    select
        patient_key,
        start_date,
        end_date,
        case
            when problem is not null then problem
            when start_date is null then 'no_date'
            when end_date < start_date then 'ends_before_start'
        end as problem
    from {{ staged_table('registrations') }} as staged
) as checked
