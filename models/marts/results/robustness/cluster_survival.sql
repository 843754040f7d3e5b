with

clusters as (select * from {{ ref('mltc_trajectories', 'clusters') }}),

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

risk_sets as (
    select
        *,
        -- The first whole year after this day.
        cast(floor({{ convert_to_years('day_count') }}) as int) + 1 as year,
        sum(n_leaving) over (partition by stratum, cluster order by day_count desc) as n_at_risk
    from {{ ref('mltc_trajectories', 'survival_days') }}
),

-- Decimal sums do not depend on row order. Greenwood's terms need more precision than `compute_exact_sum` has.
-- A term is null only if all remaining patients die, which is after the last reported year.
yearly_terms as (
    select
        stratum,
        cluster,
        year,
        sum(n_leaving) as n_leaving,
        sum(n_deaths) as n_deaths,
        sum(cast(ln(nullif(n_at_risk - n_deaths, 0) / n_at_risk) as decimal(38, 24))) as log_survival,
        sum(cast(n_deaths / (n_at_risk * nullif(n_at_risk - n_deaths, 0)) as decimal(38, 24))) as log_variance
    from risk_sets
    group by all
),

reported_years as (
    select
        stratum,
        cluster,
        sum(n_leaving) as n_patients,
        unnest(range(max(year))) as year
    from yearly_terms
    group by stratum, cluster
),

curves as (
    select
        reported_years.stratum,
        reported_years.cluster,
        reported_years.year,
        reported_years.n_patients - coalesce(sum(terms.n_leaving) over cumulative, 0) as n_at_risk,
        coalesce(terms.n_deaths, 0) as n_deaths,
        coalesce(sum(terms.n_deaths) over cumulative, 0) as n_deaths_so_far,
        cast(coalesce(sum(terms.log_survival) over cumulative, 0) as double) as log_survival,
        sqrt(coalesce(sum(terms.log_variance) over cumulative, 0)) as log_error
    from reported_years
    left join yearly_terms as terms using (stratum, cluster, year)
    window cumulative as (partition by reported_years.stratum, reported_years.cluster order by reported_years.year)
)

select
    curves.stratum,
    strata.stratum_name,
    curves.cluster,
    clusters.cluster_name,
    cast(curves.year as int) as year,
    cast(curves.n_at_risk as bigint) as n_at_risk,
    cast(curves.n_deaths as bigint) as n_deaths,
    cast(curves.n_deaths_so_far as bigint) as n_deaths_so_far,
    exp(curves.log_survival) as survival,
    -- On the log-log scale, the limits stay between 0 and 1.
    {% for limit, side in {'low': -1, 'high': 1}.items() %}
        case
            when curves.n_deaths_so_far = 0 then 1
            else survival ** exp({{ side }} * {{ get_z_95() }} * curves.log_error / curves.log_survival)
        end as survival_{{ limit }},
    {% endfor %}
from curves
inner join strata on curves.stratum = strata.stratum
inner join clusters on curves.stratum = clusters.stratum and curves.cluster = clusters.cluster
order by strata.stratum_number, curves.cluster, curves.year
