"""The `mltc` commands, one module each, with `add_arguments(parser)` and `run(args)`."""

import os
from argparse import ArgumentParser
from pathlib import Path


def add_set_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        dest="overrides",
        metavar="KEY=VALUE",
        help="change one setting; may be repeated",
    )


def add_overwrite_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="discard files and tables that were added to or edited in the outputs"
    )


def add_debug_log_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--debug-log",
        type=Path,
        metavar="FILE",
        help="append dbt's full log to FILE; it may quote patient data, so only its owner can read it",
    )


def enable_debug_log(path: Path | None) -> None:
    from mltc.dbt.environment import DEBUG_LOG

    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("a").close()
        path.chmod(0o600)
        os.environ[DEBUG_LOG] = str(path.resolve())
