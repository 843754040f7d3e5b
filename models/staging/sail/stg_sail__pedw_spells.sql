-- One row per spell, so that a repeated spell cannot multiply its diagnoses.
select
    prov_unit_cd as provider,
    spell_num_pe as spell,
    min(admis_dt) as admission_date,
    {{ aggregate_linked_patient('alf_pe') }}
from {{ raw_table('hospital_stays') }}
group by prov_unit_cd, spell_num_pe
