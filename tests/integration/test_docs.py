"""The examples in the docs run, and the generated pages and links are current."""

import re
import runpy
import shlex

import pytest
import yaml

from mltc.cli import main
from mltc.paths import PROJECT
from support.build import build, query

DOCS = PROJECT / "docs"


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S)


def test_each_analyst_query_finds_rows(demo_warehouse):
    queries = read_code_blocks("results.md", "sql")
    assert len(queries) > 10
    assert [sql for sql in queries if not query(demo_warehouse, sql)] == []


def test_each_query_of_the_worked_study_finds_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(read_code_blocks("example.md", "sh")[0])[1:]) == 0
    [study] = read_code_blocks("example.md", "yaml")
    warehouse = build(tmp_path / "trial", **yaml.safe_load(study))
    queries = read_code_blocks("example.md", "sql")
    assert len(queries) > 5
    assert [sql for sql in queries if not query(warehouse, sql)] == []


def test_the_generated_pages_are_current():
    for page, text in runpy.run_path(str(DOCS / "generate.py"))["render_pages"]().items():
        assert (DOCS / page).read_text(encoding="utf-8") == text, "run `make docs`"


@pytest.mark.parametrize("page", [PROJECT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_link_targets_exist(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
