"""Check a study, its code lists and its inputs, and report the problems without building it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mltc.commands import add_debug_log_option, add_set_option, enable_debug_log


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study file")
    parser.add_argument(
        "--scratch",
        type=Path,
        metavar="DIR",
        help="holds working copies of the records until the check ends; default: the study file's directory",
    )
    add_set_option(parser)
    add_debug_log_option(parser)


def run(args: Namespace) -> None:
    from mltc.config.loader import read_settings
    from mltc.progress import show_progress
    from mltc.validation import check_study

    enable_debug_log(args.debug_log)
    with show_progress():
        # The system's temporary directory may be outside the storage approved for records.
        findings = check_study(read_settings(args.study, args.overrides), args.scratch or args.study.parent)
    print(*findings, "No problems found.", sep="\n")
