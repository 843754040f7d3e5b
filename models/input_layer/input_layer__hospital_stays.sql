select {{ cast_to_contract() }}
from (
    select
        patient_key,
        admission_date,
        discharge_date,
        case
            when problem is not null then problem
            when admission_date is null then 'no_date'
            when discharge_date < admission_date then 'ends_before_start'
        end as problem
    from {{ staged_table('hospital_stays') }} as staged
) as checked
