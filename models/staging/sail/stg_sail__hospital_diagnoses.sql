with

spells as (select * from {{ ref('mltc_trajectories', 'stg_sail__pedw_spells') }}),

episodes as (
    select
        prov_unit_cd as provider,
        spell_num_pe as spell,
        epi_num as episode,
        min(epi_str_dt) as start_date,
        max(epi_str_dt_problem) as date_problem
    from {{ raw_table('episodes') }}
    group by prov_unit_cd, spell_num_pe, epi_num
),

appointments as (
    select
        prov_unit_cd as provider,
        case_rec_num_pe as case_record,
        att_id_pe as attendance,
        attend_dt as event_date,
        -- Cancelled by the patient or the provider (2, 4), did not attend (3), or not seen (7, 8).
        bool_and(coalesce(attend_cd, 5) in (2, 3, 4, 7, 8)) as is_missed,
        {{ aggregate_linked_patient('alf_pe') }}
    from {{ raw_table('appointments') }}
    group by prov_unit_cd, case_rec_num_pe, att_id_pe, attend_dt
),

appointment_diagnoses as (
    select
        *,
        -- DIAG_CD_4 holds a filler or a mark where the code has no fourth digit.
        coalesce(diag_cd_1234, trim(diag_cd_123) || regexp_extract(coalesce(diag_cd_4, ''), '[0-9]', 0)) as code
    from {{ raw_table('appointment_diagnoses') }}
)

select
    spells.patient_key,
    -- An episode with no date takes the day of admission; one with an unreadable date is rejected.
    coalesce(episodes.start_date, spells.admission_date) as event_date,
    diagnoses.code_system,
    diagnoses.diag_cd_1234 as code,
    case
        when diagnoses.problem is not null then diagnoses.problem
        when diagnoses.diag_cd_1234 is null then 'no_code'
        when spells.spell is null then 'no_spell'
        when spells.problem is not null then spells.problem
        when episodes.episode is null then 'no_episode'
        when episodes.start_date is null then episodes.date_problem
    end as problem
from {{ raw_table('episode_diagnoses') }} as diagnoses
left join spells on diagnoses.prov_unit_cd = spells.provider and diagnoses.spell_num_pe = spells.spell
left join episodes
    on
        diagnoses.prov_unit_cd = episodes.provider
        and diagnoses.spell_num_pe = episodes.spell
        and diagnoses.epi_num = episodes.episode

union all

select
    appointments.patient_key,
    diagnoses.attend_dt as event_date,
    diagnoses.code_system,
    diagnoses.code,
    case
        when diagnoses.problem is not null then diagnoses.problem
        when diagnoses.code is null then 'no_code'
        when diagnoses.attend_dt is null then diagnoses.attend_dt_problem
        when appointments.event_date is null then 'no_appointment'
        when appointments.problem is not null then appointments.problem
        when appointments.is_missed then 'missed_appointment'
    end as problem
from appointment_diagnoses as diagnoses
left join appointments
    on
        diagnoses.prov_unit_cd = appointments.provider
        and diagnoses.case_rec_num_pe = appointments.case_record
        and diagnoses.att_id_pe = appointments.attendance
        and diagnoses.attend_dt = appointments.event_date
