"""Random studies that hold values which must never be released, and their releases under any policy."""

import csv
import json
import random

from mltc.export.release.files import select_rows, write_table
from mltc.export.release.protection import protect_results
from mltc.warehouse import open_warehouse
from support.audit import audit_release
from support.build import build
from support.random_cohort import ICD_CODES, READ_CODES, generate_extract, write_tables

FORMULA = "=1+cmd|x"
RARE_GROUP, RARE_SITE = "Sentinelese", "lighthouse"
SECRETS = ["zq77", RARE_GROUP, RARE_SITE, "secret_extract", *READ_CODES, *ICD_CODES, "I219", "C509"]
_CONDITIONS = {condition for condition, _ in [*READ_CODES.values(), *ICD_CODES.values()]}
_SITES = {"north": 60, "south": 25, "east": 8, "west": 3, "isle": 1.5, "moor": 1}
_GROUPS = {"White": 80, "Asian": 8, FORMULA: 6, "Black": 2, "Mixed": 1, "": 3}
STUDIES = {
    # Its sites range from hundreds of patients down to a few, and its minima are below the threshold.
    "paper": {
        "stratify_by": ["site"],
        "min_trajectory_patients": 2,
        "min_pair_patients": 1,
        "pair_alpha": 0.5,
        "resamples": 2,
    },
    "incidence": {
        "method": "incidence",
        "enter_at_cohort_record": False,
        "min_gap_days": 60,
        "pair_alpha": 0.05,
        "transition_alpha": 0.5,
        "include_death_step": True,
    },
}


def build_random_study(directory, seed, size, omitted_patient=None, **settings):
    generator = random.Random(seed)
    tables = generate_extract(seed, size)
    tables = {name: [(f"zq77-{row[0]}", *row[1:]) for row in rows] for name, rows in tables.items()}
    for name in ("gp_events", "hospital_diagnoses"):
        tables[name] = [row for row in tables[name] if row[0] != omitted_patient]
    data = write_tables(directory / "secret_extract", tables)
    with (data / "patients.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["patient_id", "sex", "birth_date", "deprivation_quintile", "ethnic_group", "site"])
        for index, row in enumerate(tables["patients"]):
            traits = [generator.choices(list(shares), shares.values())[0] for shares in (_GROUPS, _SITES)]
            writer.writerow([*row, *([RARE_GROUP, RARE_SITE] if index < 5 else traits)])
    defaults = {
        "data": data.name,
        "only_conditions": sorted(_CONDITIONS - {None, "intellectual_disability", "autism"}),
        "max_unreadable_percent": 100,
        "comparison_group": True,
        "min_trajectories_to_split": 4,
    }
    return build(directory, **defaults | settings)


def export_tables(warehouse_path, directory, replacements=None, **settings):
    """Write every table as if the study had `settings`, without the page, which takes seconds to draw.

    `replacements` holds, by table name, a query to use in its place, or None to leave it out.
    """
    directory.mkdir(parents=True)
    with open_warehouse(warehouse_path) as warehouse:
        connection = warehouse.connection
        results = {name: connection.table(f"results.{name}") for name in warehouse.list_tables("results")}
        for name, sql in (replacements or {}).items():
            del results[name]
            results |= {name: connection.sql(sql)} if sql else {}
        cases = "".join(f"when '{name}' then '{json.dumps(value)}' " for name, value in settings.items())
        results["provenance"] = results["provenance"].select(
            f"kind, name, case name when '' then '' {cases} else value end as value"
        )
        release = protect_results(connection, results)
        if not replacements:
            # A sum that the rules declare wrongly protects nothing.
            closed_sums = (sum_ for sum_ in release.sums if not sum_.has_remainder)
            assert all(sum_.total.value == sum(part.value for part in sum_.parts) for sum_ in closed_sums)
        for table, rows in select_rows(release, ["all"]).items():
            list(write_table(table, rows, directory))
    return directory


def audit_tables(warehouse_path, directory):
    """Audit the release in `directory`, for a reader who has guessed how many tests each stratum had."""
    with open_warehouse(warehouse_path) as warehouse:
        test_counts = {
            (table, stratum): test_count
            for table in {"condition_pairs", "transitions"} & warehouse.list_tables("results").keys()
            for stratum, test_count in warehouse.connection.sql(
                f"select stratum, count_if(is_tested) from results.{table} group by stratum"
            ).fetchall()
        }
    return audit_release(directory, test_counts)
