"""Run the whole study on the synthetic cohort."""

from argparse import ArgumentParser
from pathlib import Path

from mltc.commands.run import add_run_options, run

__all__ = ["add_arguments", "run"]


def add_arguments(parser: ArgumentParser) -> None:
    add_run_options(parser, default_directory=Path("out/demo"))
    parser.set_defaults(study=None)
