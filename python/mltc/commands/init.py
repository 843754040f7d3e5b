"""Write a study file that explains every setting."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from textwrap import wrap
from typing import Any, Literal, get_args, get_origin

from mltc.errors import OutputError

_HEADER = """\
# A study for mltc. Choose the method and name your data below, then:
#   mltc check {name}
#   mltc run {name} --out out
# A setting behind one # shows its default, or an example for `tables`. Remove the # to change it.
# Paths are relative to this file's directory.

## incidence: for your own research. Follows each patient over their time at risk, and reports a step from A to B
##   when B is diagnosed at a higher rate after A than in comparable patients without A.
## paper: to reproduce or compare with Kousovista et al. Tests which conditions occur in the same patients, then
##   which comes first. Age, length of follow-up and general ill health alone can make such a pair significant.
## Both report transitions and pairs. The method decides which form trajectories, and the defaults marked below.
method: {method}
"""
_TABLES_EXAMPLE = """\
#tables:
#  patients:
#    source: demographics.csv
#    columns: {patient_id: study_id, sex: gender, birth_date: dob}
#    values: {sex: {0: male, 1: female}}"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "study", type=Path, nargs="?", default=Path("study.yml"), metavar="STUDY", help="default: %(default)s"
    )
    parser.add_argument(
        "--data", default="extract", help="a directory or DuckDB file, relative to the study file; default: %(default)s"
    )
    parser.add_argument("--layout", default="standard", help="such as sail, omop or cprd_aurum; default: %(default)s")
    parser.add_argument("--method", default="incidence", help="incidence or paper; default: %(default)s")


def run(args: Namespace) -> None:
    path = args.study / "study.yml" if args.study.is_dir() else args.study
    text = _render_study_file(path.name, {"method": args.method, "data": args.data, "layout": args.layout})
    if path.exists():
        raise OutputError(f"{path} already exists. Move it, or give another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    print(f"Wrote {path}. Edit it, then run `mltc check` on it.")


def _render_study_file(file_name: str, given: dict[str, str]) -> str:
    """Return every setting under its description, commented out unless it is in `given`."""
    from mltc.config import GROUPS, MethodSettings
    from mltc.config.loader import validate_study

    values = validate_study(given).model_dump(mode="json")
    other_method = "paper" if values["method"] == "incidence" else "incidence"
    other_values = validate_study(given | {"method": other_method}).model_dump(mode="json")
    lines = []
    for group in (group for group in GROUPS if group is not MethodSettings):
        lines += ["", "", f"## {group.__doc__}"]
        for name, field in group.model_fields.items():
            if name == "study_folder":
                continue
            description = " ".join((field.description or "").split())
            if get_origin(field.annotation) is Literal:
                description += f" One of: {', '.join(map(str, get_args(field.annotation)))}."
            if other_values[name] != values[name]:
                description += f" With `method: {other_method}`, the default is {_format_yaml(other_values[name])}."
            # A space after the # would remain as an indent, which is invalid YAML.
            setting = f"{'' if name in given else '#'}{name}: {_format_yaml(values[name])}"
            lines += ["", *wrap(description, 110, initial_indent="## ", subsequent_indent="## ")]
            lines.append(_TABLES_EXAMPLE if name == "tables" else setting)
    return _HEADER.format(name=file_name, method=values["method"]) + "\n".join(lines) + "\n"


def _format_yaml(value: Any) -> str:
    import yaml

    return yaml.safe_dump([value], default_flow_style=True, width=1e9, allow_unicode=True).strip()[1:-1]
