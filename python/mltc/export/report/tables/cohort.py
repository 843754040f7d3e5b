"""Tables that describe the cohort and its input data."""

from functools import partial

from mltc.export.report.formatting import format_identifier, format_with_details
from mltc.export.report.source import POOLED, ReportSource, Row, group_rows, sort_descending
from mltc.export.report.tables.columns import (
    Table,
    boolean_column,
    build_table,
    interval_column,
    mean_column,
    number_column,
    p_value_column,
    percent_column,
    stratum_column,
    text_column,
)

BASELINE_CONDITION_COUNT = 8
_BASELINE_PREFIXES = {
    "sex": "Sex: ",
    "ethnic_group": "Ethnic group: ",
    "deprivation_quintile": "Deprivation quintile: ",
    "prevalent_condition": "Prevalent: ",
    "incident_condition": "Incident: ",
}
_SEX_LABELS = {POOLED: "All", "male": "Males", "female": "Females", "unknown": "Unknown"}


def build_cohort_tables(source: ReportSource) -> dict[str, Table]:
    table, read = partial(build_table, source), source.read_rows
    sex = text_column("Sex", "sex", _SEX_LABELS.__getitem__)
    patients = percent_column("Patients", "n_patients", "percent")
    characteristics = [
        row | {"group": f"{format_identifier(row['characteristic'])}: {row['category']}".replace("All: all", "All")}
        for row in read("characteristics")
    ]
    prevalence = group_rows(sort_descending(read("prevalence"), "percent"), "level")
    populations = prevalence["cohort"] + prevalence["stratum"] * (not source.is_large and len(source.strata) > 1)
    return {
        "cohort_flow": table(
            (row for row in read("cohort_flow") if row.get("is_applied") is not False),
            text_column("Criterion", "description"),
            number_column("Remaining", "n_remaining"),
            number_column("Excluded", "n_excluded"),
            sort_key=lambda row: row["step"],
        ),
        "baseline_characteristics": _build_baseline_table(source),
        "characteristics": table(
            characteristics,
            text_column("Group", "group", lambda group: group.replace("_", " ")),
            sex,
            patients,
            mean_column("Mean conditions", "conditions"),
            percent_column("Two or more conditions", "n_multimorbid", "multimorbid_percent"),
            percent_column("Physical and mental", "n_physical_mental", "physical_mental_percent"),
            sort_key=lambda row: (row["group"] != "All", row["group"], row["sex"]),
            max_release_rows=len(characteristics),
        ),
        "condition_counts": table(read("condition_counts"), sex, text_column("Conditions", "conditions"), patients),
        "prevalence": table(
            source.sort_by_stratum(row | {"stratum": row["population"]} for row in populations),
            stratum_column(source),
            text_column("Condition", "condition_name"),
            text_column("Body system", "body_system"),
            patients,
            number_column("Prevalent at entry", "n_prevalent"),
            number_column("Incident", "n_incident"),
            number_column("With a record before entry", "n_with_earlier_record"),
        ),
        "comparison": table(
            sort_descending(read("comparison"), "n_cohort_patients"),
            text_column("Condition", "condition_name"),
            percent_column("Cohort", "n_cohort_patients", "cohort_percent"),
            percent_column("Comparison group", "n_comparison_patients", "comparison_percent"),
            interval_column("Standardised ratio", "standardised_ratio"),
        ),
        "comparison_rates": table(
            sort_descending(read("comparison_rates"), "n_cohort_events"),
            text_column("Outcome", "outcome_name"),
            number_column("Cohort events", "n_cohort_events"),
            number_column("Cohort person-years", "cohort_person_years", "{:,.0f}"),
            number_column("Comparison events", "n_comparison_events"),
            number_column("Comparison person-years", "comparison_person_years", "{:,.0f}"),
            interval_column("Rate ratio", "rate_ratio"),
            p_value_column(source, "Corrected p", "corrected_p"),
            boolean_column("Significant", "is_significant"),
        ),
    }


def _build_baseline_table(source: ReportSource) -> Table:
    """Pivot Table 1 to one column for each population, keeping only the most common conditions."""

    def format_cell(row: Row) -> str:
        if row["characteristic"] == "patients":
            return source.format_number(row["n_patients"])
        if row["category"] != POOLED or row["characteristic"] == "died":
            text = format_with_details(row, "n_patients", "{:,}", ["percent"], "{:.1f}%")
            return text or source.get_null_text(row, "n_patients")
        text = format_with_details(row, "median", "{:.1f}", ["lower_quartile", "upper_quartile"], "{:.1f}")
        return text or source.get_null_text(row, "median")

    cells = sorted(
        source.read_rows("baseline_characteristics"), key=lambda row: (row["row_order"], row["population_order"])
    )
    rows = []
    for characteristic, characteristic_cells in group_rows(cells, "characteristic").items():
        categories = list(group_rows(characteristic_cells, "category").values())
        if characteristic.endswith("_condition"):
            categories = [group for group in categories if group[0]["n_patients"]][:BASELINE_CONDITION_COUNT]
        for group in categories:
            texts = {str(cell["population_order"]): format_cell(cell) for cell in group}
            rows.append(texts | {"label": _BASELINE_PREFIXES.get(characteristic, "") + group[0]["label"]})
    # The only stratum of an unstratified study repeats the cohort.
    distinct_cells = (cell for cell in cells if (cell["level"], cell["population"]) != ("stratum", POOLED))
    populations = sorted({(cell["population_order"], cell["population_name"]) for cell in distinct_cells})
    columns = [number_column(name, str(order), "{}") for order, name in populations]
    return build_table(source, rows, text_column("Characteristic", "label"), *columns, max_release_rows=len(rows))


def build_quality_tables(source: ReportSource) -> dict[str, Table]:
    table, read = partial(build_table, source), source.read_rows
    input_table = text_column("Table", "input_table", format_identifier)
    code_source = (text_column("Table", "source", format_identifier), text_column("Code system", "code_system"))
    return {
        "data_quality": table(
            read("data_quality"),
            input_table,
            text_column("Outcome", "outcome", format_identifier),
            number_column("Rows", "row_count"),
            number_column("Rows in the table", "read_count"),
            sort_key=lambda row: (row["input_table"], row["outcome"] != "used"),
        ),
        "code_match_rates": table(
            read("code_match_rates"),
            *code_source,
            boolean_column("Has a list", "has_list"),
            number_column("Records", "record_count"),
            number_column("Matched", "matched_record_count"),
            number_column("Malformed", "malformed_record_count"),
        ),
        "unmatched_codes": table(
            sort_descending(read("unmatched_codes"), "record_count"),
            *code_source,
            text_column("Code", "code"),
            number_column("Records", "record_count"),
            max_rows=50,
        ),
        "input_files": table(
            read("input_files"),
            input_table,
            text_column("File", "file"),
            number_column("Rows", "row_count"),
            number_column("Malformed", "malformed_count"),
        ),
        "provenance": table(
            [] if source.is_release else read("provenance"),
            text_column("Kind", "kind", format_identifier),
            text_column("Name", "name"),
            text_column("Value", "value"),
        ),
    }
