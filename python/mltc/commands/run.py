"""Run a study: write its warehouse, report and release."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mltc.commands import add_debug_log_option, add_overwrite_option, add_set_option, enable_debug_log


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study file")
    add_run_options(parser, default_directory=Path("out"))


def add_run_options(parser: ArgumentParser, default_directory: Path) -> None:
    parser.add_argument("--out", type=Path, default=default_directory, metavar="DIR", help="default: %(default)s")
    add_set_option(parser)
    add_overwrite_option(parser)
    add_debug_log_option(parser)


def run(args: Namespace) -> None:
    from mltc.config.loader import read_settings
    from mltc.pipeline import run_study
    from mltc.progress import show_progress

    enable_debug_log(args.debug_log)
    with show_progress():
        results = run_study(read_settings(args.study, args.overrides), args.out, overwrite=args.overwrite)

    from mltc.export.summary import print_summary

    print_summary(results.warehouse_path)
    print(f"Warehouse  {args.out / results.warehouse_path.name}")
    print(f"Report     {args.out / 'report.html'}")
    print(f"Release    {args.out / 'release'}  (the only output fit to leave the environment)")
