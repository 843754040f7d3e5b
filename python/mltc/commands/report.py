"""Write the report and its figures from a warehouse."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mltc.commands import add_overwrite_option


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("warehouse", type=Path, metavar="WAREHOUSE", help="written by `mltc run` or `dbt build`")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: the warehouse's directory")
    parser.add_argument(
        "--all-figures", action="store_true", help="also draw the figures that the page omits, and a PNG of each"
    )
    add_overwrite_option(parser)


def run(args: Namespace) -> None:
    from mltc.export.output_directory import AtomicOutputDirectory
    from mltc.export.report import write_report
    from mltc.export.run_outputs import REPORT_NAMES
    from mltc.warehouse import open_warehouse

    with open_warehouse(args.warehouse) as warehouse:
        path = warehouse.path
    with AtomicOutputDirectory(args.out or path.parent, REPORT_NAMES, args.overwrite) as output:
        write_report(path, output.draft, all_figures=args.all_figures)
        output.commit()
    print(f"Report     {output.directory / 'report.html'}")
    print(f"Figures    {output.directory / 'figures'}")
