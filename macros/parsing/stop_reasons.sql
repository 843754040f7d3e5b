{#
    Outcomes that stop a run above `limit_percent` of the input table's rows, or of the rows of `source_table` where
    one is given. Those with no limit share `max_unreadable_percent`.
#}
{% macro select_stop_reasons() -%}
    {%- set map_to_null = ' If the date is a placeholder, map it to `null` with `values`' -%}
    select *
    from (
        values
        ('month_first_date', 0, null, 'have a date with the month first. Give `date_format`, such as ''%m/%d/%Y'''),
        ('two_digit_year', 0, null, 'have a two-digit year. Give `date_format`, such as ''%d/%m/%y'''),
        ('malformed_line', null, null, 'have more or fewer fields than the header. Look for a footer, or a delimiter in unquoted text'),
        ('unreadable_id', null, null, 'have an id that was rounded, such as 1.2E+15. Export ids as text'),
        ('unreadable_date', null, null, 'have a date that cannot be read, such as a spreadsheet''s serial number. Give `date_format`, or export dates as yyyy-mm-dd'),
        ('impossible_date', null, null, 'have a date before 1800.{{ map_to_null }}'),
        ('before_birth', null, null, 'are dated before the year of birth.{{ map_to_null }}'),
        ('death_before_birth', null, null, 'have a date of death before the year of birth.{{ map_to_null }}'),
        ('used_with_death_before_birth', null, null, 'have a date of death before the year of birth.{{ map_to_null }}'),
        ('unreadable_birth_year', null, null, 'have an impossible year, month or day of birth. A year counted from 1800 needs `birth_year_offset`'),
        ('used_with_unreadable_sex', null, null, 'have a sex that is not recognised. Map it with `values`'),
        ('used_with_unreadable_quintile', null, null, 'have a quintile that is not 1 to 5. Map it with `values`'),
        ('unreadable_quintile', null, null, 'have a quintile that is not 1 to 5. Map it with `values`'),
        ('conflicting_rows', null, null, 'conflict with another row for the same patient, spell or key. Check that each id is unique'),
        ('undated_death', null, null, 'have no date, so those patients would count as alive. If they are alive, leave them out with `keep`'),
        ('ends_before_start', 25, null, 'end before they start. Check that the two dates are not swapped'),
        ('no_lookup_row', 50, null, 'join to no row of the `lookup`. Check its `key`, and that both tables are from one extract'),
        ('no_id', 90, null, 'have no id. Check which column is mapped to `patient_id`'),
        ('no_date', 90, null, 'have no date. Check which column is mapped to the date'),
        ('no_code', 99, null, 'have no code. Check which column is mapped to `code`'),
        ('filtered_out', 99.999, null, 'have none of the values in `keep`'),
        ('no_spell', 50, 'episode_diagnoses', 'join to no spell. Check that the PEDW tables are from one refresh'),
        ('no_episode', 50, 'episode_diagnoses', 'join to no episode. Check that the PEDW tables are from one refresh'),
        ('no_appointment', 50, 'appointment_diagnoses', 'join to no appointment. Check that the OPDW tables are from one refresh'),
        ('bad_linkage', 90, null, 'have a linkage status that is not in `linkage_statuses`'),
        ('marked_invalid', 90, null, 'are not marked Valid. Name the values to accept in `keep`'),
        ('practice_without_data', 90, null, 'have a GP_DATA_FLAG other than 1. Name other values in `keep`'),
        ('no_concept', 5, null, 'have a concept id that is not in `concept`, and no source value. Give the full vocabulary table'),
        ('not_acceptable', 90, null, 'are not marked acceptable. Name the values to accept in `keep`'),
        ('not_eligible_for_linkage', 90, null, 'are not eligible for HES linkage. Check that the eligibility file is for this database, or `ignore` it'),
        ('no_practice', 5, null, 'join to no practice. Check that every part of the Practice file is present'),
        ('no_hesin_row', 5, 'hospital_diagnoses', 'join to no row of hesin. Check that both tables are from one release')
    ) as reasons (outcome, limit_percent, source_table, cause)
{%- endmacro %}
