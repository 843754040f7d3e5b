"""The report: one page that works offline, and its figures as files."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from mltc.export.report.figure_files import SOURCE_TABLES, save_figures
from mltc.export.report.page import render_page
from mltc.export.report.source import ReportSource, Row
from mltc.warehouse import open_warehouse

__all__ = ["ReportFile", "ReportSource", "write_release_page", "write_report"]

PAGE_PATH = Path("report.html")


class ReportFile(NamedTuple):
    path: Path
    """Relative to the report's directory."""
    description: str


def write_report(warehouse_path: Path, directory: Path, *, all_figures: bool = False) -> list[ReportFile]:
    """Write the interactive page and its figures, with exact counts, readable by their owner only.

    `all_figures` adds every figure, and PNGs.
    """
    with open_warehouse(warehouse_path) as warehouse:
        files = _write_files(ReportSource.from_warehouse(warehouse), directory, all_figures=all_figures)
    for file in files:
        (directory / file.path).chmod(0o600)
    for subdirectory in {file.path.parent for file in files} - {Path()}:
        (directory / subdirectory).chmod(0o700)
    return files


def write_release_page(tables: Mapping[str, list[Row]], directory: Path) -> list[ReportFile]:
    """Write a static page and its PNG figures from the released `tables` alone.

    None is a withheld value, unless its column is in the row's `blank_columns`: then it does not apply.
    """
    return _write_files(ReportSource(lambda name: tables.get(name, []), is_release=True), directory)


def _write_files(source: ReportSource, directory: Path, *, all_figures: bool = False) -> list[ReportFile]:
    figures = save_figures(source, directory, all_figures=all_figures)
    (directory / PAGE_PATH).write_bytes(render_page(source, figures, directory).encode())
    return [
        ReportFile(PAGE_PATH, "The study's findings, figures, tables and methods."),
        *(
            ReportFile(path, f"{figure.description} Drawn from: {SOURCE_TABLES[figure.kind]}.")
            for figure in figures
            for path in figure.paths
        ),
    ]
