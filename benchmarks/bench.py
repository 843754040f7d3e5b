"""Prints speed and validity measurements on synthetic data, as a Markdown table."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import workloads
from measurement import (
    MLTC,
    get_median_cost,
    get_warehouse_path,
    measure_bare_scan,
    measure_command,
    measure_demo,
    measure_query,
    measure_run,
)
from peer import PEER_VERSION, run_peer
from scoring import read_steps, score_run, score_steps
from workloads import WORK_DIRECTORY, get_calibrated_study, get_category_study, get_planted_study

PROJECT_DIRECTORY = Path(__file__).parent.parent

# The workload, its measurement and its target.
type Rows = Iterator[tuple[str, str, str]]


def measure_validity(args: argparse.Namespace) -> Rows:
    for patient_count in (13_000, 100_000):
        study = get_planted_study(patient_count)
        # `incidence` is last, because the peer reads its warehouse.
        for method, target in (("paper", ""), ("incidence", "19 found, 1 false")):
            measure_run(study, f"method={method}", "entry=open")
            yield f"{patient_count:,} patients, `method: {method}`", score_run(study, method), target
    study = get_planted_study(13_000)
    steps_path = study.parent / "peer" / "steps.csv"
    if not steps_path.exists():
        run_peer(study, steps_path.parent)
    yield f"13,000 patients, DiNetxify {PEER_VERSION}", score_steps(study, read_steps(steps_path)), ""


def measure_scale(args: argparse.Namespace) -> Rows:
    small_study, large_study = get_calibrated_study(20_000), get_calibrated_study(1_000_000)
    scan_seconds = measure_bare_scan(large_study)
    yield "Bare scan of 100M records", f"{scan_seconds:.2f} s", ""
    for method, target in (("paper", "16×"), ("incidence", "12×, 3 GB")):
        small = measure_run(small_study, f"method={method}", repeats=args.repeats)
        large = measure_run(large_study, f"method={method}", repeats=args.repeats)
        added_seconds = large.seconds - small.seconds
        yield f"20,000 patients, `method: {method}`", str(small), ""
        yield f"1M patients, `method: {method}`", f"{large}; adds {added_seconds / scan_seconds:.1f}× the scan", target

    settings = ("method=incidence", "min_trajectory_patients=20")
    small, large = (measure_run(study, *settings, is_rerun=True) for study in (small_study, large_study))
    share = (large.seconds - small.seconds) / added_seconds
    yield "1M patients again, with a new threshold", f"{large}; adds {share:.0%} of what the first run adds", "25%"

    queries = re.findall(r"```sql\n(.*?)```", (PROJECT_DIRECTORY / "docs/results.md").read_text(encoding="utf-8"), re.S)
    with duckdb.connect(get_warehouse_path(large_study), read_only=True) as connection:
        slowest_seconds = max(measure_query(connection, sql) for sql in queries)
    yield f"Slowest of the {len(queries)} documented queries at 1M", f"{slowest_seconds:.2f} s", "1 s"


def measure_categories(args: argparse.Namespace) -> Rows:
    reference = get_median_cost([measure_demo(*MLTC) for _ in range(args.repeats)])
    yield "The demo", str(reference), ""
    for patient_count, target in ((200_000, "5×"), (1_000_000, "6×, 8 GB")):
        study = get_category_study(patient_count)
        cost = measure_run(study)
        ratio = cost.seconds / reference.seconds
        yield f"{patient_count:,} patients × 1,200 categories", f"{cost}; {ratio:.1f}× the previous time", target
        yield "Its planted transitions", score_run(study, "incidence"), "90 found, 3 false"
        reference = cost


def measure_peer(args: argparse.Namespace) -> Rows:
    for patient_count, target_ratio in ((13_000, 5), (100_000, 50)):
        study = get_planted_study(patient_count)
        seconds = measure_run(study, repeats=args.repeats).seconds
        # The peer is stopped once it has shown the highest target.
        timeout = min(args.peer_timeout, seconds * 50)
        try:
            peer_seconds, bound = run_peer(study, study.parent / "peer-timing", timeout).seconds, ""
        except TimeoutError:
            peer_seconds, bound = timeout, "over "
        measured = f"{seconds:.1f} s against {bound}{peer_seconds:.0f} s; {bound}{peer_seconds / seconds:.1f}× as fast"
        yield f"{patient_count:,} patients, against DiNetxify {PEER_VERSION}", measured, f"{target_ratio}×"


def measure_options(args: argparse.Namespace) -> Rows:
    study = get_planted_study(100_000, confounder_ratio=4, cohort_ratios=(2, 3), death_ratio=2)
    options = ("comparison_group=true", "adjust_for=[deprivation_quintile, smoking]", "include_death_step=true")
    # With `cohort: everyone`, the default run analyses the same patients as the cohort and comparison together.
    default = measure_run(study, "cohort=everyone", "comparison_group=false", repeats=args.repeats)
    full = measure_run(study, "cohort_cases=incident", *options, repeats=args.repeats)
    yield "100,000 patients, default settings", str(default), ""
    measured = f"{full}; {full.seconds / default.seconds:.2f}×"
    yield "With an incident cohort, comparison, covariates and death steps", measured, "1.5×"


def measure_baseline(args: argparse.Namespace) -> Rows:
    if args.baseline:
        # Alternating the commands spreads changes in machine load over both.
        costs = [(measure_demo(args.baseline), measure_demo(*MLTC)) for _ in range(args.repeats)]
        baseline, current = (get_median_cost(list(column)) for column in zip(*costs, strict=True))
        yield "The demo, with the baseline", str(baseline), ""
        yield "The demo", f"{current}; {current.seconds / baseline.seconds:.2f}×", "1.15×"


def measure_report(args: argparse.Namespace) -> Rows:
    # Only this section needs Playwright and Chromium.
    from report_latency import measure_filter_latency

    for name, study in {
        "40 conditions": get_calibrated_study(1_000_000),
        "1,200 categories": get_category_study(1_000_000),
    }.items():
        report_path = get_warehouse_path(study).with_name("report.html")
        if not report_path.exists():
            measure_run(study, "method=incidence")
        seconds = measure_filter_latency(report_path)
        load_seconds = seconds.pop("load")
        measured = f"{report_path.stat().st_size / 1e6:.1f} MB; loads in {load_seconds:.1f} s; "
        measured += f"slowest filter {1000 * max(seconds.values(), default=0):.0f} ms"
        yield f"The report of 1M patients × {name}", measured, "15 MB, 200 ms"


def measure_small(args: argparse.Namespace) -> Rows:
    paths = ["--target-path", WORK_DIRECTORY / "target", "--log-path", WORK_DIRECTORY / "logs", "--no-partial-parse"]
    environment = os.environ | {"MLTC_WAREHOUSE": str(WORK_DIRECTORY / "warehouse.duckdb")}
    cost = measure_command(
        Path(sys.executable).with_name("dbt"), "build", *paths, cwd=PROJECT_DIRECTORY, env=environment
    )
    yield "Plain `dbt build` of the demo", str(cost), ""
    yield "The demo with 100 resamples", str(measure_demo(*MLTC, options=("--set=resamples=100",))), "180 s"


def measure_shapes(args: argparse.Namespace) -> Rows:
    skewed, dense = workloads.get_skewed_study(), workloads.get_dense_study(20_000, 40)
    yield "20,000 patients, one with a million records", str(measure_run(skewed)), ""
    yield "20,000 patients, half with all 40 conditions", str(measure_run(dense, "method=paper")), ""


def measure_large(args: argparse.Namespace) -> Rows:
    million = get_calibrated_study(1_000_000)
    cases: dict[str, tuple[Path, *tuple[str, ...]]] = {
        "1M patients, `memory_limit: 2GB`": (million, "memory_limit=2GB"),
        "1M patients, 32-character text ids": (workloads.get_text_id_study(1_000_000),),
        "1M patients, `sail` layout": (get_calibrated_study(1_000_000, "sail"),),
        "1M patients, from CSV": (get_calibrated_study(1_000_000, file_format="csv"),),
        "5M patients": (get_calibrated_study(5_000_000),),
    }
    for name, (study, *settings) in cases.items():
        yield name, str(measure_run(study, "method=incidence", *settings)), ""


def measure_spark(args: argparse.Namespace) -> Rows:
    cost = measure_run(get_calibrated_study(1_000_000), "method=incidence", "engine=spark", "memory_limit=8GB")
    yield "1M patients on local Spark, `memory_limit: 8GB`", str(cost), ""


SECTIONS: dict[str, Callable[[argparse.Namespace], Rows]] = {
    "scale": measure_scale,
    "categories": measure_categories,
    "options": measure_options,
    "baseline": measure_baseline,
    "peer": measure_peer,
    "validity": measure_validity,
    "report": measure_report,
    "small": measure_small,
    "shapes": measure_shapes,
    "large": measure_large,
    "spark": measure_spark,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="default: all")
    parser.add_argument("--repeats", type=int, default=3, help="runs per median (default: %(default)s)")
    parser.add_argument("--baseline", type=Path, metavar="MLTC", help="the `mltc` command of another version")
    parser.add_argument("--peer-timeout", type=float, default=1800, metavar="SECONDS", help="default: %(default)s")
    args = parser.parse_args()
    if "baseline" in args.sections and not args.baseline:
        parser.error("the baseline section requires --baseline")
    WORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    print("| Synthetic workload | Measured | Target |\n|---|---|---|")
    for name in args.sections or SECTIONS:
        for row in SECTIONS[name](args):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
