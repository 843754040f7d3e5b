"""Cluster a CSV of trajectories (stratum, condition_1..3, n_patients) and print it with `cluster`."""

import argparse
import io
import sys
from collections import defaultdict
from pathlib import Path

from mltc.config import Study
from mltc.config.codes import MAX_CONDITIONS
from mltc.config.loader import load_study
from mltc.csv_reader import normalize_identifier
from mltc.csv_writer import render_csv
from mltc.errors import InputError, LimitError
from mltc.stats.trajectory_file import TrajectoryRow, read_trajectories


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="the trajectories; condition_4 and condition_5 are optional")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="edge_frequency, condition_similarity, cluster_count, min_trajectories_to_split or random_seed",
    )


def run(args: argparse.Namespace) -> None:
    study = load_study(None, args.set)
    header, rows = read_trajectories(args.file, needs_counts=True)
    strata = defaultdict(list)
    for row in rows:
        strata[row.stratum].append(row)
    clusters: dict[int, int] = {}
    for stratum_rows in strata.values():
        clusters |= _cluster_stratum(stratum_rows, study)

    indices = [index for index, name in enumerate(header) if normalize_identifier(name) != "cluster"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    lines = ([*(row.cells[index] for index in indices), clusters[row.line]] for row in rows)
    sys.stdout.write(render_csv([*(header[index] for index in indices), "cluster"], lines))


def _cluster_stratum(rows: list[TrajectoryRow], study: Study) -> dict[int, int]:
    """Return the cluster of each row of one stratum, by line number."""
    from mltc.stats.clustering import cluster_trajectories

    stratum = rows[0].stratum
    if len({len(row.conditions) for row in rows}) > 1:
        raise InputError(f"Stratum {stratum}: trajectories differ in length. Cluster each length separately.")
    if len({condition for row in rows for condition in row.conditions}) > MAX_CONDITIONS:
        raise LimitError(f"Stratum {stratum}: more than {MAX_CONDITIONS:,} distinct conditions.")

    patient_counts = {row.conditions: row.n_patients or 0 for row in rows}
    clusters = cluster_trajectories(patient_counts, study, score_all_counts=False).clusters
    summary = f"{stratum}: trajectories {len(rows):,}, clusters {max(clusters.values())}"
    if len(rows) < study.min_trajectories_to_split:
        summary += f" (min_trajectories_to_split is {study.min_trajectories_to_split})"
    print(summary, file=sys.stderr)
    return {row.line: clusters[row.conditions] for row in rows}
