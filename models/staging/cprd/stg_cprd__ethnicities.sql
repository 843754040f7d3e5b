select
    patid as patient_key,
    cast(null as date) as record_date,
    case
        when lower(gen_ethnicity) in ('indian', 'pakistani', 'bangladesi', 'bangladeshi', 'chinese', 'oth_asian')
            then 'Asian'
        when lower(gen_ethnicity) in ('bl_afric', 'bl_carib', 'bl_other') then 'Black'
        when lower(gen_ethnicity) != 'unknown' then gen_ethnicity
    end as ethnic_group,
    problem
from {{ raw_table('ethnicities') }}
