"""Warehouses for the report's tests, and functions that read a report."""

import html
import re
import shutil
from itertools import combinations

import duckdb
from filelock import FileLock
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from mltc.synthetic import PlantedParameters, write_planted_extract
from support.build import build

MARKUP_NAME = '=</script><img src=x onerror="alert(1)"> $5_{a & $\\b'
CHINESE_NAME = "高血压"


def build_incidence_warehouse(tmp_path_factory, worker_id):
    """Build, once for all workers, a planted study with every option, and two names that need escaping or fonts."""
    base = tmp_path_factory.getbasetemp()
    directory = (base if worker_id == "master" else base.parent) / "report_incidence"
    with FileLock(f"{directory}.lock"):
        if not (directory / "built").exists():
            parameters = PlantedParameters(patient_count=30_000, death_ratio=2, cohort_ratios=(2, 3))
            write_planted_extract(directory, parameters)
            names = {
                "chronic_arthritis": {"name": MARKUP_NAME, "short_name": "$a_{b$ <i>", "body_system": "<b>$x$"},
                "hypertension": {"name": CHINESE_NAME, "short_name": CHINESE_NAME},
            }
            build(
                directory,
                exclude=["path:models/release", "resource_type:test"],
                method="incidence",
                data="extract",
                cohort="diabetes",
                comparison_group=True,
                stratify_by=["sex"],
                adjust_for=["deprivation_quintile"],
                include_death_step=True,
                min_trajectory_patients=3,
                conditions=names,
            )
            (directory / "built").touch()
    return directory / "warehouse.duckdb"


def list_labels(figure):
    """Return the visible, non-empty text artists of a figure."""
    out_of_range = {
        label
        for axes in figure.axes
        for axis in (axes.xaxis, axes.yaxis)
        for tick in axis.get_major_ticks()
        for label in (tick.label1, tick.label2)
        if not (axes.axison and min(axis.get_view_interval()) <= tick.get_loc() <= max(axis.get_view_interval()))
    }
    return [
        text for text in figure.findobj(Text) if text.get_visible() and text.get_text() and text not in out_of_range
    ]


def find_layout_errors(figure):
    """Return the labels that are under 7 pt, leave the figure or overlap another."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw_without_rendering()
    boxes = {text: text.get_window_extent(renderer).padded(-1.5) for text in list_labels(figure)}
    errors = [
        text for text, box in boxes.items() if text.get_size() < 7 or figure.bbox.count_contains(box.corners()) < 4
    ]
    # The boxes of slanted labels overlap although their text does not.
    level = [text for text in boxes if text.get_rotation() % 90 == 0]
    return errors + [
        (first, second) for first, second in combinations(level, 2) if boxes[first].overlaps(boxes[second])
    ]


def copy_warehouse(warehouse, directory, sql):
    """Copy `warehouse` to `directory`, and run `sql` on the copy."""
    copy = shutil.copy(warehouse, directory / "warehouse.duckdb")
    with duckdb.connect(copy) as connection:
        connection.execute(sql)
    return copy


def read_page(directory):
    return (directory / "report.html").read_text(encoding="utf-8")


def read_page_text(directory):
    markup = re.sub(r"<(script|style)\b.*?</\1>", "", read_page(directory), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())
