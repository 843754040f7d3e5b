"""A host dbt project installs this one, feeds it its own models, and refs its results."""

import shutil

import mltc
from mltc.cli import main
from mltc.paths import PROJECT
from support.build import query, run_dbt

HOST_FILES = {
    "dbt_project.yml": """
name: host
profile: host
flags: {send_anonymous_usage_stats: false}
vars:
  min_age: 99
  tables: [theirs]
  mltc_trajectories:
    cohort: everyone
    stratify_by: [sex]
    synthetic: true
    tables:
      patients: {model: people, columns: {patient_id: person}}
      condition_events: {model: conditions}
""",
    "packages.yml": "packages: [{local: ../mltc}]",
    "profiles.yml": "host: {target: dev, outputs: {dev: {type: duckdb, path: host.duckdb, threads: 2}}}",
    # These three have the names of models of ours, or of version 0.1.0.
    "models/settings.sql": "select {{ var('min_age') }} as min_age",
    "models/people.sql": """
        select range as person, ['F', 'M'][range % 2 + 1] as sex, date '1960-01-01' as birth_date from range(200)
    """,
    "models/conditions.sql": """
        select person as patient_id, date '2005-01-01' + (person * 7 + step * 400)::int as event_date,
            ['diabetes', 'hypertension', 'stroke'][step + 1] as condition
        from {{ ref('people') }} cross join range(3) as steps (step)
        where person < 60
    """,
    "models/diagnosis_count.sql": "select count(*) from {{ ref('mltc_trajectories', 'first_diagnoses') }}",
}


def test_host_models_feed_a_study_with_a_report_and_a_release(tmp_path):
    for name in ("macros", "models", "seeds", "tests/dbt"):
        shutil.copytree(PROJECT / name, tmp_path / "mltc" / name)
    shutil.copy(PROJECT / "dbt_project.yml", tmp_path / "mltc")
    host = tmp_path / "host"
    (host / "models").mkdir(parents=True)
    for name, text in HOST_FILES.items():
        (host / name).write_text(text)
    for command in ("deps", "build"):
        process = run_dbt(host, command)
        assert process.returncode == 0, process.stdout[-3000:]

    warehouse = host / "host.duckdb"
    assert query(warehouse, "from diagnosis_count, main.settings") == [(180, 99)]
    assert query(warehouse, "select sum(n_patients) from main_results.stratum_summary") == [(200,)]
    assert mltc.open_results(warehouse).read_table("stratum_summary")["n_patients"].tolist() == [100, 100]
    assert main(["report", str(warehouse)]) == 0
    assert main(["release", str(warehouse)]) == 0
    assert "Diabetes" in (host / "report.html").read_text(encoding="utf-8")
    assert ",100," in (host / "release" / "stratum_summary.csv").read_text(encoding="utf-8")
