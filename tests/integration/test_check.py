"""`mltc check`."""

import re

from mltc.cli import main
from support.extracts import EVENTS, PATIENTS, write_files


def test_check_lists_the_tables_and_leaves_nothing(tmp_path, capsys):
    study, events = "data: x\ncohort: epilepsy", EVENTS + "3,2001-01-01,F25..\n1,,F25..\n"
    write_files(tmp_path, {"study.yml": study, "x/patients.csv": PATIENTS, "x/gp_events.csv": events})
    before = sorted(tmp_path.rglob("*"))
    assert main(["check", str(tmp_path / "study.yml")]) == 0
    expected = "gp_events +4 records .*1 no_date, 1 unknown_person.*Going without: .*deaths.*ethnic_group"
    assert re.search(expected, capsys.readouterr().out, re.DOTALL)
    assert sorted(tmp_path.rglob("*")) == before


def test_check_reports_settings_files_and_code_lists_together(tmp_path, capsys):
    files = {"x/patients.csv": "patient_id,sex\n", "x/gp_events.csv": ""}
    study = "data: x\ncodelists: [lost.csv]\nreplicate: gone.csv\nstudy_start: 1/4/2001\npair_alfa: 1"
    write_files(tmp_path, files | {"study.yml": study})
    before = sorted(tmp_path.rglob("*"))
    assert main(["check", str(tmp_path / "study.yml")]) == 1
    errors = capsys.readouterr().err
    causes = [
        "no column birth_date",
        "gp_events.csv: empty",
        "lost.csv",
        "gone.csv",
        "yyyy-mm",
        "pair_alpha",
    ]
    assert [cause for cause in causes if cause not in errors] == []
    assert sorted(tmp_path.rglob("*")) == before
