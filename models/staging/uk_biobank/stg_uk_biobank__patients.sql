with

participants as (
    select
        *,
        try_cast(replace(p22189, ',', '.') as double) as townsend_score
    from {{ raw_table('patients') }}
),

-- Fifths of the participants in the extract, from the highest score. Equal scores share their middle rank.
quintiles as (
    select
        townsend_score,
        1 + floor(
            5 * (sum(count(*)) over (order by townsend_score desc) - count(*) / 2) / sum(count(*)) over ()
        ) as quintile
    from participants
    where townsend_score between -100 and 100
    group by townsend_score
)

select
    participants.eid as patient_key,
    participants.original_patient_id as patient_id,
    case when participants.p31 = '0' then 'female' else participants.p31 end as sex,
    cast(null as date) as birth_date,
    participants.p34 as birth_year,
    -- An export with labels names the month, which is read as -1.
    nullif(participants.p52, -1) as birth_month,
    cast(null as int) as birth_day,
    participants.p40000_i0 as death_date,
    -- In coding 1001, the first digit is the broad group and a negative value is no answer.
    case left(participants.p21000_i0, 1)
        when '1' then 'White'
        when '2' then 'Mixed'
        when '3' then 'Asian'
        when '4' then 'Black'
        when '5' then 'Asian'
        when '6' then 'Other'
        when '-' then null
        else nullif(nullif(participants.p21000_i0, 'Prefer not to answer'), 'Do not know')
    end as ethnic_group,
    -- An unreadable score is passed on, so that the input layer counts it.
    coalesce(
        participants.deprivation_quintile, cast(cast(quintiles.quintile as int) as string), participants.p22189
    ) as deprivation_quintile,
    participants.custom_stratum,
    participants.covariate_values,
    coalesce(participants.problem, participants.p40000_i0_problem, participants.p191_problem) as problem
from participants
left join quintiles on participants.townsend_score = quintiles.townsend_score
