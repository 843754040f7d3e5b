"""Reads a study's settings from the vars of a dbt invocation.

dbt cannot list a project's vars, and its YAML parser reads the code 401.10 as 401.1 and 010 as 8. So the same
YAML text is parsed again here, as `mltc run` would parse it.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from mltc.config.loader import ExactNumberLoader, parse_settings
from mltc.errors import SettingError

PACKAGE_NAME = "mltc_trajectories"


def read_study_vars(project_directory: Path, command: str, parsed_cli_vars: dict[str, Any]) -> dict[str, Any]:
    """Return the settings in the root project's vars and on the command line.

    When this project is the root, every var is a setting. In a host project, only those under `mltc_trajectories`.
    """
    project = _read_project_file(project_directory / "dbt_project.yml")
    project_vars = _read_project_file(project_directory / "vars.yml").get("vars") or project.get("vars") or {}
    cli_vars = _reparse_cli_vars(command, parsed_cli_vars)
    if project["name"] != PACKAGE_NAME:
        if PACKAGE_NAME not in project_vars | cli_vars:
            raise SettingError(
                f"The var `{PACKAGE_NAME}` is missing. In a host project, give the study's settings under it; "
                "an empty mapping runs the synthetic cohort."
            )
        return _get_scoped_vars(project_vars | cli_vars)
    given = cli_vars if PACKAGE_NAME in cli_vars else project_vars | cli_vars
    return {name: value for name, value in (given | _get_scoped_vars(given) | cli_vars).items() if name != PACKAGE_NAME}


def _get_scoped_vars(dbt_vars: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(scoped := dbt_vars.get(PACKAGE_NAME) or {}, dict):
        raise SettingError(f"The var `{PACKAGE_NAME}` must be a mapping of settings.")
    return scoped


def _read_project_file(path: Path) -> dict[str, Any]:
    return (yaml.load(path.read_bytes(), ExactNumberLoader) if path.is_file() else None) or {}


def _reparse_cli_vars(command: str, parsed_cli_vars: dict[str, Any]) -> dict[str, Any]:
    """`command` has its arguments joined by spaces, so the value of --vars is the substring that dbt parsed."""
    for option in re.finditer(" --vars[ =]", command):
        remainder = command[option.end() :]
        for boundary in re.finditer(r" (?=-|build\b|run\b)|\Z", remainder):
            text = remainder[: boundary.start()]
            with suppress(yaml.YAMLError, ValueError):
                if parsed_cli_vars and yaml.safe_load(text) == parsed_cli_vars:
                    return parse_settings(text, "--vars")
    return parsed_cli_vars
