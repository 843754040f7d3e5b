"""Selects the figures of each edition, and saves them."""

import logging
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from mltc.export.report import figures
from mltc.export.report.figures.clusters import MAX_CLUSTERS
from mltc.export.report.figures.layout import apply_style
from mltc.export.report.source import POOLED, ReportSource

logger = logging.getLogger(__name__)

MAX_FIGURES_PER_KIND = 8
REPORT_DPI, RELEASE_DPI = 200, 120
# Each kind is drawn by `figures.plot_<kind>`, from these tables.
SOURCE_TABLES = {
    "cohort_flow": "cohort_flow",
    "prevalence": "prevalence",
    "comparison": "comparison",
    "comparison_rates": "comparison_rates",
    "transitions": "transitions, transition_risks",
    "transition_network": "transitions",
    "transition_systems": "transitions",
    "pair_matrix": "condition_pairs",
    "pair_network": "condition_pairs",
    "adjustment": "condition_pairs",
    "trajectories": "trajectories",
    "cluster_network": "clusters, cluster_conditions, cluster_steps",
    "cluster_profiles": "clusters, cluster_conditions",
    "survival": "cluster_survival",
    "causes_of_death": "causes_of_death",
    "cluster_scores": "cluster_scores",
}


@dataclass(frozen=True)
class SavedFigure:
    kind: str
    description: str
    paths: list[Path]
    """Relative to the report's directory. The page shows the first."""
    is_on_page: bool


def save_figures(source: ReportSource, directory: Path, *, all_figures: bool = False) -> list[SavedFigure]:
    """Save the page's figures to `directory`/figures. `all_figures` adds the rest, and a PNG of each."""
    suffixes = [".png"] if source.is_release else [".svg", ".png"] if all_figures else [".svg"]
    (directory / "figures").mkdir(parents=True, exist_ok=True)
    saved: list[SavedFigure] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph .* missing from font")
        for kind, arguments, is_selected in _list_figures(source):
            is_on_page = is_selected and sum(figure.kind == kind for figure in saved) < MAX_FIGURES_PER_KIND
            if not (is_on_page or all_figures):
                continue
            try:
                figure = getattr(figures, f"plot_{kind}")(source, *arguments)
            except figures.EmptyFigureError:
                continue
            paths = [Path("figures", _build_file_stem(source, kind, *arguments) + suffix) for suffix in suffixes]
            for path in paths:
                _save_figure(figure, directory / path, RELEASE_DPI if source.is_release else REPORT_DPI)
            saved.append(SavedFigure(kind, figure.get_label(), paths, is_on_page))
    # An SVG holds text, which the viewer's fonts draw.
    if ".png" in suffixes and any("Glyph" in str(warning.message) for warning in caught):
        logger.warning(
            "PNG figures show boxes for characters that no installed font has. Install Noto Sans CJK, or give those"
            " conditions a Latin `name` and `short_name`."
        )
    return saved


def _list_figures(source: ReportSource) -> Iterator[tuple[str, tuple[Any, ...], bool]]:
    """Yield each figure's kind and arguments, and whether the page shows it."""
    is_full, strata = not source.is_release, [stratum for stratum in source.strata if stratum != POOLED]
    for kind in ("cohort_flow", "prevalence", "comparison", "comparison_rates", "transitions", "trajectories"):
        yield kind, (), True
    yield "transition_network", (), not source.uses_pair_steps
    yield "transition_systems", (), source.is_large
    yield "adjustment", (), is_full and source.uses_pair_steps
    for stratum in source.strata:
        yield "pair_matrix", (stratum,), is_full and source.uses_pair_steps
        yield "pair_network", (stratum,), False
    for stratum in strata:
        for kind in ("transitions", "transition_network", "trajectories"):
            yield kind, (stratum,), False
    leading_clusters = sorted(source.get_clusters(), key=lambda row: row["cluster"])[:MAX_FIGURES_PER_KIND]
    for row in source.get_clusters():
        yield "cluster_network", (row["stratum"], row["cluster"]), row in leading_clusters
    for stratum in strata if strata and len(source.get_clusters()) > MAX_CLUSTERS else [POOLED]:
        yield "cluster_profiles", (stratum,), len(source.get_clusters(stratum)) > 1
        for kind in ("survival", "causes_of_death", "cluster_scores"):
            yield kind, (stratum,), True


def _build_file_stem(source: ReportSource, kind: str, stratum: str = POOLED, cluster: int | None = None) -> str:
    """A stratum id is user text, so it is reduced to safe characters. Its number keeps similar ids distinct."""
    parts = [kind.removesuffix("_network") if cluster else kind.replace("_", "-")]
    if stratum != POOLED:
        parts += [source.strata[stratum]["stratum_number"], re.sub("[^a-z0-9]+", "_", stratum.lower())[:40]]
    return "-".join(map(str, [*parts, cluster] if cluster else parts))


@apply_style
def _save_figure(figure: Figure, path: Path, dpi: int) -> None:
    # Without a date, identical results give identical files.
    figure.savefig(path, dpi=dpi, metadata={"Date": None} if path.suffix == ".svg" else None)
