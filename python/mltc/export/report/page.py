"""Renders the page's templates."""

from base64 import b64encode
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from mltc.export.report.explorer import build_explorer_data
from mltc.export.report.figure_files import SavedFigure
from mltc.export.report.findings import build_findings, build_headline_counts
from mltc.export.report.formatting import format_count
from mltc.export.report.source import ReportSource
from mltc.export.report.tables import build_tables


def render_page(source: ReportSource, figures: list[SavedFigure], directory: Path) -> str:
    """Render the static page for a release, and otherwise a self-contained, interactive one."""
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
    environment.filters["count_of"] = format_count
    context: dict[str, Any] = {
        "source": source,
        "settings": source.settings,
        "is_static": source.is_release,
        "headline_counts": build_headline_counts(source),
        "findings": build_findings(source),
        "figures": [figure for figure in figures if figure.is_on_page],
        "tables": build_tables(source),
        "get_figure_url": Path.as_posix,
    }
    if not source.is_release:
        context |= {
            "explorer": build_explorer_data(source),
            "get_figure_url": lambda path: _encode_data_url(directory / path, "image/svg+xml"),
            "plotly_script": _locate_bundle("plotly", "package_data/plotly.min.js").read_text(encoding="utf-8"),
            "datatables_url": _encode_data_url(_locate_bundle("itables", "html/dt_bundle.js"), "text/javascript"),
        }
    return environment.get_template("report.html").render(context)


def _locate_bundle(package: str, path: str) -> Path:
    """Locate a file without importing its package, which takes longer than rendering the page."""
    return Path(str(distribution(package).locate_file(f"{package}/{path}")))


def _encode_data_url(path: Path, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(path.read_bytes()).decode()}"
