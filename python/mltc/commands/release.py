"""Write the directory for the output checker from a warehouse."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mltc.commands import add_overwrite_option
from mltc.errors import OutputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("warehouse", type=Path, metavar="WAREHOUSE", help="written by `mltc run` or `dbt build`")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: `release`, beside the warehouse")
    parser.add_argument(
        "--previous",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="an earlier release of this study; withholds counts whose change since then could be small; "
        "repeat for each earlier release",
    )
    parser.add_argument(
        "--tables",
        nargs="+",
        dest="table_names",
        metavar="NAME",
        help="tables to add to the default ones, or `all`; overrides `release_tables`",
    )
    add_overwrite_option(parser)


def run(args: Namespace) -> None:
    from mltc.export.release import write_release
    from mltc.export.run_outputs import RELEASE_NAME, ReleaseOutputDirectory
    from mltc.warehouse import open_warehouse

    with open_warehouse(args.warehouse) as warehouse:
        path = warehouse.path
    directory = args.out.resolve() if args.out else path.resolve().with_name(RELEASE_NAME)
    _validate_output_directory(directory, path, args.previous)
    # With a mistyped --out, --overwrite must not delete an unrelated directory.
    if args.out and any(directory.glob("*")) and not (directory / "provenance.csv").is_file():
        raise OutputError(f"--out {directory} is neither empty nor a release. Choose another --out.")
    with ReleaseOutputDirectory(directory.parent, [directory.name], args.overwrite, args.previous) as output:
        write_release(path, output.draft / directory.name, previous=args.previous, table_names=args.table_names)
        output.commit()
    print(f"Release    {directory}  (start with README.md)")


def _validate_output_directory(directory: Path, warehouse_path: Path, previous: list[Path]) -> None:
    """Raise OutputError if `directory` contains anything that even --overwrite must not delete."""
    from mltc.export.output_directory import STATE_DIRECTORY

    preserved_paths = [
        ("the working directory", Path.cwd()),
        ("the warehouse", warehouse_path.resolve()),
        *(("the --previous release", path.resolve()) for path in previous),
        *(("the database", path) for path in directory.rglob("*.duckdb")),
        *(("another command's outputs in", path.parent) for path in directory.rglob(STATE_DIRECTORY)),
    ]
    for description, path in preserved_paths:
        if path.is_relative_to(directory):
            raise OutputError(
                f"A release replaces the whole of {directory}, which would delete {description} {path}. "
                "Choose another --out."
            )
