{#
    For each row of `cleaned`, which has the columns of `clean_codes`, and each condition: the most specific rule that
    covers the code. It can be an exclusion. Codes are looked up by prefix, because equality joins outperform `like`.
#}
{% macro select_deciding_rules(cleaned, rules, conditions) %}
    with

    term_rules as (
        select distinct code from {{ rules }}
        where code_system = 'read2' and length(code) = 7
    ),

    stem_lengths as (
        select distinct code_system, length(code) as stem_length from {{ rules }}
        where kind = 'stem'
    ),

    -- A Read term with its own rule keeps its term code, so equal clean codes always match alike.
    codes as (
        select distinct
            cleaned.code_system,
            cleaned.code,
            cleaned.clean_code as concept,
            coalesce(term_rules.code, cleaned.clean_code) as clean_code
        from {{ cleaned }} as cleaned
        left join term_rules on cleaned.code_system = 'read2' and cleaned.clean_code || cleaned.term_code = term_rules.code
    ),

    lookups as (
        select code_system, code, clean_code, 'exact' as kind, concept as lookup from codes
        union all
        select code_system, code, clean_code, 'exact' as kind, clean_code as lookup from codes
        where clean_code != concept
        union all
        select codes.code_system, code, clean_code, 'stem' as kind, substr(concept, 1, stem_length) as lookup
        from codes
        inner join stem_lengths on codes.code_system = stem_lengths.code_system and length(concept) >= stem_length
    ),

    condition_names as (
        {% for column in ['condition', 'name', 'short_name'] %}
            select
                condition,
                {{ column }} as name,
                {{ mltc_trajectories.get_name_key(column) }} as lookup,
                {{ loop.index }} as preference
            from {{ conditions }}
            {{ 'union all' if not loop.last }}
        {% endfor %}
    ),

    keyed_rules as (
        select
            condition,
            code_system,
            code,
            kind,
            is_excluded,
            is_chronic,
            origin,
            if(code_system in ('read2', 'ctv3') and kind = 'exact' and length(code) < 5, rpad(code, 5, '.'), code)
                as lookup
        from {{ rules }}
        union all
        -- A record that names its condition is already harmonized, so it need not recur.
        select condition, 'condition', name, 'exact', false, true, null, lookup
        from (
            select *, row_number() over (partition by lookup order by preference, condition) as name_rank
            from condition_names
        ) as ranked_names
        where name_rank = 1
    ),

    covering_rules as (
        select
            lookups.code_system,
            lookups.code,
            lookups.clean_code,
            keyed_rules.condition,
            keyed_rules.is_excluded,
            keyed_rules.is_chronic,
            keyed_rules.code as rule_code,
            keyed_rules.kind as rule_kind,
            keyed_rules.origin as rule_origin,
            row_number() over (
                partition by lookups.code_system, lookups.code, lookups.clean_code, keyed_rules.condition
                order by keyed_rules.kind = 'exact' desc, length(keyed_rules.lookup) desc
            ) as rule_rank
        from lookups
        inner join keyed_rules
            on
                lookups.code_system = keyed_rules.code_system
                and lookups.kind = keyed_rules.kind
                and lookups.lookup = keyed_rules.lookup
    )

    select code_system, code, clean_code, condition, is_excluded, is_chronic, rule_code, rule_kind, rule_origin
    from covering_rules
    where rule_rank = 1
{% endmacro %}
