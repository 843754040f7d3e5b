"""Given the paper's trajectories and clusters, the composition models give its Tables 3, S8 and S9."""

import csv
from pathlib import Path

import duckdb
import pytest
from jinja2 import Environment

from mltc.paths import PROJECT, SEEDS

with (Path(__file__).parent / "data" / "paper_composition.csv").open(encoding="utf-8") as file:
    PUBLISHED = list(csv.DictReader(file))

# The paper's own trajectories contradict these cells.
CONTRADICTED = {
    ("male_45_plus", "1", "Digestive"),
    ("male_45_plus", "2", "Ear"),
    ("female_45_plus", "1", "mental_illness"),
}


@pytest.fixture(scope="module")
def shares():
    connection = duckdb.connect()
    connection.read_csv(SEEDS / "builtin_conditions.csv").to_table("conditions")
    paper = connection.read_csv(SEEDS / "paper_trajectories.csv")
    paper.select("*, 0 as resample, [condition_1, condition_2, condition_3] as conditions").to_table(
        "int_trajectories_clustered"
    )
    macros = (PROJECT / "macros/statistics/estimates.sql").read_text("utf-8")
    for model in ("cluster_conditions", "cluster_systems"):
        [path] = (PROJECT / "models").rglob(f"{model}.sql")
        template = Environment().from_string(macros + path.read_text("utf-8"))
        connection.sql(template.render(ref=lambda _, name: name)).to_table(model)
    rows = connection.sql("""
        select (stratum, cluster::text, condition), percent from cluster_conditions
        union all
        select (stratum, cluster::text, body_system), percent from cluster_systems
    """)
    return dict(rows.fetchall())


def test_shares_equal_the_published_tables(shares):
    assert len(PUBLISHED) > 160
    differing = set()
    for row in PUBLISHED:
        cell = row["stratum"], row["cluster"], row["part"]
        # One of this cluster's 183 trajectories is not printed, which is worth up to 0.55 points.
        tolerance = 0.65 if cell[:2] == ("female_45_plus", "2") else 0.1 + 1e-9
        if abs(shares[cell] - float(row["percent"])) > tolerance:
            differing.add(cell)
    assert differing == CONTRADICTED
