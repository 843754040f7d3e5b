with

practices as (
    select
        pracid,
        max(uts) as uts,
        min(lcd) as lcd,
        max(coalesce(uts_problem, lcd_problem)) as problem
    from {{ raw_table('practices') }}
    group by pracid
),

-- GOLD has no pracid column. Its patid ends in the pracid, which has five digits in newer builds and three in older.
practice_ids as (
    select
        count(*) > 0 as has_practices,
        case when max(pracid) > 999 then 5 else 3 end as digit_count
    from practices
),

registrations as (
    select
        *,
        coalesce(pracid, try_cast(right(cast(patid as string), digit_count) as bigint)) as practice_id,
        coalesce(problem, regstartdate_problem, regenddate_problem) as row_problem
    from {{ raw_table('registrations') }}
    cross join practice_ids
)

select
    registrations.patid as patient_key,
    greatest(registrations.regstartdate, practices.uts) as start_date,
    least(registrations.regenddate, practices.lcd) as end_date,
    case
        when registrations.row_problem is not null then registrations.row_problem
        when registrations.regstartdate is null then 'no_date'
        when practices.problem is not null then practices.problem
        when practices.pracid is null and registrations.has_practices then 'no_practice'
        when
            least(registrations.regenddate, practices.lcd) < practices.uts
            or registrations.regstartdate > practices.lcd
            then 'outside_practice_dates'
    end as problem
from registrations
left join practices on registrations.practice_id = practices.pracid
