"""Writes the pages that come from declarations: settings.md and dictionary.md. Run by `make docs`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import yaml
from pydantic_core import to_json

from mltc.config import GROUPS
from mltc.config.method import PAPER_PRESETS
from mltc.paths import PROJECT

_SETTINGS_INTRODUCTION = """# Settings

A study file is YAML, and is also the dbt vars. `mltc init` writes one with every setting in it, and
`--set key=value` changes one for a run. This page is generated from `python/mltc/config/` by `make docs`.
"""
_DICTIONARY_INTRODUCTION = """# Data dictionary

Every table in `patient` and `results`. The [release](disclosure.md) uses the same names, and its note for the
checker lists its columns. This page is generated from the models' YAML by `make docs`.
"""


def render_settings_page() -> Iterator[str]:
    yield _SETTINGS_INTRODUCTION
    for group in GROUPS:
        yield f"## {group.__doc__}\n\n| Setting | Default | Meaning |\n|---|---|---|"
        for name, field in group.model_fields.items():
            default = field.get_default(call_default_factory=True)
            shown = _format_value(default)
            if name in PAPER_PRESETS:
                shown += f" (`paper`: {_format_value(PAPER_PRESETS[name])})"
            choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
            meaning = _format_cell(field.description or "")
            if not all(f"`{choice}`" in meaning for choice in choices):
                meaning += f" One of {', '.join(f'`{choice}`' for choice in choices)}."
            yield f"| `{name}` | {shown} | {meaning} |"
        yield ""


def render_dictionary_page() -> Iterator[str]:
    yield _DICTIONARY_INTRODUCTION
    for schema in ("patient", "results"):
        for model in sorted(_load_models(PROJECT / "models" / "marts" / schema), key=lambda model: model["name"]):
            yield f"## {schema}.{model['name']}\n\n{_format_cell(model['description'])}\n"
            yield "| Column | Meaning |\n|---|---|"
            yield from (
                f"| `{column['name']}` | {_format_cell(column['description'])} |" for column in model["columns"]
            )
            yield ""


def _load_models(directory: Path) -> Iterator[dict[str, Any]]:
    for path in directory.rglob("*.yml"):
        yield from yaml.safe_load(path.read_bytes()).get("models", [])


def _format_value(value: Any) -> str:
    return "" if value is None else "`{}`".format(to_json(value).decode().replace('"', ""))


def _format_cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def render_pages() -> dict[str, str]:
    return {"settings.md": "\n".join(render_settings_page()), "dictionary.md": "\n".join(render_dictionary_page())}


if __name__ == "__main__":
    for page, text in render_pages().items():
        (PROJECT / "docs" / page).write_text(text, encoding="utf-8", newline="\n")
