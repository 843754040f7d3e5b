"""The `mltc` command line."""

import argparse
import atexit
import gc
import io
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from pkgutil import iter_modules

from mltc import commands
from mltc.errors import StudyError
from mltc.resource_errors import classify_resource_error


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A Windows console may lack a character that a name or path contains.
            stream.reconfigure(errors="backslashreplace")
    if argv is None:
        _configure_process()
    args = _build_parser().parse_args(argv)
    try:
        args.run(args)
        sys.stdout.flush()
    except StudyError as error:
        for problem in error.problems:
            print(f"error: {problem}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # The reader, such as `head`, has closed the pipe.
        sys.stdout = io.StringIO()
    except (OSError, MemoryError) as error:
        print(f"error: {classify_resource_error(repr(error)) or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return 0


def _configure_process() -> None:
    # Imports allocate millions of long-lived objects, which the collector would traverse repeatedly.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Unwind as for Ctrl+C, so that working copies of records are deleted. `nohup` ignores SIGHUP.
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mltc", description="Disease trajectories from health records.")
    parser.add_argument("--version", action="version", version=version("mltc-trajectories"))
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in iter_modules(commands.__path__):
        command = import_module(f"{commands.__name__}.{module.name}")
        summary = command.__doc__
        subparser = subparsers.add_parser(module.name.replace("_", "-"), help=summary, description=summary)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser
